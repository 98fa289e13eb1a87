"""The catalogs of folders and modules."""

import posixpath
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import islice

from knowledge import diffs, graph
from knowledge.catalogs.code import code_files
from knowledge.catalogs.rows import Rows, row
from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.languages import name_of

MOST_RECENT = 8
"""So many recently changed files leave room in a reply for the top folders."""
RECENT_COMMITS = 100
LARGEST_SHARE = 0.4
"""A folder with more of the code than this is split into its subfolders."""
MOST_IN_CYCLE = 40

Uses = dict[str, dict[str, tuple[str, int]]]
"""For each module, the modules that it uses, each with the file and line of one such import."""


def sitemap(project: Snapshot) -> Rows:
    """Yield the files that changed last, then what the root folder holds."""
    when = dict.fromkeys(diffs.changed_paths(project, "HEAD") or (), "not committed")
    for commit in project.commits[:RECENT_COMMITS]:
        for path in commit.paths:
            when.setdefault(path, f"{datetime.fromtimestamp(commit.at, UTC):%Y-%m-%d}")
    existing = (path for path in when if path in project.lines)
    for path in islice(existing, MOST_RECENT):
        yield row(posixpath.basename(path), path, kind="recent", changed=when[path])
    yield from directory(project)


def files(project: Snapshot, name: str) -> Rows:
    """Yield the files that have the name in their path."""
    for path, lines in project.lines.items():
        if name.lower() in path.lower():
            yield row(posixpath.basename(path), path, kind="file", lines=lines)


def directory(project: Snapshot, name: str = "") -> Rows:
    """Yield a folder's subfolders and then its files, the hidden ones last."""
    prefix = f"{posixpath.normpath(name).strip('/')}/".removeprefix("./")
    subfolders: dict[str, list[str]] = defaultdict(list)
    own_files = []
    for path in project.lines:
        if path.startswith(prefix):
            first, slash, _ = path.removeprefix(prefix).partition("/")
            if slash:
                subfolders[first].append(path)
            else:
                own_files.append(path)
    for folder in sorted(subfolders, key=_is_hidden):
        held = subfolders[folder]
        kinds = Counter(name_of(path) or posixpath.splitext(path)[1] for path in held)
        [(usual, _)] = kinds.most_common(1)
        # Every row names a file, so a folder's row names its shallowest file, code if possible.
        example = min(held, key=lambda path: (path.count("/"), not name_of(path)))
        yield row(f"{prefix}{folder}/", example, kind="folder", files=len(held), mostly=usual)
    for path in sorted(own_files, key=_is_hidden):
        yield row(posixpath.basename(path), path, kind="file", lines=project.lines[path])


def _is_hidden(path: str) -> bool:
    return posixpath.basename(path).startswith(".")


@kept
def modules(project: Snapshot) -> dict[str, str]:
    """Map each file of code to its module: the highest folder that is not too large a share."""
    code = code_files(project)
    module_of = dict.fromkeys(code, "")
    while deeper := _one_folder_deeper(module_of):
        module_of |= deeper
    for path in code:
        if path.endswith(".go"):  # In Go a folder is a package, whatever lies around it.
            module_of[path] = posixpath.dirname(path)
    return {path: module or "." for path, module in module_of.items()}


def _one_folder_deeper(module_of: dict[str, str]) -> dict[str, str]:
    """Move the files of modules that are too large into their subfolders, where they have any."""
    sizes = Counter(module_of.values())
    moved = {}
    for path, module in module_of.items():
        next_slash = path.find("/", len(module) + 1)
        if next_slash >= 0 and sizes[module] > LARGEST_SHARE * len(module_of):
            moved[path] = path[:next_slash]
    return moved


def architecture(project: Snapshot) -> Rows:
    """Yield the cycles, then the modules with their layers, largest first.

    Layer 0 depends on no other module. The modules of a cycle share a layer.
    """
    module_of = modules(project)
    uses = _uses(project, module_of)
    reached = {module: _reached(uses, module) for module in uses}
    cycles, below = {}, {}
    for module, others in reached.items():
        cycles[module] = {other for other in others if module in reached[other]}
        below[module] = others - cycles[module]
    layers: dict[str, int] = {}
    # What lies below a module has less below itself, and so gets its layer first.
    for module in sorted(uses, key=lambda module: len(below[module])):
        layers[module] = max((layers[other] + 1 for other in below[module]), default=0)

    for cycle in dict.fromkeys(tuple(sorted(each)) for each in cycles.values() if each):
        place = next(at for other, at in uses[cycle[0]].items() if other in cycle)
        yield row(", ".join(cycle), *place, kind="cycle", modules=list(cycle[:MOST_IN_CYCLE]))
    first_file = {module: path for path, module in reversed(module_of.items())}
    for module, size in Counter(module_of.values()).most_common():
        used = sorted(uses[module])
        yield row(
            module, first_file[module], kind="module", files=size, layer=layers[module], uses=used
        )


def _uses(project: Snapshot, module_of: dict[str, str]) -> Uses:
    uses: Uses = {}
    for path, module in module_of.items():
        used = uses.setdefault(module, {})
        for target, line in graph.edges(project).get(path, {}).items():
            if target in module_of and module_of[target] != module:
                used.setdefault(module_of[target], (path, line))
    return uses


def _reached(uses: Uses, start: str) -> set[str]:
    """Find the modules that one uses, directly or through others."""
    found: set[str] = set()
    waiting = [start]
    while waiting:
        new = [module for module in uses[waiting.pop()] if module not in found]
        found.update(new)
        waiting += new
    return found
