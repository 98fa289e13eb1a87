"""The hooks: when the prompt's speaks and when it is silent, and how long each takes."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, median
from uuid import uuid4

from benchmarks import datasets, rankers, speed, stores
from benchmarks.datasets import Question, Task
from benchmarks.servers import COMMAND, environment
from mcp_bridge.hooks import state
from mcp_bridge.hooks.recalling import Recall
from memories.callers.caller import person_at
from miimemory.stores.local import LocalStore


def injected(task: Task, work: Path, questions: Sequence[Question]) -> list[set[int]]:
    """The places of the lines that each question is given, in a conversation of its own."""
    found: list[set[int]] = []

    def ask(*_: object) -> None:
        caller = person_at(work)
        if task.scope.mode == "session":
            caller = replace(caller, session=task.scope.reference or "")
        elif task.scope.reference:
            caller = replace(caller, workspace=caller.workspace_for(task.scope.reference))
        for question in questions:
            Recall(LocalStore(), caller, key := str(uuid4())).on_prompt(question.text)
            found.append({each - 1 for each in state.given(key)})

    rankers.product(replace(task, questions=[]), work, first=ask)
    return found


def quality(stored: Sequence[Task], others: Sequence[Task], work: Path) -> tuple[float, float]:
    foreign = [question for task in others for question in task.questions]
    right, silent = [], []
    for at, task in enumerate(stored):
        own = zip(task.questions, injected(task, work, task.questions), strict=True)
        right += [bool(question.evidence & given) for question, given in own]
        silent += [not each for each in injected(task, work, foreign[at :: len(stored)])]
    return 100 * fmean(silent), 100 * fmean(right)


def times(lines: Sequence[str], queries: Sequence[str], work: Path) -> None:
    rows = (
        {"content": e, "tags": ["a"], "kind": "fact" if n % 99 else "rule"}
        for n, e in enumerate(lines)
    )
    store = shutil.copy(stores.of_lines(work / "hooks.db", rows), work / "hooked.db")

    def run(command: list[str], query: str) -> None:
        payload = {"session_id": str(uuid4()), "prompt": query, "tool_input": {"file_path": "a.py"}}
        done = subprocess.run(
            [query if each == "QUERY" else each for each in command],
            input=json.dumps(payload).encode(),
            env=environment(MII_MEMORY_DB=store),
            cwd=work,
            capture_output=True,
            check=True,
        )
        if done.stderr:
            raise SystemExit(done.stderr.decode())

    commands = {
        "Bare Django": [sys.executable, str(Path(__file__).parent / "scripts/bare.py")],
        "get": [COMMAND, "get", "QUERY"],
        **{each: [COMMAND, "hook", each] for each in ("session-start", "pre-edit", "prompt")},
    }
    speed.run(
        COMMAND, "project", "protect", "frozen/**", "--reason=a", "--db", store, "--workspace", work
    )
    seconds = speed.in_turns(
        {name: partial(run, each) for name, each in commands.items()}, queries, 1, 1
    )
    print("\n| Hook, at 2,000 | ms | Over | Ratio |\n| --- | --- | --- | --- |")
    for name, other in (
        ("session-start", "Bare Django"),
        ("pre-edit", "Bare Django"),
        ("prompt", "get"),
    ):
        own = median(seconds[name])
        print(f"| `{name}` | {1000 * own:.0f} | {other} | {own / median(seconds[other]):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("cosqa", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", choices=["quality", "times"])
    options = parser.parse_args()
    (work := options.work.resolve()).mkdir(parents=True, exist_ok=True)
    os.environ["XDG_STATE_HOME"] = str(work / "state")
    talks, code = datasets.locomo(options.locomo, "session"), datasets.cosqa(options.cosqa)
    if options.only != "times":
        print("| Store | Silent on the other's queries, % | A right answer to its own, % |")
        print("| --- | --- | --- |")
        for name, stored, others in (("LoCoMo", talks, code), ("CoSQA", code, talks)):
            print(
                "| {} | {:.1f} | {:.1f} |".format(name, *quality(stored, others, work)), flush=True
            )
    if options.only != "quality":
        lines = list(dict.fromkeys(line["content"] for task in talks for line in task.lines))[:2000]
        times(lines, [each.text for each in talks[0].questions[:22]], work)


if __name__ == "__main__":
    main()
