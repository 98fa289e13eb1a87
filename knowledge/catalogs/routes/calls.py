"""Routers that are called with a path: Express, and Go's net/http, gorilla, chi, gin and echo."""

import re
from collections import defaultdict
from itertools import product

from knowledge.catalogs.routes.shared import file_of, importing, joined, route
from knowledge.catalogs.rows import Rows, matches
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import LANGUAGES
from knowledge.parsing.outline import text_of, tree_of

_VERBS = "get|post|put|patch|delete|head|options|all"
_QUOTED = r"""\s*['"`]([/*][^'"`\n]*)['"`]\s*"""
_GO_ROUTERS = r"github\.com/(?:gorilla/mux|go-chi|gin-gonic|labstack/echo|gofiber)"
_GO_NODES = {"call_expression", "short_var_declaration", "function_declaration"}
_GO_ROUTE = re.compile(
    rf"([\w.]+?)(?:\.With\(.*\))?\.((?i:{_VERBS}|any)|HandleFunc|Handle)"
    r'\(\s*"(?:([A-Z]+) )?(/[^"]*)",\s*([\w.]*)'
)

Router = tuple[str, str]
"""A file, and a name in it or, for what it exports, nothing."""


def express(project: Snapshot) -> Rows:
    texts = {path: _without_comments(project.read(path)) for path in importing(project, "express$")}
    mounts = defaultdict(list)
    for path, text in texts.items():
        for each in re.finditer(
            rf"\b(\w+)\.use\((?:{_QUOTED},)?(?:[^\n]*,)?\s*(\w+|require\([^()]*\))\s*\)", text
        ):
            source = re.search(
                rf"\b{re.escape(each[3])}\b[^;\n]*(?:from |require\()(['\"].*?['\"])", text
            )
            named = re.search(r"['\"](.*)['\"]", source[1] if source else each[3])
            inner = (file_of(project, path, named[1]), "") if named else (path, each[3])
            mounts[inner].append(((path, each[1]), each[2] or ""))

    def prefixes(router: Router, depth: int = 0) -> list[str]:
        around = (mounts.get(router) or mounts.get((router[0], ""), [])) if depth < 6 else []
        return [f"{e}/{given}" for outer, given in around for e in prefixes(outer, depth + 1)] or [
            ""
        ]

    for path, text in texts.items():
        made = re.findall(
            r"\b(\w+)(?:: [\w.]+)? = (?:[\w.]+ = )?(?:new )?(?:express|.*\bRouter)\(", text
        )
        owners = "|".join({*made, "app", "router"})
        paths = rf"(\s*\[[^\]\n]*\]\s*|{_QUOTED})"
        for each, line in matches(rf"\b({owners})\s*\.({_VERBS}|route)\({paths}[,)]", text):
            chain = re.split(rf";\s*\n\S|\b(?:{owners})\s*\.", text[each.end() :], maxsplit=1)[0]
            chained = re.findall(rf"(?:^|\))\s*\.({_VERBS})\(", chain)
            for method in chained if each[2] == "route" else [each[2]]:
                for prefix, own in product(prefixes((path, each[1])), re.findall(_QUOTED, each[3])):
                    whole = joined(prefix, own).rstrip("/") or "/"
                    yield route("Express", method, whole, path, line)


def go(project: Snapshot) -> Rows:
    for path in importing(project, f"net/http$|{_GO_ROUTERS}"):
        text = project.read(path)
        # Other things have a Get too, so one counts only on a name that is known as a router.
        routers = {*re.findall(r"(\w+)(?: :?= (?:chi|fiber)\.New| \*?(?:chi|fiber)\.[RMA])", text)}
        mounts = {name: at for at, name in re.findall(r'\.Mount\("([^"]*)", (\w+)\(', text)}
        groups: dict[str, str] = {}
        waiting = [(tree_of(LANGUAGES[".go"], text), "")]
        while waiting:
            node, prefix = waiting.pop()
            code = text_of(node)[:600] if node.type in _GO_NODES else ""
            if made := re.match(r'(\w+) := (\w+)\.(?:Group|PathPrefix)\("([^"]*)"', code):
                groups[made[1]] = f"{groups.get(made[2], '')}/{made[3]}"
            elif nested := re.match(r'\w+\.Route\("([^"]*)", func|func (\w+)', code):
                prefix = f"{prefix}/{nested[1]}" if nested[1] else mounts.get(nested[2], "")
            elif (found := _GO_ROUTE.match(code)) and (
                found[2].isupper()
                or found[2].startswith("Handle")
                or found[1] in {*routers, *groups}
            ):
                listed = re.findall(
                    r'(?:Method|")(\w+)', code.partition(".Methods(")[2].partition(")")[0]
                )
                verb = found[3] or ("" if found[2].startswith("Handle") else found[2])
                whole = joined(prefix, groups.get(found[1], ""), found[4])
                line = node.start_point[0] + 1
                yield from (route("Go", e, whole, path, line, found[5]) for e in listed or [verb])
                continue
            waiting += [(each, prefix) for each in reversed(node.named_children)]


def _without_comments(text: str) -> str:
    return re.sub(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?\*/)", lambda e: "\n" * e[0].count("\n"), text)
