"""Going on when the store is on a full disk or a read-only mount, or stays locked."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterator

from django.db import Error as DatabaseError

from memories import database
from memories.errors import LockedError, StoreError, UnwritableError

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def tolerated(consequence: str) -> Iterator[None]:
    """Leave the block with a notice, and not an error, if the store takes no writes now."""
    try:
        yield
    except (DatabaseError, sqlite3.Error, StoreError) as error:
        explained = (
            error if isinstance(error, StoreError) else database.backend().explanation(error)
        )
        if not isinstance(explained, LockedError | UnwritableError):
            raise
        logger.warning("notice: The store cannot be written to, so %s.", consequence)
