"""The server's ASGI app: static files, then Django or MCP behind a limit on a request's size."""

import asyncio
import contextlib
import logging
import time
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest
from servestatic import ServeStaticASGI

from memories import limits
from memories.callers.store import OPERATIONS
from memories.database import explained
from memories.errors import StoreError
from memories.web import visits
from miimemory.web import access, errors, guards, membership
from miimemory.web.handler import Handler, without_body
from miimemory.web.machines import ForMcp
from teams import auth

UPLOADS = {"/transfer", "/api/import"}
"""The paths that take a file to import, and so have the larger limit."""

requests = logging.getLogger("mii_memory.requests")


class Application:
    """Hands each request to Django, limits its size, and logs its reply.

    A request for `/mcp` goes through Django too, so that the same guards check it. If they let it
    in, the MCP SDK answers it.
    """

    def __init__(self) -> None:
        self.django = Handler()

    @cached_property
    def mcp(self) -> Any:
        """The SDK's session manager. It is slow to import, and the explorer never needs it."""
        from mcp_bridge import http

        return http.manager(self.django.on_thread)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        limit = await self._size_limit(scope)
        started = time.perf_counter()
        request = None

        async def send_logged(message: Any) -> None:
            if message["type"] == "http.response.start":
                _log(scope, request, message["status"], time.perf_counter() - started)
            await send(message)

        exchange = await self.django.answer(scope, _limited(scope, receive, send_logged, limit))
        if not exchange:
            return
        request, response = exchange
        if isinstance(response, ForMcp):
            await self._answer_by_mcp(scope, response, send_logged)
        else:
            await self.django.send(response, receive, send_logged)

    async def _size_limit(self, scope: Any) -> int:
        if scope["path"] in UPLOADS and await self.django.on_thread(partial(_may_upload, scope)):
            return limits.UPLOAD_BYTES
        return limits.REQUEST_BYTES

    async def _answer_by_mcp(self, scope: Any, admitted: ForMcp, send: Any) -> None:
        """Replay the body, which Django has already read, to the SDK."""
        from mcp_bridge.http import VISIT

        pending: asyncio.Queue[Any] = asyncio.Queue()
        pending.put_nowait({"type": "http.request", "body": admitted.asked})
        await self.mcp.handle_request({**scope, VISIT: admitted.visit}, pending.get, send)


def _limited(scope: Any, receive: Any, send: Any, limit: int) -> Any:
    """Wrap `receive`, so that a body past `limit` gets a 413 and looks to Django like a hang-up."""
    declared = int(dict(scope["headers"]).get(b"content-length", 0))
    received = 0

    async def receive_limited() -> Any:
        nonlocal received
        message = {} if declared > limit else await receive()
        received += len(message.get("body", b""))
        if max(declared, received) <= limit:
            return message
        reason = str(limits.too_large("request", limit))
        refusal = errors.early_refusal(without_body(scope), 413, reason)
        fields = {**guards.HEADERS, **refusal.headers}
        headers = [(name.encode(), value.encode()) for name, value in fields.items()]
        await send({"type": "http.response.start", "status": 413, "headers": headers})
        await send({"type": "http.response.body", "body": refusal.content})
        return {"type": "http.disconnect"}

    return receive_limited


def _may_upload(scope: Any) -> bool:
    """Whether the sender may send a large body. Django spools it to disk before any guard runs."""
    with contextlib.suppress(StoreError, UnicodeError, DisallowedHost), explained():
        if not access.is_team():
            return True
        token = auth.find(membership.secret_of(without_body(scope), cookies=True))
        return token is not None and not token.propose_only
    return False


def _log(scope: Any, request: HttpRequest | None, status: int, seconds: float) -> None:
    """Log one reply. It names the route's pattern, since a path or a query may hold a secret."""
    match = request.resolver_match if request else None
    visit = request.META.get(visits.KEY) if request else None
    route = f"/{match.route}" if match else "-"
    if scope["path"].startswith("/rpc/") and match and match.kwargs["operation"] in OPERATIONS:
        route = scope["path"]
    address = scope["client"][0] if scope.get("client") else "-"
    member = visit.name if visit else "-"
    requests.info(
        "%s %s %s %s %d %.0f ms", address, member, scope["method"], route, status, 1000 * seconds
    )


def with_files(application: Application) -> ServeStaticASGI:
    """Serve each installed app's static files in front of `application`."""
    # Installers such as uv may link a package's files instead of copying them.
    app = ServeStaticASGI(application, allow_all_origins=False, allow_unsafe_symlinks=True)
    for config in apps.get_app_configs():
        folder = Path(config.path, "static")
        if folder.is_dir():
            app.add_files(folder, settings.STATIC_URL)
    return app
