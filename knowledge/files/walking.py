"""Which files a folder has, and noticing cheaply that any of them has changed."""

import contextlib
import os
import posixpath
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import pathspec

from knowledge.files import git

NEVER = {
    ".git",
    ".hg",
    ".svn",
    "node_modules",
    "__pycache__",
    ".venv",
    ".tox",
    ".obsidian",
    ".trash",
}
UNSETTLED = "unsettled"
"""The stamp of what changed so lately that a second change could leave the same times."""
MOST_UNLISTED = 300
TICK_NS = 20_000_000


def paths(root: Path) -> list[str]:
    listed = git.listed(root)
    found = _walk(root, "", []) if listed is None else listed
    return sorted(e for e in found if e.isprintable() and NEVER.isdisjoint(e.split("/")))


def stamps(root: Path, names: Iterable[str]) -> dict[str, str]:
    """Of those that exist."""
    found, settled, prefix = {}, time.time_ns() - TICK_NS, f"{root}/"
    for name in names:
        try:
            status = os.lstat(prefix + name)
        except OSError:
            continue
        fresh = 0 < status.st_ctime_ns - settled < 100 * TICK_NS
        found[name] = (
            UNSETTLED if fresh else f"{status.st_size}:{status.st_ctime_ns}:{status.st_mtime_ns}"
        )
    return found


def folders(root: Path, files: Iterable[str]) -> set[str]:
    """Those in which a new file may turn up. One that does changes its folder's stamp."""
    found = {""}
    for name in files:
        while (name := posixpath.dirname(name)) not in found:
            found.add(name)
    # Nearest first, and only so many, since those with no listed file may be a large ignored tree.
    waiting, most = deque(sorted(found)), len(found) + MOST_UNLISTED
    while waiting and len(found) < most:
        folder = waiting.popleft()
        with contextlib.suppress(OSError), os.scandir(root / folder) as entries:
            inner = (
                e.name for e in entries if e.is_dir(follow_symlinks=False) and e.name not in NEVER
            )
            new = {posixpath.join(folder, name) for name in inner} - found
            found |= new
            waiting += new
    return found


def _walk(
    root: Path, folder: str, rules: list[tuple[str, pathspec.GitIgnoreSpec]]
) -> Iterator[str]:
    with contextlib.suppress(OSError, ValueError):
        if (ignore := root / folder / ".gitignore").is_file():
            lines = ignore.read_text("utf-8-sig", "replace").splitlines()
            rules = [*rules, (folder, pathspec.GitIgnoreSpec.from_lines(lines))]
    try:
        entries = list(os.scandir(root / folder))
    except OSError:
        return
    for entry in entries:
        inner = entry.is_dir(follow_symlinks=False)
        path = f"{folder}{entry.name}{'/' * inner}"
        if entry.name in NEVER or any(spec.match_file(path[len(at) :]) for at, spec in rules):
            continue
        if not inner:
            yield path
        elif not os.path.exists(root / path / "pyvenv.cfg"):
            yield from _walk(root, path, rules)
