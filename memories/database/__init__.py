"""The store's database, SQLite or PostgreSQL, and its transactions.

On both, one writer holds the lock at a time. So ids, events and sequences commit in order.
"""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection, connections, models

from memories.database import sqlite
from memories.database.backend import Backend
from memories.errors import StoreError

SIDE_FILES = ("", "-wal", "-shm")
URL_SCHEMES = ("postgres://", "postgresql://")

_PLAIN = {"TextField", "CharField", "FloatField", "BigIntegerField", "PositiveIntegerField"}
_thread = threading.local()


def is_postgres() -> bool:
    return connections["default"].vendor == "postgresql"


def backend() -> Backend:
    return _postgres() if is_postgres() else sqlite


@cache
def _postgres() -> Any:
    try:
        return import_module("memories.database.postgres")
    except ImportError:
        raise StoreError(
            "PostgreSQL needs its driver; install mii-memory with the extra `[postgres]`."
        ) from None


def path() -> Path | None:
    return None if is_postgres() else Path(connection.settings_dict["NAME"])


def is_own_file(other: Path) -> bool:
    """Closing any descriptor of these files would drop this process's locks on the store."""
    own = [f"{os.path.realpath(file)}{suffix}" for suffix in SIDE_FILES if (file := path())]
    return os.path.exists(other) and any(
        os.path.exists(each) and os.path.samefile(each, other) for each in own
    )


def open_file(file: Path) -> None:
    """Make `file` this process's database, creating and migrating it as needed."""
    _use(sqlite.configuration(file))
    sqlite.prepare(file)


def open_url(url: str, *, pooled: int = 0) -> None:
    """As `open_file`, for PostgreSQL. A pool keeps up to so many connections."""
    _use(_postgres().configuration(url, 0))
    _postgres().prepare()
    if pooled:
        _use(_postgres().configuration(url, pooled))


def _use(configuration: dict[str, Any]) -> None:
    connection.close()
    connections.settings["default"].update(configuration)
    del connections["default"]


@contextlib.contextmanager
def borrowed(copy: Path, original: Path) -> Iterator[None]:
    """Let this thread's models use a copy of another store for a while."""
    from django.db.backends.sqlite3.base import DatabaseWrapper

    own = connections["default"]
    other = DatabaseWrapper({**own.settings_dict, **sqlite.configuration(copy)})
    connections["default"] = other
    try:
        sqlite.upgrade_copy(original)
        yield
    finally:
        other.close()
        connections["default"] = own


@contextlib.contextmanager
def aside(file: Path) -> Iterator[None]:
    """Let this thread's models use a file of derived data for a while, which is made if need be."""
    from django.db.backends.sqlite3.base import DatabaseWrapper

    own, opened = connections["default"], vars(_thread).setdefault("aside", {})
    other, inode = opened.get(file, (None, None))
    try:
        if other and file.exists() and file.stat().st_ino == inode:
            connections["default"] = other
        else:
            if other:
                other.close()
            other = DatabaseWrapper({**own.settings_dict, **sqlite.configuration(file)})
            connections["default"] = other
            sqlite.prepare(file, back_up=False)
            opened[file] = other, file.stat().st_ino
        yield
    except (DatabaseError, sqlite3.Error) as error:
        raise StoreError(
            f"The index {file} cannot be used ({error}); delete it, and analyse again."
        ) from error
    finally:
        connections["default"] = own


@contextlib.contextmanager
def writing(*, durable: bool = True, alone: bool = False) -> Iterator[None]:
    """A transaction that holds the write lock from its start.

    One that is not durable skips the wait for the disk: it survives a kill, but not a power cut.
    One that is `alone` commits at its end also inside `as_one`.
    """
    if held := getattr(_thread, "held", None):
        held.wrote = True
        if not alone and not connection.in_atomic_block:
            held.enter_context(backend().writing(durable=durable))
    with backend().writing(durable=durable):
        yield


class Held(contextlib.ExitStack):
    wrote = False


@contextlib.contextmanager
def as_one() -> Iterator[Held]:
    """Keep the first transaction that starts inside open until the end, and undo it on an error.

    What comes before it, such as running the model, holds no lock.
    """
    with Held() as held:
        _thread.held = held
        try:
            yield held
        finally:
            _thread.held = None


def reading() -> contextlib.AbstractContextManager[None]:
    """One consistent view of the store, which blocks no writer."""
    return backend().reading()


def last_id(table: str) -> int:
    """The highest id that `table` ever gave out."""
    found = execute(f"SELECT seq FROM {backend().LAST_IDS} WHERE name = ?", table)
    return int(found[0][0]) if found else 0


def reserve_ids(table: str, up_to: int) -> None:
    if up_to > last_id(table):
        execute(f"DELETE FROM {backend().LAST_IDS} WHERE name = ?", table)
        execute(f"INSERT INTO {backend().LAST_IDS} (name, seq) VALUES (?, ?)", table, up_to)


def execute(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Plain SQL in SQLite's spelling, for the paths that every search or write takes."""
    return backend().execute(sql, parameters)


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    backend().execute_many(sql, rows)


def stored(instant: datetime) -> Any:
    """As a parameter of plain SQL."""
    return connection.ops.adapt_datetimefield_value(instant)


def batches(size: int, sql: str, *parameters: Any) -> Iterator[list[tuple[Any, ...]]]:
    """As `execute`, for more rows than should be in memory at once. Read them to the end."""
    return backend().batches(size, sql, parameters)


def insert(rows: Sequence[models.Model]) -> None:
    """As `bulk_create`, without compiling a statement each time. Rows with no id get one."""
    if not rows:
        return
    model = type(rows[0])
    if model._meta.auto_field:
        last = last_id(model._meta.db_table)
        for row in rows:
            row.pk = row.pk or last + 1
            last = max(last, row.pk)
        if is_postgres():
            reserve_ids(model._meta.db_table, last)
    execute_many(_statements(model)[0], map(_values, rows))
    for row in rows:
        row._state.adding, row._state.db = False, "default"


def update(rows: Sequence[models.Model]) -> None:
    """As `save` on each, for rows whose first field is their key."""
    if rows:
        execute_many(_statements(type(rows[0]))[1], ((*v[1:], v[0]) for v in map(_values, rows)))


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
        raise backend().explanation(error) from error
    except BrokenPipeError:
        raise
    except OSError as error:
        subject = error.filename or (
            "The current folder" if isinstance(error, FileNotFoundError) else "The output"
        )
        raise StoreError(
            f"{subject} cannot be used ({error.strerror}); check the path and try again."
        ) from error
