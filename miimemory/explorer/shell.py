"""What every page shows around its content."""

from typing import Any

from django.http import HttpRequest

from memories.web import visits

SECTIONS = (
    ("Memories", "/", "/memories/"),
    ("Overview", "/overview", "/overview"),
    ("Tags", "/tags", "/tags"),
    ("Alerts", "/alerts", "/alerts"),
    ("Admin", "/admin/", "/admin/"),
    ("API", "/api/docs", "/api/docs"),
)


def context(request: HttpRequest) -> dict[str, Any]:
    visit = request.META.get(visits.KEY)
    return {
        "sections": [
            (label, address, request.path == address or request.path.startswith(prefix))
            for label, address, prefix in SECTIONS
        ],
        "visiting": bool(visit),
        "may_write": bool(visit and not visit.caller.read_only),
    }
