"""Which file of a project depends on which. An import that leads outside it makes no edge."""

from collections.abc import Sequence
from typing import NamedTuple

from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.languages import name_of
from knowledge.resolving import resolver_of

Edges = dict[str, dict[str, int]]
"""For each file, the files at the other end of its edges, each with the line of the import."""


class Dependant(NamedTuple):
    distance: int
    """How many imports lie between it and the files that were asked about."""
    line: int
    """The line of its own import."""


@kept
def edges(project: Snapshot) -> Edges:
    """Map each file to the files that it imports or, if it is a note, links to."""
    resolver = resolver_of(project)
    found: Edges = {}
    for path, imports in project.imports.items():
        for imported in reversed(imports):  # Backwards, so that the first import's line stays.
            for target in resolver.targets(path, imported):
                if target != path:
                    found.setdefault(path, {})[target] = imported.line
    return found


@kept
def importers(project: Snapshot) -> Edges:
    """Map each file to the files of code that import it. Links from notes do not count."""
    found: Edges = {}
    for path, targets in edges(project).items():
        if name_of(path):
            for target, line in targets.items():
                found.setdefault(target, {})[path] = line
    return found


def dependants(project: Snapshot, paths: Sequence[str]) -> dict[str, Dependant]:
    """Find the files that import these, directly or through others, nearest first."""
    asked = set(paths)
    found: dict[str, Dependant] = {}
    layer, distance = list(paths), 1
    while layer:
        lines: dict[str, int] = {}
        for path in layer:
            lines |= importers(project).get(path, {})
        layer = sorted(path for path in lines if path not in found and path not in asked)
        for path in layer:
            found[path] = Dependant(distance, lines[path])
        distance += 1
    return found
