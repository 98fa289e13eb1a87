"""Reading one consistent view of the store, and writing under its one lock."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator

from django.db import Error as DatabaseError
from django.db import connection

from memories.database.current import backend, execute, is_unwritable
from memories.errors import LockedError, StoreError

_thread = threading.local()


@contextlib.contextmanager
def writing(*, durable: bool = True, alone: bool = False, wait: bool = True) -> Iterator[None]:
    """A transaction that holds the write lock from its start.

    One that is not `durable` skips the wait for the disk: it survives a kill, but not a power cut.
    One that is `alone` commits at its end also inside `as_one`. One that does not `wait` raises
    LockedError if another writer has the lock. That is for upkeep, so `as_one` takes no note of it.
    """
    held = getattr(_thread, "held", None)
    if held and wait:
        held.wrote = True
        if not alone and not connection.in_atomic_block:
            held.enter_context(backend().writing(durable=durable, wait=True))
    with backend().writing(durable=durable, wait=wait):
        yield


class Held(contextlib.ExitStack):
    """The transaction that `as_one` keeps open."""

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


def takes_writes_now() -> bool:
    """Whether the store can be written, and nobody else is writing to it."""
    try:
        with writing(durable=False, wait=False):
            # A read-only store refuses only a statement that writes.
            execute("UPDATE memories_ledger SET sequence = 0 WHERE id < 0")
    except (StoreError, DatabaseError, sqlite3.Error) as error:
        if isinstance(error, LockedError) or is_unwritable(error):
            return False
        raise
    return True


def reading() -> contextlib.AbstractContextManager[None]:
    """One consistent view of the store, which blocks no writer."""
    return backend().reading()
