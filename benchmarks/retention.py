"""What each retention policy keeps of LoCoMo's evidence, and how planning and verifying scale."""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import corpus, datasets, explorer, rankers, recall, significance
from benchmarks.datasets import Task
from benchmarks.servers import COMMAND
from benchmarks.speed import in_turns, run
from memories.callers.caller import Caller
from memories.reports import DEFAULT_POLICY, Budget
from memories.retention import applying, planning
from memories.retention.policies import POLICIES

SHARES = (5, 10, 25)
SIZES = (10_000, 100_000)

Recalls = dict[tuple[str, int], list[float]]
"""For a policy and a share, the figure of each conversation.

The questions of a conversation share one store and one eviction, so they are not independent.
"""


def trim(policy: str, share: int, task: Task, caller: Caller) -> None:
    size = sum(len(line["content"].encode()) for line in task.lines)
    plan = planning.plan(caller, Budget(policy, max_bytes=size * share // 100))
    applying.apply_plan(caller, plan.id)


def kept(tasks: list[Task], work: Path) -> Recalls:
    """Measure and print the recall that each policy leaves at each share."""
    recalls: Recalls = {}
    print("\n| |", " | ".join(f"{share}% of the bytes" for share in SHARES), "|")
    print("| --- " * (len(SHARES) + 1) + "|")
    for policy in POLICIES:
        for share in SHARES:
            ranker = partial(rankers.product, first=partial(trim, policy, share))
            recalls[policy, share] = [
                recall.within_budget(recall.answers(ranker, [task], work, recall.DEPTH_FOR_BUDGET))
                for task in tasks
            ]
        cells = [significance.with_interval(recalls[policy, share]) for share in SHARES]
        print(f"| `{policy}` |", " | ".join(cells), "|", flush=True)
    return recalls


def compared(recalls: Recalls) -> None:
    """Print the default policy's lead over each other one. Those that lead alike share a row."""
    comparisons = {
        (policy, share): significance.compare(recalls[DEFAULT_POLICY, share], figures)
        for (policy, share), figures in recalls.items()
        if policy != DEFAULT_POLICY
    }
    t_tests = significance.holm([each.t_test for each in comparisons.values()])
    exact_tests = significance.holm([each.exact for each in comparisons.values()])
    rows = defaultdict(list)
    for at, ((policy, share), each) in enumerate(comparisons.items()):
        ahead = f"{sum(lead > 0 for lead in each.differences)} of {len(each.differences)}"
        cells = (
            f"{share}% | {significance.with_interval(each.differences)} | {ahead}"
            f" | {t_tests[at]:.3f} | {exact_tests[at]:.3f}"
        )
        rows[cells].append(f"`{policy}`")
    print(f"\n| `{DEFAULT_POLICY}` against | Bytes | Lead | Ahead in | p, t-test | p, exact |")
    print("| --- " * 6 + "|")
    for cells, policies in rows.items():
        print(f"| {', '.join(policies)} | {cells} |", flush=True)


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
    conversations = datasets.locomo(options.locomo)
    if len(conversations) < 2:
        raise SystemExit("A confidence interval needs at least two conversations.")
    compared(kept(conversations, options.work))
    scaling(texts.texts, options.work)


if __name__ == "__main__":
    main()
