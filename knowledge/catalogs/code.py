"""The catalogs of symbols, calls and imports."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable

from knowledge import graph, other_graphs, reexports, unknowns
from knowledge.catalogs.rows import Rows, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot, kept
from knowledge.languages.language import is_named_after
from knowledge.parsing import risks, unparsed
from knowledge.parsing.languages import name_of
from knowledge.parsing.outline import enclosing
from memories.errors import NotFoundError

_GENERAL_STEMS = {"", "index", "init", "main", "mod"}
"""So many files have these names that a test of the same name says nothing."""
_TEST_SUPPORT = {"conftest.py", "__init__.py"}
"""These lie among the tests, and hold none."""
MOST_FOLLOWED = 20
"""Re-exports are followed for so many files, which keeps a question about a folder quick."""


def symbols(project: Snapshot, name: str = "") -> Rows:
    """Yield the symbols that have the name in theirs, or are in the file or folder of that name.

    Those whose name ends in it come first, and those in tests after the others.
    """
    wanted = _dotted(name).lower()
    inside = set(_inside(project, project.lines, name))
    found = []
    for path in inside.union(project.symbols.possibly_with(wanted)):
        in_test = is_test(path)
        for symbol in project.symbols[path]:
            own = symbol.name.lower()
            if symbol.kind != "heading" and (wanted in own or path in inside):
                found.append((not _ends_in(own, wanted), in_test, path, symbol.line, symbol))
    for _, _, path, line, symbol in sorted(found):
        yield row(symbol.name, path, line, kind=symbol.kind)


def callers(project: Snapshot, name: str) -> Rows:
    """Yield the places where a name is called. Types are not known, so only names count."""
    called = _dotted(name).rpartition(".")[2]
    aliases = reexports.aliases(project, called)
    calling = {*project.calls.possibly_with(called), *filter(aliases.get, aliases)}
    for path in sorted(calling, key=lambda path: (is_test(path), path)):
        names = {called, *aliases.get(path, ())}
        lines = list(dict.fromkeys(call.line for call in project.calls[path] if call.name in names))
        around = enclosing(project.symbols[path], lines)
        for line in lines:
            yield row(around[line] or posixpath.basename(path), path, line, calls=called)


def most_called(project: Snapshot) -> Rows:
    """Yield top-level symbols by how often their file, and the files that import it, call them."""
    counts = {}
    for path, calls in project.calls.items():
        counts[path] = Counter(call.name for call in calls)
    found = []
    for path, defined in project.symbols.items():
        users = [path, *graph.importers(project).get(path, ())]
        for symbol in defined:
            if "." not in symbol.name and (
                count := sum(counts[user][symbol.name] for user in users)
            ):
                found.append(row(symbol.name, path, symbol.line, call_sites=count))
    yield from sorted(found, key=lambda each: -each["call_sites"])


def imports(project: Snapshot, name: str = "") -> Rows:
    """Yield every import or, with a name, those from the named files and then those of them."""
    inside = set(files_named(project, name) if name else project.digests)
    edges = graph.all_edges(project)
    for path in sorted(edges, key=lambda path: path not in inside):
        for target, line in sorted(edges[path].items()):
            if name_of(path) and (path in inside or target in inside):
                yield row(target, path, line, kind="import")


def most_imported(project: Snapshot) -> Rows:
    """Yield the files by how many others import them."""
    importers = graph.importers(project)
    for path in sorted(importers, key=lambda path: -len(importers[path])):
        yield row(posixpath.basename(path), path, importers=len(importers[path]))


def blast(project: Snapshot, name: str) -> Rows:
    """Yield the files that depend on the named ones, and their tests, nearest first."""
    paths = files_named(project, name)
    reached = graph.dependants(project, paths, other_graphs.read(project))
    for test in tests_of(project, paths):
        reached.setdefault(test, graph.Dependant(distance=1, line=1))
    for path in sorted(reached, key=lambda path: (reached[path].distance, is_test(path))):
        distance, line, source = reached[path]
        kind = "test" if is_test(path) else "dependant"
        yield row(posixpath.basename(path), path, line, kind=kind, distance=distance, source=source)
    for path, line in unknowns.mentions(project, paths).items():
        if path not in reached:
            yield row(posixpath.basename(path), path, line, kind="mention", distance=1)


def unknown_outlines(project: Snapshot, name: str) -> list[str]:
    """Say which code a catalog of symbols or calls cannot see, as far as it bears on the name."""
    if not name:
        return unknowns.in_outlines(project)
    paths = _at_path(project, name)
    if len(paths) == 1 and posixpath.basename(paths[0]) == posixpath.basename(name):
        return unknowns.in_files(project, paths) or unknowns.in_outlines_of(project, paths)
    word = _dotted(name).rpartition(".")[2]
    # A word such as `billing` may be a folder and a symbol at once.
    inside = [*paths, *_inside(project, project.skipped, name)]
    return unknowns.in_uses(project, word, _defining(project, name), inside)


def unknown_callers(project: Snapshot, name: str) -> list[str]:
    """Say where a name may be called unseen."""
    called = _dotted(name).rpartition(".")[2]
    return [*unknown_outlines(project, name), *unknowns.in_templates(project, called)]


def unknown_imports(project: Snapshot, name: str) -> list[str]:
    """Say which edges a catalog of imports may lack: those of the named files, or any."""
    if name:
        return unknowns.in_edges(project, files_named(project, name), outgoing=True)
    return unknowns.in_imports(project)


def unknown_dependants(project: Snapshot, name: str) -> list[str]:
    """Say which dependants `blast` may lack: those of the named files, or of any."""
    if not name:
        return unknowns.in_imports(project)
    unseen = unknowns.in_edges(project, files_named(project, name), outgoing=False)
    others = other_graphs.as_last_read(project)
    used = [f"The edges of {' and '.join(others.tools)} are included."] if others.tools else []
    return [*unseen, *used, *others.notices]


def impact(project: Snapshot, name: str = "") -> Rows:
    """Yield the signs of risk in the named files, or in all the code."""
    for path in files_named(project, name) if name else code_files(project):
        for sign in risks.signs(path, project.read(path)):
            yield row(sign.kind, path, sign.line, evidence=sign.evidence)


def code_files(project: Snapshot) -> list[str]:
    """List the files in a parsed language, without the tests."""
    return [path for path in project.lines if name_of(path) and not is_test(path)]


def tests_of(project: Snapshot, paths: list[str]) -> list[str]:
    """List the direct tests of these files, and then those that use one through a re-export."""
    tests = direct_tests(project, paths)
    for path in paths[:MOST_FOLLOWED]:
        reaching = reexports.tests_reaching(project, path)
        tests += [test for test in reaching if posixpath.basename(test) not in _TEST_SUPPORT]
    return _distinct(tests, without=paths)


def direct_tests(project: Snapshot, paths: list[str]) -> list[str]:
    """List the tests that are named after one of these files, and then those that import one."""
    tests = named_tests(project, paths)
    for path in paths:
        tests += filter(is_test, graph.importers(project).get(path, {}))
    return _distinct(tests, without=paths)


def _distinct(paths: list[str], without: list[str]) -> list[str]:
    left_out = set(without)
    return [path for path in dict.fromkeys(paths) if path not in left_out]


def named_tests(project: Snapshot, paths: list[str]) -> list[str]:
    """List the tests that are named after one of the files."""
    stems = {_stem(path) for path in paths if not has_general_name(path)}
    return [test for test, stem in _stems_of_tests(project).items() if stem in stems]


@kept
def _stems_of_tests(project: Snapshot) -> dict[str, str]:
    return {path: _stem(path) for path in project.lines if is_test(path) and name_of(path)}


def has_general_name(path: str) -> bool:
    """Say whether a file has a name that says nothing about it, such as `index.js`."""
    return _stem(path) in _GENERAL_STEMS


def files_named(project: Snapshot, name: str) -> list[str]:
    """List the files that a name means: a file, a folder, the end of a path, or else a symbol."""
    found = _at_path(project, name) or _defining(project, name)
    if not found:  # In a language that is not parsed, a class is mostly named after its file.
        unread = filter(unparsed.program_language, project.lines)
        found = [path for path in unread if is_named_after(path, name)]
    if not found:
        message = "No file, folder or symbol has that name; see the topic symbols."
        raise NotFoundError(" ".join([message, *unknowns.in_outlines(project)]))
    return found


def _defining(project: Snapshot, name: str) -> list[str]:
    """List the files that define a symbol of that name."""
    dotted = _dotted(name)
    return [
        path
        for path in project.symbols.possibly_with(dotted)
        if any(_ends_in(symbol.name, dotted) for symbol in project.symbols[path])
    ]


def _at_path(project: Snapshot, name: str) -> list[str]:
    """List the files that a path or its end means. Those left out count only if no other does."""
    if not name:
        return []
    for paths in (project.lines, project.skipped):
        if found := _inside(project, paths, name):
            return found
    for paths in (project.lines, project.skipped):
        if found := [path for path in paths if path.endswith(f"/{name}")]:
            return found
    return []


def _inside(project: Snapshot, paths: Iterable[str], name: str) -> list[str]:
    """Keep the file of that path, or the files in the folder of that path."""
    prefix = posixpath.normpath(name.removeprefix(f"{project.source.root}/"))
    return [path for path in paths if f"{path}/".startswith(f"{prefix}/")]


def _dotted(name: str) -> str:
    """Write `Invoice::total`, `Invoice#total` and `Invoice.total()` as the index does."""
    return re.sub("::|#", ".", name.strip().removesuffix("()"))


def _ends_in(dotted: str, ending: str) -> bool:
    return f".{dotted}".endswith(f".{ending}")


def _stem(path: str) -> str:
    """Return what a file's name shares with its test's: `totals` for `test_totals.py`."""
    name = posixpath.basename(path).partition(".")[0]
    return re.sub("^test_|_test$|_spec$|Tests?$", "", name).strip("_").lower()
