"""Live updates. Events do not cross processes, so each server watches the store itself."""

import logging
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import asdict
from typing import NoReturn

from django.db import Error as DatabaseError
from django.http import StreamingHttpResponse
from django_eventstream import EventRequest, send_event
from django_eventstream.views import Listener, get_listener_manager, stream

from memories.database import execute
from memories.store import Caller
from miimemory.status import signature

CHANNEL = "store"
POLL_SECONDS = 0.15

logger = logging.getLogger(__name__)


def watch(caller: Caller) -> NoReturn:
    """Send one event for all the changes since the last look, for ever."""
    seen, failing = _sequence(), False
    signature(caller)  # reads the census, so that the first page need not
    while True:
        time.sleep(POLL_SECONDS)
        try:
            sequence = _sequence()
            if sequence != seen and get_listener_manager().listeners_by_channel:
                send_event(CHANNEL, "update", asdict(signature(caller)))
            seen, failing = sequence, False
        except (DatabaseError, sqlite3.Error) as error:
            if not failing:
                logger.warning("notice: Live updates wait for the store (%s).", error)
            failing = True


def response() -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _events(), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _events() -> AsyncIterator[str]:
    """django-eventstream's stream, in the words of the Rust tool's.

    Its own view is not used, since that takes channels and logins from the query string.
    """
    request, listener = EventRequest(), Listener()
    request.channels = listener.channels = {CHANNEL}
    request.is_next = False
    async with aclosing(stream(request, listener)) as chunks:
        async for chunk in chunks:
            if "event: stream-open" in chunk:
                yield "retry: 500\nevent: ready\ndata: {}\n\n"
            else:
                yield chunk.replace("event: keep-alive\ndata:", ": keep-alive")


def _sequence() -> int:
    return int(execute("SELECT sequence FROM memories_ledger")[0][0])
