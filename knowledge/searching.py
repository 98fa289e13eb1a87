"""Searching a project's code and the notes, and reading one entry in full."""

import re
from dataclasses import dataclass

from django.db.models import F
from django.db.models.functions import Greatest, Least

from knowledge import graph, operations, replies
from knowledge.files.file_text import is_markdown, is_test
from knowledge.index import entries, sources
from knowledge.index.snapshot import Snapshot
from knowledge.index.sources import Source
from knowledge.models import Entry, Pack
from knowledge.replies import Json
from memories import database, limits
from memories.callers.caller import Caller
from memories.errors import InvalidError, NotFoundError, StoreError
from memories.output.serializers import summary
from memories.search import engine
from memories.search.analysis import keywords, query_terms
from memories.search.documents import Request

SOURCES = ("all", "code", "notes")
WEIGHTS = {"definition": 1.0, "useful": 0.03, "test": -0.05}
MOST_VOTES = 5
POOL, SHOWN = 30, 8
LONGEST_ENTRY = 40_000


@dataclass(frozen=True)
class Hit:
    source: Source
    entry: Entry
    parts: dict[str, float]

    @property
    def ref(self) -> str:
        return _ref(self.source, self.entry)


def search(
    caller: Caller,
    query: str = "",
    source: str = "all",
    context_id: str = "",
    ref: str = "",
    useful: bool | None = None,
    explain: bool = False,
) -> Json:
    if ref.strip():
        return _read(caller, limits.required("ref", ref, limits.REFERENCE_BYTES), useful)
    if useful is not None:
        raise InvalidError("The useful needs the ref of the entry that it is about.")
    text, notices = limits.required("query", query, limits.QUERY_BYTES), list[str]()
    pack = _pack(caller, context_id) if context_id.strip() else None
    projects = [operations.fresh(each, notices) for each in _chosen(caller, source)]
    hits = [hit for each in projects for hit in _hits(each, text, notices)]
    hits.sort(key=lambda hit: -sum(hit.parts.values()))

    reply: Json = {"hits": []}
    if pack:
        known = [hit for hit in hits if {hit.ref, hit.ref.partition("#")[0]} & {*pack.given}]
        given = list(dict.fromkeys(hit.entry.path for hit in hits[:SHOWN] if hit in known))
        hits = [hit for hit in hits if hit not in known]
        reply |= {"already_given": given[:5]} | _since(sources.project(caller), pack, notices)
    reply["hits"] = [_shape(hit, text, explain=explain) for hit in hits[:SHOWN]]
    reply = replies.trimmed(reply | replies.noticed(notices))
    if pack:
        with sources.project(caller).opened(), database.writing(durable=False):
            # It is read again, since another search may have added to it meanwhile.
            for stored in Pack.objects.filter(key=pack.key):
                stored.given += [each["ref"] for each in reply["hits"]]
                stored.save()
    return reply


def _chosen(caller: Caller, name: str) -> list[Source]:
    if (name := name.strip().lower() or "all") not in SOURCES:
        raise InvalidError(f"The source must be one of {', '.join(SOURCES)}.")
    project, notes = sources.project(caller), [] if name == "code" else sources.all_notes(caller)
    if name == "notes" and not notes:
        raise StoreError("No notes are indexed; run `mii-memory notes index FOLDER`.")
    return notes if name == "notes" or (notes and not project.origin()) else [project, *notes]


def _pack(caller: Caller, key: str) -> Pack:
    (project := sources.project(caller)).require_analysed()
    with project.opened():
        if pack := Pack.objects.filter(key=limits.checked("context_id", key.strip())).first():
            return pack
    raise NotFoundError("There is no such context_id in this project; build a context again.")


def _since(project: Source, pack: Pack, notices: list[str]) -> Json:
    if (origin := project.origin()) and origin.edition == pack.edition:
        return {}
    notices.append("The knowledge has changed since that context was built; build it again.")
    return {"changed": True}


def _hits(project: Snapshot, text: str, notices: list[str]) -> list[Hit]:
    defined = _definitions(project, text)
    with project.source.opened():
        query = entries.prepare_search(project.source, text, notices)
        with engine.current() as index:
            matches = index.search(Request(text, [entries.FILES], 0, POOL), query)
            parts = {each.document: each.parts for each in matches if each.related}
            for path, line in defined[:SHOWN]:
                holding = Entry.objects.filter(path=path, line__lte=line).order_by("-line")
                for number in holding.values_list("id", flat=True)[:1]:
                    parts[number] = parts.get(number, {}) | {"definition": WEIGHTS["definition"]}
            found = Entry.objects.in_bulk(parts).values()
    return [
        Hit(
            project.source,
            each,
            parts[each.id]
            | {
                "useful": WEIGHTS["useful"] * each.useful / MOST_VOTES,
                "test": WEIGHTS["test"] * (is_test(each.path) and "test" not in text.lower()),
            },
        )
        for each in found
    ]


def _definitions(project: Snapshot, text: str) -> list[tuple[str, int]]:
    """Of the symbols that the query names: as its only word, or by looking like code."""
    words = re.findall(r"\w+(?:(?:\.|::|#)\w+)*[?!]?", text)
    names = {
        re.sub("::|#", ".", each.rstrip("?") if len(words) > 1 else each)
        for at, each in enumerate(words)
        if len(words) == 1 or re.search(r"\w(?:[_.:#]\w|[A-Z])", each) or (at and each[0].isupper())
    }
    ends = tuple(f".{each}" for each in names)
    found = [
        (is_test(path), each.name.count("."), path, each.line)
        for path, symbols in (project.symbols.items() if names else ())
        for each in symbols
        if each.kind != "heading" and (each.name in names or each.name.endswith(ends))
    ]
    return [(path, line) for *_, path, line in sorted(found)]


def _shape(hit: Hit, query: str, *, explain: bool) -> Json:
    terms, lines = {*query_terms(query)}, hit.entry.text.split("\n")
    at = max(range(len(lines)), key=lambda n: len(terms & {*keywords(lines[n][:300])}))
    shape = {
        "ref": hit.ref,
        "path": _path(hit.source, hit.entry.path),
        "line": hit.entry.line + at,
        "score": round(sum(hit.parts.values()), 2),
        "text": summary(" ".join(lines[at : at + 4]), 150),
    }
    parts = {name: round(value, 3) for name, value in hit.parts.items() if round(value, 3)}
    return shape | ({"explain": parts} if explain else {})


def _read(caller: Caller, ref: str, useful: bool | None) -> Json:
    """A ref without `#` is a whole file."""
    notes = (each for each in sources.all_notes(caller) if ref.startswith(each.prefix))
    source, notices = next(notes, sources.project(caller)), list[str]()
    project, inner = operations.fresh(source, notices), ref.removeprefix(source.prefix)
    with source.opened():
        whole = inner in project.lines
        rows = Entry.objects.filter(**{"path" if whole else "ref": inner}).exclude(path="")
        if not (entry := rows.order_by("line").first()):
            raise NotFoundError(
                "There is no entry with that ref; it may have moved, so search again."
            )
        if useful is not None:
            with database.writing():
                vote = F("useful") + (1 if useful else -1)
                rows.update(useful=Greatest(Least(vote, MOST_VOTES), -MOST_VOTES))
            return {"ref": ref, "useful": useful}
        others = list(
            Entry.objects.filter(path=entry.path).exclude(id=entry.id).only("ref", "line")
        )
    text = project.read(entry.path) if whole else entry.text
    others.sort(key=lambda each: abs(each.line - entry.line))
    return {
        "ref": ref,
        "path": _path(source, entry.path),
        "line": 1 if whole else entry.line,
        "text": text[:LONGEST_ENTRY],
        **({"truncated": True} if len(text) > LONGEST_ENTRY else {}),
        **({"tags": entry.labels[1:]} if entry.labels[1:] else {}),
        "sections": [_ref(source, each) for each in sorted(others[:20], key=lambda e: e.line)],
        "related": _related(project, entry)[:12],
        **replies.noticed(notices),
    }


def _related(project: Snapshot, entry: Entry) -> list[Json]:
    edges, note = graph.edges(project), is_markdown(entry.path)
    why = dict.fromkeys(edges.get(entry.path, ()), "linked from here" if note else "imported here")
    for path in (each for each, targets in edges.items() if entry.path in targets):
        why.setdefault(path, "links here" if note else "imports this")
    with project.source.opened():
        labelled = Entry.objects.exclude(path="").values_list("path", "labels").distinct()
        for path, labels in labelled if entry.labels[1:] else ():
            if path != entry.path and (both := sorted({*labels[1:]} & {*entry.labels[1:]})):
                why.setdefault(path, f"also tagged {both[0]}")
    return [{"ref": project.source.prefix + path, "why": reason} for path, reason in why.items()]


def _ref(source: Source, entry: Entry) -> str:
    return source.prefix + entry.ref


def _path(source: Source, path: str) -> str:
    return str(source.root / path) if source.is_notes else path
