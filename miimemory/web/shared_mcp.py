"""The web server of `mcp --http`: one route, behind a token and the explorer's guards."""

import asyncio
import secrets
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import constant_time_compare
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import JSONResponse

from mcp_bridge import shared
from mcp_bridge.http import VISIT
from mcp_bridge.tools import Json
from memories import database
from memories.callers.caller import Caller
from memories.callers.store import Remote, Store
from memories.errors import StoreError
from miimemory.web import access, guards, launch
from miimemory.web.handler import without_body
from teams import tokens

PATH = "/mcp"
GRACE_SECONDS = 20
"""How long calls that are under way may take to finish once the server is told to stop."""


class Application:
    """Hands a request to the MCP SDK, unless it is from another site or lacks the token."""

    def __init__(self, manager: StreamableHTTPSessionManager, token: str) -> None:
        self._manager, self._token = manager, token

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        # The query is left out, since nothing reads it and Django raises for a malformed one.
        request = without_body({**scope, "query_string": b""})
        if objection := guards.objection_to(request) or self._objection_to(request):
            status, message = objection
            headers = guards.HEADERS | ({"WWW-Authenticate": "Bearer"} if status == 401 else {})
            await JSONResponse({"error": message}, status, headers)(scope, receive, send)
            return
        folder, session = access.named_place(request)
        client = shared.Whereabouts(folder.strip(), session.strip())
        await self._manager.handle_request({**scope, VISIT: client}, receive, send)

    def _objection_to(self, request: HttpRequest) -> guards.Objection | None:
        if request.path.removesuffix("/") != PATH:
            return 404, f"There is nothing at this address; MCP is at {PATH}."
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not constant_time_compare(token.strip(), self._token):
            return 401, (
                "Send `Authorization: Bearer TOKEN`, with the server's MII_MEMORY_TOKEN or else"
                " the token that it printed."
            )
        return None


def serve(host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until Ctrl-C or SIGTERM. `say` gets the lines that tell how to connect."""
    public = launch.public_host()
    listener = launch.listen(host, port, needs_login=lambda: True)
    own = urlsplit(launch.address_of(listener)).netloc.rpartition(":")[0]
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, own, *filter(None, [public])]
    toolbox = shared.SharedToolbox(Path.cwd())
    try:
        asyncio.run(_serve(toolbox, listener, say))
    finally:
        toolbox.close()


async def _serve(
    toolbox: shared.SharedToolbox, listener: socket.socket, say: Callable[[str], None]
) -> None:
    opened = await toolbox.run(_check_store)
    token = settings.TOKEN or secrets.token_urlsafe(24)
    manager = shared.manager(toolbox)
    config = uvicorn.Config(
        Application(manager, token),
        http=launch.HTTP_PARSER,
        ws="none",
        lifespan="off",
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    launch.prepare_logs()
    # Once it has stopped, uvicorn raises the signal again, which would otherwise end the process.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, server.handle_exit)

    made = f"{token} (for this run; set MII_MEMORY_TOKEN for one that lasts)"
    say(
        f"mii-memory mcp listening on {launch.address_of(listener)}{PATH}\n"
        f"  Store:      {opened['store']}\n"
        f"  Workspace:  {opened['workspace']}\n"
        f"  Token:      {'the one in MII_MEMORY_TOKEN' if settings.TOKEN else made}\n"
        "  Stop:       Ctrl-C"
    )
    async with manager.run():
        await server.serve([listener])


def _check_store(store: Store, caller: Caller) -> Json:
    """Name the store and the workspace. Refuses a token that would gain rights here."""
    if isinstance(store, Remote):
        return {"store": store.url, "workspace": caller.workspace.reference}
    if settings.TOKEN and tokens.was_issued(settings.TOKEN):
        raise StoreError(
            "MII_MEMORY_TOKEN is a member's token, which would get the first admin's rights here;"
            " choose another secret, or reach the team's store with --server."
        )
    return {"store": database.backend().name(), "workspace": caller.workspace.reference}
