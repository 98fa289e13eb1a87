"""The review inbox, where a person accepts or rejects candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from memories.callers.caller import Caller
from memories.errors import ConflictError
from memories.operations import review, show
from memories.operations.totals import totals
from memories.records import Draft, Record, State
from memories.reports import Pending
from memories.web.visits import caller_of
from miimemory.explorer import differences
from miimemory.explorer.links import page_within, pager, reported, whole_number
from miimemory.web.access import back_to

PAGE_SIZE = 10
"""Few, since each candidate on the page costs a search for the memories beside it."""


@dataclass(frozen=True)
class Card:
    """A candidate as a page shows it."""

    pending: Pending
    obstacle: str
    """Why it cannot be accepted as it is, if anything stands in the way."""
    text: Sequence[tuple[str, str]] = ()
    fields: Sequence[tuple[str, str, str]] = ()
    conflicts: Sequence[tuple[str, str, str]] = ()
    """Of an edit, these three are its marked text, its other changes, and later edits' clashes."""

    @property
    def replaceable(self) -> list[Record]:
        """The memories beside it that it can take the place of.

        A private memory never supersedes one of the team's.
        """
        if self.pending.target:
            return []
        shared = self.pending.record.body.shared
        live = [hit.record for hit in self.pending.beside if hit.record.body.state == State.LIVE]
        return [each for each in live if shared or not each.body.shared]


@require_http_methods(["GET", "HEAD", "POST"])
def inbox(request: HttpRequest) -> HttpResponse:
    """The candidates that wait for review. A post accepts or rejects one."""
    if request.method == "POST":
        with reported(request):
            _decide(request)
        return back_to(request.POST.get("next") or request.get_full_path())
    caller = caller_of(request)
    total = totals(caller).states[State.CANDIDATE]
    number = page_within(request, total, PAGE_SIZE)
    end = number * PAGE_SIZE
    context = {
        "candidates": cards(caller, PAGE_SIZE, end - PAGE_SIZE),
        "pager": pager(request, more=total > end, number=number),
    }
    return render(request, "explorer/review.html", context)


def cards(caller: Caller, limit: int, offset: int) -> list[Card]:
    """A page of the candidates, oldest first."""
    return [_card(caller, each) for each in review.pending(caller, limit, offset)]


def _card(caller: Caller, pending: Pending) -> Card:
    body, obstacle = pending.record.body, review.obstacle(caller, pending.record)
    if not (pending.target and body.proposal and body.proposal.action == "edit"):
        return Card(pending, obstacle)
    bodies = {each.number: each.body for each in show.revisions(caller, pending.target.id)}
    base = bodies.get(body.proposal.version, pending.target.body)
    proposed = replace(body, state=base.state, anchored=base.anchored)
    return Card(
        pending,
        obstacle,
        differences.pieces(base.content, body.content),
        differences.changed_fields(base, proposed),
        differences.conflicts(base, pending.target.body, proposed),
    )


def _decide(request: HttpRequest) -> None:
    """Accept or reject the posted candidate, if all that this touches is as the page showed it."""
    caller, given = caller_of(request), request.POST
    candidate, version = (whole_number(name, given.get(name, "")) for name in ("id", "version"))
    if "reject" in given:
        review.reject_as_shown(caller, candidate, version)
        messages.success(
            request, f"Candidate {candidate} is rejected. Restoring it puts it back in the queue."
        )
        return
    shown = {}
    for each in given.getlist("shown"):
        memory_id, _, number = each.partition(":")
        shown[whole_number("id", memory_id)] = whole_number("version", number)
    replaced = whole_number("id", given["supersedes"]) if "supersedes" in given else None
    if replaced and replaced not in shown and show.show(caller, replaced).body.anchored:
        raise ConflictError(f"Memory {replaced} is an anchor; look at it before you replace it.")
    draft = Draft(supersedes=replaced, version=version)
    saved = review.accept_as_shown(caller, candidate, draft, shown)
    messages.success(request, f"Accepted. Memory {saved.record.id} is {saved.record.body.state}.")
