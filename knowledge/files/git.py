"""Asking git. None of these commands runs a hook, a filter or another program of the project."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MOST_COMMITS = 2000
"""Older history says little about where a change belongs today."""


@dataclass(frozen=True)
class Commit:
    hash: str
    at: float
    subject: str
    paths: Sequence[str]


def listed(root: Path) -> list[str] | None:
    """List the files that git does not ignore. Return None without a repository or without git."""
    found = _run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if found is None else list(dict.fromkeys(_split(found)))


def identity(root: Path) -> str:
    """Name the commits that the history starts with. A shallow clone cannot, and gives nothing."""
    if _run(root, "rev-parse", "--is-shallow-repository") != b"false\n":
        return ""
    return " ".join((_run(root, "rev-list", "--max-parents=0", "HEAD") or b"").decode().split())


def recent(root: Path) -> list[str]:
    """List the hashes of the latest commits, without merges."""
    found = _run(root, "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", "HEAD")
    return (found or b"").decode().split()


def commits(root: Path, hashes: Sequence[str]) -> Iterator[Commit]:
    """Yield the commits that have these hashes."""
    if not hashes:
        return
    options = ("--no-walk", "--stdin", "-z", "--name-only", "--no-renames", "--no-show-signature")
    output = _run(root, "log", *options, "--format=%x01%H %ct %s", given=hashes) or b""
    for record in output.split(b"\x01")[1:]:
        heading, *paths = [part.strip("\n") for part in _split(record)] or [""]
        fields = heading.split(" ", 2)
        if len(fields) == 3 and fields[1].isdigit():  # Not so after a subject that holds \x01.
            name, seconds, subject = fields
            subject = os.fsencode(subject).decode(errors="replace")
            yield Commit(name, float(seconds), subject, list(filter(str.isprintable, paths)))


def tree(root: Path, revision: str) -> dict[str, str] | None:
    """Map each regular file of a revision to its hash. Return None if there is no such revision."""
    output = _run(root, "ls-tree", "-r", "-z", revision)
    if output is None:
        return None
    hashes = {}
    for line in _split(output):
        about, _, path = line.partition("\t")
        mode, _, digest = about.split()
        if mode.startswith("100"):  # Links and submodules have other modes.
            hashes[path] = digest
    return hashes


def blobs(root: Path, hashes: Sequence[str]) -> list[bytes]:
    """Read the contents that have these hashes. One that is missing is empty."""
    output = io.BytesIO(_run(root, "cat-file", "--batch", given=hashes) or b"")
    contents = []
    for _ in hashes:
        # Each is `HASH blob SIZE`, its bytes and a line break, or else only `HASH missing`.
        header = output.readline().split()
        contents.append(output.read(int(header[2]) + 1)[:-1] if len(header) == 3 else b"")
    return contents


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(part) for part in output.split(b"\0") if part]


def _run(root: Path, *arguments: str, given: Sequence[str] = ()) -> bytes | None:
    """Run git with the given lines as its input. Return its output, or None if it fails."""
    if not os.path.exists(root / ".git"):
        return None
    # Without the caller's GIT_* variables, which a git hook sets to another repository's.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", *arguments],
            cwd=root,
            env=environment | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1"},
            input="".join(f"{each}\n" for each in given).encode(),
            capture_output=True,
            check=False,
        )
    except OSError:
        return None
    return None if done.returncode else done.stdout
