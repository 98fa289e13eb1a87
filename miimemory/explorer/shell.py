"""What every page shows around its content."""

from typing import Any

from django.http import HttpRequest

from memories.operations.totals import totals
from memories.records import State
from memories.web import visits

STORE_TABS = (
    ("Summary", "/overview"),
    ("Context", "/context"),
    ("Past", "/past"),
    ("Log", "/log"),
    ("Retention", "/retention"),
    ("Export and import", "/transfer"),
)
SECTIONS: dict[str, tuple[str, ...]] = {
    "Memories": ("/", "/memories/"),
    "Review": ("/review",),
    "Overview": tuple(address for _, address in STORE_TABS),
    "Project": ("/project",),
    "Tags": ("/tags",),
    "Alerts": ("/alerts",),
    "Team": ("/team",),
    "Admin": ("/admin/",),
    "API": ("/api/docs",),
}
"""Each with its address, and how the other addresses within it start."""


def context(request: HttpRequest) -> dict[str, Any]:
    visit = request.META.get(visits.KEY)
    return {
        "sections": [
            (label, addresses[0], any(_within(request, each) for each in addresses))
            for label, addresses in SECTIONS.items()
            if label != ("Project" if visit and visit.name else "Team")
        ],
        "store_tabs": [(label, each, _within(request, each)) for label, each in STORE_TABS],
        "waiting": lambda: visit and totals(visit.caller).states[State.CANDIDATE],
        "visiting": bool(visit),
        "member": visit and visit.name,
        "may_write": bool(visit and not visit.caller.read_only),
    }


def _within(request: HttpRequest, address: str) -> bool:
    return request.path == address or (address != "/" and request.path.startswith(address))
