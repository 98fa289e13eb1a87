"""Consolidation: how many repeats it merges, and how many other pairs it merges wrongly."""

import argparse
from collections import defaultdict

from benchmarks.corrections import DATA, SETS, Outcomes, Project, new_store, projects_in, report
from memories.operations import save
from memories.records import Draft
from memories.retention import recurring

MEASURES = {
    "repeats": "Repeats, merged",
    "replaces": "Replacements, merged",
    "coexists": "Look-alikes, merged",
}


def measure(project: Project, outcomes: Outcomes) -> None:
    """Save each of a project's memories in a conversation of its own, and see what recurs."""
    plain = [each["content"] for each in project["memories"]]
    paired = [pair[side] for side in ("old", "new") for pair in project["pairs"]]
    with new_store() as caller:
        for number, text in enumerate(dict.fromkeys([*plain, *paired])):
            saved = save.save(caller, Draft(text, ["note"], "session", f"talk-{number}"))
            if saved.notices:
                raise SystemExit(saved.notices[0])
        found = recurring.find(caller).found
    groups = [{record.body.content for record in each.records} for each in found]
    outcomes["Plain, merged"] += [any(text in group for group in groups) for text in plain]
    for pair in project["pairs"]:
        merged = any({pair["old"], pair["new"]} <= group for group in groups)
        outcomes[MEASURES[pair["relation"]]].append(merged)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    outcomes: Outcomes = defaultdict(list)
    for name in SETS:
        for project in projects_in(DATA / name):
            measure(project, outcomes)
    report("Consolidation", outcomes)


if __name__ == "__main__":
    main()
