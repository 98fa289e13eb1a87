"""Taking the edges of another tool's index, if it is this user's own and is up to date."""

import contextlib
import hashlib
import os
import posixpath
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from knowledge.files import file_text, walking
from knowledge.index import reuse, saving
from knowledge.index.snapshot import Snapshot
from knowledge.other_graphs.records import MOST_ROWS, SECONDS, OtherGraphs, Tool, UnusableError
from knowledge.parsing import unparsed
from knowledge.parsing.languages import name_of
from knowledge.replies import listed
from memories.rules import git

Rows = TypeVar("Rows", list[tuple[str, str, int]], dict[str, str])

RETRY_SECONDS = 600
"""An index that was too slow or too large is left alone for so long, unless it changes."""


def add_index(found: OtherGraphs, project: Snapshot, folder: str, reader: str) -> None:
    """Add the edges of the index in this folder, or else a notice that says why it is ignored."""
    tool: Tool = import_module(f"knowledge.other_graphs.{reader}").TOOL
    index = project.source.root / folder
    if not _stamps(index, tool):
        return  # In a home folder, a folder of this name holds only the tool's settings.
    try:
        _require_own(index, tool)
        hashes = _saved_or_read(project, index, tool, tool.hashes)
        _require_current(project, index, tool, hashes)
        edges = _saved_or_read(project, index, tool, tool.edges)
    except UnusableError as error:
        found.notices.append(f"The index of {tool.name} is ignored, since {error}.")
        return
    found.tools.append(tool.name)
    code = set(filter(_is_code, project.lines))
    for user, used, line in edges:
        if user in code and used in project.lines and not _is_namesake(project, user, used):
            found.users.setdefault(used, {}).setdefault(user, (max(line, 1), tool.name))


def _is_namesake(project: Snapshot, user: str, used: str) -> bool:
    """Say whether an edge may come from mistaking `import typing` for the project's `typing.py`.

    Both tools do that with Python's standard library, and give the edge their full confidence.
    """
    name = posixpath.basename(used.removesuffix("/__init__.py").removesuffix(".py"))
    if not (used.endswith(".py") and name in sys.stdlib_module_names):
        return False
    return any(each.module.partition(".")[0] == name for each in project.imports[user])


def _require_own(index: Path, tool: Tool) -> None:
    """Refuse an index that came with the repository, or that lies somewhere else."""
    tracked = git.split(git.run(index.parent, "ls-files", "-z", "--", index.name) or b"")
    if index.name in tracked or any(f"{index.name}/{name}" in tracked for name in tool.files):
        raise UnusableError(
            "git tracks it, so someone else may have written it; take it out of git, delete"
            f" {index.name} and run `{tool.refresh}`"
        )
    for file in (index / name for name in tool.files):
        if os.path.exists(file) and (os.path.realpath(file) != str(file) or not file.is_file()):
            raise UnusableError(f"{index.name}/{file.name} is behind a link, or is not a file")


def _saved_or_read(
    project: Snapshot, index: Path, tool: Tool, read: Callable[[Path], Rows]
) -> Rows:
    """Return what `read` gives, which is saved until one of the index's files changes."""
    name, stamps = f"{tool.name}-{read.__name__}", _stamps(index, tool)
    # A second write in the same tick of the clock could leave the same stamps.
    is_settled = all(abs(time.time_ns() - at) > walking.TICK_NS for _, at in stamps.values())
    rows: Rows | None
    saved_stamps, saved_at, rows = saving.load(project.source, name) or (None, 0, None)
    if saved_stamps != stamps or (rows is None and time.time() > saved_at + RETRY_SECONDS):
        rows = _within_limits(index, read)
        if _stamps(index, tool) != stamps:
            raise UnusableError("it is being written; ask again when that is done")
        if is_settled:
            saving.save(project.source, name, (stamps, time.time(), rows))
    if rows is None:
        raise UnusableError(f"it takes over {SECONDS} seconds to read, or is too large")
    return rows


def _stamps(index: Path, tool: Tool) -> dict[str, tuple[int, int]]:
    """Give the size and the time of the last write of each file that the index has.

    The time of the last change is of no use: run as root, SQLite sets a log's owner even to read.
    """
    found = {}
    for name in tool.files:
        with contextlib.suppress(OSError):
            status = (index / name).stat()
            found[name] = status.st_size, status.st_mtime_ns
    return found


def _within_limits(index: Path, read: Callable[[Path], Rows]) -> Rows | None:
    """Return what `read` gives, or None if that takes too long or is too much."""
    try:
        rows = read(index)
    except TimeoutError:
        return None
    except OSError as error:
        raise UnusableError(f"it cannot be read ({error.strerror})") from error
    return rows if len(rows) <= MOST_ROWS else None


def _require_current(project: Snapshot, index: Path, tool: Tool, hashes: dict[str, str]) -> None:
    """Refuse an index if code has changed, gone or come since the tool read the project."""
    now = reuse.by_file(project, "sha256", _hashed)
    recorded = [path for path in hashes if _is_code(path) and _is_inside(path)]
    changed = [path for path in recorded if path in now and now[path] != hashes[path]]
    for path in recorded:
        if path not in now and not os.path.lexists(project.source.root / path):
            changed.append(path)
    changed += _added(project, index, tool, set(recorded))
    if changed:
        raise UnusableError(
            f"it is out of date: {listed(changed, 2)} changed after it was made;"
            f" run `{tool.refresh}`"
        )
    if now.keys().isdisjoint(recorded):
        raise UnusableError(f"it has none of this project's code; run `{tool.refresh}`")


def _added(project: Snapshot, index: Path, tool: Tool, recorded: set[str]) -> Iterator[str]:
    """Yield the code that an index lacks and that is newer. The tool chose to skip older files."""
    endings = {posixpath.splitext(path)[1] for path in recorded} - {""}
    written = max(_modified(index / name) for name in tool.files)
    for path in project.lines:
        is_lacking = path not in recorded and posixpath.splitext(path)[1] in endings
        if is_lacking and written < _modified(project.source.root / path) <= time.time():
            yield path


def _hashed(project: Snapshot, paths: list[str]) -> Iterator[str]:
    for path in paths:
        yield hashlib.sha256(file_text.unfiltered_bytes(project.source.root, path)).hexdigest()


def _modified(file: Path) -> float:
    """Return when a file was last written, or 0 if it is missing."""
    try:
        return file.stat().st_mtime
    except OSError:
        return 0


def _is_code(path: str) -> bool:
    """Say whether a file is a program or a template, and not a document, settings or data."""
    return bool(name_of(path) or unparsed.kind_of(path))


def _is_inside(path: str) -> bool:
    return path.isprintable() and not os.path.isabs(path) and ".." not in path.split("/")
