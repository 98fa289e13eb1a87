"""Flask and FastAPI, with the prefixes of their blueprints and routers."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from knowledge.catalogs.routes.shared import (
    PythonFile,
    called,
    importing,
    joined,
    keyword,
    literal,
    route,
)
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot

VERBS = {"get", "post", "put", "patch", "delete", "head", "options", "websocket"}
FRAMEWORKS = {"Flask": "Flask", "Blueprint": "Flask", "FastAPI": "FastAPI", "APIRouter": "FastAPI"}

Router = tuple[str, str]


def routes(project: Snapshot) -> Rows:
    if not any(importing(project, r"(?:flask|fastapi)\b")):
        return
    names = {*VERBS, *FRAMEWORKS, "route", "api_route", "include_router", "register_blueprint"}
    paths = [p for p in importing(project, "") if p.endswith(".py")]
    files = [
        PythonFile(project, p) for p in paths if any(e.name in names for e in project.calls[p])
    ]
    routers = _Routers(files)
    for file in files:
        for function, call, owner in _decorated(file):
            path = literal(call.args[0] if call.args else keyword(call, "path", "rule"))
            if path is None or (router := file.origin(owner)) not in routers.made:
                continue
            listed = getattr(keyword(call, "methods"), "elts", [])
            verb = called(call) if called(call) in VERBS else "get"
            for prefix in routers.prefixes(router):
                for method in [literal(each) or "" for each in listed] or [verb]:
                    framework = routers.made[router][0]
                    yield route(
                        framework, method, joined(prefix, path), file.path, call.lineno, function
                    )


def _decorated(file: PythonFile) -> Iterator[tuple[str, ast.Call, ast.expr]]:
    for node in file.nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for each in node.decorator_list:
                match each:
                    case ast.Call(ast.Attribute(owner, name)) if name in {
                        *VERBS,
                        "route",
                        "api_route",
                    }:
                        yield node.name, each, owner


class _Routers:
    def __init__(self, files: list[PythonFile]) -> None:
        self.made: dict[Router, tuple[str, str]] = {}
        self._mounts: dict[Router, list[tuple[Router, str | None]]] = defaultdict(list)
        for file in files:
            for node in file.nodes:
                match node:
                    case ast.Assign([ast.Name(name)], ast.Call() as call) if (
                        called(call) in FRAMEWORKS
                    ):
                        self.made[file.path, name] = FRAMEWORKS[called(call)], _prefix(call) or ""
                    case ast.Call(
                        ast.Attribute(outer, "include_router" | "register_blueprint"), [inner]
                    ):
                        self._mounts[file.origin(inner)].append((file.origin(outer), _prefix(node)))

    def prefixes(self, router: Router, depth: int = 0) -> list[str]:
        framework, own = self.made.get(router, ("", ""))
        # Flask's prefix at registration replaces the blueprint's own, and FastAPI's adds to it.
        return [
            joined(
                above, given or "", "" if framework == "Flask" and given is not None else own
            ).rstrip("/")
            for outer, given in (self._mounts.get(router, []) if depth < 6 else [])
            for above in self.prefixes(outer, depth + 1)
        ] or [own]


def _prefix(call: ast.Call) -> str | None:
    """One that is worked out at run time stands as its expression, in braces."""
    node = keyword(call, "prefix", "url_prefix")
    return f"{{{ast.unparse(node)}}}" if node and literal(node) is None else literal(node)
