"""Storing the pairs of memories that seem to disagree, and telling which of them count now.

A search reads these, so the reading is plain SQL. Functions that write expect the write lock.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from memories import database
from memories.models.memory import Memory, MemoryQuerySet
from memories.models.pairs import Pair, Uncompared
from memories.text import times

HAS_OPEN_PAIR = "EXISTS (SELECT 1 FROM memories_pair WHERE older_id = m.id AND NOT kept)"
"""Whether the memory `m` of a query may have a mark. Few do, and `marks` is asked only of those."""

# The index knows when each memory is live and unexpired, leaving aside file conditions.
_IN_USE = """EXISTS (
    SELECT 1 FROM memories_passage
    WHERE document = {}.id AND visible_from <= ? AND visible_until > ?
)"""
# A global memory speaks for every scope, and any other only for its own.
_SAME_SCOPE = """(
    n.mode = o.mode AND n.session = o.session
    AND coalesce(n.workspace_id, 0) = coalesce(o.workspace_id, 0)
)"""
_OPEN = f"""
    SELECT n.id, o.id, n.verdict
    FROM memories_pair p
    JOIN memories_memory n ON n.id = p.newer_id
    JOIN memories_memory o ON o.id = p.older_id
    WHERE NOT p.kept AND {_IN_USE.format("n")} AND {_IN_USE.format("o")}
        AND ({_SAME_SCOPE} OR n.mode = 'global')
"""
# Records are loaded for no reader in particular, so whoever sees the older memory must be able to
# see the newer. In a team, a token that is limited to a workspace sees no global memory.
_MARKING = f"""
    AND (n.visibility = 'team' OR (o.visibility != 'team' AND o.owner = n.owner))
    AND ({_SAME_SCOPE} OR (SELECT founder FROM memories_ledger) = '')
    AND (n.written_by = 'person' OR NOT o.anchored)
"""
_LATEST_FIRST = "ORDER BY coalesce(n.restated_at, n.created_at) DESC, n.id DESC, o.id DESC"


def open_pairs(ids: Iterable[int]) -> list[tuple[int, int]]:
    """The (newer, older) pairs that mark one of these memories as the older, latest first.

    Only a person's memory marks an anchor, and a private one never marks the team's.
    """
    backend = database.backend()
    return _open(f"{_MARKING} AND p.older_id {backend.IN_LIST}", backend.as_list(ids))


def all_open_pairs() -> list[tuple[int, int]]:
    """Every (newer, older) pair that waits to be settled, whoever may see it, latest first."""
    return _open("")


def marks(ids: Iterable[int]) -> dict[int, list[int]]:
    """For each of these memories that seems to be replaced, the newer ones, latest first."""
    found = defaultdict(list)
    for newer, older in open_pairs(ids):
        found[older].append(newer)
    return found


def kept_pairs(ids: Iterable[int]) -> set[frozenset[int]]:
    """The pairs with one of these memories of which someone said that both hold."""
    backend = database.backend()
    listed = backend.as_list(ids)
    rows = database.execute(
        "SELECT newer_id, older_id FROM memories_pair"
        f" WHERE kept AND (older_id {backend.IN_LIST} OR newer_id {backend.IN_LIST})",
        listed,
        listed,
    )
    return {frozenset(row) for row in rows}


def add(pairs: Iterable[tuple[int, int]]) -> None:
    """Open these (newer, older) pairs, unless they are known or one of the two has been purged."""
    database.execute_many(
        "INSERT INTO memories_pair (newer_id, older_id, kept)"
        " SELECT n.id, o.id, FALSE FROM memories_memory n, memories_memory o"
        " WHERE n.id = ? AND o.id = ? AND n.id != o.id AND NOT EXISTS"
        " (SELECT 1 FROM memories_pair WHERE newer_id = o.id AND older_id = n.id)"
        " ON CONFLICT DO NOTHING",
        pairs,
    )


def keep(newer_id: int, older_id: int) -> None:
    """Record that both memories hold, whether or not they were taken for a pair."""
    both = (newer_id, older_id)
    if not Pair.objects.filter(newer__in=both, older__in=both).update(kept=True):
        Pair.objects.create(newer_id=newer_id, older_id=older_id, kept=True)


def between(newer: MemoryQuerySet, older: MemoryQuerySet) -> QuerySet[Pair]:
    """The pairs whose two memories are in these sets.

    With `IN` for both, SQLite would look up every memory of one set with every one of the other.
    """
    return Pair.objects.filter(
        Exists(newer.filter(id=OuterRef("newer"))), Exists(older.filter(id=OuterRef("older")))
    )


def kept_with(memories: MemoryQuerySet) -> dict[int, list[UUID]]:
    """For each of these memories, those of them with a lower id of which both are said to hold."""
    kept = between(memories, memories).filter(kept=True).order_by("id")
    found = defaultdict(list)
    for pair in kept.values_list("newer", "newer__uuid", "older", "older__uuid"):
        (_, lower_uuid), (higher_id, _) = sorted([pair[:2], pair[2:]])
        found[higher_id].append(lower_uuid)
    return found


def all_found() -> list[list[int]] | None:
    """The ids [newer, older] of every unsettled pair. None while memories wait to be compared."""
    if uncompared(1):
        return None
    unsettled = Pair.objects.filter(kept=False).order_by("newer", "older")
    return [list(each) for each in unsettled.values_list("newer", "older")]


def take_over(pairs: Iterable[tuple[int, int]]) -> None:
    """Give a restored store the pairs of its original, so that it need not compare anything."""
    add(pairs)
    Uncompared.objects.all().delete()


def make_newer(ids: Collection[int]) -> None:
    """Turn round the open pairs in which one of these memories is the older."""
    if ids:
        Pair.objects.filter(older__in=ids, kept=False).update(newer=F("older"), older=F("newer"))


def drop(ids: Collection[int]) -> None:
    """Delete the pairs of these memories, also the settled ones."""
    if ids:
        Pair.objects.filter(Q(newer__in=ids) | Q(older__in=ids)).delete()


def hand_on(successors: Mapping[int, UUID | None]) -> None:
    """Pair what these closing memories seem to replace with whatever replaces them in turn.

    That is a memory's successor or, if it has none, the newer memories of its open pairs.
    """
    if not successors:
        return
    unsettled = Pair.objects.filter(kept=False)
    ending = list(unsettled.filter(newer__in=successors).values_list("newer", "older"))
    for middle, oldest in ending:
        if successor := successors[middle]:
            newest = set(Memory.objects.filter(uuid=successor).values_list("id", flat=True))
        else:
            newest = set(unsettled.filter(older=middle).values_list("newer", flat=True))
        # If one that it seemed to replace has won after all, the others are not out of date.
        reinstated = unsettled.filter(newer=middle).values_list("older", flat=True)
        if newest.isdisjoint(reinstated):
            add([(each, oldest) for each in newest])


def compare_later(ids: Iterable[int]) -> None:
    """Note that these memories have yet to be compared with others."""
    if rows := [(each,) for each in ids]:
        database.execute_many(
            "INSERT INTO memories_uncompared (memory_id) VALUES (?) ON CONFLICT DO NOTHING", rows
        )


def uncompared(limit: int) -> list[int]:
    """The first of the memories that have yet to be compared."""
    rows = database.execute(
        "SELECT memory_id FROM memories_uncompared ORDER BY memory_id LIMIT ?", limit
    )
    return [memory_id for (memory_id,) in rows]


def uncompared_among(ids: Iterable[int]) -> set[int]:
    """Those of these memories that have yet to be compared."""
    backend = database.backend()
    rows = database.execute(
        f"SELECT memory_id FROM memories_uncompared WHERE memory_id {backend.IN_LIST}",
        backend.as_list(ids),
    )
    return {memory_id for (memory_id,) in rows}


def _open(condition: str, *parameters: object) -> list[tuple[int, int]]:
    """The open pairs of memories in use that meet a condition. A disputed one replaces nothing."""
    now = [times.now().timestamp()] * _OPEN.count("?")
    rows = database.execute(f"{_OPEN} {condition} {_LATEST_FIRST}", *now, *parameters)
    return [
        (newer, older)
        for newer, older, verdict in rows
        if verdict is None or json.loads(verdict)["confirmed"]
    ]
