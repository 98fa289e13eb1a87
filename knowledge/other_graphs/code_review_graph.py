"""Reading the index of code-review-graph, a SQLite file of symbols and the edges between them."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from knowledge.other_graphs.records import (
    LEAST_CONFIDENCE,
    MOST_ROWS,
    SECONDS,
    Edge,
    Tool,
    UnusableError,
)
from memories.database.sqlite_files import read_only_uri

VERSIONS = range(9, 14)
"""The versions of its schema that are known. Before 9, an edge had no confidence."""
LONGEST_VALUE = 1024 * 1024
"""In bytes. No row that the tool writes comes near it."""

_BUILD = "run `code-review-graph build`"
_LOCKED = f"it is locked, or a write to it was cut off; ask again later, or {_BUILD}"

_HASHES = """
    SELECT CAST(file_path AS TEXT), CAST(file_hash AS TEXT) FROM nodes
    WHERE kind = 'File' AND file_path IS NOT NULL AND file_hash != '' LIMIT ?
"""
# Where the tool could not tell what a name means, the target is that bare name and joins no node.
_EDGES = """
    SELECT CAST(edges.file_path AS TEXT), CAST(nodes.file_path AS TEXT),
        min(CAST(ifnull(edges.line, 1) AS INTEGER))
    FROM edges JOIN nodes ON nodes.qualified_name = edges.target_qualified
    WHERE edges.file_path != nodes.file_path AND edges.confidence >= ? AND edges.kind IN (
        'IMPORTS_FROM', 'CALLS', 'REFERENCES', 'INHERITS', 'IMPLEMENTS', 'INJECTS', 'DEPENDS_ON'
    )
    GROUP BY 1, 2 LIMIT ?
"""


def hashes(index: Path) -> dict[str, str]:
    with _opened(index) as database:
        root = _checked_root(database, index)
        rows = database.execute(_HASHES, [MOST_ROWS + 1])
        return {path.removeprefix(root): digest for path, digest in rows}


def edges(index: Path) -> list[Edge]:
    with _opened(index) as database:
        root = _checked_root(database, index)
        rows = database.execute(_EDGES, [LEAST_CONFIDENCE, MOST_ROWS + 1])
        return [(user.removeprefix(root), used.removeprefix(root), at) for user, used, at in rows]


@contextlib.contextmanager
def _opened(index: Path) -> Iterator[sqlite3.Connection]:
    """Open the database for a limited time, without changing or adding a file."""
    log = index / "graph.db-wal"
    if log.exists() and log.stat().st_size and not (index / "graph.db-shm").is_file():
        raise UnusableError(_LOCKED)  # Reading the log would make that file.
    deadline = time.monotonic() + SECONDS
    try:
        uri = read_only_uri(index / "graph.db")
        with contextlib.closing(sqlite3.connect(uri, timeout=1, uri=True)) as database:
            database.text_factory = os.fsdecode
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE)
            database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            yield database
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_INTERRUPT":
            raise TimeoutError from error
        if name.startswith("SQLITE_BUSY"):
            raise UnusableError(_LOCKED) from error
        raise UnusableError(
            f"it is damaged or cannot be opened; delete {index.name} and {_BUILD}"
        ) from error


def _checked_root(database: sqlite3.Connection, index: Path) -> str:
    """Check the index's version and state, and return what its paths start with."""

    def noted(key: str) -> str:
        row = database.execute("SELECT value FROM metadata WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else ""

    if noted("schema_version") not in map(str, VERSIONS):
        raise UnusableError(
            f"its version is unknown (schemas {VERSIONS[0]} to {VERSIONS[-1]} are read);"
            f" upgrade mii-memory, or upgrade that tool and {_BUILD}"
        )
    if noted("build_state") not in {"", "complete"}:
        raise UnusableError(f"its build has not finished; wait for it, or {_BUILD}")
    # The paths are absolute, and those of a checkout that was moved still start at its old place.
    root = noted("repo_root") or str(index.parent)
    return root.replace("\\", "/").rstrip("/") + "/"


TOOL = Tool(
    "code-review-graph", ("graph.db", "graph.db-wal"), "code-review-graph update", hashes, edges
)
