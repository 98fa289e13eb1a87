"""The context, the past and the log."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from memories.operations import log, search, tool_arguments
from memories.records import Query
from memories.search.analysis import query_terms
from memories.web.visits import caller_of, store_of
from miimemory.explorer.links import link, page_link, page_number, page_within, pager, whole_number
from miimemory.web.access import back_to

PAGE_SIZE = 50
MOST_COUNTED = 10 * PAGE_SIZE
"""How many hits of a search are fetched to find its last page."""


@require_safe
def context(request: HttpRequest) -> HttpResponse:
    """What an agent would be given at the start of a conversation. It spends no use."""
    given, caller = request.GET.get, replace(caller_of(request), read_only=True)
    place = caller.workspace_for(given("workspace"))
    tokens = whole_number("budget", given("max_tokens") or str(tool_arguments.DEFAULT_TOKENS))
    caller = replace(caller, workspace=place, session=caller.session_for(given("session")))
    found = tool_arguments.context(store_of(request), caller, tokens)
    shown = {"found": found, "caller": caller, "max_tokens": tokens, "terms": ()}
    return render(request, "explorer/context.html", shown)


@require_safe
def past(request: HttpRequest) -> HttpResponse:
    """Search as of an earlier time, or among closed memories too."""
    given, caller = request.GET.get, replace(caller_of(request), read_only=True)
    query = Query(
        given("text", ""),
        limit=PAGE_SIZE + 1,
        offset=(page_number(request) - 1) * PAGE_SIZE,
        as_of=given("as_of", ""),
        include_history=bool(given("include_history")),
    )
    found = search.search(caller, query)
    if query.offset and not found.hits:
        # A search does not count its hits, so fetch those that the earlier pages have.
        earlier = replace(query, offset=0, limit=min(query.offset, MOST_COUNTED))
        total = len(search.search(caller, earlier).hits)
        return back_to(page_link(request, page_within(request, total, PAGE_SIZE)))
    shown = {
        "query": query,
        "hits": found.hits[:PAGE_SIZE],
        "notices": found.notices,
        "terms": frozenset(query_terms(query.text)),
        "pager": pager(request, more=len(found.hits) > PAGE_SIZE),
    }
    return render(request, "explorer/past.html", shown)


@require_safe
def events(request: HttpRequest) -> HttpResponse:
    """The log, newest first. It pages by event number, so new events do not shift its pages."""
    before = request.GET.get("before")
    end = whole_number("event", before) if before else None
    found = log.newest(caller_of(request), end, PAGE_SIZE + 1)
    entries = found[:PAGE_SIZE]
    older = link(request, before=str(entries[-1].number)) if len(found) > PAGE_SIZE else ""
    shown = {"entries": entries, "older": older, "is_first_page": end is None}
    return render(request, "explorer/log.html", shown)


@require_safe
def verify(request: HttpRequest) -> HttpResponse:
    """Check the log's chain, and show the result."""
    verification = log.verify(caller_of(request), request.GET.get("head") or None)
    return render(request, "explorer/verify.html", {"verification": verification})
