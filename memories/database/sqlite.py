"""A store in a SQLite file that many processes share."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from django.db import OperationalError, connections, transaction

from memories.database.interface import LOCK_SECONDS, Rows, Scrubbed
from memories.database.sqlite_files import UNWRITABLE, Opened
from memories.errors import LockedError, StoreError, UnwritableError

LAST_IDS = "sqlite_sequence"
SIDE_FILES = ("", "-wal", "-shm")
IN_LIST = "IN (SELECT value FROM json_each(?))"
# The plus makes an expression of the column, which Django's slow converters leave alone.
AS_TEXT = "+{}"

_NEXT_STEPS = {
    sqlite3.SQLITE_BUSY: "is locked by another process; try again when that has finished",
    sqlite3.SQLITE_FULL: "cannot grow because the disk is full; free some space and try again",
    sqlite3.SQLITE_IOERR: "cannot be read or written; check that the disk is not full or failing",
    sqlite3.SQLITE_READONLY: "is read-only; check its permissions and its mount",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened for writing; check its permissions and its mount",
    sqlite3.SQLITE_NOTADB: "is not a SQLite database; name another file with --db",
    sqlite3.SQLITE_CORRUPT: "is damaged; try `mii-memory reindex`, or restore a backup",
}


def configuration(file: Path) -> dict[str, Any]:
    """Django's settings for the file, and three of our own that `opening` fills in."""
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(file),
        "FILE": str(file),
        "OPENED": None,
        "REFUSAL": None,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A transaction that starts by reading cannot wait its turn to write: it just fails.
            "transaction_mode": "IMMEDIATE",
            "timeout": LOCK_SECONDS,
            "init_command": (
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -20000"
            ),
        },
    }


def name() -> str:
    given = connections["default"].settings_dict
    return str(given.get("FILE") or given["NAME"])


def size() -> int:
    [(used,)] = execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    return int(used)


def is_rust_store(source: sqlite3.Connection) -> bool:
    """Whether it has the tables of the Rust mii-memory."""
    columns = {row[1] for row in source.execute("PRAGMA table_info(memories)")}
    return {"tags_json", "combined_embedding"} <= columns


def refuse_newer_rust_store(source: sqlite3.Connection, file: Path) -> None:
    if source.execute("PRAGMA user_version").fetchone()[0] > 2:
        raise StoreError(f"{file} is from a Rust mii-memory newer than 0.1, which cannot be read.")


@contextlib.contextmanager
def writing(*, durable: bool, wait: bool) -> Iterator[None]:
    wrapper = connections["default"]
    if refusal := wrapper.settings_dict.get("REFUSAL"):
        raise UnwritableError(refusal)
    if wrapper.in_atomic_block:
        with transaction.atomic(savepoint=False):
            yield
        return
    opened: Opened | None = wrapper.settings_dict.get("OPENED")
    with contextlib.ExitStack() as stack:
        if not (durable or raw().in_transaction):
            execute("PRAGMA synchronous = NORMAL")
            stack.callback(execute, "PRAGMA synchronous = FULL")
        with contextlib.nullcontext() if wait else _without_waiting():
            stack.enter_context(transaction.atomic())
        yield
        if opened and opened.was_replaced():
            raise UnwritableError(
                f"The store {name()} was deleted or replaced while it was open, so nothing was"
                " written; start this program again."
            )
    if opened:
        opened.note_own_write()


@contextlib.contextmanager
def _without_waiting() -> Iterator[None]:
    execute("PRAGMA busy_timeout = 0")
    try:
        yield
    except OperationalError as error:
        if error_code(error) == sqlite3.SQLITE_BUSY:
            raise explanation(error) from None
        raise
    finally:
        execute(f"PRAGMA busy_timeout = {LOCK_SECONDS * 1000}")


@contextlib.contextmanager
def reading() -> Iterator[None]:
    execute("SAVEPOINT reading")
    try:
        yield
    finally:
        if raw().in_transaction:
            execute("RELEASE reading")


def scrub() -> Scrubbed:
    execute("VACUUM")
    [(blocked, _, _)] = execute("PRAGMA wal_checkpoint(TRUNCATE)")
    notice = "So does the store's -wal file, until every other process has closed the store."
    return Scrubbed(finished=not blocked, notices=[notice] if blocked else [])


def empty_log() -> None:
    """Move the log's commits into the database, as far as that goes without waiting."""
    with contextlib.suppress(sqlite3.Error), _without_waiting():
        execute("PRAGMA wal_checkpoint(TRUNCATE)")


def checkpoint() -> None:
    execute("PRAGMA busy_timeout = 200")
    execute("PRAGMA wal_checkpoint(TRUNCATE)")


def execute(sql: str, parameters: Sequence[Any] = ()) -> Rows:
    return raw().execute(sql, parameters).fetchall()


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    raw().executemany(sql, rows)


def as_list(ids: Iterable[int]) -> str:
    return json.dumps(list(ids))


def batches(size: int, sql: str, parameters: Sequence[Any]) -> Iterator[Rows]:
    cursor = raw().execute(sql, parameters)
    while found := cursor.fetchmany(size):
        yield found


def raw() -> sqlite3.Connection:
    """This thread's connection, without Django's wrapper."""
    wrapper = connections["default"]
    if wrapper.connection is None:
        wrapper.ensure_connection()
    found: sqlite3.Connection = wrapper.connection
    return found


def explanation(error: BaseException) -> StoreError:
    step = _NEXT_STEPS.get(error_code(error), f"failed ({error}); try `mii-memory reindex`")
    if error_code(error) == sqlite3.SQLITE_BUSY:
        return LockedError(f"The store {name()} {step}.")
    kind = UnwritableError if error_code(error) in UNWRITABLE else StoreError
    return kind(f"The store {name()} {step}.")


def error_code(error: BaseException) -> int:
    """SQLite's primary result code, also for an error that Django has wrapped."""
    return int(getattr(error.__cause__ or error, "sqlite_errorcode", 0)) & 0xFF
