"""HTTP routes, as far as they are written out. Those that code works out at run time are missed."""

from knowledge.catalogs.routes import calls, decorators, django, folders, rails
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot

READERS = (
    django.routes,
    decorators.routes,
    calls.express,
    calls.go,
    folders.next_js,
    folders.remix,
    rails.routes,
)


def routes(project: Snapshot) -> Rows:
    found = (each for reader in READERS for each in reader(project))
    return iter({tuple(each.values()): each for each in found}.values())
