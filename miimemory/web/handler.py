"""Running Django's views on threads that last. All use of Django's ASGI internals is here.

Django gives each ASGI request a new thread, and so a new database connection with an empty page
cache. No setting or documented hook changes that, and its WSGI handler cannot hold an event stream
open without holding a thread. So this overrides `get_response_async` and builds the synchronous
middleware chain. Neither is documented, which is why pyproject.toml allows one feature release of
Django.
"""

import asyncio
import io
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase

from memories.callers.store import OPERATIONS

T = TypeVar("T")

THREADS = 8
"""How many views run at once. Each thread keeps a database connection of its own."""
READING_THREADS = 4
"""So many more only read. Otherwise writers that wait for the lock could hold up every search."""
READING_POSTS = {"/api/memories/search", "/mcp"}
"""These POSTs write nothing. The view of `/mcp` only lets a request in, and its tool runs later."""
EXCHANGE = "mii_memory.exchange"
"""The key of an `Exchange` in the ASGI scope."""


@dataclass
class Exchange:
    """What Django made of an ASGI request, for the app around it. Each is None until it exists."""

    request: HttpRequest | None = None
    response: HttpResponseBase | None = None


class Handler(ASGIHandler):
    """Django as an ASGI app whose views run on a pool of threads."""

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(THREADS)
        self._reading_threads = ThreadPoolExecutor(READING_THREADS)

    async def on_thread(self, work: Callable[[], T], reads: bool = False) -> T:
        """Run `work` on one of the threads, where it may use the database."""

        def run() -> T:
            try:
                return work()
            finally:
                close_old_connections()

        threads = self._reading_threads if reads else self._threads
        return await asyncio.wrap_future(threads.submit(run))

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        # Taken out, or the request and its body would wait in a cycle for the garbage collector.
        exchange: Exchange = request.scope.pop(EXCHANGE)  # type: ignore[attr-defined]
        exchange.request = request
        exchange.response = await self.on_thread(
            partial(self.get_response, request), _only_reads(request)
        )
        return exchange.response


def _only_reads(request: HttpRequest) -> bool:
    if operation := OPERATIONS.get(request.path.removeprefix("/rpc/")):
        return operation.reads
    # An export reads too, but for so long that it would be in the way of searches.
    is_get = request.method in {"GET", "HEAD"} and request.path != "/api/export"
    return is_get or request.path in READING_POSTS


def without_body(scope: Any) -> HttpRequest:
    """A request with the headers and cookies of `scope`, to look at before its body is read."""
    return ASGIRequest(scope, io.BytesIO())
