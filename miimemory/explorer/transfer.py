"""The page that exports and imports."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from exchange.api import take_upload
from exchange.items import Options
from memories.errors import InvalidError
from memories.records import Mode
from memories.web.forms import split_tags
from memories.web.visits import caller_of
from miimemory.explorer.links import reported


@require_http_methods(["GET", "HEAD", "POST"])
def transfer(request: HttpRequest) -> HttpResponse:
    """Show the two forms, and import a posted file. The export's form leads to the API."""
    given, report = request.POST.get, None
    if request.method == "POST":
        with reported(request):
            if not (file := request.FILES.get("file")):
                raise InvalidError("No file is chosen; choose one.")
            tags = tuple(split_tags(given("tags", "")))
            options = Options(
                tags, given("mode") or None, given("mode_ref") or None, "dry_run" in request.POST
            )
            report = take_upload(caller_of(request), file, options)
    return render(request, "explorer/transfer.html", {"modes": list(Mode), "report": report})
