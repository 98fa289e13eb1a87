"""Whether an edit may go ahead. It never loads the model."""

import fnmatch
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from knowledge import graph, modes, operations, replies
from knowledge.catalogs.code import tests_of
from knowledge.files import walking
from knowledge.files.file_text import is_test
from knowledge.index import indexer, sources
from knowledge.index.snapshot import Snapshot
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
WIDE = 10
"""So many files that import the edited ones, tests aside, or three times as many through others."""
BINDING = (Kind.DECISION, Kind.LESSON, Kind.RULE)

Finding = tuple[str, str]
"""A reason, and the next step."""


def check(
    store: Store,
    caller: Caller,
    task: str,
    file_paths: Sequence[str],
    mode: str = "",
    confirm: bool = False,
    blast_radius: str = "",
) -> Json:
    limits.required("task", task, limits.QUERY_BYTES)
    if (mode := modes.parse(mode)) not in modes.EDITING:
        return _reply(
            "PASS", [(f"The mode {mode} edits nothing, so the gate is skipped.", "Go on.")]
        )
    if not (typed := [each for given in file_paths for each in given.split(", ") if each.strip()]):
        raise InvalidError("The file_paths are empty; name the files that you will edit.")
    source = sources.project(caller)
    if not (origin := source.origin()) or not origin.complete:
        return _reply("FAIL", [(f"{source.root} is not analysed.", f"First {sources.ANALYSE}.")])
    if indexer.is_other_repository(source, origin):
        reason = "This is another repository than the one that was analysed here."
        return _reply("FAIL", [(reason, f"First {sources.ANALYSE}.")])

    notices: list[str] = []
    project, places = operations.fresh(source, notices), {e: within(caller, e) for e in typed}
    paths = _expanded(project, [path for each in places.values() for path in each])
    steps = range(0, len(paths), by_path.MOST_PATHS)
    found = (store.covering(caller, paths[at : at + by_path.MOST_PATHS]) for at in steps)
    records = list({each.id: each for batch in found for each in batch}.values())
    if failures := list(_failures(source.root, places, paths, records, confirm=confirm)):
        return _reply("FAIL", failures, notices)

    binding = [e for e in records if e.body.kind in BINDING][:6]
    radius, wide = _radius(project, paths, blast_radius)
    others = [*wide, *_risks(project, paths)]
    passed = [("Nothing on record speaks against it.", "Go on.")]
    extras = {"blast_radius": radius, "tests": tests_of(project, paths)[:5]}
    warnings = [*(_quoted(each, paths) for each in binding), *others]
    reply = _reply("WARN" if warnings else "PASS", warnings or passed, notices, extras)
    # A use is spent only on a memory that the reply has room for.
    shown = binding[: len(reply["reasons"])]
    given = relevant.given(store, caller, shown)
    if len(given) == len(shown):
        return reply
    warnings = [*(_quoted(each, paths) for each in given), *others]
    return _reply("WARN" if warnings else "PASS", warnings or passed, notices, extras)


def _expanded(project: Snapshot, paths: list[str]) -> list[str]:
    """A folder stands for its files, also those that git ignores, and so does a pattern."""
    root, found = project.source.root, list[str]()
    for path in paths:
        if (root / path).is_dir():
            inner = [e for e in project.digests if e.startswith(f"{path}/".removeprefix("./"))]
            ignored = walking.every_file(root, path)
            found += inner or islice(ignored, by_path.MOST_PATHS)
        else:
            found += (fnmatch.filter(project.digests, path) if "*" in path else []) or [path]
    return list(dict.fromkeys(found))


def _failures(
    root: Path,
    places: dict[str, list[str]],
    paths: list[str],
    records: list[Record],
    *,
    confirm: bool,
) -> Iterator[Finding]:
    if outside := [typed for typed, inside in places.items() if not inside]:
        yield f"Outside the root {root}: {listed(outside)}.", "Edit only files of this project."
    if nested := [
        each for each in paths if any((root / p / ".git").exists() for p in Path(each).parents[:-1])
    ]:
        yield f"In another repository: {listed(nested)}.", "Analyse that one, and ask there."
    for record in records:
        if held := [each for each in paths if by_path.protects(record.body, each)]:
            said = summary(record.body.content, relevant.LONGEST)
            reason = f"A person protected {listed(held)} (memory {record.id}): “{said}”"
            yield reason, "Leave the protected files alone, or ask the user to lift the rule."
    if len(paths) > MOST_FILES and not confirm:
        reason = f"{len(paths)} files are more than {MOST_FILES}."
        yield reason, "Split the change, or ask the user and pass confirm."


def _quoted(record: Record, paths: list[str]) -> Finding:
    covers = listed(by_path.covered(record.body, paths), 2)
    marks = ", stale" * bool(record.stale) + ", disputed" * record.body.disputed
    said = summary(record.body.text, relevant.LONGEST)
    reason = f"The {record.body.kind} in memory {record.id}{marks} covers {covers}: “{said}”"
    return reason, "Keep to the quoted memories, or update them."


def _radius(project: Snapshot, paths: list[str], given: str) -> tuple[Json, list[Finding]]:
    reached = {p: far for p, (far, _) in graph.dependants(project, paths).items() if not is_test(p)}
    names, count, tool = list(reached), len(reached), "imports"
    wide = count >= 3 * WIDE or sum(each == 1 for each in reached.values()) >= WIDE
    if given.strip():
        names, count, tool = _given_radius(
            limits.checked("blast_radius", given, limits.METADATA_BYTES)
        )
        wide = count >= WIDE
    reason = f"The blast radius is wide: {count} files, by {tool}. {listed(names)}".strip()
    findings = [(reason, "Check the dependants, and run their tests.")] if wide else []
    return {"files": count, "source": tool}, findings


def _given_radius(text: str) -> tuple[list[str], int, str]:
    """A number, paths, or an object with those and the name of its tool."""
    value, tool = unwrapped(text), "the caller's tool"
    if isinstance(value, dict):
        tool = summary(str(value.get("source") or value.get("tool") or tool), 60)
        keys = ("files", "dependants", "dependents", "affected", "impacted", "count")
        value = next((value[key] for key in keys if key in value), None)
    if type(value) is int and 0 <= value < limits.LARGEST_INTEGER:
        return [], value, tool
    if not isinstance(value, list | str):
        raise InvalidError('The blast_radius must be a count, paths, or {"source":…,"files":[…]}.')
    names = (
        value.replace(",", " ").split()
        if isinstance(value, str)
        else [str(e) for e in as_list(value)]
    )
    return names, len(names), tool


def _risks(project: Snapshot, paths: list[str]) -> Iterator[Finding]:
    signs = [(path, sign) for path in paths[:200] for sign in risks.signs(path, project.read(path))]
    for kind in risks.SIGNS:
        if found := [f"{path}:{e.line} `{e.evidence}`" for path, e in signs if e.kind == kind]:
            more = f", and {len(found) - 2} more files" if len(found) > 2 else ""
            yield f"Signs of {kind} risk: {'; '.join(found[:2])}{more}.", f"Review it for {kind}."


def _reply(
    verdict: str, findings: list[Finding], notices: Sequence[str] = (), extras: Json | None = None
) -> Json:
    steps = " ".join(dict.fromkeys(step for _, step in findings))
    reply = {"verdict": verdict, "reasons": [reason for reason, _ in findings], "next": steps}
    return replies.trimmed(
        reply | {k: v for k, v in (extras or {}).items() if v} | replies.noticed(notices)
    )
