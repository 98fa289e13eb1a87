import ast
import contextlib
import re
import warnings
from collections.abc import Iterator

from knowledge.catalogs.rows import Row, row
from knowledge.files.file_text import is_test
from knowledge.graph import resolver_of
from knowledge.index.snapshot import Snapshot
from knowledge.parsing.outline import Import


def route(framework: str, method: str, path: str, file: str, line: int, handler: str = "") -> Row:
    return row(path, file, line, method=method.upper(), handler=handler, framework=framework)


def joined(*parts: str) -> str:
    return re.sub("/+", "/", "/".join(["", *filter(None, parts)])) or "/"


def importing(project: Snapshot, pattern: str) -> Iterator[str]:
    """The files, tests aside, that import such a module."""
    for path, imports in project.imports.items():
        if any(re.match(pattern, each.module) for each in imports) and not is_test(path):
            yield path


def file_of(project: Snapshot, path: str, module: str, member: str = "") -> str:
    return (
        next(iter(resolver_of(project).targets(path, Import(module, member, 0))), "")
        if module
        else ""
    )


class PythonFile:
    def __init__(self, project: Snapshot, path: str) -> None:
        self.project, self.path, self.nodes = project, path, list[ast.AST]()
        faults = contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError)
        with faults, warnings.catch_warnings(action="ignore"):
            self.nodes = list(ast.walk(ast.parse(project.read(path))))

    def origin(self, node: ast.AST) -> tuple[str, str]:
        """The file and the name of what a name or a dotted name stands for."""
        first, *rest = ast.unparse(node).split(".")
        for each in self.nodes:
            if not isinstance(each, ast.Import | ast.ImportFrom):
                continue
            for alias in each.names:
                if (alias.asname or alias.name.partition(".")[0]) != first:
                    continue
                if isinstance(each, ast.Import):
                    module = ".".join([alias.name if alias.asname else first, *rest[:-1]])
                    return file_of(self.project, self.path, module), "".join(rest[-1:])
                module = "." * each.level + (each.module or "")
                return file_of(self.project, self.path, module, alias.name), [alias.name, *rest][-1]
        return self.path, ast.unparse(node)


def literal(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def called(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def keyword(call: ast.Call, *names: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg in names), None)
