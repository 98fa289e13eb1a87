"""Symbols, calls and imports."""

import posixpath
import re
from collections import Counter

from knowledge import graph
from knowledge.catalogs.rows import Rows, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing import risks
from knowledge.parsing.languages import name_of
from knowledge.parsing.outline import enclosing
from memories.errors import NotFoundError


def symbols(project: Snapshot, name: str = "") -> Rows:
    """Those of that name come first, then those that hold it, or else those of a file or folder."""
    wanted, inside = _dotted(name).lower(), {*_under(project, name)}
    found = [
        (not f".{each.name.lower()}".endswith(f".{wanted}"), is_test(path), path, each.line, each)
        for path, listed in project.symbols.items()
        for each in listed
        if each.kind != "heading" and (wanted in each.name.lower() or path in inside)
    ]
    return (row(each.name, path, line, kind=each.kind) for *_, path, line, each in sorted(found))


def callers(project: Snapshot, name: str) -> Rows:
    """By the name alone, since no types are worked out."""
    called = _dotted(name).rpartition(".")[2]
    for path in sorted(project.calls, key=is_test):
        lines = [call.line for call in project.calls[path] if call.name == called]
        around = enclosing(project.symbols[path], lines)
        for line in lines:
            yield row(around[line] or posixpath.basename(path), path, line, calls=called)


def most_called(project: Snapshot) -> Rows:
    """Functions and classes, counting their own file and those that import it."""
    counts = {path: Counter(each.name for each in listed) for path, listed in project.calls.items()}
    found = []
    for path, listed in project.symbols.items():
        users = [path, *graph.importers(project).get(path, ())]
        for each in (each for each in listed if "." not in each.name):
            if count := sum(counts[user][each.name] for user in users):
                found.append(row(each.name, path, each.line, call_sites=count))
    return iter(sorted(found, key=lambda each: -each["call_sites"]))


def imports(project: Snapshot, name: str = "") -> Rows:
    """With a name, the edges from and to those files."""
    inside = {*files_named(project, name)} if name else project.lines.keys()
    for path, targets in sorted(graph.edges(project).items(), key=lambda e: e[0] not in inside):
        for target, line in sorted(targets.items()):
            if name_of(path) and (path in inside or target in inside):
                yield row(target, path, line, kind="import")


def most_imported(project: Snapshot) -> Rows:
    for path, users in sorted(graph.importers(project).items(), key=lambda each: -len(each[1])):
        yield row(posixpath.basename(path), path, importers=len(users))


def blast(project: Snapshot, name: str) -> Rows:
    paths = files_named(project, name)
    reached = graph.dependants(project, paths)
    reached |= {each: (1, 1) for each in tests_of(project, paths) if each not in reached}
    for path, (depth, line) in sorted(reached.items(), key=lambda e: (e[1][0], is_test(e[0]))):
        kind = "test" if is_test(path) else "dependant"
        yield row(posixpath.basename(path), path, line, kind=kind, distance=depth)


def impact(project: Snapshot, name: str = "") -> Rows:
    code = [each for each in project.lines if name_of(each) and not is_test(each)]
    for path in files_named(project, name) if name else code:
        for sign in risks.signs(path, project.read(path)):
            yield row(sign.kind, path, sign.line, evidence=sign.evidence)


def tests_of(project: Snapshot, paths: list[str]) -> list[str]:
    """Those that are named after one of the files, then those that import one."""
    stems = {_stem(each) for each in paths} - {"", "index", "init", "main", "mod"}
    named = [
        each for each in project.lines if is_test(each) and name_of(each) and _stem(each) in stems
    ]
    importing = [e for path in paths for e in graph.importers(project).get(path, {}) if is_test(e)]
    return [each for each in dict.fromkeys([*named, *importing]) if each not in paths]


def files_named(project: Snapshot, name: str) -> list[str]:
    """A file, a folder, the end of a path, or the files that define a symbol."""
    found = _under(project, name) or [e for e in project.lines if e.endswith(f"/{name}")]
    found = found or [
        path
        for path, listed in project.symbols.items()
        if any(f".{each.name}".endswith(f".{_dotted(name)}") for each in listed)
    ]
    if not found:
        raise NotFoundError("No file, folder or symbol has that name; see the topic symbols.")
    return found


def _under(project: Snapshot, name: str) -> list[str]:
    prefix = posixpath.normpath(name.removeprefix(f"{project.source.root}/"))
    return [each for each in project.lines if f"{each}/".startswith(f"{prefix}/")]


def _dotted(name: str) -> str:
    return re.sub("::|#", ".", name.strip().removesuffix("()"))


def _stem(path: str) -> str:
    name = posixpath.basename(path).partition(".")[0]
    return re.sub("^test_|_test$|_spec$|Tests?$", "", name).strip("_").lower()
