"""Opening a SQLite file that many processes share, and its transactions."""

import contextlib
import logging
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import Error as DatabaseError
from django.db import connection, connections, models, transaction

from memories.errors import StoreError

SIDE_FILES = ("", "-wal", "-shm")

# Only the web server installs these, so the other commands do not know their migrations.
_WEB_APPS = {"admin", "auth", "contenttypes"}
_PLAIN = {"TextField", "CharField", "FloatField", "BigIntegerField", "PositiveIntegerField"}
_NEXT_STEPS = {
    sqlite3.SQLITE_BUSY: "is locked by another process; try again when that has finished",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check that the disk is not full or failing",
    sqlite3.SQLITE_READONLY: "is read-only; check its permissions or name another with --db",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its permissions or name another with --db",
    sqlite3.SQLITE_NOTADB: "is not a SQLite database; name another file with --db",
    sqlite3.SQLITE_CORRUPT: "is damaged; try `mii-memory reindex`, or restore a backup",
}


def path() -> Path:
    return Path(connection.settings_dict["NAME"])


def is_own_file(other: Path) -> bool:
    """Closing any descriptor of these files would drop this process's locks on the store."""
    own = [f"{os.path.realpath(path())}{suffix}" for suffix in SIDE_FILES]
    return os.path.exists(other) and any(
        os.path.exists(each) and os.path.samefile(each, other) for each in own
    )


def open_file(file: Path) -> None:
    """Make `file` this process's database, creating and migrating it as needed."""
    connection.close()
    connection.settings_dict["NAME"] = str(file)
    _prepare(file)


@contextlib.contextmanager
def borrowed(copy: Path, original: Path) -> Iterator[None]:
    """Let this thread's models use a copy of another store for a while."""
    own = connections["default"]
    connections["default"] = other = own.copy()
    other.settings_dict["NAME"] = str(copy)
    try:
        if _migrations_are_due(original):
            _migrate(original, back_up=False)
        yield
    finally:
        other.close()
        connections["default"] = own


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
    """A transaction that holds the write lock from its start.

    One that is not durable skips the wait for the disk: it survives a kill, but not a power cut.
    """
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
    """One consistent view of the store, which blocks no writer."""
    execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if raw().in_transaction:
            execute("RELEASE reading")


def scrub() -> bool:
    """Rewrite the file so that nothing deleted is left in it. False if a reader holds the WAL."""
    execute("VACUUM")
    [(blocked, _, _)] = execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return not blocked


def checkpoint() -> None:
    """Move what the WAL holds into the file, before an exit that leaves connections open."""
    execute("PRAGMA busy_timeout = 200")
    execute("PRAGMA wal_checkpoint(TRUNCATE)")


def last_id(table: str) -> int:
    """The highest id that `table` ever gave out."""
    found = execute("SELECT seq FROM sqlite_sequence WHERE name = ?", table)
    return int(found[0][0]) if found else 0


def reserve_ids(table: str, up_to: int) -> None:
    if up_to > last_id(table):
        execute("DELETE FROM sqlite_sequence WHERE name = ?", table)
        execute("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table, up_to)


def execute(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Plain SQL, for the paths that every search or write takes."""
    return raw().execute(sql, parameters).fetchall()


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    raw().executemany(sql, rows)


def raw() -> sqlite3.Connection:
    wrapper = connections["default"]
    if wrapper.connection is None:
        wrapper.ensure_connection()
    found: sqlite3.Connection = wrapper.connection
    return found


def insert(rows: Sequence[models.Model]) -> None:
    """As `bulk_create`, without compiling a statement each time. Rows with no id get one."""
    target = raw()
    for row in rows:
        row.pk = target.execute(_statements(type(row))[0], _values(row)).lastrowid
        row._state.adding, row._state.db = False, "default"


def update(rows: Sequence[models.Model]) -> None:
    """As `save` on each, for rows whose first field is their key."""
    for row in rows:
        key, *rest = _values(row)
        execute(_statements(type(row))[1], *rest, key)


def _values(row: models.Model) -> list[Any]:
    wrapper, values = connections["default"], vars(row)
    return [
        values[name]
        if field is None or values[name] is None
        else field.get_db_prep_save(values[name], wrapper)
        for name, field in _columns(type(row))
    ]


@cache
def _columns(model: type[models.Model]) -> list[tuple[str, Any]]:
    """Each attribute, with its field if its values need converting."""
    fields = model._meta.concrete_fields
    return [(each.attname, None if each.get_internal_type() in _PLAIN else each) for each in fields]


@cache
def _statements(model: type[models.Model]) -> tuple[str, str]:
    table = model._meta.db_table
    key, *rest = columns = [f'"{field.column}"' for field in model._meta.concrete_fields]
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        f"UPDATE {table} SET {', '.join(f'{each} = ?' for each in rest)} WHERE {key} = ?",
    )


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turn faults of the database and the file system into errors that a user can act on."""
    try:
        yield
    except (DatabaseError, sqlite3.Error) as error:
        step = _NEXT_STEPS.get(_code(error), f"failed ({error}); try `mii-memory reindex`")
        raise StoreError(f"The store {path()} {step}.") from error
    except BrokenPipeError:
        raise
    except OSError as error:
        subject = error.filename or (
            "The current folder" if isinstance(error, FileNotFoundError) else "The output"
        )
        raise StoreError(
            f"{subject} cannot be used ({error.strerror}); check the path and try again."
        ) from error


def _code(error: BaseException) -> int:
    return int(getattr(error.__cause__ or error, "sqlite_errorcode", 0)) & 0xFF


def _prepare(file: Path) -> None:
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
        _migrate(file, back_up=True)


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

    # Django's own loader would import every migration, which costs more than the command.
    shipped = {
        (app.label, migration.stem)
        for app in apps.get_app_configs()
        for migration in Path(app.path, "migrations").glob("[0-9]*.py")
    }
    applied = set(execute("SELECT app, name FROM django_migrations"))
    if any(app not in _WEB_APPS for app, _ in applied - shipped):
        raise StoreError(f"{file} was written by a newer release; upgrade mii-memory to open it.")
    return bool(shipped - applied)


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
                if back_up and apps_due - _WEB_APPS and execute("SELECT 1 FROM sqlite_master"):
                    _back_up(file)
                executor.migrate(targets)
    finally:
        connection.enable_constraint_checking()


def _back_up(file: Path) -> None:
    from memories import backups

    target = file.with_name(backups.dated_name(file))
    backups.copy(file, target)
    logging.getLogger(__name__).warning(
        "notice: The store is upgraded; %s is a copy from before.", target
    )
