"""Flask's and FastAPI's routes, with the prefixes of their blueprints and routers."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from knowledge.catalogs.routes.python_files import (
    Place,
    PythonFile,
    called,
    keyword,
    literal,
    source_of,
)
from knowledge.catalogs.routes.shared import DEEPEST_MOUNT, MOST_PREFIXES, importing, joined, route
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot

VERBS = {"get", "post", "put", "patch", "delete", "head", "options", "websocket"}
DECORATORS = {*VERBS, "route", "api_route"}
MOUNTING = {"include_router", "register_blueprint"}
FRAMEWORKS = {"Flask": "Flask", "Blueprint": "Flask", "FastAPI": "FastAPI", "APIRouter": "FastAPI"}
"""The classes that make a router, each with its framework."""


def routes(project: Snapshot) -> Rows:
    """Yield a route for each decorator such as `@router.get("/path")` on a known router."""
    if not any(importing(project, r"(?:flask|fastapi)\b")):
        return
    telling = {*DECORATORS, *MOUNTING, *FRAMEWORKS}
    files = []
    for path in importing(project, ""):
        if path.endswith(".py") and any(call.name in telling for call in project.calls[path]):
            files.append(PythonFile(project, path))
    routers = _Routers(files)
    for file in files:
        for function, call, owner in _decorators(file):
            own = literal(call.args[0] if call.args else keyword(call, "path", "rule"))
            place = file.origin(owner)
            if own is None or place not in routers.made:
                continue
            framework = routers.made[place].framework
            for prefix in routers.prefixes(place, 0):
                for method in _methods(call):
                    yield route(
                        framework, method, joined(prefix, own), file.path, call.lineno, function
                    )


def _decorators(file: PythonFile) -> Iterator[tuple[str, ast.Call, ast.expr]]:
    """Yield each decorator that may make a route: its function's name, itself, and its router."""
    for node in file.nodes:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for decorator in node.decorator_list:
                match decorator:
                    case ast.Call(ast.Attribute(owner, name)) if name in DECORATORS:
                        yield node.name, decorator, owner


def _methods(decorator: ast.Call) -> list[str]:
    if listed := getattr(keyword(decorator, "methods"), "elts", []):
        return [literal(method) or "" for method in listed]
    return [called(decorator) if called(decorator) in VERBS else "get"]


class _Router(NamedTuple):
    framework: str = ""
    prefix: str = ""


class _Routers:
    """The routers that the files make, and where each one is mounted."""

    def __init__(self, files: list[PythonFile]) -> None:
        self.made: dict[Place, _Router] = {}
        self._mounts: dict[Place, list[tuple[Place, str | None]]] = defaultdict(list)
        """For each router, the routers that it is mounted in, with the prefix given there."""
        self.prefixes = cache(self._first_prefixes)
        for file in files:
            for node in file.nodes:
                match node:
                    case ast.Assign([ast.Name(name)], ast.Call() as call) if (
                        called(call) in FRAMEWORKS
                    ):
                        framework = FRAMEWORKS[called(call)]
                        self.made[file.path, name] = _Router(framework, _prefix(call) or "")
                    case ast.Call(ast.Attribute(outer, method), [inner]) if method in MOUNTING:
                        self._mounts[file.origin(inner)].append((file.origin(outer), _prefix(node)))

    def _first_prefixes(self, place: Place, depth: int) -> list[str]:
        """List the paths under which a router's routes are served."""
        router = self.made.get(place, _Router())
        mounted = self._mounted_prefixes(place, router, depth) if depth < DEEPEST_MOUNT else ()
        return list(islice(mounted, MOST_PREFIXES)) or [router.prefix]

    def _mounted_prefixes(self, place: Place, router: _Router, depth: int) -> Iterator[str]:
        for outer, given in self._mounts.get(place, []):
            # Flask's prefix at registration replaces the blueprint's own, and FastAPI's adds to it.
            is_replaced = router.framework == "Flask" and given is not None
            for above in self.prefixes(outer, depth + 1):
                yield joined(above, given or "", "" if is_replaced else router.prefix).rstrip("/")


def _prefix(call: ast.Call) -> str | None:
    """Return a call's prefix. One that is worked out at run time shows as its code, in braces."""
    node = keyword(call, "prefix", "url_prefix")
    if node and literal(node) is None:
        return f"{{{source_of(node)}}}"
    return literal(node)
