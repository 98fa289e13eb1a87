"""The memories that an agent should hold before it is asked anything."""

import math
from collections.abc import Sequence
from datetime import datetime

from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index.similarity import Wording
from memories.models import Memory
from memories.models.memory import RESIDENT
from memories.operations import uses
from memories.output.serializers import compact, context_json, resident_json
from memories.records import Found, Hit, Kind, Record, Scope, Writer
from memories.rules import expirations
from memories.search import vectors
from memories.storage import load
from memories.text import times

STANDING_KINDS = (Kind.RULE, Kind.PROCEDURE)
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

    Anchors come first, then rules and procedures, then the rest by worth. None is cut short.
    """
    if max_characters < 1:
        raise InvalidError("The max_tokens must be above 0.")
    now = times.now()
    pool = _pool(caller, now, min(max_characters // SHORTEST + SPARE, MOST_WEIGHED))
    ordered = sorted(pool, key=lambda each: (_section(each), -_worth(each, now)))
    anchors = sum(each.body.anchored for each in ordered)
    # Room is set aside for the reply's own keys, at the longest that they can be.
    frame = Found([], [ANCHORS_LEFT_OUT] if anchors else [], len(ordered))
    taken, omitted = _fill(ordered, max_characters - len(compact(context_json(frame))))

    cut = any(each.body.anchored for each in omitted)
    found = Found(taken, [ANCHORS_LEFT_OUT] if cut else [], len(omitted))
    return uses.spend_limited(caller, found)


def _pool(caller: Caller, now: datetime, count: int) -> list[Record]:
    """The memories worth weighing: the standing ones, the newest and the most used."""
    here = Memory.objects.visible_to(caller).within(caller, Scope(here=True)).live(now)
    ids = here.values_list("id", flat=True)
    with database.reading():
        records = load.records(
            {
                *ids.filter(id__in=Memory.objects.filter(RESIDENT).values("id")),
                *ids.order_by("-created_at", "-id")[:count],
                *ids.filter(usage_count__gt=0).order_by("-usage_count", "-id")[:count],
            }
        )
    newest_first = sorted(records.values(), key=lambda each: -each.id)
    return [each for each in expirations.all_checked(caller, newest_first, now) if not each.expired]


def _section(record: Record) -> int:
    """The part of the reply that it goes in: anchors, rules and procedures, or the rest."""
    if record.body.anchored:
        return 0
    return 1 if record.body.kind in STANDING_KINDS else 2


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
    )


def _precedence(record: Record) -> tuple[object, ...]:
    """A key by which, of two memories that say the same, the greater one stays."""
    body = record.body
    return -_section(record), not body.disputed, body.written_by == Writer.PERSON, record.stated_at


def _fill(ordered: Sequence[Record], room: int) -> tuple[list[Hit], list[Record]]:
    """Split the memories into those that fit and those that do not, and drop repeats."""
    stored = vectors.openings([each.id for each in ordered])
    wordings = {each.id: Wording(each.body.text) for each in ordered}
    sizes = {each.id: len(compact(resident_json(each))) + len(",") for each in ordered}

    def repeats(first: Record, second: Record) -> bool:
        if first.body.anchored and second.body.anchored:
            return first.body.text == second.body.text
        both = first.id in stored and second.id in stored
        cosine = float(stored[first.id] @ stored[second.id]) if both else 0
        return wordings[first.id].can_stand_for(wordings[second.id], cosine)

    taken: list[Record] = []
    omitted = []
    for record in ordered:
        if sizes[record.id] > room:
            omitted.append(record)
            continue
        twin = next((each for each in taken if repeats(each, record)), None)
        if twin is None:
            taken.append(record)
            room -= sizes[record.id]
        elif _precedence(record) > _precedence(twin):
            taken[taken.index(twin)] = record
            room += sizes[twin.id] - sizes[record.id]
    return [Hit(each) for each in taken], omitted
