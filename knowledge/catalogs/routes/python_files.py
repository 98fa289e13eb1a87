"""Reading Python's syntax tree, for the frameworks whose routes are written in Python."""

import ast
import contextlib
import warnings
from functools import cached_property

from knowledge.catalogs.routes.shared import file_of
from knowledge.index.snapshot import Snapshot

Place = tuple[str, str]
"""A file, and a name that is defined in it."""


class PythonFile:
    """A file with all the nodes of its syntax tree. It has none if it does not parse."""

    def __init__(self, project: Snapshot, path: str) -> None:
        self.project = project
        self.path = path
        self.nodes: list[ast.AST] = []
        # Python's parser raises the last two for code that is nested too deeply.
        faults = contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError)
        with faults, warnings.catch_warnings(action="ignore"):
            self.nodes = list(ast.walk(ast.parse(project.read(path))))

    def origin(self, node: ast.AST) -> Place:
        """Say where a name such as `router` or `views.router` is defined, following imports."""
        dotted = source_of(node)
        first, *rest = dotted.split(".")
        if first not in self._imported:
            return self.path, dotted
        statement, alias = self._imported[first]
        if isinstance(statement, ast.Import):
            module = ".".join([alias.name if alias.asname else first, *rest[:-1]])
            return file_of(self.project, self.path, module), rest[-1] if rest else ""
        module = "." * statement.level + (statement.module or "")
        return file_of(self.project, self.path, module, alias.name), rest[
            -1
        ] if rest else alias.name

    def values(self, name: str) -> list[ast.expr]:
        """List all that is assigned or added to a name, from the top of the file down."""
        return sorted(self._assigned.get(name, []), key=lambda value: value.lineno)

    @cached_property
    def _imported(self) -> dict[str, tuple[ast.Import | ast.ImportFrom, ast.alias]]:
        """The first import that binds each name."""
        found: dict[str, tuple[ast.Import | ast.ImportFrom, ast.alias]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    found.setdefault(alias.asname or alias.name.partition(".")[0], (node, alias))
        return found

    @cached_property
    def _assigned(self) -> dict[str, list[ast.expr]]:
        found: dict[str, list[ast.expr]] = {}
        for node in self.nodes:
            match node:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=ast.expr() as value)
                    | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                    | ast.AugAssign(target=ast.Name(id=name), value=value)
                    | ast.Call(
                        func=ast.Attribute(ast.Name(id=name), "append" | "extend"), args=[value]
                    )
                ):
                    found.setdefault(name, []).append(value)
        return found


def source_of(node: ast.AST) -> str:
    """Return a node as code, or "…" if it is nested too deeply for that."""
    try:
        return ast.unparse(node)
    except (RecursionError, ValueError):
        return "…"


def literal(node: ast.AST | None) -> str | None:
    """Return the value of a string literal, or None for anything else."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def called(node: ast.AST) -> str:
    """Return the last name of what a call calls, or "" for anything else."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def keyword(call: ast.Call, *names: str) -> ast.expr | None:
    """Return the call's first keyword argument that has one of the names."""
    return next((each.value for each in call.keywords if each.arg in names), None)
