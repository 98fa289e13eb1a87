"""Which files a folder has, and noticing cheaply that any of them has changed."""

import contextlib
import os
import posixpath
import re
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

_Rules = list[tuple[str, pathspec.GitIgnoreSpec]]
"""The .gitignore files that apply, each with its folder."""


def paths(root: Path) -> list[str]:
    listed = git.listed(root)
    found = _not_ignored(root) if listed is None else listed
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


def every_file(root: Path, folder: str) -> Iterator[str]:
    """Yield all the files below a folder, also ignored ones, without following links."""
    waiting = [folder]
    while waiting:
        folder = waiting.pop()
        for entry in _entries(root / folder):
            path = posixpath.normpath(f"{folder}/{entry.name}")
            if entry.is_dir(follow_symlinks=False):
                waiting.append(path)
            elif entry.is_file():
                yield path


def _not_ignored(root: Path) -> Iterator[str]:
    """Yield the files that no .gitignore names, for a folder that git cannot list."""
    waiting: list[tuple[str, _Rules]] = [("", [])]
    while waiting:
        folder, outer_rules = waiting.pop()
        rules = outer_rules + _own_rules(root, folder)
        for entry in _entries(root / folder):
            is_folder = entry.is_dir(follow_symlinks=False)
            path = f"{folder}{entry.name}/" if is_folder else f"{folder}{entry.name}"
            is_ignored = any(spec.match_file(path.removeprefix(base)) for base, spec in rules)
            if is_ignored or entry.name in NEVER:
                continue
            if not is_folder:
                yield path
            elif not os.path.exists(
                root / path / "pyvenv.cfg"
            ):  # That marks a virtual environment.
                waiting.append((path, rules))


def _own_rules(root: Path, folder: str) -> _Rules:
    file = root / folder / ".gitignore"
    with contextlib.suppress(OSError, ValueError, re.error):
        if file.is_file():
            lines = file.read_text("utf-8-sig", "replace").splitlines()
            return [(folder, pathspec.GitIgnoreSpec.from_lines(lines))]
    return []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder. One that cannot be read counts as empty."""
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
