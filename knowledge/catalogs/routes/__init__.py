"""HTTP routes, as far as they are written out. Those that code works out at run time are missed."""

from knowledge.catalogs.routes import decorators, django, express, folders, go, rails
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot

READERS = (
    django.routes,
    decorators.routes,
    express.routes,
    go.routes,
    folders.next_js,
    folders.remix,
    rails.routes,
)
"""A new framework is a module with a reader, and a line here."""


def routes(project: Snapshot) -> Rows:
    """Yield the routes that any reader finds, each once."""
    seen = set()
    for reader in READERS:
        for route in reader(project):
            key = tuple(route.values())
            if key not in seen:
                seen.add(key)
                yield route
