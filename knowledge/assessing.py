"""What a finished change means for the catalogs, the memories, the docs and the tests."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from knowledge import diffs, operations, replies, worth_keeping
from knowledge.catalogs import CATALOGS
from knowledge.catalogs.code import tests_of
from knowledge.diffs import Change
from knowledge.files.file_text import is_markdown, is_test
from knowledge.index import sources
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import name_of
from knowledge.replies import Json
from memories import limits
from memories.callers.caller import Caller
from memories.callers.paths import root_of, within
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.operations import by_path, relevant
from memories.records import Draft, Mode

COMPARED = ("symbols", "graph", "routes", "stack", "workflows", "docker", "shopify", "product")
_BY_FILE = ("symbols", "graph")
_UNCOMPARED = {"line", "files"}


def assess(
    store: Store,
    caller: Caller,
    change_summary: str,
    files_changed: Sequence[str] = (),
    apply_updates: bool = False,
) -> Json:
    text = limits.required("change_summary", change_summary, limits.CONTENT_BYTES)
    notices: list[str] = []
    project, named = (
        operations.fresh(sources.project(caller), notices),
        _named(caller, files_changed),
    )
    changes = diffs.changes(project, "HEAD", named)
    if named and changes == []:
        changes = diffs.changes(project, "HEAD~", named) or []
    if changes is None:
        notices.append("There is no commit to compare with, so the catalogs are not.")
    paths = named if changes is None else [each.path for each in changes]
    real = [each for each in changes or () if not each.is_cosmetic]

    unread = [each for each in named if project.digests.get(each) == ""]
    paths = list(dict.fromkeys([*paths, *unread]))
    lines = [] if changes and not (real or unread) else worth_keeping.lines(store, caller, text)
    moved = list(_moved(project, real)) if real else []
    stale = (
        [e for e in store.covering(caller, paths[: by_path.MOST_PATHS]) if e.stale] if paths else []
    )
    proposals: list[Json] = [{"kind": kind, "content": line} for kind, line in lines]
    for proposal in proposals if apply_updates else ():
        proposal["id"] = _propose(store, caller, proposal, [e for e in paths if e in project.lines])
    names = [name for each in moved for key in ("removed", "added") for name in each.get(key, ())]
    reply = {
        "trivial": not (real or unread or lines or (changes is None and named)),
        "files": paths[:12],
        "catalogs": [{k: v[:4] if isinstance(v, list) else v for k, v in e.items()} for e in moved],
        "stale": [relevant.brief(each) for each in stale if each.uses_left is None],
        "proposals": proposals,
        "docs_due": list(_docs_due(project, real, names))[:5],
        "tests_due": list(_tests_due(project, real))[:5],
        "applied": apply_updates and bool(proposals),
    }
    return replies.trimmed(reply | replies.noticed(notices))


def _named(caller: Caller, typed: Sequence[str]) -> list[str]:
    places = {each: within(caller, each) for each in typed if each.strip()}
    if outside := [each for each, inside in places.items() if not inside]:
        raise InvalidError(f"{replies.listed(outside)} is outside the project; leave it out.")
    return [each[0] for each in places.values() if each[0] != "."]


def _propose(store: Store, caller: Caller, proposal: Json, paths: list[str]) -> int:
    mentioned = [each for each in paths if posixpath.basename(each) in proposal["content"]]
    root = root_of(caller)
    draft = Draft(
        proposal["content"],
        [proposal["kind"]],
        Mode.WORKSPACE,
        kind=proposal["kind"],
        source="a change's summary",
        files=[str(root / each) for each in mentioned[:8] or (paths if len(paths) <= 3 else [])],
        propose=True,
    )
    return store.save(caller, draft).record.id


def _moved(project: Snapshot, changes: list[Change]) -> Iterator[Json]:
    before = Snapshot(project.source, {each.path: each.before for each in changes})
    paths = {each.path for each in changes}
    for topic in COMPARED:
        old, new = (
            {
                repr([e for e in row.items() if e[0] not in _UNCOMPARED]): row["name"]
                for row in CATALOGS[topic].rows(each)
                if row.get("kind") != "language" and (topic not in _BY_FILE or row["file"] in paths)
            }
            for each in (before, project)
        )
        added, removed = (
            [a[key] for key in a if key not in b] for a, b in ((new, old), (old, new))
        )
        if added or removed:
            both = {"added": added, "removed": removed}
            yield {"topic": topic} | {key: names for key, names in both.items() if names}


def _docs_due(project: Snapshot, changes: list[Change], names: list[str]) -> Iterator[Json]:
    """Those that were not changed, and name something that was."""
    changed = {each.path for each in changes}
    words = {*(e.rpartition(".")[2] if re.fullmatch(r"[\w.]+", e) else e for e in names), *changed}
    telling = sorted(e for e in words if len(e) > 4 and re.search(r"[_/. ]|[a-z][A-Z]", e))[:300]
    for path in project.lines if telling else ():
        if path not in changed and (is_markdown(path) or path.endswith(".rst")):
            text = project.read(path)
            if found := next((each for each in telling if each in text), None):
                yield {"path": path, "why": f"mentions {found}"}


def _tests_due(project: Snapshot, changes: list[Change]) -> Iterator[Json]:
    changed = {each.path for each in changes}
    for change in changes:
        if name_of(change.path) and not is_test(change.path) and change.after is not None:
            if not (tests := tests_of(project, [change.path])):
                yield {"path": change.path, "why": "no test imports it or is named after it"}
            elif changed.isdisjoint(tests):
                yield {"path": tests[0], "why": f"tests {change.path}, and did not change"}
