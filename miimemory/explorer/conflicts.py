"""The page that lists the pairs of memories that seem to disagree, and settles them."""

from collections.abc import Sequence

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.operations import conflicts, show
from memories.records import State
from memories.reports import Conflict
from memories.web.visits import caller_of
from miimemory.explorer.changes import with_undo
from miimemory.explorer.links import page_within, pager, reported, whole_number
from miimemory.web.access import back_to

PAGE_SIZE = 20
SECONDS = 1
"""How long a page first spends on memories that have not been compared yet."""


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    """The pairs that wait. A post keeps the newer memory, the older one or both."""
    if request.method == "POST":
        with reported(request):
            _settle(request)
        return back_to(request.POST.get("next") or request.get_full_path())
    caller = caller_of(request)
    notices = conflicts.compare_waiting(caller, SECONDS)
    ids = conflicts.open_ids(caller, to_settle=False)
    number = page_within(request, len(ids), PAGE_SIZE)
    end = number * PAGE_SIZE
    context = {
        "pairs": cards(caller, ids[end - PAGE_SIZE : end]),
        "total": len(ids),
        "notices": notices,
        "pager": pager(request, more=len(ids) > end, number=number),
    }
    return render(request, "explorer/conflicts.html", context)


def cards(caller: Caller, ids: Sequence[tuple[int, int]]) -> list[tuple[Conflict, list[str]]]:
    """The pairs with these ids, each with the choices that the caller has."""
    return [(pair, conflicts.choices(caller, pair)) for pair in conflicts.loaded(caller, ids)]


def _settle(request: HttpRequest) -> None:
    """Settle the posted pair, if both of its memories are still as the page showed them."""
    caller, given = caller_of(request), request.POST
    ids, versions = {}, {}
    for side in ("newer", "older"):
        ids[side] = whole_number("id", given.get(side, ""))
        versions[ids[side]] = whole_number("version", given.get(f"{side}_version", ""))
    kept = given.get("keep", "")
    if kept == "both":
        conflicts.keep_both(caller, ids["newer"], ids["older"], versions)
        messages.success(request, f"Memories {ids['newer']} and {ids['older']} both hold.")
        return
    if kept not in ids:
        raise InvalidError("Say which to keep: newer, older or both.")
    kept_id = ids.pop(kept)
    [closed_id] = ids.values()
    saved = conflicts.keep_one(caller, kept_id, closed_id, versions)
    if saved.record.body.state == State.LIVE:
        records = show.several(caller, [closed_id, kept_id]).values()
        changed = {each.id: each.version for each in records if each.version > versions[each.id]}
        said = f"Memory {kept_id} supersedes memory {closed_id}."
        messages.success(request, with_undo(said, changed))
    for notice in saved.notices:
        messages.warning(request, notice)
