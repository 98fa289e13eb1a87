"""Asking git. None of these commands runs a hook, a filter or another program of the project."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

MOST_COMMITS = 2000


@dataclass(frozen=True)
class Commit:
    hash: str
    at: float
    subject: str
    paths: Sequence[str]


def listed(root: Path) -> list[str] | None:
    """The files that git does not ignore. None if this is no repository, or git is missing."""
    found = _run(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return None if found is None else list(dict.fromkeys(_split(found)))


def identity(root: Path) -> str:
    """The commits that its history starts with. Empty for a shallow clone, which cannot say."""
    if _run(root, "rev-parse", "--is-shallow-repository") != b"false\n":
        return ""
    return " ".join((_run(root, "rev-list", "--max-parents=0", "HEAD") or b"").decode().split())


def recent(root: Path) -> list[str]:
    found = _run(root, "rev-list", "--no-merges", f"--max-count={MOST_COMMITS}", "HEAD")
    return (found or b"").decode().split()


def commits(root: Path, hashes: Sequence[str]) -> Iterator[Commit]:
    options = ("--no-walk", "--stdin", "-z", "--name-only", "--no-renames", "--no-show-signature")
    found = hashes and _run(root, "log", *options, "--format=%x01%H %ct %s", given=hashes)
    for record in (found or b"").split(b"\x01")[1:]:
        heading, *paths = (each.strip("\n") for each in _split(record))
        if len(parts := heading.split(" ", 2)) == 3 and parts[1].isdigit():
            subject = os.fsencode(parts[2]).decode(errors="replace")
            yield Commit(parts[0], float(parts[1]), subject, [e for e in paths if e.isprintable()])


def tree(root: Path, revision: str) -> dict[str, str] | None:
    """The hash of each file at that revision."""
    if (found := _run(root, "ls-tree", "-r", "-z", revision)) is None:
        return None
    entries = (each.partition("\t") for each in _split(found))
    return {path: about.split()[2] for about, _, path in entries if about.startswith("100")}


def blobs(root: Path, hashes: Sequence[str]) -> list[bytes]:
    found, read = io.BytesIO(_run(root, "cat-file", "--batch", given=hashes) or b""), []
    for _ in hashes:
        size = b"".join(found.readline().split()[2:])
        read.append(found.read(int(size) + 1)[:-1] if size else b"")
    return read


def _split(output: bytes) -> list[str]:
    return [os.fsdecode(each) for each in output.split(b"\0") if each]


def _run(root: Path, *arguments: str, given: Sequence[str] = ()) -> bytes | None:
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
