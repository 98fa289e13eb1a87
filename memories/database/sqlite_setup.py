"""Creating a SQLite store, and migrating it."""

import logging
import os
import sqlite3
import time
from pathlib import Path

from django.db import connection

from memories.database.interface import LOCK_SECONDS, WEB_APPS, lacks_migrations
from memories.database.sqlite import (
    error_code,
    execute,
    is_rust_store,
    raw,
    reading,
    refuse_newer_rust_store,
    writing,
)
from memories.errors import StoreError


def prepare(file: Path, *, back_up: bool = True) -> None:
    """Make the open database a store of this release, which only its owner can read."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    elif not file.is_file():
        raise StoreError(f"{file} is not a file; name a database file with --db.")

    with reading():
        due = migrations_are_due(file)
    if due and file.stat().st_size == 0:
        file.chmod(0o600)
    _switch_to_wal()
    if due:
        _migrate(file, back_up=back_up)


def migrations_are_due(file: Path) -> bool:
    """Whether it lacks migrations. A file that is not ours to change is refused, unwritten."""
    names = execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    present = {name for (name,) in names if not name.startswith("sqlite_")}
    if "memories_ledger" not in present:
        if is_rust_store(raw()):
            refuse_newer_rust_store(raw(), file)
        # SQLite takes a file of one byte for an empty database.
        elif present or file.stat().st_size == 1:
            raise StoreError(f"{file} belongs to another program; name another file with --db.")
        return True
    return lacks_migrations(execute("SELECT app, name FROM django_migrations"), file)


def _switch_to_wal() -> None:
    # This statement does not wait for a lock as the others do.
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return


def _migrate(file: Path, *, back_up: bool) -> None:
    from django.db.migrations.executor import MigrationExecutor

    # One transaction around them all. SQLite's write lock keeps other processes out on every
    # platform, and a kill cannot fall between a migration and the record that it was applied.
    connection.disable_constraint_checking()
    try:
        with writing(durable=True, wait=True):
            if migrations_are_due(file):
                executor = MigrationExecutor(connection)
                targets = executor.loader.graph.leaf_nodes()
                apps_due = {each.app_label for each, _ in executor.migration_plan(targets)}
                if back_up and apps_due - WEB_APPS and execute("SELECT 1 FROM sqlite_master"):
                    _back_up(file)
                executor.migrate(targets)
    finally:
        connection.enable_constraint_checking()


def _back_up(file: Path) -> None:
    from memories.database import backups

    target = file.with_name(backups.dated_name(file))
    backups.copy(file, target)
    logging.getLogger(__name__).warning(
        "notice: The store is upgraded; %s is a copy from before.", target
    )


def upgrade_copy(original: Path) -> None:
    """Migrate the open database, which is a throwaway copy of `original`."""
    if migrations_are_due(original):
        _migrate(original, back_up=False)
