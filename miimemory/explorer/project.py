"""The catalogs of the project that the explorer runs in, its module graph, and a trial pack."""

import math
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from knowledge import modes, packs, querying
from knowledge.catalogs import CATALOGS
from knowledge.index import sources
from memories.errors import NotFoundError
from memories.web.visits import caller_of, store_of
from miimemory.explorer.links import page_number, pager, reported

PAGE_SIZE = 100
MOST_MODULES = 24
"""The graph shows no more, since its labels would not be legible."""
WIDTH = 900
"""The width of the graph's box, as in the template."""
ROW_HEIGHT = 90
ROW_LENGTH = 6
"""How many modules fit side by side with their labels."""


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    """Show a catalog or, if a task is given, the pack for it. Neither counts as a use."""
    caller, given = replace(caller_of(request), read_only=True), request.GET.get
    if caller.client:
        raise NotFoundError(
            "Project knowledge is on each member's machine; open the explorer there."
        )
    source, topic = sources.project(caller), given("topic") or "architecture"
    shown: dict[str, Any] = {"root": source.root, "analysed": source.origin(), "topic": topic}
    shown |= {"catalogs": CATALOGS, "modes": modes.MODES, "given": request.GET}
    with reported(request):
        if shown["analysed"] and given("task", "").strip():
            pack = packs.build(store_of(request), caller, given("task", ""), given("mode", ""))
            shown |= _pack_context(pack)
        elif shown["analysed"]:
            reply = querying.query(store_of(request), caller, topic, given("name", ""), None)
            shown |= _catalog_context(request, reply)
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
    return reply | {
        "total": len(rows),
        "pager": pager(request, more=len(rows) > end),
        "rows": [(row, _details(row)) for row in rows[end - PAGE_SIZE : end]],
        "graph": _graph(modules[:MOST_MODULES]),
    }


def _details(row: dict[str, Any]) -> list[tuple[str, str]]:
    """The label and text of each key of a row that the template has no place of its own for."""
    return [
        (key.replace("_", " "), ", ".join(value) if isinstance(value, list) else value)
        for key, value in row.items()
        if key not in {"name", "file", "line"}
    ]


def _graph(modules: list[dict[str, Any]]) -> dict[str, Any]:
    """Lay modules out in rows by layer, the highest on top, with an edge for each use."""
    rows = []
    for layer in sorted({module["layer"] for module in modules}, reverse=True):
        alike = [module for module in modules if module["layer"] == layer]
        rows += [alike[at : at + ROW_LENGTH] for at in range(0, len(alike), ROW_LENGTH)]
    nodes = {}
    for depth, row in enumerate(rows):
        for at, module in enumerate(row):
            x, y = round(WIDTH * (at + 0.5) / len(row)), ROW_HEIGHT * depth + 40
            nodes[module["name"]] = _node(module, x, y)
    edges = []
    for node in nodes.values():
        edges += [_edge(node, nodes[name]) for name in node.get("uses", ()) if name in nodes]
    return {"nodes": list(nodes.values()), "edges": edges, "height": ROW_HEIGHT * len(rows)}


def _node(module: dict[str, Any], x: int, y: int) -> dict[str, Any]:
    """A module as a circle whose area grows with its files. A long name keeps its end."""
    name = module["name"]
    radius = min(round(6 + 1.3 * math.sqrt(module["files"])), 22)
    label = name if len(name) < 23 else f"…{name[-21:]}"
    return {**module, "x": x, "y": y, "radius": radius, "label": label}


def _edge(user: dict[str, Any], used: dict[str, Any]) -> dict[str, Any]:
    """A curve between two nodes. It bends upwards, so that it clears others in the same row."""
    bend_x, bend_y = (user["x"] + used["x"]) // 2, (user["y"] + used["y"]) // 2 - 36
    return {
        "path": f"M{user['x']} {user['y']}Q{bend_x} {bend_y} {used['x']} {used['y']}",
        "cyclic": user["layer"] == used["layer"],
        "title": f"{user['name']} uses {used['name']}",
    }
