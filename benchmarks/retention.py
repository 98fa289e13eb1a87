"""What each retention policy keeps of LoCoMo's evidence, and how planning and verifying scale."""

import argparse
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import corpus, datasets, explorer, rankers, recall
from benchmarks.datasets import Task
from benchmarks.servers import COMMAND
from benchmarks.speed import in_turns, run
from memories.callers.caller import Caller
from memories.reports import Budget
from memories.retention import applying, planning
from memories.retention.policies import POLICIES

SHARES = (5, 10, 25)
SIZES = (10_000, 100_000)


def trim(policy: str, share: int, task: Task, caller: Caller) -> None:
    size = sum(len(line["content"].encode()) for line in task.lines)
    plan = planning.plan(caller, Budget(policy, max_bytes=size * share // 100))
    applying.apply_plan(caller, plan.id)


def kept(tasks: list[Task], work: Path) -> None:
    for at, policy in enumerate(POLICIES):
        figures = {}
        for share in SHARES:
            ranker = partial(rankers.product, first=partial(trim, policy, share))
            found = recall.answers(ranker, tasks, work, recall.DEPTH_FOR_BUDGET)
            figures[f"{share}% of the bytes"] = recall.within_budget(found)
        recall.print_row(f"`{policy}`", figures, first=at == 0)


def _run(store: Path, command: str) -> None:
    run(COMMAND, "--db", store, *command.split())


def scaling(texts: list[str], work: Path) -> None:
    small, large = (explorer.varied(work, texts[:size]) for size in SIZES)
    commands = [
        "log verify",
        *(f"retention plan --policy {each} --max-count 1000" for each in POLICIES),
    ]
    print("\n| Command | At 10,000, s | At 100,000, s | Ratio |\n| --- | --- | --- | --- |")
    for command in commands:
        actions = {store.name: partial(_run, store) for store in (small, large)}
        few, many = map(median, in_turns(actions, [command] * 3, 1, 0).values())
        print(f"| `{command}` | {few:.2f} | {many:.2f} | {many / few:.1f} |", flush=True)


def main() -> None:
    options, texts = corpus.from_arguments(argparse.ArgumentParser(description=__doc__))
    kept(datasets.locomo(options.locomo), options.work)
    scaling(texts.texts, options.work)


if __name__ == "__main__":
    main()
