"""Searching, in three steps: rank, check the files, claim."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from memories import database, limits
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index import rerank, shelves
from memories.index.rerank import Asked, Candidate
from memories.models import Memory
from memories.operations import uses
from memories.output import budget
from memories.records import Found, Hit, Query
from memories.rules import expirations, file_checks
from memories.search import ranking
from memories.search.documents import Request
from memories.storage import load
from memories.text import times

FILL_SECONDS = 3
"""How long a search first spends on memories that have no vectors yet."""


def search(caller: Caller, query: Query) -> Found:
    query = _checked(query)
    notices: list[str] = []
    if query.related_to is not None:
        from memories.operations import related

        hits = related.around(caller, query.related_to, query.scope, query.offset + query.limit)
        found = budget.fit(Found(hits[query.offset :]), query.max_characters)
        return replace(found, hits=uses.spend_limited(caller, found.hits))

    asked = rerank.embed(query.text, notices, FILL_SECONDS) if query.text else None
    checker = file_checks.Checker(caller)
    if query.as_of or query.include_history:
        from memories.operations import search_past

        ranked = search_past.ranked(caller, query, asked)
    else:
        ranked = _present(caller, query, asked, checker)

    page = ranked[query.offset :]
    for each in () if query.as_of else page:
        each.record = expirations.with_files(checker, each.record)
    hits = [each.hit(searched=bool(query.text), explain=query.explain) for each in page]
    if caller.read_only or query.as_of or not hits:
        return budget.fit(Found(hits, notices), query.max_characters)
    return _claim(hits, query, notices)


def _present(
    caller: Caller, query: Query, asked: Asked | None, checker: file_checks.Checker
) -> list[Candidate]:
    """Everything up to the end of the page."""
    now = times.now()

    def rank(excluded: Collection[int]) -> list[Candidate]:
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
        return rerank.best(request, asked)

    ranked = rank(excluded=())
    if any(expirations.file_fault(checker, each.record.body) for each in ranked):
        # Files that fail may have crowded out a match, so all of them are left out before the cut.
        memories = Memory.objects.visible_to(caller).within(caller, query.scope)
        ranked = rank(file_checks.failing(checker, memories))
    return ranked


def _checked(query: Query) -> Query:
    limits.check_page(query.limit, query.offset)
    narrowed = query.text.strip() or query.tags or query.as_of
    if query.related_to is not None and narrowed:
        raise InvalidError("The related_to stands alone; leave out the query, tags and as_of.")
    return replace(
        query,
        as_of=(query.as_of or "").strip() or None,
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
        records = load.records(ids)
    penalty, demoted = ranking.WEIGHTS["negative_tags"], set(query.negative_tags)
    return [
        Candidate(
            records[each], {"negative_tags": penalty * len(demoted & {*records[each].body.tags})}
        )
        for each in ids
    ]


def _claim(hits: Sequence[Hit], query: Query, notices: list[str]) -> Found:
    """Spend a use of each hit that is still there to be had, and that fits the reply."""
    with database.writing(durable=any(hit.record.uses_left is not None for hit in hits)):
        found = budget.fit(Found(uses.still_there(hits), notices), query.max_characters)
        ranks = enumerate((hit.record for hit in found.hits), 1)
        uses.spend([(record, 1 / rank) for rank, record in ranks if uses.in_use(record)])
    return found
