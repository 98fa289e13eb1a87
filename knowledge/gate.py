"""The gate, which says whether an edit may go ahead. It never loads the model."""

import fnmatch
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from knowledge import graph, modes, operations, replies
from knowledge.catalogs.code import tests_of
from knowledge.files import walking
from knowledge.files.file_text import is_test
from knowledge.index import indexer, sources
from knowledge.index.snapshot import Snapshot
from knowledge.index.sources import Source
from knowledge.parsing import risks
from knowledge.replies import Json, listed
from memories import limits
from memories.callers.caller import Caller
from memories.callers.paths import within
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.operations import by_path, relevant
from memories.operations.tool_arguments import as_list, unwrapped
from memories.output.serializers import summary
from memories.records import Kind, Record

MOST_FILES = 20
"""A larger edit needs the user's consent."""
WIDE = 10
"""An edit is wide if so many files import it, or three times as many through other files."""
BINDING = (Kind.DECISION, Kind.LESSON, Kind.RULE)
"""The kinds of memory that an edit should keep to. A fact gives no warning."""
MOST_QUOTED = 6
MOST_TESTS = 5
"""About what a reply has room for."""
MOST_SCANNED = 200
"""Only so many files are read for signs of risk, which keeps the gate quick on a whole folder."""


class Finding(NamedTuple):
    reason: str
    next_step: str


def check(
    store: Store,
    caller: Caller,
    task: str,
    file_paths: Sequence[str],
    mode: str = "",
    confirm: bool = False,
    blast_radius: str = "",
) -> Json:
    """Judge an edit of these files, and reply with PASS, WARN or FAIL and the reasons."""
    limits.required("task", task, limits.QUERY_BYTES)
    mode = modes.parse(mode)
    if mode not in modes.EDITING:
        reason = f"The mode {mode} edits nothing, so the gate is skipped."
        return _reply("PASS", [Finding(reason, "Go on.")])
    typed = _typed_paths(file_paths)
    source = sources.project(caller)
    if reason := _why_unusable(source):
        return _reply("FAIL", [Finding(reason, f"First {sources.ANALYSE}.")])

    notices: list[str] = []
    project = operations.fresh(source, notices)
    paths, outside = _resolved(project, caller, typed)
    records = _memories_about(store, caller, paths)
    failures = [*_misplaced(source.root, paths, outside), *_protected(paths, records)]
    if len(paths) > MOST_FILES and not confirm:
        reason = f"{len(paths)} files are more than {MOST_FILES}."
        failures.append(Finding(reason, "Split the change, or ask the user and pass confirm."))
    if failures:
        return _reply("FAIL", failures, notices)

    radius, wide = _radius(project, paths, blast_radius)
    warnings = [*wide, *_risks(project, paths)]
    extras: Json = {"blast_radius": radius}
    if tests := tests_of(project, paths):
        extras["tests"] = tests[:MOST_TESTS]

    def reply_quoting(memories: list[Record]) -> Json:
        if findings := [*(_quoted(record, paths) for record in memories), *warnings]:
            return _reply("WARN", findings, notices, extras)
        passed = Finding("Nothing on record speaks against it.", "Go on.")
        return _reply("PASS", [passed], notices, extras)

    binding = [record for record in records if record.body.kind in BINDING][:MOST_QUOTED]
    reply = reply_quoting(binding)
    # A use is spent only on a memory that the reply has room for. Their reasons come first.
    shown = binding[: len(reply["reasons"])]
    given = relevant.given(store, caller, shown)
    return reply if len(given) == len(shown) else reply_quoting(given)


def _typed_paths(file_paths: Sequence[str]) -> list[str]:
    """Split the arguments, since agents often put several paths into one string."""
    typed: list[str] = []
    for given in file_paths:
        typed += [path for path in given.split(", ") if path.strip()]
    if not typed:
        raise InvalidError("The file_paths are empty; name the files that you will edit.")
    return typed


def _why_unusable(source: Source) -> str:
    """Say why the index cannot speak for this folder, or return "" if it can."""
    origin = source.origin()
    if origin is None or not origin.complete:
        return f"{source.root} is not analysed."
    if indexer.is_other_repository(source, origin):
        return "This is another repository than the one that was analysed here."
    return ""


def _resolved(project: Snapshot, caller: Caller, typed: list[str]) -> tuple[list[str], list[str]]:
    """Return the project's files that the typed paths stand for, and those that lie outside it."""
    files, outside = [], []
    for name in dict.fromkeys(typed):
        inside = within(caller, name)
        if not inside:
            outside.append(name)
        for path in inside:
            files += _expanded(project, path)
    return list(dict.fromkeys(files)), outside


def _expanded(project: Snapshot, path: str) -> list[str]:
    """List the files that a folder or a pattern stands for. Any other path stands for itself."""
    root = project.source.root
    if (root / path).is_dir():
        prefix = f"{path}/".removeprefix("./")
        indexed = [each for each in project.digests if each.startswith(prefix)]
        # A folder that git ignores has no files in the index, but may be protected.
        return indexed or list(islice(walking.every_file(root, path), by_path.MOST_PATHS))
    matching = fnmatch.filter(project.digests, path) if "*" in path else []
    return matching or [path]


def _memories_about(store: Store, caller: Caller, paths: list[str]) -> list[Record]:
    found = {}
    for start in range(0, len(paths), by_path.MOST_PATHS):
        for record in store.covering(caller, paths[start : start + by_path.MOST_PATHS]):
            found[record.id] = record
    return list(found.values())


def _misplaced(root: Path, paths: list[str], outside: list[str]) -> Iterator[Finding]:
    """Report the paths that do not belong to this repository."""
    if outside:
        reason = f"Outside the root {root}: {listed(outside)}."
        yield Finding(reason, "Edit only files of this project.")
    if nested := [path for path in paths if _is_in_nested_repository(root, path)]:
        reason = f"In another repository: {listed(nested)}."
        yield Finding(reason, "Analyse that one, and ask there.")


def _is_in_nested_repository(root: Path, path: str) -> bool:
    return any((root / folder / ".git").exists() for folder in Path(path).parents[:-1])


def _protected(paths: list[str], records: list[Record]) -> Iterator[Finding]:
    """Report each rule that protects some of the paths."""
    for record in records:
        if held := [path for path in paths if by_path.protects(record.body, path)]:
            said = summary(record.body.content, relevant.LONGEST)
            yield Finding(
                f"A person protected {listed(held)} (memory {record.id}): “{said}”",
                "Leave the protected files alone, or ask the user to lift the rule.",
            )


def _quoted(record: Record, paths: list[str]) -> Finding:
    """Quote a memory that is about some of the paths."""
    name = f"The {record.body.kind} in memory {record.id}"
    if record.stale:
        name += ", stale"
    if record.body.disputed:
        name += ", disputed"
    covers = listed(by_path.covered(record.body, paths), 2)
    said = summary(record.body.text, relevant.LONGEST)
    return Finding(
        f"{name} covers {covers}: “{said}”", "Keep to the quoted memories, or update them."
    )


def _radius(project: Snapshot, paths: list[str], given: str) -> tuple[Json, list[Finding]]:
    """Count the files that depend on the edit, tests aside, and warn if they are many."""
    if given.strip():
        text = limits.checked("blast_radius", given, limits.METADATA_BYTES)
        names, count, tool = _given_radius(text)
        is_wide = count >= WIDE
    else:
        reached = graph.dependants(project, paths)
        names = [path for path in reached if not is_test(path)]
        count, tool = len(names), "imports"
        direct = sum(reached[path].distance == 1 for path in names)
        is_wide = direct >= WIDE or count >= 3 * WIDE
    reason = f"The blast radius is wide: {count} files, by {tool}. {listed(names)}".strip()
    findings = [Finding(reason, "Check the dependants, and run their tests.")] if is_wide else []
    return {"files": count, "source": tool}, findings


def _given_radius(text: str) -> tuple[list[str], int, str]:
    """Read another tool's blast radius: a count, paths, or an object that holds either.

    Return the paths, their number and the tool's name.
    """
    value, tool = unwrapped(text), "the caller's tool"
    if isinstance(value, dict):
        tool = summary(str(value.get("source") or value.get("tool") or tool), 60)
        keys = ("files", "dependants", "dependents", "affected", "impacted", "count")
        value = next((value[key] for key in keys if key in value), None)
    if type(value) is int and 0 <= value < limits.LARGEST_INTEGER:
        return [], value, tool
    if isinstance(value, str):
        names = value.replace(",", " ").split()
    elif isinstance(value, list):
        names = [str(item) for item in as_list(value)]
    else:
        raise InvalidError('The blast_radius must be a count, paths, or {"source":…,"files":[…]}.')
    return names, len(names), tool


def _risks(project: Snapshot, paths: list[str]) -> Iterator[Finding]:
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


def _reply(
    verdict: str, findings: list[Finding], notices: Sequence[str] = (), extras: Json | None = None
) -> Json:
    reply: Json = {
        "verdict": verdict,
        "reasons": [finding.reason for finding in findings],
        "next": " ".join(dict.fromkeys(finding.next_step for finding in findings)),
    }
    return replies.trimmed(reply | (extras or {}) | replies.noticed(notices))
