"""The memories that an agent should hold before it is asked anything."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index.wording import Wording
from memories.models import Memory
from memories.models.memory import RESIDENT, Expiration
from memories.operations import former_workspaces, uses
from memories.output.serializers import compact, context_json, resident_json
from memories.records import Found, Hit, Kind, Record, Scope, Writer
from memories.rules import expirations, file_checks
from memories.search.plain_vectors import Openings
from memories.storage import conflicts, load
from memories.text import times

ANCHORS, RULES, PROCEDURES, OTHERS, MAYBE_REPLACED = range(5)
"""The sections of a context, in their order."""
SHORTEST = 100
"""About the least that a memory takes of the budget, which bounds how many need to be weighed."""
SPARE = 20
"""How many more are weighed than could fit, since some prove to be repeats or expired."""
MOST_WEIGHED = 1000
"""Bounds the work for a very large budget."""
HALF_LIFE_DAYS = 30
"""The age at which a memory is worth half as much as a new one."""
ANCHORS_LEFT_OUT = "Not every anchor fits; raise max_tokens."


def resident(caller: Caller, max_characters: int) -> Found:
    """The memories to start a conversation with, as many as fit in `max_characters`.

    Anchors come first, then rules, then procedures, then the rest by worth. None is cut short,
    and one that seems replaced is given only after the memory that seems to replace it.
    """
    if max_characters < 1:
        raise InvalidError("The max_tokens must be above 0.")
    if conflicts.uncompared(1):
        # Imported only then, since it loads the search engine, which a start's hook does without.
        from memories.operations import comparing

        comparing.before_context()
    now = times.now()
    count = min(max_characters // SHORTEST + SPARE, MOST_WEIGHED)
    pool, unweighed = _pool(caller, now, count)
    ordered = _in_order(pool, now)
    anchors = {each.id for each in ordered if each.body.anchored}
    notices = former_workspaces.notices(caller, Scope(here=True))
    # Room is set aside for the reply's own keys, at the longest that they can be.
    longest = [*notices, ANCHORS_LEFT_OUT] if anchors else notices
    frame = Found([], longest, len(ordered) + unweighed)
    taken, omitted = _fill(ordered, max_characters - len(compact(context_json(frame))))

    if any(each.body.anchored for each in omitted):
        notices.append(ANCHORS_LEFT_OUT)
    found = Found(taken, notices, len(omitted) + unweighed)
    return _without_orphans(uses.spend_limited(caller, found))


def _pool(caller: Caller, now: datetime, count: int) -> tuple[list[Record], int]:
    """The memories worth weighing, and the number of the other live ones.

    They are the standing ones, the newest, the most used, and what seems to replace any of these.
    """
    here = Memory.objects.visible_to(caller).within(caller, Scope(here=True)).live(now)
    ids = here.values_list("id", flat=True)
    with database.reading():
        newest = list(ids.order_by("-created_at", "-id")[:count])
        chosen, total = set(newest), len(newest)
        if total == count:
            total = here.count()
            chosen.update(ids.filter(id__in=Memory.objects.filter(RESIDENT).values("id")))
            chosen.update(ids.filter(usage_count__gt=0).order_by("-usage_count", "-id")[:count])
            # Only the disk can tell whether these are live, and so whether they count as left out.
            on_files = Expiration.objects.filter(condition__in=file_checks.CONDITIONS)
            chosen.update(
                ids.filter(id__in=on_files.values("memory")).order_by("-id")[:MOST_WEIGHED]
            )
        loaded = load.records(chosen)

    pool: list[Record] = []
    while loaded:
        checked = expirations.all_checked(caller, loaded.values(), now)
        pool += checked
        newer = {each.maybe_replaced_by for each in checked if each.maybe_replaced_by} - chosen
        chosen |= newer
        loaded = load.records(ids.filter(id__in=newer)) if newer else {}
    return [each for each in pool if not each.expired], max(total - len(pool), 0)


def _in_order(pool: Sequence[Record], now: datetime) -> list[Record]:
    """The memories by section and worth, each after the one that seems to replace it.

    A standing memory that seems replaced keeps its place and draws the newer one there, since the
    guess may be wrong. Any other waits until all the rest have had their turn.
    """
    by_id = {each.id: each for each in pool}
    ordered: dict[int, Record] = {}
    for record in sorted(pool, key=lambda each: (_section(each), -_worth(each, now), -each.id)):
        chain: dict[int, Record] = {}
        link: Record | None = record
        while link and link.id not in chain and link.id not in ordered:
            chain[link.id] = link
            link = by_id.get(link.maybe_replaced_by or 0)
        for each in reversed(chain.values()):
            # A memory that does not hold here and now replaces nothing.
            is_marked = each.maybe_replaced_by in ordered
            ordered[each.id] = each if is_marked else replace(each, maybe_replaced_by=None)
    return list(ordered.values())


def _section(record: Record) -> int:
    """The part of the context that a memory goes in."""
    if record.body.anchored:
        return ANCHORS
    if record.body.kind == Kind.RULE:
        return RULES
    if record.body.kind == Kind.PROCEDURE:
        return PROCEDURES
    return MAYBE_REPLACED if record.maybe_replaced_by else OTHERS


def _worth(record: Record, now: datetime) -> float:
    """How much a memory deserves its place. One point doubles it, and a half-life costs one."""
    body = record.body
    verdict = 0
    if body.verdict:
        verdict = -4 if body.disputed else 1
    return (
        math.log2(1 + math.log1p(record.usage_count))
        - max((now - record.stated_at).days, 0) / HALF_LIFE_DAYS
        + (body.kind != Kind.FACT)
        + verdict
        - 2 * bool(record.stale)
        - 2 * body.is_description
    )


def _precedence(record: Record) -> tuple[object, ...]:
    """A key by which, of two memories that say the same, the greater one stays."""
    body = record.body
    return -_section(record), not body.disputed, body.written_by == Writer.PERSON, record.stated_at


def _fill(ordered: Sequence[Record], room: int) -> tuple[list[Hit], list[Record]]:
    """Split the memories into those that fit and those that do not, and drop repeats."""
    openings = Openings([each.id for each in ordered])
    wordings = {each.id: Wording(each.body.text) for each in ordered}
    sizes = {each.id: len(compact(resident_json(each))) + len(",") for each in ordered}

    def repeats(first: Record, second: Record) -> bool:
        if first.body.anchored and second.body.anchored:
            return first.body.text == second.body.text
        cosine = openings.cosine(first.id, second.id)
        return wordings[first.id].can_stand_for(wordings[second.id], cosine)

    # The two sides of a pair are not weighed as repeats, or the older might stay alone.
    replacing = {each.maybe_replaced_by for each in ordered}
    paired = {each.id for each in ordered if each.maybe_replaced_by or each.id in replacing}
    taken: list[Record] = []
    omitted = []
    for record in ordered:
        newer = record.maybe_replaced_by
        if sizes[record.id] > room or (newer and all(each.id != newer for each in taken)):
            omitted.append(record)
            continue
        rivals = [] if record.id in paired else taken
        twin = next((each for each in rivals if repeats(each, record)), None)
        if twin is None:
            taken.append(record)
            room -= sizes[record.id]
        elif twin.id not in paired and _precedence(record) > _precedence(twin):
            taken[taken.index(twin)] = record
            room += sizes[twin.id] - sizes[record.id]
    return [Hit(each) for each in taken], omitted


def _without_orphans(found: Found) -> Found:
    """Leave out a memory whose replacement has dropped out, as one with limited uses may."""
    kept: dict[int, Hit] = {}
    for hit in found.hits:
        if not hit.record.maybe_replaced_by or hit.record.maybe_replaced_by in kept:
            kept[hit.record.id] = hit
    omitted = found.omitted + len(found.hits) - len(kept)
    return replace(found, hits=list(kept.values()), omitted=omitted)
