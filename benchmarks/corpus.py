"""Distinct real texts to store, and others to ask and to write while the clock runs."""

import argparse
import ast
import contextlib
import random
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import Task, cosqa, locomo
from memories.text.credentials import find_credential

HELD_OUT = 3000


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    """Shuffled, so that every prefix is the same mix."""
    queries: list[str]
    writes: list[str]


def from_arguments(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, Corpus]:
    """Adds the arguments that name the data and the work folder, and parses them."""
    parser.add_argument("locomo", type=Path)
    parser.add_argument("cosqa", type=Path)
    parser.add_argument("repositories", type=Path, nargs="+", help="with 105,000 commits in all")
    parser.add_argument("--work", type=Path, required=True, help="keeps the peers and the stores")
    options = parser.parse_args()
    options.work = options.work.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    texts = gather(locomo(options.locomo), cosqa(options.cosqa)[0], options.repositories)
    if len(texts.texts) < 100_000:
        raise SystemExit(f"There are only {len(texts.texts):,} distinct texts; add a repository.")
    return options, texts


def gather(conversations: Sequence[Task], code: Task, repositories: Sequence[Path]) -> Corpus:
    """Turns, docstrings and commit subjects. Half the queries are the data sets' questions."""
    found = [line["content"] for task in conversations for line in task.lines]
    found += [summary for line in code.lines for summary in _docstrings(line["content"])]
    found += [subject for repository in repositories for subject in _subjects(repository)]
    texts = sorted({" ".join(text.split()) for text in found})
    texts = [each for each in texts if 20 <= len(each) <= 600 and not find_credential(text=each)]
    shuffled = random.Random(0)
    shuffled.shuffle(texts)

    questions = sorted({each.text for task in (*conversations, code) for each in task.questions})
    queries = list(dict.fromkeys([*questions, *texts[HELD_OUT : HELD_OUT + len(questions)]]))
    shuffled.shuffle(queries)
    return Corpus(texts[HELD_OUT + len(questions) :], queries, texts[:HELD_OUT])


def _docstrings(source: str) -> Iterator[str]:
    with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef) and (text := ast.get_docstring(node)):
                yield text.split("\n\n")[0]


def _subjects(repository: Path) -> list[str]:
    log = subprocess.check_output(["git", "-C", repository, "log", "--no-merges", "--format=%s"])
    return log.decode(errors="replace").splitlines()
