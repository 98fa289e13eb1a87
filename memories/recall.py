"""Searching, in three steps: rank, check the files, claim."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from django.db import connection

from memories import (
    budget,
    candidates,
    database,
    files,
    indexing,
    limits,
    rows,
    shelves,
    times,
)
from memories.candidates import Candidate
from memories.models import Ledger, Memory
from memories.records import Found, Query, State
from memories.search import ranking
from memories.search.documents import Request
from memories.store import Caller

FILL_SECONDS = 3
"""How long a search first spends on memories that have no vectors yet."""


def search(caller: Caller, query: Query) -> Found:
    query = _checked(query)
    notices: list[str] = []
    asked = candidates.embed(query.text, notices, FILL_SECONDS) if query.text else None
    now = times.now()

    def rank(excluded: Collection[int]) -> list[Candidate]:
        """Everything up to the end of the page."""
        if not query.text:
            return _newest(caller, query, now, excluded)
        request = Request(
            query.text,
            shelves.within(caller, query.scope),
            now.timestamp(),
            query.offset + query.limit,
            query.tags,
            query.negative_tags,
            excluded,
        )
        return candidates.best(request, asked)

    ranked, checker = rank(excluded=()), files.Checker(caller)
    expiries = (each.record.body.expiration for each in ranked)
    if any(checker.fault(expiry) for expiry in expiries if expiry and expiry.path):
        # Files that fail may have crowded out a match, so all of them are left out before the cut.
        memories = Memory.objects.visible_to(caller).within(caller, query.scope)
        ranked = rank(files.failing(checker, memories))
    page = ranked[query.offset :]
    if caller.read_only or not page:
        return _fitted(page, query, notices)
    return _claim(page, query, notices, now)


def _checked(query: Query) -> Query:
    limits.check_page(query.limit, query.offset)
    return replace(
        query,
        text=limits.checked("query", query.text, limits.QUERY_BYTES).strip(),
        tags=limits.clean_tags(query.tags),
        negative_tags=limits.clean_tags(query.negative_tags),
        limit=max(query.limit, 1),
    )


def _newest(
    caller: Caller, query: Query, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    memories = Memory.objects.visible_to(caller).within(caller, query.scope).live(now)
    found = memories.tagged(query.tags).without(excluded).newest_first(query.negative_tags)
    with database.reading():
        ids = list(found.values_list("id", flat=True)[: query.offset + query.limit])
        records = rows.records(ids)
    penalty, demoted = ranking.WEIGHTS["negative_tags"], set(query.negative_tags)
    return [
        Candidate(
            records[each], {"negative_tags": penalty * len(demoted & {*records[each].body.tags})}
        )
        for each in ids
    ]


def _claim(page: Sequence[Candidate], query: Query, notices: list[str], now: datetime) -> Found:
    """Spend a use of each hit that is still there to be had, and that fits the reply."""
    with database.writing(durable=any(each.record.uses_left is not None for each in page)):
        found = _fitted(_still_there(page), query, notices)
        used_at = connection.ops.adapt_datetimefield_value(now)
        database.execute_many(
            "UPDATE memories_memory SET usage_count = usage_count + 1,"
            " positive_score = positive_score + ?, last_used_at = ? WHERE id = ?",
            [(1 / rank, used_at, hit.record.id) for rank, hit in enumerate(found.hits, 1)],
        )
        if used_up := [hit.record.id for hit in found.hits if hit.record.uses_left == 1]:
            indexing.put(list(Memory.objects.whole().filter(id__in=used_up)))
        Ledger.advance()
    return found


def _fitted(page: Sequence[Candidate], query: Query, notices: list[str]) -> Found:
    hits = [each.hit(searched=bool(query.text), explain=query.explain) for each in page]
    return budget.fit(Found(hits, notices), query.max_characters)


def _still_there(page: Sequence[Candidate]) -> list[Candidate]:
    """Those that no other process has closed or used up since, with their present counters."""
    present = database.execute(
        "SELECT id, version, usage_count FROM memories_memory"
        " WHERE id IN (SELECT value FROM json_each(?))",
        json.dumps([each.record.id for each in page]),
    )
    seen = {(each.record.id, each.record.version, each.record.usage_count) for each in page}
    if seen == set(present):
        return list(page)
    records = rows.records(each.record.id for each in page)
    return [
        replace(each, record=record)
        for each in page
        if (record := records.get(each.record.id))
        and record.body.state == State.LIVE
        and record.uses_left != 0
    ]
