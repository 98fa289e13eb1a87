"""What makes an edit risky whatever the memories say: its blast radius, and signs in its files."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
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


class Finding(NamedTuple):
    """One reason for the gate's verdict, and what to do about it."""

    reason: str
    next_step: str


class Radius(NamedTuple):
    """What depends on an edit, and who says so. It is empty if nothing is known."""

    direct: tuple[str, ...] = ()
    indirect: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()


def radius_found(project: Snapshot, paths: list[str], others: OtherGraphs) -> Radius:
    """Find the files that depend on the edit, tests aside."""
    reached = graph.dependants(project, paths, others)
    names = [path for path in reached if not is_test(path)]
    direct = [path for path in names if reached[path].distance == 1]
    indirect = [path for path in names if reached[path].distance > 1]
    # Where imports cannot be seen, the files that name the edited one stand in for them.
    naming = [path for path in unknowns.mentions(project, paths) if path not in reached]
    naming = [path for path in naming if not is_test(path)]
    sources = ["imports", "mentions"] if naming else ["imports"]
    return Radius((*direct, *naming), tuple(indirect), (*sources, *others.tools))


def weighed(found: Radius, given: str, root: Path, paths: list[str]) -> tuple[Json, list[Finding]]:
    """Count the dependants, and warn if they are many. The caller's radius can only add to them."""
    direct, sources = dict.fromkeys(found.direct), list(found.sources)
    facts: Json = {}
    if given.strip():
        named, facts["given"], tool = _given_radius(given, root, paths)
        direct |= dict.fromkeys(named)
        sources.append(tool)
    names = list(direct | dict.fromkeys(found.indirect))
    count = max(len(names), facts.get("given", 0))
    if facts.get("given") == count > len(found.direct) + len(found.indirect):
        sources = sources[-1:]  # The number is the caller's alone.
    source = " and ".join(filter(None, [", ".join(sources[:-1]), sources[-1]]))
    findings = []
    if max(len(direct), facts.get("given", 0)) >= WIDE or count >= 3 * WIDE:
        reason = f"The blast radius is wide: {count} files, by {source}. {listed(names)}".strip()
        findings.append(Finding(reason, "Check the dependants, and run their tests."))
    return {"files": count, "source": source, **facts}, findings


def _given_radius(text: str, root: Path, paths: list[str]) -> tuple[list[str], int, str]:
    """Like `_parsed_radius`, with each path once, as the index spells it, and no edited one."""
    names, count, tool = _parsed_radius(limits.checked("blast_radius", text, limits.METADATA_BYTES))
    if not names:
        return [], count, tool
    spelled = (posixpath.normpath(name.replace("\\", "/")) for name in names)
    relative = dict.fromkeys(name.removeprefix(f"{root.as_posix()}/") for name in spelled)
    edited = set(paths)
    names = [name for name in relative if name not in edited]
    return names, len(names), tool


def _parsed_radius(text: str) -> tuple[list[str], int, str]:
    """Read another tool's blast radius: a count, paths, or an object that holds either.

    Return the paths, their number and the tool's name.
    """
    value, tool = unwrapped(text), "the caller's tool"
    if isinstance(value, dict):
        tool = summary(str(value.get("source") or value.get("tool") or tool), 60)
        keys = ("files", "dependants", "dependents", "affected", "impacted", "impacted_files")
        value = next((value[key] for key in (*keys, "count") if key in value), None)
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
