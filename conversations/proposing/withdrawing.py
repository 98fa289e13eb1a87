"""Taking what a forgotten conversation said out of the stores to which it was proposed."""

import re
from pathlib import Path
from uuid import UUID

from conversations.index import location
from conversations.models import Proposed, Turn
from memories import database
from memories.callers.caller import Caller
from memories.errors import StoreError
from memories.models import Memory
from memories.records import OWN_WORDS, Body, State

_CITED = re.compile(r" conversation (.+), turn (.+), ")
"""Finds the turn in the source that `gathering.Said` writes."""


def withdraw(caller: Caller) -> list[str]:
    """Purge each unaccepted candidate that quotes a turn which the index no longer has.

    The notices say what was purged, and what is left.
    """
    stores: dict[str, list[UUID]] = {}
    with location.opened():
        for store, candidate in Proposed.objects.values_list("store", "candidate"):
            stores.setdefault(store, []).append(candidate)
    notices = []
    for store, candidates in stores.items():
        try:
            notices += _withdraw_from(caller, Path(store), candidates)
        except StoreError as error:
            notices.append(
                f"The store {store} may still quote what was forgotten. {error}"
                " `review list` shows its candidates, and `memory purge ID` erases one."
            )
    return notices


def _withdraw_from(caller: Caller, store: Path, candidates: list[UUID]) -> list[str]:
    from memories.operations.purge import purge_all

    if not store.is_file():
        raise StoreError("It has been moved or deleted.")
    with database.aside(store):
        proposed = list(Memory.objects.filter(uuid__in=candidates).whole().order_by("id"))
        bodies = {memory: memory.body for memory in proposed}
    with location.opened():
        orphans = [memory for memory in proposed if _has_lost_its_turn(bodies[memory])]
    purged = [memory.id for memory in orphans if bodies[memory].is_quotation]
    accepted = [memory.id for memory in orphans if not bodies[memory].is_quotation]
    with database.aside(store):
        purge_all(caller, purged)
    # Nobody turned these down, so another conversation that says the same may propose it.
    unreviewed = [memory.uuid for memory in orphans if memory.state == State.CANDIDATE]
    with location.opened():
        Proposed.objects.filter(candidate__in=unreviewed).delete()

    notices = []
    if purged:
        notices.append(
            f"Candidates that quoted what was forgotten are purged from {store}: {_listed(purged)}."
            " A backup of that store from before now still has them."
        )
    if accepted:
        notices.append(
            f"Memories that you accepted from forgotten conversations stay in {store}:"
            f" {_listed(accepted)}. `memory purge ID` erases one."
        )
    return notices


def _has_lost_its_turn(body: Body) -> bool:
    """Whether the turn that a candidate quotes, or a memory names as its source, is gone."""
    if body.is_quotation and body.proposal:
        conversation, turn = body.proposal.conversation, body.proposal.turn
    elif cited := _CITED.search(body.source.partition(OWN_WORDS)[0]):
        conversation, turn = cited.groups()
    else:
        return False
    return not Turn.objects.filter(conversation__key=conversation, key=turn).exists()


def _listed(ids: list[int]) -> str:
    return ", ".join(map(str, ids))
