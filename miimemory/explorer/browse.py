"""The list of memories, with its search and filters."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memories import database, limits
from memories.operations import browse
from memories.operations.totals import totals
from memories.records import EVERY, USUAL_STANDINGS, State
from memories.reports import MARKS, Facets, Selection
from memories.search.analysis import query_terms
from memories.web.visits import caller_of
from miimemory.explorer.links import link, page_number, pager

PAGE_SIZE = 25
SHOWN = 8
"""How many choices a filter lists until it is unfolded."""
UNFOLDED = 500


@dataclass(frozen=True)
class Choice:
    label: str
    count: int | None
    address: str
    chosen: bool
    title: str = ""
    depth: int = 0


@dataclass(frozen=True)
class Filter:
    name: str
    choices: list[Choice]
    more: str = ""
    """The address that unfolds it."""


@require_safe
def memories(request: HttpRequest) -> HttpResponse:
    caller, given = caller_of(request), request.GET
    selection = Selection(
        text=given.get("text", ""),
        tags=limits.clean_tags(given.getlist("tag")),
        mode=given.get("mode", "").lower(),
        workspace=given.get("workspace", ""),
        session=given.get("session", ""),
        state=given.get("state", "").lower() or State.LIVE,
        kind=given.get("kind", "").lower(),
        marked=given.get("marked", "").lower(),
        limit=PAGE_SIZE,
        offset=(page_number(request) - 1) * PAGE_SIZE,
    )
    page = browse.browse(caller, selection)
    names = ("state", "mode", "workspace", "session", "tag", "kind", "marked")
    kept = [(name, value) for name in names for value in given.getlist(name) if value]
    context = {
        "selection": selection,
        "page": page,
        "terms": frozenset(query_terms(page.searched)),
        "completed": page.searched != selection.text.strip(),
        "filters": _filters(request, selection, browse.filter_counts(caller, selection)),
        "kept": kept,
        "unfiltered": link(request, **dict.fromkeys(names, "")),
        "pager": pager(request, more=page.more),
        "empty": not page.hits and not totals(caller).last_id,
        "store": database.backend().name(),
    }
    return render(request, "explorer/memories.html", context)


def _filters(request: HttpRequest, selection: Selection, facets: Facets) -> list[Filter]:
    def scope(name: str, value: str, count: int, label: str, depth: int = 0) -> Choice:
        chosen = getattr(selection, name) == value
        changes = {"mode": "", "workspace": "", "session": "", name: "" if chosen else value}
        return Choice(label, count, link(request, **changes), chosen, value, depth)

    def state(name: str, count: int) -> Choice:
        address = link(request, state="" if name == State.LIVE else name)
        return Choice(name.capitalize(), count, address, selection.state == name)

    def tag(name: str, count: int) -> Choice:
        toggled = sorted({*selection.tags} ^ {name})
        return Choice(name, count, link(request, tag=toggled), name in selection.tags)

    def toggle(name: str, value: str, count: int | None) -> Choice:
        chosen = getattr(selection, name) == value
        return Choice(
            value.capitalize(), count, link(request, **{name: "" if chosen else value}), chosen
        )

    def room(name: str) -> int:
        return UNFOLDED if request.GET.get("unfold") == name else SHOWN

    def folded(name: str, choices: list[Choice], whole: int) -> Filter:
        more = whole > len(choices) and room(name) == SHOWN
        return Filter(name.capitalize(), choices, link(request, unfold=name) if more else "")

    usual = (*USUAL_STANDINGS, selection.state)
    states = {name: count for name, count in facets.states.items() if count or name in usual}
    states |= {EVERY: sum(facets.states.values())}
    workspaces = _largest(facets.workspaces, room("workspaces"), [selection.workspace])
    sessions = [
        scope("session", session, count, session.rpartition("/")[2] or session, depth)
        for session, count, depth in _tree(facets.sessions, selection.session, room("sessions"))
    ]
    tags = _largest(facets.tags, room("tags"), selection.tags)
    filters = [
        Filter("State", [state(*each) for each in states.items()]),
        Filter("Scope", [scope("mode", m, n, m.capitalize()) for m, n in facets.modes.items()]),
        folded(
            "workspaces",
            [scope("workspace", each, count, short_name(each)) for each, count in workspaces],
            len(facets.workspaces),
        ),
        folded("sessions", sessions, len(facets.sessions)),
        folded("tags", [tag(*each) for each in tags], len(facets.tags)),
        Filter(
            "Kind",
            [toggle("kind", k, n) for k, n in facets.kinds.items() if n or k == selection.kind],
        ),
        Filter("Marked", [toggle("marked", mark, None) for mark in MARKS]),
    ]
    return [each for each in filters if each.choices]


def short_name(reference: str) -> str:
    """The end of a long path."""
    parts = reference.rstrip("/").split("/")
    return reference if len(parts) <= 3 else f"…/{'/'.join(parts[-2:])}"


def _largest(counts: Mapping[str, int], room: int, chosen: Iterable[str]) -> list[tuple[str, int]]:
    largest = heapq.nsmallest(room, counts, key=lambda name: (-counts[name], name))
    return [(name, counts.get(name, 0)) for name in dict.fromkeys([*largest, *chosen]) if name]


def _child(parent: str, session: str) -> str:
    end = session.find("/", len(parent) + 1)
    return session if end < 0 else session[:end]


def _tree(
    counts: Mapping[str, int], chosen: str, room: int, parent: str = "", depth: int = 0
) -> Iterator[tuple[str, int, int]]:
    """Sessions, each with the count of all below it, and its depth.

    A large tree opens only along the way to the chosen session.
    """
    children: Counter[str] = Counter()
    for session, count in counts.items():
        children[_child(parent, session)] += count
    way = [_child(parent, chosen)] if chosen.startswith(parent) else []
    for child, count in _largest(children, room, (each for each in way if each != parent)):
        yield child, count, min(depth, 4)
        if depth < 20 and (len(counts) <= room or child in way):
            below = {each: n for each, n in counts.items() if each.startswith(f"{child}/")}
            yield from _tree(below, chosen, room, f"{child}/", depth + 1)
