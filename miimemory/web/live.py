"""Live updates. Events do not cross processes, so each server watches the store itself."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import asdict, dataclass
from functools import cache
from typing import NoReturn

from django.db import close_old_connections
from django.http import StreamingHttpResponse
from django_eventstream import EventRequest, send_event
from django_eventstream.views import Listener, stream

from memories.database import execute, explained
from memories.errors import StoreError
from memories.web.visits import Visit
from miimemory.status import Signature, signature

POLL_SECONDS = 0.15
RECHECK_POLLS = 100
"""A token may expire while nothing changes."""

logger = logging.getLogger(__name__)


@dataclass
class Stream:
    visit: Visit
    seen: object
    """The store's sequence, from before the stream said that it was ready."""
    told: Signature | None
    """For a member, who must not learn when others change what is private to them."""


_streams: dict[str, Stream] = {}
_channels = map(str, itertools.count())


def watch() -> NoReturn:
    """Send one event for all the changes since the last look, for ever."""
    failing, polls = False, 0
    while True:
        time.sleep(POLL_SECONDS)
        polls += 1
        try:
            with explained():
                _tell(recheck=polls % RECHECK_POLLS == 0)
            failing = False
        except StoreError as error:
            if not failing:
                logger.warning("notice: Live updates wait. %s", error)
            failing = True
        finally:
            close_old_connections()


def close_all() -> None:
    for channel in list(_streams):
        send_event(channel, "close", {})


def _sequence() -> object:
    return execute("SELECT sequence FROM memories_ledger")


def _tell(*, recheck: bool) -> None:
    streams, signature_of = list(_streams.items()), cache(signature)
    sequence = _sequence()
    for channel, each in streams:
        changed = each.seen != sequence
        if (changed or recheck) and each.visit.name and not each.visit.holds():
            send_event(channel, "close", {})
        elif changed and (now := signature_of(each.visit.caller)) != each.told:
            send_event(channel, "update", asdict(now))
            each.told = each.told and now
        each.seen = sequence


def response(visit: Visit) -> StreamingHttpResponse:
    opened = Stream(visit, _sequence(), signature(visit.caller) if visit.name else None)
    return StreamingHttpResponse(
        _events(opened), content_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
    )


async def _events(opened: Stream) -> AsyncIterator[str]:
    """django-eventstream's stream, in the words of the Rust tool's.

    Its own view is not used, since that takes channels and logins from the query string.
    """
    request, listener, channel = EventRequest(), Listener(), next(_channels)
    request.channels = listener.channels = {channel}
    request.is_next = False
    try:
        async with aclosing(stream(request, listener)) as chunks:
            async for chunk in chunks:
                if "event: stream-open" in chunk:
                    yield "retry: 500\nevent: ready\ndata: {}\n\n"
                    # Once the library waits: until then it drops what is sent.
                    asyncio.get_running_loop().call_soon(_streams.__setitem__, channel, opened)
                elif "event: close" in chunk:
                    return
                else:
                    yield chunk.replace("event: keep-alive\ndata:", ": keep-alive")
    finally:
        _streams.pop(channel, None)
