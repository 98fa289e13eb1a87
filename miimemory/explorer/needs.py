"""What needs the visitor: candidates, conflicts, stale memories and dead paths.

The first page has one of each kind, and the page behind it has them all.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.operations import comparing
from memories.operations.conflicts import open_ids
from memories.operations.stale import Survey, survey
from memories.operations.totals import totals
from memories.records import State, Writer
from memories.storage.conflicts import uncompared
from memories.web.visits import caller_of
from miimemory.explorer import conflicts, review, stale
from miimemory.explorer.links import page_within, pager, reported
from miimemory.web.access import back_to

NAMES = {
    "candidates": ("candidate to review", "candidates to review"),
    "conflicts": ("conflict", "conflicts"),
    "stale": ("stale memory", "stale memories"),
    "dead": ("memory with a dead path", "memories with dead paths"),
}
"""Each kind, with what one and what several of it are called."""
EACH_KIND = 3
"""How many of each kind the page shows when it shows all kinds."""
PAGE_SIZE = 10
FIRST_PAGE_LOOK = (200, 1.0)
"""For how many memories, and for how many seconds, the first page looks at files."""
FULL_PAGE_LOOK = (5000, 2.0)


@dataclass(frozen=True)
class Group:
    """All that waits of one kind."""

    kind: str
    total: int
    load: Callable[[slice], Sequence[object]]
    """Makes the cards of a part of them."""

    @property
    def heading(self) -> str:
        one, several = NAMES[self.kind]
        return f"{self.total:,} {one if self.total == 1 else several}"


def on_first_page(request: HttpRequest) -> dict[str, Any]:
    """What the list of memories shows above itself. With a search or a filter, that is nothing."""
    if any(value for _, values in request.GET.lists() for value in values):
        return {}
    found = survey(caller_of(request), *FIRST_PAGE_LOOK)
    groups = [(each, each.load(slice(0, 1))) for each in _groups(request, found) if each.total]
    return {"groups": groups, "unchecked": found.unchecked}


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    """A few of each kind or, with `kind`, a page of that one. A post settles a stale memory."""
    if request.method == "POST":
        with reported(request):
            stale.settle(request)
        return back_to(request.POST.get("next") or request.get_full_path())
    caller, kind = caller_of(request), request.GET.get("kind", "")
    if kind not in ("", *NAMES):
        raise InvalidError(f"The kind must be one of {', '.join(NAMES)}.")
    found = survey(caller, *FULL_PAGE_LOOK)
    groups = [each for each in _groups(request, found) if each.total and kind in ("", each.kind)]
    part, pages = slice(0, EACH_KIND), None
    if kind:
        total = sum(each.total for each in groups)
        number = page_within(request, total, PAGE_SIZE)
        end = number * PAGE_SIZE
        part, pages = slice(end - PAGE_SIZE, end), pager(request, more=total > end, number=number)
    context = {
        "kind": kind,
        "groups": [(each, each.load(part)) for each in groups],
        "pager": pages,
        "unchecked": found.unchecked,
        "uncompared": bool(uncompared(1)),
    }
    return render(request, "explorer/needs.html", context)


def _groups(request: HttpRequest, found: Survey) -> list[Group]:
    """The kinds that the visitor may settle, or could once they have signed in."""
    caller = caller_of(request)
    if caller.client and (caller.read_only or caller.reviewed):
        return []
    comparing.before_search()
    pairs = open_ids(caller, to_settle=True)
    return [
        _candidates(caller),
        Group("conflicts", len(pairs), lambda part: conflicts.cards(caller, pairs[part])),
        Group("stale", len(found.changed), lambda part: stale.cards(request, found.changed[part])),
        Group("dead", len(found.dead), lambda part: stale.cards(request, found.dead[part])),
    ]


def _candidates(caller: Caller) -> Group:
    total = totals(caller).states[State.CANDIDATE] if caller.kind == Writer.PERSON else 0
    return Group(
        "candidates", total, lambda part: review.cards(caller, part.stop - part.start, part.start)
    )
