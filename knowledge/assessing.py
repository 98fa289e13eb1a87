"""What a finished change means for the catalogs, the memories, the docs and the tests."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice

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
"""The catalogs that state facts. The others hold counts, which nearly any change moves."""
_ONLY_IN_CHANGED_FILES = ("symbols", "graph")
_IGNORED_KEYS = {"line", "files"}
"""A row that differs only in these has not changed in a way that matters."""

# The lists are cut so that each gets some of the reply's room.
MOST_FILES = 12
MOST_NAMES = 4
MOST_DUE = 5
MOST_SOUGHT = 300
"""Every document is read once for each name that is looked for in it."""


def assess(
    store: Store,
    caller: Caller,
    change_summary: str,
    files_changed: Sequence[str] = (),
    apply_updates: bool = False,
) -> Json:
    """Compare the files with the last commit, and say what should follow from the change.

    Nothing is written unless `apply_updates` is set, which sends the proposals to review.
    """
    text = limits.required("change_summary", change_summary, limits.CONTENT_BYTES)
    notices: list[str] = []
    project = operations.fresh(sources.project(caller), notices)
    named = _named_paths(caller, files_changed)
    changes = _changes(project, named)
    if changes is None:
        notices.append("There is no commit to compare with, so the catalogs are not.")
    changed = named if changes is None else [change.path for change in changes]
    real = [change for change in changes or () if not change.is_cosmetic]
    # A skipped file, such as a binary, cannot be compared, so the caller's word is taken for it.
    skipped = [path for path in named if project.digests.get(path) == ""]
    paths = list(dict.fromkeys([*changed, *skipped]))

    is_cosmetic = bool(changes) and not real and not skipped
    lines = [] if is_cosmetic else worth_keeping.lines(store, caller, text)
    proposals: list[Json] = [{"kind": kind, "content": line} for kind, line in lines]
    moved = list(_moved_catalogs(project, real)) if real else []
    stale = _stale_memories(store, caller, paths)
    if apply_updates:
        existing = [path for path in paths if path in project.lines]
        for proposal in proposals:
            proposal["id"] = _propose(store, caller, proposal, existing)
    reply = {
        "trivial": not (real or skipped or lines or (changes is None and named)),
        "files": paths[:MOST_FILES],
        "catalogs": [_briefly(topic, names) for topic, names in moved],
        "stale": stale,
        "proposals": proposals,
        "docs_due": list(islice(_docs_due(project, real, moved), MOST_DUE)),
        "tests_due": list(islice(_tests_due(project, real), MOST_DUE)),
        "applied": apply_updates and bool(proposals),
    }
    return replies.trimmed(reply | replies.noticed(notices))


def _named_paths(caller: Caller, typed: Sequence[str]) -> list[str]:
    """Make the typed paths relative to the project. Naming its root is like naming nothing."""
    places = {path: within(caller, path) for path in typed if path.strip()}
    if outside := [path for path, inside in places.items() if not inside]:
        raise InvalidError(f"{replies.listed(outside)} is outside the project; leave it out.")
    return [inside[0] for inside in places.values() if inside[0] != "."]


def _changes(project: Snapshot, named: list[str]) -> list[Change] | None:
    """List what is not committed or, if the named files are, the last commit's changes."""
    changes = diffs.changes(project, "HEAD", named)
    if named and changes == []:
        return diffs.changes(project, "HEAD~", named) or []
    return changes


def _stale_memories(store: Store, caller: Caller, paths: list[str]) -> list[Json]:
    """Memories with a limited number of uses are left out, since showing one would cost a use."""
    about = store.covering(caller, paths[: by_path.MOST_PATHS]) if paths else []
    return [relevant.brief(record) for record in about if record.stale and record.uses_left is None]


def _propose(store: Store, caller: Caller, proposal: Json, paths: list[str]) -> int:
    """Save a proposal as a candidate for review, and return its id.

    It is tied to the files that it mentions or, in a small change, to all of them.
    """
    files = [path for path in paths if posixpath.basename(path) in proposal["content"]][:8]
    if not files and len(paths) <= 3:
        files = paths
    root = root_of(caller)
    draft = Draft(
        proposal["content"],
        [proposal["kind"]],
        Mode.WORKSPACE,
        kind=proposal["kind"],
        source="a change's summary",
        files=[str(root / path) for path in files],
        propose=True,
    )
    return store.save(caller, draft).record.id


Moved = tuple[str, dict[str, list[str]]]
"""A catalog's topic, and the names of its rows under `added` and `removed`."""


def _moved_catalogs(project: Snapshot, changes: list[Change]) -> Iterator[Moved]:
    """Compare each catalog with what it would be without the changes."""
    before = Snapshot(project.source, {change.path: change.before for change in changes})
    paths = {change.path for change in changes}
    for topic in COMPARED:
        old, new = _comparable_rows(before, topic, paths), _comparable_rows(project, topic, paths)
        names = {
            "added": [name for key, name in new.items() if key not in old],
            "removed": [name for key, name in old.items() if key not in new],
        }
        if any(names.values()):
            yield topic, names


def _comparable_rows(project: Snapshot, topic: str, changed: set[str]) -> dict[str, str]:
    """Map a key that stands for each row's content to the row's name."""
    found = {}
    for row in CATALOGS[topic].rows(project):
        is_elsewhere = topic in _ONLY_IN_CHANGED_FILES and row["file"] not in changed
        if row.get("kind") != "language" and not is_elsewhere:
            content = [(key, value) for key, value in row.items() if key not in _IGNORED_KEYS]
            found[repr(content)] = row["name"]
    return found


def _briefly(topic: str, names: dict[str, list[str]]) -> Json:
    return {"topic": topic, **{how: found[:MOST_NAMES] for how, found in names.items() if found}}


def _docs_due(project: Snapshot, changes: list[Change], moved: list[Moved]) -> Iterator[Json]:
    """Yield the documents that did not change, but mention a file or a name that did."""
    changed = {change.path for change in changes}
    words = set(changed)
    for _, names in moved:
        for name in [*names["removed"], *names["added"]]:
            is_symbol = re.fullmatch(r"[\w.]+", name)
            words.add(name.rpartition(".")[2] if is_symbol else name)
    sought = sorted(filter(_is_distinctive, words))[:MOST_SOUGHT]
    if not sought:
        return
    for path in project.lines:
        if path not in changed and (is_markdown(path) or path.endswith(".rst")):
            text = project.read(path)
            if found := next((word for word in sought if word in text), None):
                yield {"path": path, "why": f"mentions {found}"}


def _is_distinctive(word: str) -> bool:
    """Say whether a word looks like code or a path. A plain word turns up in any document."""
    return len(word) > 4 and bool(re.search(r"[_/. ]|[a-z][A-Z]", word))


def _tests_due(project: Snapshot, changes: list[Change]) -> Iterator[Json]:
    """Yield a line for each changed file of code whose tests did not change, or that has none."""
    changed = {change.path for change in changes}
    for change in changes:
        if not name_of(change.path) or is_test(change.path) or change.after is None:
            continue
        tests = tests_of(project, [change.path])
        if not tests:
            yield {"path": change.path, "why": "no test imports it or is named after it"}
        elif changed.isdisjoint(tests):
            yield {"path": tests[0], "why": f"tests {change.path}, and did not change"}
