"""Express's routes, with the prefixes that `use` mounts their routers under."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice, product

from knowledge.catalogs.routes.shared import (
    DEEPEST_MOUNT,
    MOST_PREFIXES,
    file_of,
    importing,
    joined,
    route,
)
from knowledge.catalogs.rows import Rows, matches
from knowledge.index.snapshot import Snapshot

# The counts in braces keep a pattern from reading a long line again for each call on it.
_VERBS = "get|post|put|patch|delete|head|options|all"
_PATH = r"""['"`]([/*][^'"`\n]*)['"`]"""
_COMMENT = re.compile(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?(?:\*/|\Z))")
# `router = express.Router(`
_MADE = re.compile(r"\b(\w+)(?:: [\w.]+)? = (?:[\w.]+ = )?(?:new )?(?:express|.{0,200}\bRouter)\(")
# `app.use("/prefix", middleware, router)`
_MOUNT = re.compile(
    rf"\b(\w+)\.use\((?:\s*{_PATH}\s*,)?(?:[^\n]{{0,500}},)?\s*(\w+|require\([^()]*\))\s*\)"
)
# `router.get("/path",` or `router.route(["/one", "/two"])`
_ROUTE = rf"\b(\w+)\s*\.({_VERBS}|route)\(\s*(\[[^\[\]\n]*\]|{_PATH})\s*[,)]"
_CHAINED_VERB = re.compile(rf"(?:^|\))\s*\.({_VERBS})\(")
_STATEMENT_END_OR_OWNER = re.compile(r";\s*\n\S|\b(\w+)\s*\.")
_IMPORT = re.compile(r"""(?:from |require\()['"]([^'"]*)['"]""")

Router = tuple[str, str]
"""A file, and a name in it. The name is empty for the router that the file exports."""


def routes(project: Snapshot) -> Rows:
    """Yield a route for each call such as `router.get("/path", …)` in files that use Express."""
    texts = {path: _without_comments(project.read(path)) for path in importing(project, "express$")}
    mounts = _Mounts(project, texts)
    for path, text in texts.items():
        routers = {*_MADE.findall(text), "app", "router"}
        for call, line in matches(_ROUTE, text):
            owner, verb, paths = call[1], call[2], re.findall(_PATH, call[3])
            if owner not in routers:
                continue
            methods = _chained_verbs(text, call.end(), routers) if verb == "route" else [verb]
            for method, prefix, own in product(methods, mounts.prefixes((path, owner), 0), paths):
                yield route("Express", method, joined(prefix, own).rstrip("/") or "/", path, line)


class _Mounts:
    """Where each router is mounted."""

    def __init__(self, project: Snapshot, texts: dict[str, str]) -> None:
        self._outer: dict[Router, list[tuple[Router, str]]] = defaultdict(list)
        self.prefixes = cache(self._first_prefixes)
        for path, text in texts.items():
            modules = _imported_names(text)
            for outer, prefix, inner in _MOUNT.findall(text):
                required = re.search(r"""['"](.*)['"]""", inner)
                module = required[1] if required else modules.get(inner)
                router = (path, inner) if module is None else (file_of(project, path, module), "")
                self._outer[router].append(((path, outer), prefix))

    def _first_prefixes(self, router: Router, depth: int) -> list[str]:
        """List the paths under which a router's routes are served."""
        mounted = self._mounted_prefixes(router, depth) if depth < DEEPEST_MOUNT else ()
        return list(islice(mounted, MOST_PREFIXES)) or [""]

    def _mounted_prefixes(self, router: Router, depth: int) -> Iterator[str]:
        exported = (router[0], "")
        for outer, given in self._outer.get(router) or self._outer.get(exported, []):
            for above in self.prefixes(outer, depth + 1):
                yield f"{above}/{given}"


def _imported_names(text: str) -> dict[str, str]:
    """Map each word that stands before an import, in the same statement, to that module."""
    modules: dict[str, str] = {}
    for statement in re.split(r"[;\n]", text):
        start = 0
        for imported in _IMPORT.finditer(statement):
            for name in re.findall(r"\w+", statement[start : imported.start()]):
                modules.setdefault(name, imported[1])
            start = imported.end()
    return modules


def _chained_verbs(text: str, start: int, routers: set[str]) -> list[str]:
    """List the verbs in `.get(…).post(…)`, up to the next statement or use of a router."""
    end = len(text)
    for stop in _STATEMENT_END_OR_OWNER.finditer(text, start):
        if stop[1] is None or stop[1] in routers:
            end = stop.start()
            break
    return list(dict.fromkeys(_CHAINED_VERB.findall(text[start:end])))


def _without_comments(text: str) -> str:
    """Drop the comments that start a line, and keep the numbers of the lines."""
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
