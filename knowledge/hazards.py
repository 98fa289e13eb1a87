"""What makes an edit risky whatever the memories say: its blast radius, and signs in its files."""

from collections.abc import Iterator
from typing import NamedTuple

from knowledge import graph, unknowns
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.other_graphs.records import OtherGraphs
from knowledge.parsing import risks
from knowledge.replies import Json, listed
from memories import limits
from memories.errors import InvalidError
from memories.operations.tool_arguments import as_list, unwrapped
from memories.output.serializers import summary

WIDE = 10
"""An edit is wide if so many files import it, or three times as many through other files."""
MOST_SCANNED = 200
"""Only so many files are read for signs of risk, which keeps the gate quick on a whole folder."""
_RADIUS_KEYS = "files dependants dependents affected impacted count impacted_files".split()
"""Where another tool's object may have its blast radius. The first that it has counts."""


class Finding(NamedTuple):
    """One reason for the gate's verdict, and what to do about it."""

    reason: str
    next_step: str


def radius_found(
    project: Snapshot, paths: list[str], others: OtherGraphs
) -> tuple[Json, list[Finding]]:
    """Count the files that depend on the edit, tests aside, and warn if they are many."""
    reached = graph.dependants(project, paths, others)
    names = [path for path in reached if not is_test(path)]
    direct = sum(reached[path].distance == 1 for path in names)
    # Where imports cannot be seen, the files that name the edited one stand in for them.
    naming = [path for path in unknowns.mentions(project, paths) if path not in reached]
    naming = [path for path in naming if not is_test(path)]
    is_wide = direct + len(naming) >= WIDE or len(names) >= 3 * WIDE
    sources = ["imports", "mentions"] if naming else ["imports"]
    source = " and ".join([*sources, *others.tools])
    return _radius([*names, *naming], len(names) + len(naming), source, is_wide)


def radius_given(given: str) -> tuple[Json, list[Finding]]:
    """Take another tool's word for what depends on the edit, and warn if that is much."""
    names, count, tool = _parsed_radius(
        limits.checked("blast_radius", given, limits.METADATA_BYTES)
    )
    return _radius(names, count, tool, count >= WIDE)


def _radius(names: list[str], count: int, tool: str, is_wide: bool) -> tuple[Json, list[Finding]]:
    reason = f"The blast radius is wide: {count} files, by {tool}. {listed(names)}".strip()
    findings = [Finding(reason, "Check the dependants, and run their tests.")] if is_wide else []
    return {"files": count, "source": tool}, findings


def _parsed_radius(text: str) -> tuple[list[str], int, str]:
    """Read another tool's blast radius: a count, paths, or an object that holds either.

    Return the paths, their number and the tool's name.
    """
    value, tool = unwrapped(text), "the caller's tool"
    if isinstance(value, dict):
        tool = summary(str(value.get("source") or value.get("tool") or tool), 60)
        value = next((value[key] for key in _RADIUS_KEYS if key in value), None)
    if type(value) is int and 0 <= value < limits.LARGEST_INTEGER:
        return [], value, tool
    if isinstance(value, str):
        names = value.replace(",", " ").split()
    elif isinstance(value, list):
        names = [str(item) for item in as_list(value)]
    else:
        raise InvalidError('The blast_radius must be a count, paths, or {"source":…,"files":[…]}.')
    return names, len(names), tool


def signs_of_risk(project: Snapshot, paths: list[str]) -> Iterator[Finding]:
    """Report each kind of risk that the files show signs of, with two examples."""
    places: dict[str, list[str]] = {kind: [] for kind in risks.SIGNS}
    for path in paths[:MOST_SCANNED]:
        for sign in risks.signs(path, project.read(path)):
            places[sign.kind].append(f"{path}:{sign.line} `{sign.evidence}`")
    for kind, found in places.items():
        if found:
            more = f", and {len(found) - 2} more files" if len(found) > 2 else ""
            reason = f"Signs of {kind} risk: {'; '.join(found[:2])}{more}."
            yield Finding(reason, f"Review it for {kind}.")
