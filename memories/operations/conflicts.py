"""Listing the pairs of memories that seem to disagree, and settling them."""

from collections.abc import Sequence

from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index import embedder, facets, indexing
from memories.models import Ledger, Memory, Uncompared
from memories.operations import comparing, save, show
from memories.operations.lifecycle import Versions, require_unchanged
from memories.records import Draft, Saved, Scope, State, Writer
from memories.reports import Conflict, Conflicts
from memories.rules import expirations
from memories.search import writer
from memories.storage import conflicts, load
from memories.text import times
from memories.write import guards

SECONDS = 20
"""How long a listing first spends on missing vectors, and then on memories not yet compared."""


def listed(caller: Caller, scope: Scope, seconds: float = SECONDS) -> Conflicts:
    """The unsettled pairs of live memories whose older one is in `scope`, latest first."""
    visible = Memory.objects.visible_to(caller)
    in_scope = visible.within(caller, scope)
    notices = _catch_up(seconds)
    now = times.now()
    with database.reading():
        seen = conflicts.between(visible, in_scope).filter(kept=False)
        wanted = set(seen.values_list("newer", "older"))
        pairs = [pair for pair in conflicts.all_open_pairs() if pair in wanted]
        waiting = Uncompared.objects.filter(memory__in=in_scope.live(now)).count()

    found = [
        each for each in loaded(caller, pairs) if not (each.newer.expired or each.older.expired)
    ]
    return Conflicts(found, [_waiting_notice(waiting), *notices] if waiting else [])


def open_ids(caller: Caller, *, to_settle: bool) -> list[tuple[int, int]]:
    """The ids (newer, older) of the unsettled pairs, latest first. No memory is loaded.

    With `to_settle`, the pairs with an anchor are left out unless the caller is a person.
    """
    with facets.seen_by(caller) as view:
        wanted = view.in_state(State.LIVE)
        if to_settle and caller.kind != Writer.PERSON:
            wanted &= ~view.arrays["anchored"]
        return [
            (new, old) for new, old in conflicts.all_open_pairs() if wanted[new] and wanted[old]
        ]


def loaded(caller: Caller, pairs: Sequence[tuple[int, int]]) -> list[Conflict]:
    """The pairs with these ids, with their memories' marks."""
    records = load.records({memory_id for pair in pairs for memory_id in pair}).values()
    found = {each.id: each for each in expirations.all_checked(caller, records, times.now())}
    return [Conflict(found[new], found[old]) for new, old in pairs if new in found and old in found]


def choices(caller: Caller, pair: Conflict) -> list[str]:
    """Which of "newer", "older" and "both" the caller may keep, by the rules of `guards`."""
    newer, older = pair.newer.body, pair.older.body
    if caller.read_only or (caller.kind != Writer.PERSON and (newer.anchored or older.anchored)):
        return []
    allowed = {
        "newer": newer.shared or not older.shared,
        "older": older.shared or not newer.shared,
        "both": not caller.reviewed,
    }
    return [name for name, is_allowed in allowed.items() if is_allowed]


def keep_both(
    caller: Caller, first_id: int, second_id: int, versions: Versions | None = None
) -> Conflict:
    """Record that two live memories both hold, until one of them says something else."""
    caller.require_write()
    if first_id == second_id:
        raise InvalidError("A memory cannot conflict with itself; give two different ids.")
    with database.writing():
        require_unchanged(caller, versions or {})
        both = [Memory.objects.visible_to(caller).one(each) for each in (first_id, second_id)]
        guards.check_keeping(caller, *both)
        for memory in both:
            if memory.state != State.LIVE:
                raise InvalidError(f"Memory {memory.id} is {memory.state}; name two live ones.")
        older, newer = sorted(both, key=lambda each: (each.restated_at or each.created_at, each.id))
        conflicts.keep(newer.id, older.id)
        Ledger.advance()
    return Conflict(show.show(caller, newer.id), show.show(caller, older.id))


def keep_one(caller: Caller, kept_id: int, closed_id: int, versions: Versions) -> Saved:
    """Let one memory supersede the other, as an edit does, if neither has changed meanwhile."""
    caller.require_write()
    with database.writing():
        require_unchanged(caller, versions)
        return save.edit(caller, kept_id, Draft(supersedes=closed_id))


def compare_waiting(caller: Caller, seconds: float) -> list[str]:
    """Compare memories for about so long. Returns notices if some of the caller's still wait."""
    notices = _catch_up(seconds)
    if not conflicts.uncompared(1):
        return []
    live = Memory.objects.visible_to(caller).live(times.now())
    waiting = Uncompared.objects.filter(memory__in=live).count()
    return [_waiting_notice(waiting), *notices] if waiting else []


def _catch_up(seconds: float) -> list[str]:
    """Compare the memories that wait for it. Returns a notice if the model fails."""
    notices: list[str] = []
    if writer.vectors_are_missing():
        with embedder.optional(notices):
            indexing.fill_for(embedder.encoder(), seconds)
    comparing.catch_up(seconds)
    return notices


def _waiting_notice(count: int) -> str:
    subject = "1 memory has" if count == 1 else f"{count:,} memories have"
    if writer.vectors_are_missing():
        advice = "That needs the embedding model, and vectors for every memory."
    else:
        advice = "Ask again to go on, at a time when the store can be written."
    return f"{subject} not been compared with others yet, so pairs may be missing. {advice}"
