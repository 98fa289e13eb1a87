"""The routes of Go's net/http, gorilla, chi, gin, echo and fiber. Prefixes hold within one file."""

import re

from knowledge.catalogs.routes.shared import importing, joined, route
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import LANGUAGES
from knowledge.parsing.syntax import SyntaxTree, line_of

LONGEST_CODE = 600
"""Only the start of a node is matched, and only so much of a prefix is kept."""

_PACKAGES = r"net/http$|github\.com/(?:gorilla/mux|go-chi|gin-gonic|labstack/echo|gofiber)"
_NODES = {"call_expression", "short_var_declaration", "function_declaration"}
# `r := chi.NewRouter()` or the parameter `r chi.Router`
_ROUTER = re.compile(r"\b(\w+)(?: :?= (?:chi|fiber)\.New| \*?(?:chi|fiber)\.[RMA])")
_MOUNT = re.compile(r'\.Mount\("([^"]*)", (\w+)\(')
_GROUP = re.compile(r'(\w+) := (\w+)\.(?:Group|PathPrefix)\("([^"]*)"')
_BLOCK = re.compile(r'\w+\.Route\("(?P<prefix>[^"]*)", func|func (?P<function>\w+)')
_ROUTE = re.compile(
    r"(?P<owner>[\w.]+?)(?:\.With\(.*\))?"
    r"\.(?P<call>(?i:get|post|put|patch|delete|head|options|all|any)|HandleFunc|Handle)"
    r'\(\s*"(?:(?P<method>[A-Z]+) )?(?P<path>/[^"]*)",\s*(?P<handler>[\w.]*)'
)


def routes(project: Snapshot) -> Rows:
    """Yield a route for each call such as `r.GET("/path", …)` in files that import a router."""
    for path in importing(project, _PACKAGES):
        yield from _in_file(path, project.read(path))


def _in_file(path: str, text: str) -> Rows:
    tree = SyntaxTree(LANGUAGES[".go"], text)
    mounted = {function: prefix for prefix, function in _MOUNT.findall(text)}
    routers = dict.fromkeys(_ROUTER.findall(text), "")  # Each name with its group's prefix.
    waiting = [(tree.root, "")]
    while waiting:
        node, prefix = waiting.pop()
        code = tree.text(node, LONGEST_CODE) if node.type in _NODES else ""
        if group := _GROUP.match(code):
            name, outer, own = group.groups()
            routers[name] = f"{routers.get(outer, '')}/{own}"[:LONGEST_CODE]
        elif block := _BLOCK.match(code):
            if block["prefix"]:
                prefix = f"{prefix}/{block['prefix']}"[:LONGEST_CODE]
            else:
                prefix = mounted.get(block["function"], "")
        elif (call := _ROUTE.match(code)) and _is_on_a_router(call, routers):
            whole = joined(prefix, routers.get(call["owner"], ""), call["path"])
            for method in _methods(call, code):
                yield route("Go", method, whole, path, line_of(node), call["handler"])
            continue
        waiting += [(child, prefix) for child in reversed(node.named_children)]


def _is_on_a_router(call: re.Match[str], routers: dict[str, str]) -> bool:
    """Caches and clients have a `Get` too, so that spelling counts only on a known router."""
    return call["call"].isupper() or call["call"].startswith("Handle") or call["owner"] in routers


def _methods(call: re.Match[str], code: str) -> list[str]:
    """Read the methods from gorilla's `.Methods(…)`, from `"GET /path"`, or from the call."""
    listed = code.partition(".Methods(")[2].partition(")")[0]
    if methods := re.findall(r'(?:Method|")(\w+)', listed):
        return methods
    return [call["method"] or ("" if call["call"].startswith("Handle") else call["call"])]
