"""Recall on LoCoMo and CoSQA, beside BM25 alone and cosine alone."""

import argparse
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks import datasets, rankers
from benchmarks.datasets import Question, Task
from benchmarks.rankers import Rankings
from memories import corrections
from memories.search import ranking

Ranker = Callable[..., Rankings]
Answer = tuple[Task, Question, list[int]]

TOKEN_BUDGET = 128
DEPTH_FOR_BUDGET = 100


def answers(ranker: Ranker, tasks: Sequence[Task], work: Path, limit: int = 10) -> list[Answer]:
    return [
        (task, question, found)
        for task in tasks
        for question, found in zip(task.questions, ranker(task, work, limit), strict=True)
    ]


def recall_at(k: int, given: Sequence[Answer]) -> float:
    return 100 * fmean(
        len(asked.evidence & {*found[:k]}) / len(asked.evidence) for _, asked, found in given
    )


def reciprocal_rank(given: Sequence[Answer]) -> float:
    return 100 * fmean(
        next((1 / rank for rank, place in enumerate(found[:10], 1) if place in asked.evidence), 0)
        for _, asked, found in given
    )


def within_budget(given: Sequence[Answer]) -> float:
    """memfw's measure: the share of all evidence among the whole turns that fit in 128 tokens."""
    taken = 0
    for task, asked, found in given:
        room = TOKEN_BUDGET
        for place in found:
            words = re.findall(
                r"[a-z]+(?:'[a-z]+)?|[0-9]+", f"speaker {task.lines[place]['content']}".lower()
            )
            if (cost := sum(len(word) > 1 for word in words)) <= room:
                room -= cost
                taken += place in asked.evidence
    return 100 * taken / sum(len(asked.evidence) for _, asked, _ in given)


def ablations() -> Iterator[str]:
    """Switches off one signal at a time, for as long as its name is out."""
    for name in [name for name in ranking.WEIGHTS if name != "negative_tags"]:
        with patch.dict(ranking.WEIGHTS, {name: 0}):
            yield name
    with patch.object(corrections, "MOST_COMPARED", 0):
        yield "correction"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("cosqa", type=Path, help="CoSQA's snippets and queries")
    parser.add_argument("--work", type=Path, help="a folder that keeps the stores between runs")
    parser.add_argument("--ablate", action="store_true", help="also drop each signal in turn")
    options = parser.parse_args()
    sessions, workspaces = (
        datasets.locomo(options.locomo, mode) for mode in ("session", "workspace")
    )
    code = datasets.cosqa(options.cosqa)

    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)

        def row(name: str, ranker: Ranker) -> None:
            told = answers(ranker, sessions, work)
            figures = [
                recall_at(5, told),
                recall_at(10, told),
                recall_at(
                    10, answers(ranker, workspaces, work) if ranker is rankers.product else told
                ),
                within_budget(answers(ranker, sessions, work, DEPTH_FOR_BUDGET)),
                reciprocal_rank(answers(ranker, code, work)),
            ]
            print(f"| {name} |", " | ".join(f"{each:.1f}" for each in figures), "|", flush=True)

        print("| | LoCoMo recall@5 | recall@10 | as workspace | in 128 tokens | CoSQA MRR@10 |")
        print("| --- " * 6 + "|")
        row("mii-memory", rankers.product)
        row("BM25 alone", rankers.bm25)
        row("Cosine alone", rankers.cosine)
        for name in ablations() if options.ablate else ():
            row(f"without `{name}`", rankers.product)
        fifth = recall_at(10, answers(partial(rankers.product, rounds=5), sessions, work))
        print(f"\nLoCoMo recall@10 when every question is asked a fifth time: {fifth:.1f}")


if __name__ == "__main__":
    main()
