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

FEWEST_STEPS = 7
"""A new store's chart still spans a week."""
MOST_STEPS = 45
"""With about this many, a step's column is still wide enough to point at."""
DAY = 86_400_000_000
"""In microseconds, as the index keeps its times."""


@dataclass(frozen=True)
class Totals:
    """How many memories there are in each state, and how recent the latest is."""

    states: Mapping[str, int]
    last_id: int
    last_updated_at: datetime | None
    tags: int = 0
    """How many different tags the live ones have."""


@dataclass(frozen=True)
class Step:
    """A span of days, with the memories added in it and the number at its end."""

    last_day: date
    added: int
    total: int


def totals(caller: Caller) -> Totals:
    """Count the caller's memories from the index, without reading a row."""
    with facets.seen_by(caller) as view:
        mask = view.in_state(EVERY)
        if not mask.any():
            return Totals(view.state_counts(mask), 0, None)
        # The mask is indexed by id, so the last id is the place of its last true value.
        last_id = len(mask) - 1 - int(mask[::-1].argmax())
        last_updated_at = facets.instant(view.arrays["updated"][mask].max())
        tags = len(view.tag_counts(view.in_state(State.LIVE)))
        return Totals(view.state_counts(mask), last_id, last_updated_at, tags)


def growth(caller: Caller) -> list[Step]:
    """How many memories there were, in any state, at even steps from the first one to today."""
    today = times.now()
    with facets.seen_by(caller) as view:
        created = view.arrays["created"][view.in_state(EVERY)]
    ages = (facets.microseconds(today) // DAY - created // DAY).clip(0)
    oldest = int(ages.max(initial=0))
    step_days = oldest // MOST_STEPS + 1
    # One step more than the memories need, so that the line starts from zero.
    step_count = max(oldest // step_days + 2, FEWEST_STEPS)
    added_in_step = np.bincount(ages // step_days, minlength=step_count).tolist()
    # An imported memory may claim the year 1, and no date lies before that.
    most_days = (today.date() - date.min).days
    steps, total = [], 0
    for steps_ago in reversed(range(step_count)):
        total += added_in_step[steps_ago]
        last_day = today.date() - timedelta(min(step_days * steps_ago, most_days))
        steps.append(Step(last_day, added_in_step[steps_ago], total))
    return steps


def most_used(caller: Caller, count: int) -> list[Record]:
    """The live memories that searches have returned most often."""
    used = Memory.objects.visible_to(caller).filter(usage_count__gt=0, state=State.LIVE)
    with reading():
        ids = list(used.order_by("-usage_count", "-id").values_list("id", flat=True)[:count])
        records = load.records(ids)
    return expirations.all_checked(caller, (records[each] for each in ids), times.now())
