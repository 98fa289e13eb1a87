"""The catalogs of the project that the explorer runs in, its module graph, and a trial pack."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from knowledge import modes, operations, packs, querying
from knowledge.catalogs import CATALOGS
from knowledge.index.sources import DamagedIndexError
from memories.errors import NotFoundError
from memories.web.visits import caller_of, store_of
from miimemory.explorer import commands, module_graph
from miimemory.explorer.links import page_number, pager, reported
from miimemory.stores.location import locate

PAGE_SIZE = 100


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    """Show a catalog or, if a task is given, the pack for it. Neither counts as a use."""
    caller, given = replace(caller_of(request), read_only=True), request.GET.get
    if caller.client:
        raise NotFoundError(
            "Project knowledge is on each member's machine; open the explorer there."
        )
    source, topic = operations.project(caller), given("topic") or "architecture"
    shown: dict[str, Any] = {"root": source.root, "topic": topic}
    shown |= {"catalogs": CATALOGS, "modes": modes.MODES, "given": request.GET}
    try:
        with reported(request):
            shown["analysed"] = source.origin()
            if shown["analysed"] and given("task", "").strip():
                pack = packs.build(store_of(request), caller, given("task", ""), given("mode", ""))
                shown |= _pack_context(pack)
            elif shown["analysed"]:
                reply = querying.query(store_of(request), caller, topic, given("name", ""), None)
                shown |= _catalog_context(request, reply)
    except DamagedIndexError:
        shown |= {"analysed": None, "damaged": True}
    if not shown.get("analysed"):
        store = str(locate(caller, database=True).target)
        shown |= commands.for_page(store, hide_any_url=True)
    return render(request, "explorer/project.html", shown)


def _pack_context(pack: dict[str, Any]) -> dict[str, Any]:
    """A pack for the template, which has its own sections for the pack's first three keys."""
    others = list(pack.items())[3:]
    extras = [(name, lines) for name, lines in others if isinstance(lines, list)]
    return {"pack": pack, "memories": pack.get("memories"), "extras": extras}


def _catalog_context(request: HttpRequest, reply: dict[str, Any]) -> dict[str, Any]:
    """One page of a catalog's rows and, if they are modules, their graph."""
    rows, end = reply["rows"], page_number(request) * PAGE_SIZE
    modules = [row for row in rows if "layer" in row]
    chosen = next((row for row in modules if row["name"] == request.GET.get("module")), None)
    return reply | {
        "total": len(rows),
        "pager": pager(request, more=len(rows) > end),
        "rows": [(row, _details(row)) for row in rows[end - PAGE_SIZE : end]],
        "module": chosen,
        "graph": module_graph.around(chosen, modules) if chosen else module_graph.whole(modules),
    }


def _details(row: dict[str, Any]) -> list[tuple[str, str]]:
    """The label and text of each key of a row that the template has no place of its own for."""
    return [
        (key.replace("_", " "), ", ".join(value) if isinstance(value, list) else value)
        for key, value in row.items()
        if key not in {"name", "file", "line"} and value != []
    ]
