"""A context pack: what to know and what to open for a task, in one reply."""

import secrets
from collections.abc import Iterator, Sequence

from knowledge import graph, modes, operations, rank_files, replies
from knowledge.catalogs import CATALOGS
from knowledge.catalogs.code import tests_of
from knowledge.index import entries, sources
from knowledge.index.snapshot import Snapshot
from knowledge.models import Entry, Origin, Pack
from knowledge.replies import Json
from memories import database, limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.operations import by_path, relevant
from memories.operations.tool_arguments import CHARACTERS_PER_TOKEN
from memories.records import Hit, Kind

FILES, MEMORIES, NAMED = 10, 6, 3
MEMORIES_SHARE = 0.5
FEWEST_TOKENS = 50
KEPT_PACKS = 200
# What follows the files, in the order in which it gets the room that is left.
EXTRAS = {
    "implementation": ("workflows", "style", "product"),
    "bugfix": ("tests", "workflows", "style", "product"),
    "refactor": ("dependants", "tests", "workflows", "style", "product"),
    "review": ("tests", "style", "workflows", "product"),
    "investigation": ("dependants", "workflows", "product"),
    "architecture": ("modules", "product", "workflows"),
}


def build(
    store: Store, caller: Caller, task: str, mode: str = "", max_tokens: int = replies.TOKENS
) -> Json:
    task, mode = limits.required("task", task, limits.QUERY_BYTES), modes.parse(mode)
    if max_tokens < FEWEST_TOKENS:
        raise InvalidError(f"The max_tokens must be at least {FEWEST_TOKENS}.")
    found = relevant.on(store, caller, task, relevant.FOR_A_TASK, 2 * MEMORIES)
    source, notices = sources.project(caller), [*found.notices]
    project = operations.fresh(source, notices) if source.origin() else None
    if not project:
        notices.append(f"No files are listed, since this is not analysed; {sources.ANALYSE}.")
    hits = sorted(found.hits[:MEMORIES], key=lambda hit: hit.record.body.kind == Kind.FACT)
    files = _files(project, task, hits, notices) if project else []

    key = secrets.token_hex(6) if project else None
    pack: Json = {"context_id": key, "memories": [], "files": []}
    room = max_tokens * CHARACTERS_PER_TOKEN - replies.size(replies.noticed(notices))
    briefs = [relevant.brief(hit.record, hit.passage) for hit in hits]
    briefs = replies.fitting(
        briefs, int((room - replies.size(pack)) * (MEMORIES_SHARE if files else 1))
    )
    pack["memories"] = briefs
    pack["files"] = replies.fitting(files, room - replies.size(pack))
    if project:
        paths = [each["path"] for each in pack["files"]]
        for name in EXTRAS[mode]:
            left = room - replies.size(pack | {name: []})
            if lines := replies.fitting(list(_extra(project, name, paths[:3])), left):
                pack[name] = lines
        _remember(project, key or "", paths)
    # Uses are spent last, when nothing can fail or leave a memory out any more.
    shown = [hit.record for hit in hits[: len(briefs)]]
    kept = {record.id for record in relevant.given(store, caller, shown)}
    pack["memories"] = [each for each in briefs if each["id"] in kept]
    return pack | replies.noticed(notices)


def _files(project: Snapshot, task: str, hits: Sequence[Hit], notices: list[str]) -> list[Json]:
    with project.source.opened():
        query = entries.prepare_search(project.source, task, notices)
    ranked = {each.path: each for each in rank_files.ranked(project, task, query, 5 * FILES)}
    named: dict[str, list[str]] = {}
    for hit in hits:
        body = hit.record.body
        own = [each.path for each in body.files if each.path in project.lines]
        for path in own or by_path.covered(body, list(ranked))[:1]:
            named.setdefault(path, []).append(f"named by memory {hit.record.id}")
    said = [each for each in ranked if "." in each and each in task]
    first = [*said, *sorted(named, key=lambda path: path not in ranked)[:NAMED]]
    paths = list(dict.fromkeys([*first, *ranked]))[:FILES]
    with project.source.opened():
        best = Entry.objects.filter(id__in=[ranked[e].entry for e in paths if e in ranked])
        lines = dict(best.values_list("path", "line"))
    return [
        {
            "path": path,
            "why": ", ".join(
                [*named.get(path, [])[:2], *(ranked[path].why if path in ranked else [])]
            ),
            **({"line": lines[path]} if lines.get(path, 1) > 1 else {}),
        }
        for path in paths
    ]


def _extra(project: Snapshot, name: str, paths: list[str]) -> Iterator[str]:
    if name == "tests":
        return iter(tests_of(project, paths)[:4])
    if name == "dependants":
        return iter(list(graph.dependants(project, paths))[:5])
    rows = CATALOGS["architecture" if name == "modules" else name].rows(project)
    if name == "workflows":
        firsts = {each["kind"]: each["name"] for each in reversed(rows)}
        return (f"{kind}: {firsts[kind]}" for kind in ("test", "lint", "build") if kind in firsts)
    if name == "modules":
        shown = [each for each in rows if each["kind"] == "module"][:8]
        return (f"{e['name']} uses {replies.listed(e.get('uses', []), 4) or 'none'}" for e in shown)
    if name == "style":
        return (": ".join(filter(None, [each["name"], each.get("says")])) for each in rows[:5])
    return (each["says"] for each in rows[:1])


def _remember(project: Snapshot, key: str, paths: list[str]) -> None:
    with project.source.opened(), database.writing(durable=False):
        pack = Pack.objects.create(key=key, edition=Origin.objects.get().edition, given=paths)
        Pack.objects.filter(id__lte=pack.id - KEPT_PACKS).delete()
