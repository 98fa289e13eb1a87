"""What tree-sitter finds in a file: symbols, imports and calls."""

import bisect
import re
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from knowledge.parsing.languages import Language, language_of

if TYPE_CHECKING:
    import tree_sitter


class Symbol(NamedTuple):
    name: str
    """With those of the symbols around it, and dots between them."""
    kind: str
    line: int
    end: int


class Import(NamedTuple):
    module: str
    """Empty for a name that is used without an import."""
    member: str
    line: int


class Call(NamedTuple):
    name: str
    line: int


@dataclass
class Outline:
    symbols: list[Symbol] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    broken: bool = False


def tree_of(language: Language, text: str) -> "tree_sitter.Node":
    import tree_sitter

    return tree_sitter.Parser(_loaded(language)[0]).parse(text.encode()).root_node


def text_of(node: "tree_sitter.Node | None") -> str:
    return ((node and node.text) or b"").decode(errors="replace")


def outline(path: str, text: str) -> Outline:
    """Of a file that does not parse, as much as does."""
    if not (language := language_of(path)):
        return Outline()
    import tree_sitter

    root, definitions = tree_of(language, text), {}
    found, imports = Outline(broken=root.has_error), dict[tuple[str, str], int]()
    for _, captures in tree_sitter.QueryCursor(_loaded(language)[1]).matches(root):
        nodes = {name: each[0] for name, each in captures.items()}
        if node := nodes.get("call"):
            found.calls.append(Call(text_of(node), _line(node)))
        elif node := nodes.get("use"):
            imports.setdefault(("", text_of(node)), _line(node))
        elif node := nodes.get("import"):
            imports.setdefault((text_of(node)[:500], text_of(nodes.get("member"))), _line(node))
        else:
            owner = re.findall(r"\w+", text_of(nodes.pop("owner", None)))[:1]
            name = ".".join([*owner, text_of(nodes.pop("name")).replace("::", ".")[:200]])
            [(kind, node)] = nodes.items()
            if kind != "variable" or node.start_byte not in definitions:
                definitions[node.start_byte] = (name, kind, node)
    found.imports = [Import(*key, line) for key, line in imports.items()]
    found.calls = list(dict.fromkeys(found.calls))
    found.symbols = _nested([definitions[start] for start in sorted(definitions)])
    return found


def enclosing(symbols: list[Symbol], line: int) -> str:
    before = symbols[: bisect.bisect_right(symbols, line, key=lambda each: each.line)]
    return next((each.name for each in reversed(before) if each.end >= line), "")


def _nested(definitions: list[tuple[str, str, "tree_sitter.Node"]]) -> list[Symbol]:
    symbols, around = [], list[tuple[str, str, int]]()
    for name, kind, node in definitions:
        while around and around[-1][2] <= node.start_byte:
            around.pop()
        whole = f"{around[-1][0]}.{name}"[-400:] if around else name
        held = "." in name or (around and around[-1][1] != "function")
        if kind != "scope":
            shown = "method" if kind == "function" and held else kind
            symbols.append(Symbol(whole, shown, _line(node), node.end_point[0] + 1))
        around.append((whole, kind, node.end_byte))
    return symbols


def _line(node: "tree_sitter.Node") -> int:
    return node.start_point[0] + 1


@cache
def _loaded(language: Language) -> tuple["tree_sitter.Language", "tree_sitter.Query"]:
    import tree_sitter

    module, function = language.grammar.split(".")
    grammar = tree_sitter.Language(getattr(import_module(f"tree_sitter_{module}"), function)())
    return grammar, tree_sitter.Query(grammar, language.query)
