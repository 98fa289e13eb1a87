"""Import and export."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from exchange import adoption, restoring
from exchange.formats import jsonl, rust
from exchange.items import Header, Item, Report
from exchange.merging import merge
from memories import database, indexing, model
from memories.errors import InvalidError
from memories.indexing import Progress
from memories.store import Caller


def export_to(caller: Caller, path: Path) -> dict[str, int]:
    """Write JSON lines. A file that is there is replaced only once the new one is whole."""
    if path.is_dir():
        raise InvalidError(f"{path} is a folder; name a file to export to.")
    if database.is_own_file(path) or (path.is_file() and _is_sqlite(path)):
        raise InvalidError(
            f"{path} is a database, which an export would destroy; name another file."
        )
    if path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            return jsonl.write(caller, stream)

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="\n") as file:
            counts = jsonl.write(caller, file)
            file.flush()
            os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
    return counts


def import_from(caller: Caller, source: Path | BinaryIO, progress: Progress) -> Report:
    """Read JSON lines, another store, or a database of the Rust tool."""
    if isinstance(source, Path) and database.is_own_file(source):
        raise InvalidError(
            f"{source} is the store itself; name another with --db to copy it there."
        )

    with tempfile.TemporaryDirectory() as scratch:
        path = (
            source
            if isinstance(source, Path) and source.is_file()
            else _spool(source, Path(scratch))
        )
        if _is_sqlite(path):
            return _import_database(caller, path, Path(scratch), progress)
        return _import_lines(caller, path, progress)


def _spool(source: Path | BinaryIO, scratch: Path) -> Path:
    """A pipe's content as a file, which can be read more than once."""
    path = scratch / "piped"
    with (
        source.open("rb") if isinstance(source, Path) else source as stream,
        path.open("wb") as copy,
    ):
        shutil.copyfileobj(stream, copy)
    return path


def _import_lines(caller: Caller, path: Path, progress: Progress) -> Report:
    total = jsonl.count_lines(path)
    header = next(jsonl.read(caller, path), None)
    if header is None:
        return Report(notices=["There was nothing to import: the file is empty."])
    if not isinstance(header, Header) or not restoring.is_empty():
        return merge(caller, _counted(jsonl.read(caller, path), total, progress))

    try:
        report = restoring.restore(
            caller, header, islice(_counted(jsonl.read(caller, path), total, progress), 1, None)
        )
    except restoring.NotWholeError:
        report = merge(caller, _counted(jsonl.read(caller, path), total, progress), keep_ids=True)
        report.notices.append(
            "The export was edited or cut short, so its memories start a new log here."
        )
        return report
    with model.optional(report.notices):
        indexing.fill(model.encoder(), progress=progress)
    return report


def _import_database(caller: Caller, path: Path, scratch: Path, progress: Progress) -> Report:
    """Works on a copy, since reading a store of an earlier release means migrating it."""
    copy = scratch / "copy.db"
    try:
        with (
            _connect(f"{path.resolve().as_uri()}?mode=ro") as original,
            _connect(copy.as_uri()) as raw,
        ):
            original.backup(raw)
            ours = raw.execute(
                "SELECT 1 FROM sqlite_master WHERE name = 'memories_ledger'"
            ).fetchone()
            if not ours and database.is_rust_store(raw):
                database.refuse_newer_rust_store(raw, path)
                [total] = raw.execute("SELECT count(*) FROM memories").fetchone()
                items = _counted(rust.read(caller, raw, path.resolve().parent), total, progress)
                return merge(caller, items, keep_ids=restoring.is_empty())
    except sqlite3.Error as error:
        raise InvalidError(f"{path} cannot be read ({error}); check that it is whole.") from error
    if not ours:
        raise InvalidError(f"{path} belongs to another program; name a mii-memory store.")

    with database.borrowed(copy, path):
        adoption.adopt(caller, path.resolve().parent)
        export_to(caller, scratch / "export.jsonl")
    return _import_lines(caller, scratch / "export.jsonl", progress)


def _counted(items: Iterable[Item], total: int, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items):
        progress(done, max(total, done))
        yield item


def _connect(uri: str) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=60))


def _is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
