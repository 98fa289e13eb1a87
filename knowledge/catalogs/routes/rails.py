"""config/routes.rb, as `rails routes` would list it."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from knowledge.catalogs.routes.shared import joined, route
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.languages import LANGUAGES
from knowledge.parsing.outline import text_of, tree_of

if TYPE_CHECKING:
    from tree_sitter import Node

VERBS = {"get", "post", "put", "patch", "delete", "match", "root"}
DEEPEST = 60
# An action, its method, whether it is of one member, and the end of its path.
ACTIONS = (
    ("index", "get", False, ""), ("create", "post", False, ""), ("new", "get", False, "new"),
    ("edit", "get", True, "edit"), ("show", "get", True, ""), ("update", "patch", True, ""),
    ("update", "put", True, ""), ("destroy", "delete", True, ""),
)  # fmt: skip


@dataclass(frozen=True)
class Scope:
    file: str
    path: str = ""
    module: str = ""
    collection: str = ""
    member: str = ""
    controller: str = ""


def routes(project: Snapshot) -> Rows:
    for path in project.lines:
        if re.search(r"(?:^|/)config/routes(?:/\w+)?\.rb$", path):
            yield from _within(tree_of(LANGUAGES[".rb"], project.read(path)), Scope(path), 0)


def _within(node: "Node", scope: Scope, depth: int) -> Rows:
    verb, inner = text_of(node.child_by_field_name("method")), [scope]
    names, options = _arguments(node)
    line = node.start_point[0] + 1
    if verb in VERBS and not node.child_by_field_name("receiver"):
        yield from _single(verb, names, options, scope, line)
    elif verb in {"resources", "resource"}:
        inner = [_resource(verb, each, options, scope) for each in names]
        for each in inner:
            yield from _actions(verb, options, each, line)
    elif verb in {"namespace", "scope"}:
        name = "".join(names[:1])
        module = options.get("module", name if verb == "namespace" else "")
        path = joined(scope.path, options.get("path", name))
        inner = [replace(scope, path=path, module=f"{scope.module}{module}{'/' * bool(module)}")]
    elif verb in {"member", "collection"}:
        inner = [replace(scope, path=getattr(scope, verb))]
    for each in inner if depth < DEEPEST else ():
        for child in node.named_children:
            yield from _within(child, each, depth + 1)


def _single(verb: str, names: list[str], options: dict[str, str], scope: Scope, line: int) -> Rows:
    first = next((each for each in options if each.startswith('"')), "")
    path = "" if verb == "root" else "".join(names[:1]) or first.strip('"')
    if verb != "root" and not path:
        return
    action = options.get("action", path)
    target = options.get("to") or options.get(first) or "".join(names[:1] if verb == "root" else [])
    handler = f"{scope.module}{target}" if "#" in target else target
    handler = handler or (f"{scope.controller}#{action}" if scope.controller else "")
    base = getattr(scope, options["on"], "") if "on" in options else scope.path
    methods = (
        options.get("via", "all").split() if verb == "match" else [verb.replace("root", "get")]
    )
    for method in methods:
        yield route(
            "Rails", method, joined(base, path).rstrip("/") or "/", scope.file, line, handler
        )


def _resource(verb: str, name: str, options: dict[str, str], scope: Scope) -> Scope:
    collection, key = joined(scope.path, options.get("path", name)), options.get("param", "id")
    plural = name if verb == "resources" or name.endswith("s") else f"{name}s"
    controller = f"{scope.module}{options.get('controller', plural)}"
    if verb == "resource":
        return Scope(scope.file, collection, scope.module, collection, collection, controller)
    one = re.sub("(?<=ss|ch|sh)es$|(?<=x)es$|s$", "", re.sub("ies$", "y", name))
    nested = f"{collection}/:{one}_{key}"
    return Scope(scope.file, nested, scope.module, collection, f"{collection}/:{key}", controller)


def _actions(verb: str, options: dict[str, str], scope: Scope, line: int) -> Rows:
    left_out = options.get("except", "").split() + ["index"] * (verb == "resource")
    for action, method, of_member, end in ACTIONS:
        if action in options.get("only", action).split() and action not in left_out:
            path = joined(scope.member if of_member else scope.collection, end)
            yield route("Rails", method, path, scope.file, line, f"{scope.controller}#{action}")


def _arguments(call: "Node") -> tuple[list[str], dict[str, str]]:
    """Plain ones, and options. A key that is a string keeps a quote in front."""
    names, options = [], {}
    listed = call.child_by_field_name("arguments")
    for each in listed.named_children if listed else ():
        if each.type == "pair":
            key, value = (each.child_by_field_name(name) for name in ("key", "value"))
            quote = '"' if key and key.type == "string" else ""
            words = re.findall(r"\w+", text_of(value).removeprefix("%i").removeprefix("%w"))
            many = value and value.type.endswith("array")
            options[quote + _bare(key)] = " ".join(words) if many else _bare(value)
        elif each.type in {"string", "simple_symbol"} and "#{" not in text_of(each):
            names.append(_bare(each))
    return names, options


def _bare(node: "Node | None") -> str:
    return text_of(node).removeprefix(":").strip("'\"")
