"""Ways to damage an index's file."""

import contextlib
import os
import sqlite3

from tests.support import sql

PAGE = 4096


def _overwrite(file, offset, data):
    with open(file, "r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def _overwrite_table(file):
    [(page,)] = sql(file, "SELECT rootpage FROM sqlite_master WHERE name = 'knowledge_entry'")
    _overwrite(file, (page - 1) * PAGE, b"\xa5" * PAGE)


def _statement(text):
    return lambda file: sql(file, text)


DAMAGES = {
    "cut to nothing": lambda file: os.truncate(file, 0),
    "cut in half": lambda file: os.truncate(file, file.stat().st_size // 2),
    "header": lambda file: _overwrite(file, 0, b"\xa5" * 100),
    "page": _overwrite_table,
    "table": _statement("DROP TABLE knowledge_file"),
    "ledger": _statement("DROP TABLE memories_ledger"),
    "state": _statement("DELETE FROM memories_indexstate"),
    "text": _statement("UPDATE knowledge_entry SET text = CAST(x'ff' AS TEXT)"),
    "keyword blocks": _statement("UPDATE memories_keywords_data SET block = x'ffffffffffffffff'"),
    "keywords gone": _statement(
        "INSERT INTO memories_keywords (memories_keywords) VALUES ('delete-all')"
    ),
}


def damage(file, how):
    """Swap in a damaged copy, so that no open connection answers from its cache or its log."""
    copy = file.with_suffix(".copy")
    with (
        contextlib.closing(sqlite3.connect(file)) as original,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        original.backup(target)
    DAMAGES[how](copy)
    for suffix in ("-wal", "-shm"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
    copy.replace(file)
