"""Searching, in three steps: rank the memories, check their files, and count their uses."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime

from memories import database, limits
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index import rerank, shelves
from memories.index.rerank import Asked, Candidate
from memories.models import Memory
from memories.operations import comparing, former_workspaces, uses
from memories.output import budget
from memories.records import Found, Query
from memories.rules import expirations, file_checks, watched_files
from memories.search.documents import Request
from memories.storage import load
from memories.text import times

FILL_SECONDS = 3
"""How long a search first spends on memories that have no vectors yet."""


def search(caller: Caller, query: Query) -> Found:
    """One page of the memories that match, within the query's budget."""
    query = _checked(query)
    if query.related_to is not None:
        return _related(caller, query, query.related_to)

    notices = former_workspaces.notices(caller, query.scope)
    asked = rerank.embed(query.text, notices, FILL_SECONDS) if query.text else None
    comparing.before_search()
    checker = file_checks.Checker(caller)
    if query.text and (query.rewordings or query.order):
        ranked = _reordered(caller, query, asked, checker)
    else:
        ranked = _ranked(caller, query, asked, checker)

    page = ranked[query.offset :]
    if not query.as_of:
        checked = expirations.all_with_files(checker, [each.record for each in page])
        for each, record in zip(page, checked, strict=True):
            each.record = record
    hits = [each.hit(searched=bool(query.text), explain=query.explain) for each in page]
    if query.as_of:
        return budget.fit(Found(hits, notices), query.max_characters)
    return uses.count_hits(caller, Found(hits, notices), query.max_characters)


def _related(caller: Caller, query: Query, memory_id: int) -> Found:
    """One page of the memories that are related to this one."""
    from memories.operations import related

    hits = related.around(caller, memory_id, query.scope)
    hits.sort(key=lambda hit: -rerank.demotion(hit.record, query.negative_tags))
    page = hits[query.offset : query.offset + query.limit]
    return uses.spend_limited(caller, budget.fit(Found(page), query.max_characters))


def _reordered(
    caller: Caller, query: Query, asked: Asked | None, checker: file_checks.Checker
) -> list[Candidate]:
    """As `_ranked`, with the matches of the query's rewordings, and in the order that it gives."""
    from memories.index import reordering

    end = query.offset + query.limit
    ranked = _ranked(
        caller, replace(query, offset=0, limit=max(end, limits.REORDERED)), asked, checker
    )
    others = []
    for text in query.rewordings:
        reworded = replace(query, text=text, offset=0, limit=limits.REORDERED)
        embedded = rerank.embed(text, [], 0) if asked else None
        others.append(_ranked(caller, reworded, embedded, checker))
    if others:
        ranked = reordering.merged(ranked, others)
    if query.order:
        ranked = reordering.in_order(ranked, query.order)
    return ranked[:end]


def _ranked(
    caller: Caller, query: Query, asked: Asked | None, checker: file_checks.Checker
) -> list[Candidate]:
    """The memories that match the query's text, up to the end of the page."""
    if query.as_of or query.include_history:
        from memories.operations import search_past

        return search_past.ranked(caller, query, asked)
    return _ranked_live(caller, query, asked, checker)


def _ranked_live(
    caller: Caller, query: Query, asked: Asked | None, checker: file_checks.Checker
) -> list[Candidate]:
    """The live memories that match, up to the end of the page."""
    now = times.now()

    def to_exclude(ranked: Sequence[Candidate]) -> Collection[int]:
        """The ids to leave out of a second try, if a ranked memory's file condition fails.

        Such memories may have crowded out a match, so all of them are left out at once.
        """
        seen = [each.record for each in ranked]
        failed = {each.id for each in seen if expirations.file_fault(checker, each.body)}
        return failed | watched_files.failing(caller) if failed else ()

    if query.text:
        request = Request(
            query.text,
            shelves.within(caller, query.scope),
            now.timestamp(),
            query.offset + query.limit,
            query.tags,
            query.negative_tags,
        )
        return rerank.best(request, asked, to_exclude=to_exclude)
    newest = _newest(caller, query, now, excluded=())
    excluded = to_exclude(newest)
    return _newest(caller, query, now, excluded) if excluded else newest


def _checked(query: Query) -> Query:
    """The query with its text and tags cleaned. One that breaks a limit is refused."""
    limits.check_page(query.limit, query.offset)
    narrowed = query.text.strip() or query.tags or query.as_of
    if query.related_to is not None and narrowed:
        raise InvalidError("The related_to stands alone; leave out the query, tags and as_of.")
    if len(query.rewordings) > limits.REWORDINGS or len(query.order) > limits.REORDERED:
        raise InvalidError(
            f"A search takes up to {limits.REWORDINGS} rewordings,"
            f" and an order of up to {limits.REORDERED} ids."
        )
    rewordings = [limits.required("query", each, limits.QUERY_BYTES) for each in query.rewordings]
    return replace(
        query,
        rewordings=rewordings,
        as_of=(query.as_of or "").strip() or None,
        text=limits.checked("query", query.text, limits.QUERY_BYTES).strip(),
        tags=limits.clean_tags(query.tags),
        negative_tags=limits.clean_tags(query.negative_tags),
        limit=max(query.limit, 1),
    )


def _newest(
    caller: Caller, query: Query, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    """What an empty query lists, up to the end of the page."""
    memories = Memory.objects.visible_to(caller).within(caller, query.scope).live(now)
    found = memories.tagged(query.tags).newest_first(query.negative_tags)
    end = query.offset + query.limit
    with database.reading():
        ids = found.values_list("id", flat=True)[: end + len(excluded)]
        page = [each for each in ids if each not in excluded][:end]
        records = load.records(page)
    return [rerank.listed(records[each], query.negative_tags) for each in page]
