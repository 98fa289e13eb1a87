"""The user's cache folder, and the file hashes and failures that are remembered in it."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from weights import ModelError

SECOND = 1_000_000_000
"""In nanoseconds, as files' times are."""


def cache_folder() -> Path:
    """Return the folder for what can be fetched or worked out again."""
    from platformdirs import user_cache_path

    return user_cache_path("mii-memory", appauthor=False)


def repeat_recent_failure(note: Path, seconds: float) -> None:
    """Raise the error whose message is in this file, if it was written within so many seconds."""
    with contextlib.suppress(OSError):
        if time.time() - note.stat().st_mtime < seconds:
            raise ModelError(note.read_text("utf-8"))


def file_digest(path: Path) -> str:
    """Return a regular file's SHA-256. The file is read only if it changed since the last call."""
    started = time.time_ns()
    status = path.stat()
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
    note = cache_folder() / "digests" / hashlib.sha256(os.fsencode(path)).hexdigest()
    with contextlib.suppress(OSError, ValueError):
        noted_stamp, digest = note.read_text("ascii").split()
        if noted_stamp == stamp and len(digest) == 64:
            return digest

    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    # A second write within one tick of the file system's clock would leave the same stamp.
    # A time in whole seconds suggests a file system such as FAT, whose tick is two seconds.
    tick = SECOND // 50 if status.st_ctime_ns % SECOND else 2 * SECOND
    if started - status.st_ctime_ns > tick:
        with contextlib.suppress(OSError):
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.write_text(f"{stamp} {digest}", "ascii")
    return digest
