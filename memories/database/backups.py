"""Consistent copies of the store's file."""

import contextlib
import glob
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from memories.text import times


def copy(store: Path, target: Path) -> None:
    """As of one moment, whoever is writing. The target is one file, which appears whole."""
    descriptor, partial = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with _opened(store) as source, contextlib.closing(sqlite3.connect(partial)) as made:
            source.backup(made)
            made.execute("PRAGMA journal_mode = DELETE")
        os.fsync(descriptor)
        os.replace(partial, target)
    finally:
        os.close(descriptor)
        Path(partial).unlink(missing_ok=True)


def dated_name(store: Path) -> str:
    return f"{store.name}.backup-{times.now():%Y%m%d-%H%M%S}"


def beside(store: Path) -> Iterator[Path]:
    """Those that were made before migrations."""
    return store.parent.glob(f"{glob.escape(store.name)}.backup-*")


def store_uuid(file: Path) -> UUID | None:
    with contextlib.suppress(sqlite3.Error), _opened(file) as opened:
        return UUID(opened.execute("SELECT uuid FROM memories_ledger").fetchone()[0])
    return None


def may_hold(file: Path, memory: UUID) -> bool:
    """A copy of the Rust tool's database has no UUIDs to go by."""
    with contextlib.suppress(sqlite3.Error), _opened(file) as opened:
        query = "SELECT count(*) FROM memories_memory WHERE uuid = ?"
        return bool(opened.execute(query, [memory.hex]).fetchone()[0])
    return file.is_file()


def _opened(file: Path) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{file.resolve().as_uri()}?mode=ro"
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=60))
