"""Limits on requests and on failed logins, well above real use."""

import contextlib
import hashlib
import threading
import time
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings

from memories.database import writing
from memories.errors import BusyError, InvalidError
from memories.text import times
from teams.models import Failure

MINUTE = 60
REQUESTS = 3000
WRONG_TOKENS = 120
"""These two are for a minute, and each worker counts for itself."""

LOGIN_WINDOW = timedelta(minutes=5)
LOGINS_OF_A_NAME_AT_AN_ADDRESS = 10
LOGINS_OF_EITHER = 100

_lock = threading.Lock()
_counts: Counter[object] = Counter()
_since = [0.0]


def request_limit() -> int:
    given: str = settings.RATE_LIMIT or str(REQUESTS)
    if not (given.isascii() and given.isdigit() and len(given) < 10 and int(given)):
        raise InvalidError("MII_MEMORY_RATE_LIMIT must be a whole number above 0; correct it.")
    return int(given)


def count_request(token_id: int) -> None:
    _count(token_id, request_limit(), "requests with this token")


def count_stranger(address: str) -> None:
    _count(address, WRONG_TOKENS, "wrong tokens from this address")


def _count(key: object, limit: int, what: str) -> None:
    with _lock:
        now = time.monotonic()
        if not _counts or now - _since[0] >= MINUTE:
            _counts.clear()
            _since[0] = now
        _counts[key] += 1
        if _counts[key] > limit:
            raise BusyError(what, _since[0] + MINUTE - now)


@contextlib.contextmanager
def attempt(name: str, address: str) -> Iterator[None]:
    """It counts as failed until it succeeds, so that attempts at once cannot slip through."""
    limits = {(name, address): LOGINS_OF_A_NAME_AT_AN_ADDRESS, (None, address): LOGINS_OF_EITHER}
    limits |= {(name, ""): LOGINS_OF_EITHER} if name else {}
    keyed = {hashlib.sha256(ascii(key).encode()).hexdigest(): n for key, n in limits.items()}
    now = times.now()
    with writing():
        Failure.objects.filter(at__lte=now - LOGIN_WINDOW).delete()
        for key, limit in keyed.items():
            for oldest in Failure.objects.filter(key=key).order_by("-at")[limit - 1 : limit]:
                raise BusyError("failed logins", (oldest.at + LOGIN_WINDOW - now).total_seconds())
        counted = Failure.objects.bulk_create(Failure(key=key, at=now) for key in keyed)
    yield
    Failure.objects.filter(id__in=[each.id for each in counted]).delete()
