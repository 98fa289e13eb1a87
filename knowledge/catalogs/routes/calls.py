"""Routers that are called with a path: Express, and Go's net/http, gorilla, chi, gin and echo."""

import re
from collections import defaultdict

from knowledge.catalogs.routes.shared import file_of, importing, joined, route
from knowledge.catalogs.rows import Rows, matches
from knowledge.languages import LANGUAGES
from knowledge.outline import text_of, tree_of
from knowledge.snapshot import Snapshot

_VERBS = "get|post|put|patch|delete|head|options|all"
_QUOTED = r"""\s*['"`]([/*][^'"`\n]*)['"`]\s*"""

Router = tuple[str, str]
"""A file, and a name in it or, for what it exports, nothing."""


def express(project: Snapshot) -> Rows:
    texts = {path: _without_comments(project.read(path)) for path in importing(project, "express$")}
    mounts = defaultdict(list)
    for path, text in texts.items():
        for each in re.finditer(
            rf"\b(\w+)\.use\((?:{_QUOTED},)?(?:[^()\n]*,)?\s*(\w+|require\([^()]*\))\s*\)", text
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
        for each, line in matches(rf"\b({owners})\s*\.({_VERBS}|route)\({_QUOTED}[,)]", text):
            chain = re.split(rf";\s*\n\S|\b(?:{owners})\s*\.", text[each.end() :], maxsplit=1)[0]
            chained = re.findall(rf"(?:^|\))\s*\.({_VERBS})\(", chain)
            for method in chained if each[2] == "route" else [each[2]]:
                for prefix in prefixes((path, each[1])):
                    whole = joined(prefix, each[3]).rstrip("/") or "/"
                    yield route("Express", method, whole, path, line)


def go(project: Snapshot) -> Rows:
    routers = r"net/http$|github\.com/(?:gorilla/mux|go-chi|gin-gonic|labstack/echo|gofiber)"
    for path in importing(project, routers):
        groups: dict[str, str] = {}
        waiting = [(tree_of(LANGUAGES[".go"], project.read(path)), "")]
        while waiting:
            node, prefix = waiting.pop()
            text = (
                text_of(node)[:600]
                if node.type in {"call_expression", "short_var_declaration"}
                else ""
            )
            if made := re.match(r'(\w+) := (\w+)\.(?:Group|PathPrefix)\("([^"]*)"', text):
                groups[made[1]] = f"{groups.get(made[2], '')}/{made[3]}"
            elif nested := re.match(r'\w+\.Route\("([^"]*)", func', text):
                prefix = f"{prefix}/{nested[1]}"
            elif found := re.match(
                rf'([\w.]+)\.((?i:{_VERBS}|any)|HandleFunc|Handle)\(\s*"(?:([A-Z]+) )?(/[^"]*)",'
                r"\s*([\w.]*)",
                text,
            ):
                listed = re.findall(
                    r'(?:Method|")(\w+)', "".join(re.findall(r"\.Methods(\(.*?\))", text))
                )
                verb = found[3] or ("" if found[2].startswith("Handle") else found[2])
                whole, line = (
                    joined(prefix, groups.get(found[1], ""), found[4]),
                    node.start_point[0] + 1,
                )
                yield from (
                    route("Go", each, whole, path, line, found[5]) for each in listed or [verb]
                )
                continue
            waiting += [(each, prefix) for each in reversed(node.named_children)]


def _without_comments(text: str) -> str:
    return re.sub(r"(?ms)^[ \t]*(?://[^\n]*|/\*.*?\*/)", lambda e: "\n" * e[0].count("\n"), text)
