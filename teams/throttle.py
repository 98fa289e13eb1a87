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
# These two are for a minute, and each worker counts for itself, so that counting needs no write.
REQUESTS = 3000
WRONG_TOKENS = 120

LOGIN_WINDOW = timedelta(minutes=5)
LOGINS_OF_A_NAME_AT_AN_ADDRESS = 10
LOGINS_OF_EITHER = 100
"""Higher, as an office shares one address, and a stranger should not lock a name out so easily."""


class _MinuteCounts:
    """Counts by key in this process. They all start again when a minute has passed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts: Counter[object] = Counter()
        self._since = 0.0

    def add(self, key: object, limit: int, what: str) -> None:
        """Count one more, and refuse it if it is over the limit."""
        with self._lock:
            now = time.monotonic()
            if not self._counts or now - self._since >= MINUTE:
                self._counts.clear()
                self._since = now
            self._counts[key] += 1
            if self._counts[key] > limit:
                raise BusyError(what, self._since + MINUTE - now)


_this_minute = _MinuteCounts()


def request_limit() -> int:
    """How many requests a token may make in a minute."""
    given: str = settings.RATE_LIMIT or str(REQUESTS)
    if not (given.isascii() and given.isdigit() and len(given) < 10 and int(given)):
        raise InvalidError("MII_MEMORY_RATE_LIMIT must be a whole number above 0; correct it.")
    return int(given)


def count_request(token_id: int) -> None:
    """Count a request with a good token, and refuse one too many."""
    _this_minute.add(token_id, request_limit(), "requests with this token")


def count_stranger(address: str) -> None:
    """Count a request with a token that was never issued, and refuse one too many."""
    _this_minute.add(address, WRONG_TOKENS, "wrong tokens from this address")


@contextlib.contextmanager
def attempt(name: str, address: str) -> Iterator[None]:
    """Wrap an attempt to sign in, and refuse it if too many have failed lately.

    It counts as failed until it succeeds, so that attempts made at once cannot slip through.
    """
    limits, now = _login_limits(name, address), times.now()
    with writing():
        Failure.objects.filter(at__lte=now - LOGIN_WINDOW).delete()
        for key, limit in limits.items():
            # The limit holds until the oldest of the last `limit` failures leaves the window.
            oldest = Failure.objects.filter(key=key).order_by("-at")[limit - 1 :].first()
            if oldest:
                raise BusyError("failed logins", (oldest.at + LOGIN_WINDOW - now).total_seconds())
        counted = Failure.objects.bulk_create(Failure(key=key, at=now) for key in limits)
    yield
    Failure.objects.filter(id__in=[each.id for each in counted]).delete()


def _login_limits(name: str, address: str) -> dict[str, int]:
    """The limits that apply to an attempt, by the key that its failures are counted under."""
    limits = {
        _key(name, address): LOGINS_OF_A_NAME_AT_AN_ADDRESS,
        _key(None, address): LOGINS_OF_EITHER,
    }
    if name:
        limits[_key(name, "")] = LOGINS_OF_EITHER
    return limits


def _key(name: str | None, address: str) -> str:
    """A hash, since what was typed as a name may be of any length, or a password."""
    return hashlib.sha256(ascii((name, address)).encode()).hexdigest()
