"""A store in a SQLite file that many processes share."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from django.db import connection, connections, transaction

from memories.database.backend import WEB_APPS, Rows, lacks_migrations
from memories.errors import StoreError

LAST_IDS = "sqlite_sequence"

_NEXT_STEPS = {
    sqlite3.SQLITE_BUSY: "is locked by another process; try again when that has finished",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check that the disk is not full or failing",
    sqlite3.SQLITE_READONLY: "is read-only; check its permissions or name another with --db",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions or name another with --db",
    sqlite3.SQLITE_NOTADB: "is not a SQLite database; name another file with --db",
    sqlite3.SQLITE_CORRUPT: "is damaged; try `mii-memory reindex`, or restore a backup",
}


def configuration(file: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(file),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that starts by reading cannot wait its turn to write: it just fails.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -20000"
            ),
        },
    }


def name() -> str:
    return str(connection.settings_dict["NAME"])


def size() -> int:
    [(used,)] = execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return int(used)


def is_rust_store(source: sqlite3.Connection) -> bool:
    columns = {row[1] for row in source.execute("PRAGMA table_info(memories)")}
    return {"tags_json", "combined_embedding"} <= columns


def refuse_newer_rust_store(source: sqlite3.Connection, file: Path) -> None:
    if source.execute("PRAGMA user_version").fetchone()[0] > 2:
        raise StoreError(f"{file} is from a Rust mii-memory newer than 0.1, which cannot be read.")


@contextlib.contextmanager
def writing(*, durable: bool = True) -> Iterator[None]:
    if durable or raw().in_transaction:
        with transaction.atomic(savepoint=False):
            yield
        return
    execute("PRAGMA synchronous = NORMAL")
    try:
        with transaction.atomic():
            yield
    finally:
        execute("PRAGMA synchronous = FULL")


@contextlib.contextmanager
def reading() -> Iterator[None]:
    execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if raw().in_transaction:
            execute("RELEASE reading")


def scrub() -> list[str]:
    execute("VACUUM")
    [(blocked, _, _)] = execute("PRAGMA wal_checkpoint(TRUNCATE)")
    notice = "So does the store's -wal file, until every other process has closed the store."
    return [notice] if blocked else []


def checkpoint() -> None:
    execute("PRAGMA busy_timeout = 200")
    execute("PRAGMA wal_checkpoint(TRUNCATE)")


def execute(sql: str, parameters: Sequence[Any] = ()) -> Rows:
    return raw().execute(sql, parameters).fetchall()


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    raw().executemany(sql, rows)


def batches(size: int, sql: str, parameters: Sequence[Any]) -> Iterator[Rows]:
    cursor = raw().execute(sql, parameters)
    while found := cursor.fetchmany(size):
        yield found


def raw() -> sqlite3.Connection:
    wrapper = connections["default"]
    if wrapper.connection is None:
        wrapper.ensure_connection()
    found: sqlite3.Connection = wrapper.connection
    return found


def explanation(error: BaseException) -> StoreError:
    step = _NEXT_STEPS.get(_code(error), f"failed ({error}); try `mii-memory reindex`")
    return StoreError(f"The store {name()} {step}.")


def upgrade_copy(original: Path) -> None:
    if _migrations_are_due(original):
        _migrate(original, back_up=False)


def _code(error: BaseException) -> int:
    return int(getattr(error.__cause__ or error, "sqlite_errorcode", 0)) & 0xFF


def prepare(file: Path, *, back_up: bool = True) -> None:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    elif not file.is_file():
        raise StoreError(f"{file} is not a file; name a database file with --db.")

    with reading():
        due = _migrations_are_due(file)
    if due and file.stat().st_size == 0:
        file.chmod(0o600)
    _switch_to_wal()
    if due:
        _migrate(file, back_up=back_up)


def _migrations_are_due(file: Path) -> bool:
    """Refuses, without writing, a file that is not ours to change."""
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
    deadline = time.monotonic() + connection.settings_dict["OPTIONS"]["timeout"]
    while True:
        try:
            execute("PRAGMA journal_mode = WAL")
        except sqlite3.Error as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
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
        with writing():
            if _migrations_are_due(file):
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
