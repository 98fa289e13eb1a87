"""The overview, the tags and the alerts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_safe

from alerts import operations as alerts
from memories.operations import tags, totals
from memories.records import EVERY, Scope
from memories.web.visits import caller_of
from miimemory.explorer import charts
from miimemory.explorer.links import page_number, pager, reported
from miimemory.status import status
from miimemory.web.access import back_to

MOST_USED = 8
PAGE_SIZE = 50


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    """The store's counts, growth and health."""
    caller = caller_of(request)
    health = status(caller)
    context = {
        "status": health,
        "store": health.store,
        "empty": not any(health.memories.values()),
        "growth": charts.growth(totals.growth(caller)),
        "most_used": totals.most_used(caller, MOST_USED),
    }
    return render(request, "explorer/overview.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def tag_list(request: HttpRequest) -> HttpResponse:
    """The tags, those with most live memories first. A post renames or merges the ticked ones."""
    if request.method == "POST":
        return _rename(request)
    caller, text = caller_of(request), request.GET.get("filter", "")
    every, live = tags.counted(caller, Scope(), text, EVERY), tags.counted(caller, Scope(), None)
    names = sorted(every.counts, key=lambda name: -live.counts.get(name, 0))
    end = page_number(request) * PAGE_SIZE
    largest = max(live.counts.values(), default=1)
    rows = []
    for name in names[end - PAGE_SIZE : end]:
        live_count = live.counts.get(name, 0)
        hidden_count = every.counts[name] - live_count
        rows.append((name, live_count, hidden_count, round(100 * live_count / largest, 1)))
    context = {
        "filter": text,
        "tags": rows,
        "total": len(names),
        "notices": every.notices,
        "pager": pager(request, more=len(names) > end),
    }
    return render(request, "explorer/tags.html", context)


def _rename(request: HttpRequest) -> HttpResponse:
    # A tag may hold a line break, which a browser sends as CRLF.
    old = [each.replace("\r\n", "\n") for each in request.POST.getlist("tag")]
    new = request.POST.get("to", "")
    with reported(request):
        count = tags.rename(caller_of(request), old, new)
        noun = "memory" if count == 1 else "memories"
        messages.success(request, f"{count:,} {noun} now tagged “{new.strip().lower()}”.")
    return back_to(request.get_full_path())


@require_safe
def alert_list(request: HttpRequest) -> HttpResponse:
    """The alerts that wait. Looking at them clears none."""
    end = page_number(request) * PAGE_SIZE
    waiting, total = alerts.waiting(caller_of(request), PAGE_SIZE, end - PAGE_SIZE)
    context = {"alerts": waiting, "total": total, "pager": pager(request, more=total > end)}
    return render(request, "explorer/alerts.html", context)
