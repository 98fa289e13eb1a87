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
WIDTH, ROW = 900, 90


@require_safe
def page(request: HttpRequest) -> HttpResponse:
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
            shown["pack"] = packs.build(
                store_of(request), caller, given("task", ""), given("mode", "")
            )
            shown["memories"] = shown["pack"].get("memories")
            shown["extras"] = [e for e in list(shown["pack"].items())[3:] if isinstance(e[1], list)]
        elif shown["analysed"]:
            reply = querying.query(store_of(request), caller, topic, given("name", ""), None)
            rows, end = reply["rows"], page_number(request) * PAGE_SIZE
            shown |= reply | {"total": len(rows), "pager": pager(request, more=len(rows) > end)}
            shown["rows"] = [(each, _details(each)) for each in rows[end - PAGE_SIZE : end]]
            shown["graph"] = _graph([each for each in rows if "layer" in each][:MOST_MODULES])
    return render(request, "explorer/project.html", shown)


def _details(row: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (key.replace("_", " "), ", ".join(value) if isinstance(value, list) else value)
        for key, value in row.items()
        if key not in {"name", "file", "line"}
    ]


def _graph(modules: list[dict[str, Any]]) -> dict[str, Any]:
    """A row for each layer, the highest on top, and six modules to a row."""
    rows = []
    for layer in sorted({each["layer"] for each in modules}, reverse=True):
        alike = [each for each in modules if each["layer"] == layer]
        rows += [alike[at : at + 6] for at in range(0, len(alike), 6)]
    nodes = {
        each["name"]: {
            **each,
            "x": round(WIDTH * (at + 0.5) / len(row)),
            "y": ROW * depth + 40,
            "radius": min(round(6 + 1.3 * math.sqrt(each["files"])), 22),
            "label": each["name"] if len(each["name"]) < 23 else f"…{each['name'][-21:]}",
        }
        for depth, row in enumerate(rows)
        for at, each in enumerate(row)
    }
    pairs = [
        (a, nodes[name]) for a in nodes.values() for name in a.get("uses", ()) if name in nodes
    ]
    edges = [
        {
            "path": f"M{a['x']} {a['y']}Q{(a['x'] + b['x']) // 2} {(a['y'] + b['y']) // 2 - 36}"
            f" {b['x']} {b['y']}",
            "cyclic": a["layer"] == b["layer"],
            "title": f"{a['name']} uses {b['name']}",
        }
        for a, b in pairs
    ]
    return {"nodes": list(nodes.values()), "edges": edges, "height": ROW * len(rows)}
