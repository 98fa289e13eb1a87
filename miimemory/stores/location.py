"""Which store is meant: a file, a PostgreSQL database or a team server."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from memories.callers.caller import Caller
from memories.database import URL_SCHEMES
from memories.errors import StoreError
from miimemory.stores import user_config

FILE_NAME = ".mii-memory.db"


@dataclass(frozen=True)
class Server:
    url: str

    def __str__(self) -> str:
        return self.url.rstrip("/")

    def token(self) -> str:
        own = user_config.read()
        return settings.TOKEN or (own.token if str(Server(own.server)) == str(self) else "")


@dataclass(frozen=True)
class Location:
    target: Path | str | Server
    """A text is the URL of a PostgreSQL database."""
    reason: str


def locate(caller: Caller, *, database: bool = False) -> Location:
    """With `database`, one that is named wins over a server that is."""
    if settings.SERVER and not (database and settings.STORE):
        return Location(Server(settings.SERVER), "named by --server or MII_MEMORY_SERVER")
    if settings.STORE:
        return Location(named(settings.STORE), "named by --db or MII_MEMORY_DB")

    here, place = Path.cwd(), caller.workspace
    if path := own_store(caller):
        beside = path.parent == here
        return Location(path, "in the current folder" if beside else "at the workspace's root")
    if (own := user_config.read()).server or own.store:
        target = Server(own.server) if own.server else named(own.store, user_config.path().parent)
        return Location(target, f"recorded in {user_config.path()}")
    roots = [place.root] if place.root else []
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


def own_store(caller: Caller) -> Path | None:
    """The project's own, unless git tracks it."""
    place = caller.workspace
    folders = [Path.cwd(), *([place.root, Path(place.reference)] if place.root else [])]
    paths = (each / FILE_NAME for each in dict.fromkeys(folders))
    return next((each for each in paths if os.path.lexists(each) and not _tracked(each)), None)


def named(text: str, folder: Path | None = None) -> Path | str:
    if text.startswith(URL_SCHEMES):
        return text
    if "://" in text:
        raise StoreError(
            "The store must be a SQLite file or a postgres:// URL; a team server takes --server."
        )
    return (folder or Path.cwd()) / os.path.expanduser(text)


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
