"""Folders and modules."""

import posixpath
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import islice

from knowledge import graph
from knowledge.catalogs.rows import Rows, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.languages import name_of

RECENT = 8
LARGEST_SHARE = 0.4
"""A folder with more of the code than this is split into its subfolders."""


def sitemap(project: Snapshot) -> Rows:
    from knowledge.diffs import changed_paths

    changed = dict.fromkeys(changed_paths(project, "HEAD") or (), "not committed")
    for _, at, paths in project.commits[:100]:
        for path in paths:
            changed.setdefault(path, f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}")
    for path in islice((each for each in changed if each in project.lines), RECENT):
        yield row(posixpath.basename(path), path, kind="recent", changed=changed[path])
    yield from directory(project)


def files(project: Snapshot, name: str) -> Rows:
    for path, lines in project.lines.items():
        if name.lower() in path.lower():
            yield row(posixpath.basename(path), path, kind="file", lines=lines)


def directory(project: Snapshot, name: str = "") -> Rows:
    prefix = f"{posixpath.normpath(name).strip('/')}/".removeprefix("./")
    inner, own = defaultdict[str, list[str]](list), list[str]()
    for path in (each for each in project.lines if each.startswith(prefix)):
        first, slash, _ = path.removeprefix(prefix).partition("/")
        (inner[first] if slash else own).append(path)
    for folder, held in sorted(inner.items(), key=lambda each: each[0].startswith(".")):
        [(usual, _)] = Counter(name_of(e) or posixpath.splitext(e)[1] for e in held).most_common(1)
        face = min(held, key=lambda each: (each.count("/"), not name_of(each)))
        yield row(f"{prefix}{folder}/", face, kind="folder", files=len(held), mostly=usual)
    for path in sorted(own, key=lambda each: posixpath.basename(each).startswith(".")):
        yield row(posixpath.basename(path), path, kind="file", lines=project.lines[path])


@kept
def modules(project: Snapshot) -> dict[str, str]:
    """The module of each file of code that is not a test."""
    code = [each for each in project.lines if name_of(each) and not is_test(each)]
    found = dict.fromkeys(code, "")
    while True:
        sizes = Counter(found.values())
        deeper = {
            path: path[: path.index("/", len(module) + 1)]
            for path, module in found.items()
            if sizes[module] > LARGEST_SHARE * len(code) and "/" in path[len(module) + 1 :]
        }
        if not deeper:
            # In Go a folder is a package, whatever lies around it.
            found |= {each: posixpath.dirname(each) for each in code if each.endswith(".go")}
            return {path: module or "." for path, module in found.items()}
        found |= deeper


def architecture(project: Snapshot) -> Rows:
    """Layer 0 depends on no other module. The modules of a cycle share a layer."""
    module_of, places = modules(project), dict[str, dict[str, tuple[str, int]]]()
    for path, module in module_of.items():
        uses = places.setdefault(module, {})
        for target, line in graph.edges(project).get(path, {}).items():
            if module_of.get(target, module) != module:
                uses.setdefault(module_of[target], (path, line))
    reach = {module: _reached(places, module) for module in places}
    cycles = {m: {each for each in reach[m] if m in reach[each]} for m in places}
    layers: dict[str, int] = {}
    for module in sorted(places, key=lambda each: len(reach[each] - cycles[each])):
        layers[module] = max((layers[e] + 1 for e in reach[module] - cycles[module]), default=0)

    for cycle in dict.fromkeys(tuple(sorted(each)) for each in cycles.values() if each):
        place = next(at for other, at in places[cycle[0]].items() if other in cycle)
        yield row(", ".join(cycle), *place, kind="cycle", modules=list(cycle[:40]))
    sizes = Counter(module_of.values())
    for module, size in sizes.most_common():
        face = next(path for path, each in module_of.items() if each == module)
        uses = places[module]
        yield row(module, face, kind="module", files=size, layer=layers[module], uses=sorted(uses))


def _reached(edges: dict[str, dict[str, tuple[str, int]]], start: str) -> set[str]:
    found, waiting = set[str](), [start]
    while waiting:
        new = edges[waiting.pop()].keys() - found
        found |= new
        waiting += new
    return found
