"""The files of a SQLite store, when they cannot be written or are replaced while in use.

Beside the database are its log of recent commits (-wal) and that log's index (-shm). SQLite takes
any log of the right name for the database's own, so a log must never outlive its database.
"""

import contextlib
import os
import secrets
import sqlite3
from pathlib import Path

from django.db import connection

from memories.database.interface import LOCK_SECONDS
from memories.errors import StoreError

# In a database's header: its place, and what it holds unless the database keeps a log.
JOURNAL_BYTES = slice(18, 20)
WITHOUT_LOG = b"\x01\x01"
# A full disk shows as any of these, depending on which file could not grow.
UNWRITABLE = {
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
}


class Opened:
    """Which files a store's path led to when it was opened."""

    def __init__(self, file: Path, opened_by: sqlite3.Connection | None) -> None:
        self.file = file
        self._log = f"{os.path.realpath(file)}-wal"
        self._opened_by = opened_by
        self._status, self._log_status = _status(file), _status(self._log)

    def is_gone(self) -> bool:
        """Whether the path now leads to another file, or to none."""
        return not _same_file(self._status, _status(self.file))

    def was_replaced(self) -> bool:
        """Whether a write would go into a file that nobody will open again."""
        if self.is_gone():
            return True
        # A log lasts only as long as some connection does.
        still_open = connection.connection is self._opened_by and self._log_status is not None
        return still_open and not _same_file(self._log_status, _status(self._log))

    def has_log(self) -> bool:
        """Whether some commits are in the log, and perhaps not yet in the database."""
        status = _status(self._log)
        return status is not None and status.st_size > 0

    def note_own_write(self) -> None:
        """Keep `has_changed` from taking this process's checkpoint for another's doing."""
        status = _status(self.file)
        if _same_file(self._status, status):
            self._status = status

    def has_changed(self) -> bool:
        """As `was_replaced`, or whether it was written to, by another's checkpoint or by `cp`."""
        then, now = self._status, _status(self.file)
        return not (then and now) or then.st_mtime_ns != now.st_mtime_ns or self.was_replaced()


def close_changed(opened: Opened) -> None:
    """Close the connection, without letting its log reach a database that is not its own."""
    with contextlib.suppress(sqlite3.Error):
        if opened.is_gone():
            # This completes the old file, wherever it now is, and leaves the log empty.
            connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        else:
            # Only the last connection folds the log in as it closes, and a read-only one cannot.
            with contextlib.closing(
                sqlite3.connect(_uri(opened.file, "mode=ro"), uri=True)
            ) as last:
                last.execute("BEGIN")
                last.execute("SELECT count(*) FROM sqlite_master")
                connection.close()
    connection.close()
    drop_foreign_log(opened.file)


def drop_foreign_log(file: Path) -> None:
    """Delete the log of an earlier store that a backup has been put over.

    A backup says in its header that it keeps no log, which a store in use never does. Call this
    only while the process has no connection to the file, since reading it drops their locks.
    """
    real = os.path.realpath(file)
    with contextlib.suppress(OSError):
        if os.path.exists(f"{real}-wal") and os.path.isfile(real):
            with open(real, "rb") as opened:
                header = opened.read(JOURNAL_BYTES.stop)
            if header[JOURNAL_BYTES] == WITHOUT_LOG:
                os.unlink(f"{real}-wal")
                os.unlink(f"{real}-shm")


def read_only_uri(file: Path) -> str:
    """How to open a store without writing a byte, which even a reader does as a rule."""
    real = os.path.realpath(file)
    log = _status(f"{real}-wal")
    if not (log and log.st_size):
        return _uri(file, "immutable=1")
    # SQLite can keep the log's index in memory, if there is an empty file to lock.
    try:
        if not os.path.exists(f"{real}-shm"):
            Path(f"{real}-shm").touch(0o600)
    except OSError:
        raise StoreError(
            f"The store {file} has changes in its -wal file, which cannot be read where it is;"
            " copy both files to a folder that can be written."
        ) from None
    return _uri(file, "mode=ro&readonly_shm=1")


def open_to_read(file: Path) -> contextlib.closing[sqlite3.Connection]:
    """A connection that only reads a database, also one on a full disk or a read-only mount."""
    opened = sqlite3.connect(_uri(file, "mode=ro"), uri=True, timeout=LOCK_SECONDS)
    try:
        opened.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        opened.close()
        if error.sqlite_errorcode & 0xFF not in UNWRITABLE:
            raise
        opened = sqlite3.connect(read_only_uri(file), uri=True)
    return contextlib.closing(opened)


def memory_uri() -> str:
    """A new database in memory, which lasts while any thread has it open."""
    return f"file:store-{secrets.token_hex(8)}?mode=memory&cache=shared"


def _uri(file: Path, options: str) -> str:
    return f"{file.resolve().as_uri()}?{options}"


def _status(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _same_file(first: os.stat_result | None, second: os.stat_result | None) -> bool:
    return first is not None and second is not None and os.path.samestat(first, second)
