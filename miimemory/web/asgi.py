"""The one ASGI app: static files, MCP, and Django behind a limit on a request's size."""

import asyncio
import contextlib
import io
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIHandler, ASGIRequest
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from servestatic import ServeStaticASGI

from memories import limits
from memories.callers.store import OPERATIONS
from memories.database import explained
from memories.errors import StoreError
from memories.web import visits
from miimemory.web import access, membership
from miimemory.web.machines import ForMcp
from teams import auth

T = TypeVar("T")

THREADS = 8
UPLOADS = {"/transfer", "/api/import"}
_REQUEST = "mii_memory.request"

requests = logging.getLogger("mii_memory.requests")


class Handler(ASGIHandler):
    """Runs views on lasting threads.

    Django gives each request a new thread, and so a new connection with an empty page cache.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._threads = ThreadPoolExecutor(THREADS)

    @cached_property
    def mcp(self) -> Any:
        from mcp_bridge import http

        return http.manager(self.on_thread)

    async def on_thread(self, work: Callable[[], T]) -> T:
        def run() -> T:
            try:
                return work()
            finally:
                close_old_connections()

        return await asyncio.wrap_future(self._threads.submit(run))

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        request.scope[_REQUEST] = request  # type: ignore[attr-defined]
        return await self.on_thread(partial(self.get_response, request))

    async def handle(self, scope: Any, receive: Any, send: Any) -> None:
        declared, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0
        large = scope["path"] in UPLOADS and await self.on_thread(partial(_may_upload, scope))
        limit = limits.UPLOAD_BYTES if large else limits.REQUEST_BYTES
        started = time.perf_counter()

        async def limited() -> Any:
            nonlocal received
            message = {} if declared > limit else await receive()
            received += len(message.get("body", b""))
            if max(declared, received) <= limit:
                return message
            error = limits.too_large("request", limit)
            await self.send_response(JsonResponse({"error": str(error)}, status=413), logged)
            return {"type": "http.disconnect"}

        async def logged(message: Any) -> None:
            if message["type"] == "http.response.start":
                _log(scope, message["status"], time.perf_counter() - started)
            await send(message)

        await super().handle(scope, limited, logged)

    async def send_response(self, response: HttpResponseBase, send: Any) -> None:
        if not isinstance(response, ForMcp):
            await super().send_response(response, send)
            return
        from mcp_bridge.http import VISIT

        pending: asyncio.Queue[Any] = asyncio.Queue()
        pending.put_nowait({"type": "http.request", "body": response.asked})
        scope = {**response.request.scope, VISIT: response.visit}  # type: ignore[attr-defined]
        await self.mcp.handle_request(scope, pending.get, send)


def _may_upload(scope: Any) -> bool:
    """A body is spooled before any view sees it, so a stranger's must be small."""
    with contextlib.suppress(StoreError, UnicodeError, DisallowedHost), explained():
        request = ASGIRequest(scope, io.BytesIO())
        return not access.is_team() or bool(auth.find(membership.secret_of(request, cookies=True)))
    return False


def _log(scope: Any, status: int, seconds: float) -> None:
    """The route's pattern, since a path or a query may hold anything."""
    request = scope.pop(_REQUEST, None)
    match, visit = request and request.resolver_match, request and request.META.get(visits.KEY)
    route = f"/{match.route}" if match else "-"
    if scope["path"].startswith("/rpc/") and match and match.kwargs["operation"] in OPERATIONS:
        route = scope["path"]
    address, member = (scope.get("client") or "-")[0], visit.name if visit else "-"
    requests.info(
        "%s %s %s %s %d %.0f ms", address, member, scope["method"], route, status, 1000 * seconds
    )


def with_files(handler: Handler) -> ServeStaticASGI:
    app = ServeStaticASGI(handler, allow_all_origins=False, allow_unsafe_symlinks=True)
    for config in apps.get_app_configs():
        if (folder := Path(config.path, "static")).is_dir():
            app.add_files(folder, settings.STATIC_URL)
    return app
