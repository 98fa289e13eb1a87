"""Using the Rust tool's database in place. Its tables stay as they are, beside ours."""

import logging
from functools import partial
from pathlib import Path

from alerts.models import Alert
from exchange import unwritable
from exchange.models import Adoption
from memories import database
from memories.callers.caller import Caller
from memories.database import sqlite
from memories.models import Memory

logger = logging.getLogger(__name__)


def adopt(caller: Caller, folder: Path) -> None:
    """Take in the rows that the Rust tool has written since the last time, if there are any."""
    if _is_adopting() and _last_ids() != _adopted():
        with unwritable.tolerated("the Rust tool's newest rows are left out"):
            _adopt_new_rows(caller, folder)


def _adopt_new_rows(caller: Caller, folder: Path) -> None:
    """Merge them in one transaction, since a write in between would take an id that one needs."""
    # Imported here, because every command opens a store and few have anything to adopt.
    from exchange.formats import rust
    from exchange.items import Options, abridged
    from exchange.merging import merge

    with database.writing():
        last_memory, last_alert = _last_ids()
        read = partial(rust.read, caller, sqlite.raw(), folder, *_adopted())
        # Links in these rows were written for this very store.
        report = merge(caller, read, Options(), keep_ids=True, embed=False, relink=False)
        database.reserve_ids(Memory._meta.db_table, last_memory)
        database.reserve_ids(Alert._meta.db_table, last_alert)
        Adoption(id=1, last_memory=last_memory, last_alert=last_alert).save()

    if report.added or report.alerts:
        logger.warning(
            "notice: Adopted from the Rust tool: memories %d, alerts %d.",
            report.added,
            report.alerts,
        )
    for notice in (*abridged(report.notices), *abridged(report.problems)):
        logger.warning("notice: %s", notice)


def erase_original(memory: Memory) -> None:
    """Delete a purged memory from the Rust tool's own tables too."""
    from exchange.formats.rust import memory_uuid

    if _is_adopting():
        for row_id, created_at in database.execute("SELECT id, created_at FROM memories"):
            if memory_uuid(row_id, created_at) == memory.uuid:
                database.execute("DELETE FROM memory_tags WHERE memory_id = ?", row_id)
                database.execute("DELETE FROM memories WHERE id = ?", row_id)


def _is_adopting() -> bool:
    return not database.is_postgres() and sqlite.is_rust_store(sqlite.raw())


def _last_ids() -> tuple[int, int]:
    """The highest ids that the Rust tool has given to a memory and to an alert."""
    return database.last_id("memories"), database.last_id("alerts")


def _adopted() -> tuple[int, int]:
    """The same two ids, as of the last adoption."""
    return Adoption.objects.values_list("last_memory", "last_alert").first() or (0, 0)
