"""The catalogs. Each yields rows with a file and a line, and only what it found there."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from knowledge.catalogs import code, conventions, layout, routes, shopify, tooling, words
from knowledge.catalogs.rows import Row
from knowledge.index.snapshot import Snapshot


@dataclass(frozen=True)
class Catalog:
    about: str
    whole: Callable[[Snapshot], Iterable[Row]]
    narrowed: Callable[[Snapshot, str], Iterable[Row]] | None = None
    """Without it, a name keeps the rows that hold that text."""

    def rows(self, project: Snapshot, name: str = "") -> list[Row]:
        if name and self.narrowed:
            return list(self.narrowed(project, name))
        if self not in project.kept:
            project.kept[self] = list(self.whole(project))
        found: list[Row] = project.kept[self]
        return [e for e in found if name.lower() in " ".join(map(str, e.values())).lower()]


CATALOGS = {
    "sitemap": Catalog(
        "Recently changed files, then the top folders", layout.sitemap, layout.files
    ),
    "directory": Catalog("What a folder holds", layout.directory, layout.directory),
    "architecture": Catalog("Modules, their layers and their cycles", layout.architecture),
    "symbols": Catalog("Definitions", code.symbols, code.symbols),
    "callers": Catalog("Where a name is called", code.most_called, code.callers),
    "graph": Catalog("Which file imports which", code.imports, code.imports),
    "blast": Catalog(
        "What depends on a file or symbol, and the tests", code.most_imported, code.blast
    ),
    "impact": Catalog("Signs of risk, as the gate sees them", code.impact, code.impact),
    "routes": Catalog("HTTP routes", routes.routes),
    "stack": Catalog("Languages, entry points and dependencies", tooling.stack),
    "workflows": Catalog("How to build and test, and what CI runs", tooling.workflows),
    "docker": Catalog("Images and services", tooling.docker),
    "shopify": Catalog(
        "App config, scopes, webhooks, extensions and theme sections", shopify.shopify
    ),
    "domain": Catalog("The project's own words", words.domain),
    "patterns": Catalog("Habits of the code, counted", conventions.patterns),
    "style": Catalog("Formatting, from configs and counted", conventions.style),
    "product": Catalog("What the README says it is", words.product),
}
