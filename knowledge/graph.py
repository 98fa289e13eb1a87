"""Which file of a project depends on which. An import that leads outside it makes no edge."""

import hashlib
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from knowledge.index import reuse
from knowledge.index.snapshot import Snapshot, kept
from knowledge.languages.language import Import
from knowledge.other_graphs.records import OtherGraphs
from knowledge.parsing.languages import language_of, name_of
from knowledge.resolving import Resolver, resolver_of

Edges = dict[str, dict[str, int]]
"""For each file, the files at the other end of its edges, each with the line of the import."""


class Dependant(NamedTuple):
    distance: int
    """How many imports lie between it and the files that were asked about."""
    line: int
    """The line of its own import."""
    source: str = ""
    """The other tool whose edge is on the way to it, if there is one."""


class Unresolved(NamedTuple):
    """An import that names something of the project, and leads to no file."""

    path: str
    imported: Import


_OfFile = tuple[dict[str, int], list[tuple[str, str, int]]]
"""One file's edges, and the fields of each of its unresolved imports."""


@kept
def edges(project: Snapshot) -> Edges:
    """Map each file to the files that it imports or, if it is a note, links to."""
    found: Edges = {}
    skipped = project.skipped.keys() - project.lines.keys()
    for path, targets in all_edges(project).items():
        read = targets
        if not skipped.isdisjoint(targets):
            read = {target: line for target, line in targets.items() if target not in skipped}
        if read and path in project.lines:
            found[path] = read
    return found


@kept
def all_edges(project: Snapshot) -> Edges:
    """Like `edges`, and with those to files that were left out, and those from generated code."""
    return {path: targets for path, (targets, _) in _resolved(project)[0].items() if targets}


@kept
def unresolved(project: Snapshot) -> list[Unresolved]:
    found = []
    for path, (_, missing) in _resolved(project)[0].items():
        found += [Unresolved(path, Import(*fields)) for fields in missing]
    return found


def unusable_configs(project: Snapshot) -> list[str]:
    """List the configs that resolving needed, and that were skipped or did not parse."""
    return list(dict.fromkeys([*_resolved(project)[1], *resolver_of(project).unusable_configs]))


@kept
def importers(project: Snapshot) -> Edges:
    """Map each file to the files of code that import it. Links from notes do not count."""
    return _turned_around(edges(project))


@kept
def _all_importers(project: Snapshot) -> Edges:
    return _turned_around(all_edges(project))


def _turned_around(forwards: Edges) -> Edges:
    found: Edges = {}
    for path, targets in forwards.items():
        if name_of(path):
            for target, line in targets.items():
                found.setdefault(target, {})[path] = line
    return found


@kept
def _resolved(project: Snapshot) -> tuple[dict[str, _OfFile], list[str]]:
    """Return what each file's imports lead to, and the configs that could not be used for that."""
    return reuse.for_edition(project, "graph", _resolve_all)


def _resolve_all(project: Snapshot) -> tuple[dict[str, _OfFile], list[str]]:
    """Resolve every import, except where an earlier result must still hold."""
    paths = "\n".join([*project.lines, "", *sorted(project.skipped)])
    context = hashlib.sha256(paths.encode()).digest()
    found = {}
    for path, lasting in reuse.by_file(project, "imports", _resolve_lasting, context).items():
        found[path] = lasting or _resolve(project, path, project.imports[path])
    for path, imports in project.generated_imports.items():
        found[path] = _resolve(project, path, imports)
    return found, resolver_of(project).unusable_configs


def _resolve_lasting(project: Snapshot, paths: list[str]) -> Iterator[_OfFile | None]:
    """Resolve the files whose result no edit of another file can change. The rest give None."""
    for path in paths:
        language = language_of(path)
        is_lasting = language is None or language.goes_by_paths
        yield _resolve(project, path, project.imports[path]) if is_lasting else None


def _resolve(project: Snapshot, path: str, imports: list[Import]) -> _OfFile:
    """Resolve one file's imports. A file that was read is preferred to one that was left out."""
    resolver, skipped_stems = resolver_of(project), _skipped_stems(project)
    language = language_of(path)
    lines: dict[str, int] = {}
    missing = []
    for imported in imports:
        targets = resolver.targets(path, imported)
        # `from api import schema_pb2` leads to the package, and also to a file in it.
        if skipped_stems and imported.module and (not targets or imported.member in skipped_stems):
            targets = [*targets, *_wider_resolver(project).targets(path, imported)]
        for target in targets:
            if target != path:
                lines.setdefault(target, imported.line)
        if targets or path not in project.lines or not (language and language.is_missing):
            continue
        if imported.module and language.is_missing(resolver, path, imported):
            missing.append((imported.module, imported.member, imported.line))
    return lines, missing


@kept
def _wider_resolver(project: Snapshot) -> Resolver:
    return Resolver(project, with_skipped=True)


@kept
def _skipped_stems(project: Snapshot) -> set[str]:
    return {posixpath.basename(path).partition(".")[0] for path in project.skipped}


def dependants(
    project: Snapshot, paths: Sequence[str], others: OtherGraphs | None = None
) -> dict[str, Dependant]:
    """Find the files that import these, directly or through others, nearest first.

    The edges of `others` count too. At the same distance, a way by imports alone is preferred.
    """
    asked = set(paths)
    other_users = others.users if others else {}
    found: dict[str, Dependant] = {}
    layer, distance = list(paths), 1
    while layer:
        by_imports: dict[str, tuple[int, str]] = {}
        by_others: dict[str, tuple[int, str]] = {}
        for path in layer:
            source = found[path].source if path in found else ""
            for user, line in _all_importers(project).get(path, {}).items():
                (by_others if source else by_imports)[user] = line, source
            by_others |= other_users.get(path, {})
        reached = by_others | by_imports
        layer = sorted(path for path in reached if path not in found and path not in asked)
        for path in layer:
            found[path] = Dependant(distance, *reached[path])
        distance += 1
    return found
