"""Backups that a person asks for, and what a purge must say of every copy."""

import os
from collections.abc import Iterator
from pathlib import Path

from exchange import unwritable
from exchange.models import Backup, Link
from memories import database
from memories.callers.caller import Caller
from memories.database import backups
from memories.errors import InvalidError
from memories.models import Ledger, Memory


def back_up(caller: Caller, path: Path) -> Path:
    """Copy the store, and return the copy's path.

    `path` is a folder, which gets a dated file, or a file that is new or an earlier backup.
    """
    caller.require_person("make a backup")
    if not (store := database.path()):
        raise InvalidError("This store is in PostgreSQL; back it up with pg_dump, or `export` it.")
    target = Path(os.path.realpath(path / backups.dated_name(store) if path.is_dir() else path))
    if database.is_own_file(target):
        raise InvalidError(f"{path} is the store itself; name another file.")
    if target.exists() and not _is_backup(target):
        raise InvalidError(f"{path} is not an unused backup of this store; name a new file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    backups.copy(store, target)
    if str(target).isprintable():
        with unwritable.tolerated("a purge will not name this backup"):
            Backup.objects.get_or_create(path=str(target))
    return target


def _is_backup(file: Path) -> bool:
    """Whether the file is a backup of this store that has never been opened as a store.

    One that has been is in WAL mode, and may hold memories of its own.
    """
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        # Bytes 18 and 19 of SQLite's header are 1 with a rollback journal, and 2 in WAL mode.
        unused = opened.read(20)[18:] == b"\1\1"
    return unused and backups.store_uuid(file) == Ledger.objects.get().uuid


def forget_copies(memory: Memory) -> Iterator[str]:
    """Drop what the store knows of the memory's files, and name the copies that have its text."""
    links = Link.objects.filter(memory=memory.uuid)
    for folder in links.values_list("vault__folder", flat=True):
        yield f"The vault {folder} holds its text until a sync; its git history and clones keep it."
    links.update(path="", stamp="", digest="")
    known = {Path(each) for each in Backup.objects.values_list("path", flat=True)}
    if store := database.path():
        known.update(backups.beside(store))
    for file in sorted(known):
        if backups.may_hold(file, memory.uuid):
            yield f"The backup {file} holds its text."
