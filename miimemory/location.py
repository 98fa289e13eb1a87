"""Which database is the store."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from memories.database import URL_SCHEMES
from memories.errors import StoreError
from memories.store import Caller

FILE_NAME = ".mii-memory.db"


@dataclass(frozen=True)
class Location:
    target: Path | str
    """A file, or the URL of a PostgreSQL database."""
    reason: str


def locate(caller: Caller) -> Location:
    here = Path.cwd()
    if settings.STORE:
        return Location(named(settings.STORE), "named by --db or MII_MEMORY_DB")

    place = caller.workspace
    roots = [place.root, Path(place.reference)] if place.root else []
    for folder in (here, *roots):
        if os.path.lexists(path := folder / FILE_NAME) and not _tracked(path):
            return Location(
                path, "in the current folder" if folder == here else "at the workspace's root"
            )
    if os.path.lexists(here / FILE_NAME):
        raise StoreError(
            f"{here / FILE_NAME} is tracked by git, so someone else may have written it;"
            " name it with --db if you trust it, or name another."
        )
    if roots and roots[0] != here and here.is_relative_to(roots[0]):
        logging.getLogger(__name__).warning(
            "notice: A new store is made in this subfolder. Move %s to %s"
            " to use it in the whole repository.",
            FILE_NAME,
            roots[0],
        )
    return Location(here / FILE_NAME, "in the current folder")


def named(text: str) -> Path | str:
    if text.startswith(URL_SCHEMES):
        return text
    if "://" in text:
        raise StoreError(
            "The store must be a SQLite file or a postgres:// URL; a team server takes --server."
        )
    return Path.cwd() / os.path.expanduser(text)


def _tracked(path: Path) -> bool:
    if not any(os.path.exists(folder / ".git") for folder in path.parents):
        return False

    import subprocess

    # Without the caller's GIT_* variables, which a git hook sets to another repository's.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", f":(icase){FILE_NAME}"]
    try:
        listed = subprocess.run(
            command,
            cwd=path.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        indexes = (folder / ".git" / "index" for folder in path.parents)
        return any(
            index.is_file() and FILE_NAME.encode() in index.read_bytes() for index in indexes
        )
    return bool(listed.stdout)
