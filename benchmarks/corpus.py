"""Distinct real texts to store, and others to ask and to write while the clock runs."""

import ast
import contextlib
import random
import subprocess
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import Task
from memories.credentials import find_credential

HELD_OUT = 3000


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    """Shuffled, so that every prefix is the same mix."""
    queries: list[str]
    writes: list[str]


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
