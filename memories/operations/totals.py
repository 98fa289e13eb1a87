"""Figures about all the memories that a caller may see."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from memories.callers.caller import Caller
from memories.database import reading
from memories.index import facets
from memories.models import Memory
from memories.records import EVERY, Record, State
from memories.rules import expirations
from memories.storage import load
from memories.text import times

FEWEST_STEPS, MOST_STEPS = 7, 45
DAY = 86_400_000_000


@dataclass(frozen=True)
class Totals:
    states: Mapping[str, int]
    last_id: int
    last_updated_at: datetime | None


@dataclass(frozen=True)
class Step:
    last_day: date
    added: int
    total: int


def totals(caller: Caller) -> Totals:
    with facets.seen_by(caller) as view:
        mask = view.in_state(EVERY)
        if not mask.any():
            return Totals(view.state_counts(mask), 0, None)
        return Totals(
            view.state_counts(mask),
            len(mask) - 1 - int(mask[::-1].argmax()),
            facets.instant(view.arrays["updated"][mask].max()),
        )


def growth(caller: Caller) -> list[Step]:
    """How many memories there were, in any state, at even steps from the first one to today."""
    today = times.now()
    with facets.seen_by(caller) as view:
        created = view.arrays["created"][view.in_state(EVERY)]
    ages = (facets.microseconds(today) // DAY - created // DAY).clip(0)
    oldest = int(ages.max(initial=0))
    days = oldest // MOST_STEPS + 1
    steps = max(oldest // days + 2, FEWEST_STEPS)
    added = np.bincount(ages // days, minlength=steps)[::-1].tolist()
    reach = (today.date() - date.min).days
    return [
        Step(today.date() - timedelta(min(days * (steps - 1 - at), reach)), count, total)
        for at, (count, total) in enumerate(zip(added, np.cumsum(added).tolist(), strict=True))
    ]


def most_used(caller: Caller, count: int) -> list[Record]:
    used = Memory.objects.visible_to(caller).filter(usage_count__gt=0, state=State.LIVE)
    with reading():
        ids = list(used.order_by("-usage_count", "-id").values_list("id", flat=True)[:count])
        records = load.records(ids)
    return expirations.all_checked(caller, (records[each] for each in ids), times.now())
