"""`urlpatterns`, followed through `include`."""

import ast
from collections.abc import Iterator
from functools import cache

from knowledge.catalogs.routes.shared import PythonFile, called, file_of, importing, literal, route
from knowledge.catalogs.rows import Rows
from knowledge.index.snapshot import Snapshot

DEEPEST = 12

Place = tuple[str, str]
"""A file, and the name of a list in it."""


def routes(project: Snapshot) -> Rows:
    reader = _Reader(project)
    files = importing(project, r"django\.(?:conf\.)?urls")
    defining = [e for e in files if any(each.name == "urlpatterns" for each in project.symbols[e])]
    found = {path: list(reader.listed((path, "urlpatterns"), "/", ())) for path in defining}
    return (each for path in defining if path not in reader.included for each in found[path])


class _Reader:
    def __init__(self, project: Snapshot) -> None:
        self.project, self.included = project, set[str]()
        self.file = cache(lambda path: PythonFile(project, path))

    def listed(self, place: Place, prefix: str, around: tuple[Place, ...]) -> Rows:
        if place[0] and place not in around and len(around) < DEEPEST:
            file = self.file(place[0])
            for value in sorted(_values(file, place[1]), key=lambda each: each.lineno):
                yield from self.within(file, value, prefix, (*around, place))

    def within(
        self, file: PythonFile, node: ast.expr, prefix: str, around: tuple[Place, ...]
    ) -> Rows:
        inner: list[ast.expr] = []
        match node:
            case ast.List(elts=inner) | ast.Tuple(elts=inner):
                pass
            case ast.BinOp(left=left, right=right):
                inner = [left, right]
            case ast.Starred(value=named) | (ast.Name() | ast.Attribute() as named):
                yield from self._elsewhere(file, file.origin(named), prefix, around)
            case ast.Call(args=[first, view, *_]) if called(node) in {"path", "re_path", "url"}:
                if (part := literal(first)) is not None:
                    yield from self._pattern(
                        file, node, view, prefix + part.removeprefix("^"), around
                    )
            case ast.Call(args=[first, *_]) if called(node) == "include" and literal(first):
                target = file_of(self.project, file.path, literal(first) or "")
                yield from self._elsewhere(file, (target, "urlpatterns"), prefix, around)
            case ast.Call(args=[ast.Tuple(elts=[first, *_]), *_]) if called(node) == "include":
                inner = [ast.Call(node.func, [first], [])]
            case ast.Call(args=arguments) if called(node) in {"include", "i18n_patterns"}:
                inner = arguments
        for each in inner:
            yield from self.within(file, each, prefix, around)

    def _elsewhere(
        self, file: PythonFile, place: Place, prefix: str, around: tuple[Place, ...]
    ) -> Rows:
        path, name = place
        if path != file.path:
            self.included.add(path)
        is_module = path.removesuffix(".py").rpartition("/")[2] == name
        return self.listed((path, "urlpatterns" if is_module else name), prefix, around)

    def _pattern(
        self, file: PythonFile, node: ast.expr, view: ast.expr, path: str, around: tuple[Place, ...]
    ) -> Rows:
        found = list(self.within(file, view, path, around)) if called(view) == "include" else []
        mounted = called(view) == "include" or ast.unparse(view).endswith(".urls")
        shown = f"{path}…" if mounted else path.removesuffix("$")
        return iter(
            found or [route("Django", "", shown, file.path, node.lineno, ast.unparse(view))]
        )


def _values(file: PythonFile, name: str) -> Iterator[ast.expr]:
    """All that is assigned or added to the name."""
    for node in file.nodes:
        match node:
            case (
                ast.Assign(targets=[ast.Name(id=target)], value=ast.expr() as value)
                | ast.AnnAssign(target=ast.Name(id=target), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(id=target), value=value)
                | ast.Call(
                    func=ast.Attribute(ast.Name(id=target), "append" | "extend"), args=[value]
                )
            ) if target == name:
                yield value
