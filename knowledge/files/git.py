"""Asking git. None of these commands runs a hook, a filter or another program of the project."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from memories.rules.git import blobs, complaint, run, split

MOST_COMMITS = 2000
"""Older history says little about where a change belongs today."""
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Commit:
    hash: str
    at: float
    subject: str
    paths: Sequence[str]


def listed(root: Path) -> list[str] | None:
    """List the files that git does not ignore, also in submodules. None if git cannot."""
    found = run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if found is None:
        return None
    paths = dict.fromkeys(split(found))
    for folder in _own_submodules(root):
        if (inside := listed(root / folder)) is not None:
            paths.pop(folder, None)
            paths |= dict.fromkeys(f"{folder}/{path}" for path in inside)
    return list(paths)


def tracked_but_ignored(root: Path) -> set[str]:
    """Find the files of `listed` that an ignore rule matches, which git tracks all the same."""
    found = run(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    paths = set(split(found or b""))
    for folder in _own_submodules(root):
        paths |= {f"{folder}/{path}" for path in tracked_but_ignored(root / folder)}
    return paths


def submodules(root: Path) -> list[str]:
    """List the submodules that are checked out, each before those that it has itself."""
    found = []
    for folder in _own_submodules(root):
        found += [folder, *(f"{folder}/{inner}" for inner in submodules(root / folder))]
    return found


def _own_submodules(root: Path) -> list[str]:
    if not os.path.exists(root / ".gitmodules"):
        return []
    entries = split(run(root, "ls-files", "-z", "--stage") or b"")
    folders = {entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE_MODE)}
    return sorted(folder for folder in folders if _is_checked_out(root / folder))


def _is_checked_out(submodule: Path) -> bool:
    """Say whether a submodule's files are there. A link in its place could lead anywhere."""
    return os.path.realpath(submodule) == str(submodule) and os.path.exists(submodule / ".git")


def _by_repository(root: Path, paths: Iterable[str]) -> dict[str, list[str]]:
    """Sort paths by the innermost submodule that holds them, with a slash, or "" for none."""
    prefixes = [f"{folder}/" for folder in reversed(submodules(root))]
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(next(filter(path.startswith, prefixes), ""), []).append(path)
    return found


def attributes(root: Path, paths: list[str], names: list[str]) -> Iterator[tuple[str, str, str]]:
    """Yield a path, a name and a value for each of these attributes that a file is given."""
    for prefix, held in _by_repository(root, paths).items():
        asked = "".join(f"{path.removeprefix(prefix)}\0" for path in held)
        output = run(root / prefix, "check-attr", "-z", "--stdin", *names, given=[asked]) or b""
        fields = os.fsdecode(output).split("\0")
        for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
            if value != "unspecified" and path != "\n":  # `run` ends its input with a line break.
                yield prefix + path, name, value


def contents(root: Path, hashes: dict[str, str]) -> dict[str, bytes]:
    """Read each path's content with the given hash, from the repository that holds the path."""
    found: dict[str, bytes] = {}
    for prefix, held in _by_repository(root, hashes).items():
        found |= zip(held, blobs(root / prefix, [hashes[path] for path in held]), strict=True)
    return found


def refusal(root: Path) -> str:
    """Say why git will not open the folder's repository, and what to do. It is empty if it does."""
    said = complaint(root)
    if said is None:
        return ""
    effect = "so its history, its attributes and some of its rules for ignoring files are not read"
    if "safe.directory" in said:
        remedy = f"git config --global --add safe.directory {shlex.quote(root.as_posix())}"
        return f"Git refuses another user's repository, {effect}. If you trust it, run `{remedy}`."
    return f"Git cannot open this repository, {effect}. Run `git status` there to see why."


def identity(root: Path) -> str:
    """Name the commits that the history starts with. A shallow clone cannot, and gives nothing."""
    said = (run(root, "rev-parse", "--is-shallow-repository", "HEAD") or b"").decode().split()
    return _first_commits(root, said[1]) if said[:1] == ["false"] else ""


@lru_cache(maxsize=8)  # Git walks the whole history for this, and a new checkout asks three times.
def _first_commits(root: Path, head: str) -> str:
    return " ".join((run(root, "rev-list", "--max-parents=0", head) or b"").decode().split())


def recent(root: Path) -> list[str]:
    """List the hashes of the latest commits, without merges."""
    found = run(root, "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", "HEAD")
    return (found or b"").decode().split()


def commits(root: Path, hashes: Sequence[str]) -> Iterator[Commit]:
    """Yield the commits that have these hashes."""
    if not hashes:
        return
    options = ("--no-walk", "--stdin", "-z", "--name-only", "--no-renames", "--no-show-signature")
    output = run(root, "log", *options, "--format=%x01%H %ct %s", given=hashes) or b""
    for record in output.split(b"\x01")[1:]:
        heading, *paths = [part.strip("\n") for part in split(record)] or [""]
        fields = heading.split(" ", 2)
        if len(fields) == 3 and fields[1].isdigit():  # Not so after a subject that holds \x01.
            name, seconds, subject = fields
            subject = os.fsencode(subject).decode(errors="replace")
            yield Commit(name, float(seconds), subject, list(filter(str.isprintable, paths)))


def tree(root: Path, revision: str) -> dict[str, str] | None:
    """Map each regular file of a revision to its hash. Return None if there is no such revision."""
    output = run(root, "ls-tree", "-r", "-z", revision)
    if output is None:
        return None
    hashes = {}
    for line in split(output):
        about, _, path = line.partition("\t")
        mode, _, digest = about.split()
        if mode.startswith("100"):  # Links and submodules have other modes.
            hashes[path] = digest
        elif mode == _SUBMODULE_MODE and _is_checked_out(root / path):
            inside = tree(root / path, digest) or tree(root / path, "HEAD") or {}
            hashes |= {f"{path}/{inner}": each for inner, each in inside.items()}
    return hashes
