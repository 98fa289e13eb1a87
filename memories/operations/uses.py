"""Spending uses, so that a `usage` memory reaches no more readers than it may."""

import json
from collections.abc import Sequence
from dataclasses import replace

from memories import database
from memories.callers.caller import Caller
from memories.index import indexing
from memories.models import Ledger, Memory
from memories.records import Hit, Record, State
from memories.storage import load
from memories.text import times


def in_use(record: Record) -> bool:
    """Or else it is shown as history, which spends nothing."""
    return record.body.state == State.LIVE and not record.expired


def still_there(hits: Sequence[Hit]) -> list[Hit]:
    """Those that no other process has closed or used up since, with their present counters."""
    present = database.execute(
        "SELECT id, version, usage_count FROM memories_memory"
        " WHERE id IN (SELECT value FROM json_each(?))",
        json.dumps([hit.record.id for hit in hits]),
    )
    seen = {(hit.record.id, hit.record.version, hit.record.usage_count) for hit in hits}
    if seen == set(present):
        return list(hits)
    records = load.records(hit.record.id for hit in hits)
    return [
        replace(hit, record=replace(record, stale=hit.record.stale, unchecked=hit.record.unchecked))
        if in_use(hit.record)
        else hit
        for hit in hits
        if (record := records.get(hit.record.id))
        and record.body.shared >= hit.record.body.shared
        and (not in_use(hit.record) or (in_use(record) and record.uses_left != 0))
    ]


def spend_limited(caller: Caller, hits: Sequence[Hit]) -> Sequence[Hit]:
    """For a reply that adds no score, and spends only the uses of `usage` memories."""
    if caller.read_only or all(hit.record.uses_left is None for hit in hits):
        return hits
    with database.writing():
        hits = still_there(hits)
        spend([(h.record, 0) for h in hits if h.record.uses_left is not None and in_use(h.record)])
    return hits


def claim(caller: Caller, ids: Sequence[int]) -> list[int]:
    """As `spend_limited`, by id. Returns those that were still to be had."""
    live = Memory.objects.visible_to(caller).live(times.now()).filter(id__in=ids[:1000])
    hits = [Hit(each) for each in load.records(live.values_list("id", flat=True)).values()]
    return [hit.record.id for hit in spend_limited(caller, hits)]


def spend(gains: Sequence[tuple[Record, float]]) -> None:
    """One use of each, and so much `positive_score`. Call it under the write lock."""
    used_at = database.stored(times.now())
    database.execute_many(
        "UPDATE memories_memory SET usage_count = usage_count + 1,"
        " positive_score = positive_score + ?, last_used_at = ? WHERE id = ?",
        [(gain, used_at, record.id) for record, gain in gains],
    )
    if used_up := [record.id for record, _ in gains if record.uses_left == 1]:
        indexing.put(list(Memory.objects.whole().filter(id__in=used_up)))
    Ledger.advance()
