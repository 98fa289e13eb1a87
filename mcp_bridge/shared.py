"""All that the stdio server offers, for several clients at once over Streamable HTTP."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mcp_types as types
from django.conf import settings
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.exceptions import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from mcp_bridge import resources
from mcp_bridge.http import VISIT
from mcp_bridge.server import ALL_INSTRUCTIONS, Context, offering, result_of
from mcp_bridge.toolbox import TOOLS, Toolbox, Work
from mcp_bridge.tools import Json
from memories import limits
from memories.callers.caller import Caller, agent_in
from memories.callers.workspaces import as_path
from memories.errors import InvalidError
from memories.records import Mode

MOST_SESSIONS = 1000
"""Past this, a new client gets a 503 until a session ends."""
SESSION_IDLE_SECONDS = 4 * 3600
"""A session ends after this long with no request and no open stream. It outlasts a long break."""

NO_SESSION = "no-session"
"""Stands in for a session where there is none. Nothing can be stored under it."""
NEEDS_SESSION = (
    "This revision of MCP has no sessions; name one of your own in the header X-Mii-Session,"
    " or connect with `initialize`."
)


@dataclass(frozen=True)
class Whereabouts:
    """The folder and the session that a client works in. Each is empty if it names none."""

    folder: str = ""
    session: str = ""


class SharedToolbox(Toolbox):
    """One store and one thread for all clients. Each call runs where its own client is."""

    def __init__(self, folder: Path) -> None:
        self._client = Whereabouts()
        """That of the call in hand. Upkeep goes on in the workspace of the last one."""
        super().__init__(folder)
        # Over HTTP nobody learns whether a reply arrived, so `alerts_get` clears alerts at once.
        self._tools = TOOLS

    async def call_for(self, client: Whereabouts, name: str, given: object) -> Json:
        """Run the named tool for a client."""
        if not client.session and _needs_session(name, given):
            raise InvalidError(NEEDS_SESSION)
        return await self._on_worker_for(client, self._job(name, given))

    async def run_for(self, client: Whereabouts, work: Work) -> Json:
        """Run work on the store for a client."""
        return await self._on_worker_for(client, lambda: self._run(work))

    async def _on_worker_for(self, client: Whereabouts, job: Callable[[], Json]) -> Json:
        def as_client() -> Json:
            self._client = client
            return job()

        return await self._on_worker(as_client)

    def _in_session(self, caller: Caller) -> Caller:
        """The server's own caller, moved to the client's session and folder."""
        session = self._client.session or NO_SESSION
        if not self._client.folder:
            return replace(caller, session=session)
        named = limits.checked("X-Mii-Workspace", self._client.folder, limits.REFERENCE_BYTES)
        folder = as_path(named, self._folder)
        if folder is None or not os.path.isdir(folder):
            raise InvalidError(
                "X-Mii-Workspace names no folder on the server's machine; give its whole path."
            )
        moved = agent_in(folder, str(folder), session)
        if settings.WORKSPACE and moved.workspace.reference != caller.workspace.reference:
            raise InvalidError(
                "This server was started for one workspace, and X-Mii-Workspace names another;"
                " leave that header out, or start the server without --workspace."
            )
        return moved


@dataclass(frozen=True)
class ClientsTools:
    """The toolbox as one client uses it."""

    toolbox: SharedToolbox
    client: Whereabouts

    async def call(self, name: str, given: object) -> Json:
        return await self.toolbox.call_for(self.client, name, given)

    async def run(self, work: Work) -> Json:
        return await self.toolbox.run_for(self.client, work)


def manager(toolbox: SharedToolbox) -> StreamableHTTPSessionManager:
    """The SDK's handler of requests. Each must have its `Whereabouts` under VISIT in its scope."""

    def tools_of(context: Context) -> ClientsTools:
        return ClientsTools(toolbox, _whereabouts(context))

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        return await result_of(tools_of(context).call(call.name, call.arguments))

    server = offering(
        TOOLS, ALL_INSTRUCTIONS, on_call_tool=call_tool, **resources.handlers(tools_of)
    )
    server.middleware.append(_steer_to_a_session)
    return StreamableHTTPSessionManager(
        server,
        json_response=True,
        # The web server's own guards have seen the Host and the Origin.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        session_idle_timeout=SESSION_IDLE_SECONDS,
        max_sessions=MOST_SESSIONS,
        max_request_body_size=limits.REQUEST_BYTES,
    )


def _whereabouts(context: Context) -> Whereabouts:
    """What the request's headers name. The session is otherwise that of the connection."""
    request: Any = context.request
    named: Whereabouts = request.scope[VISIT]
    if named.session or context.protocol_version not in HANDSHAKE_PROTOCOL_VERSIONS:
        return named
    return replace(named, session=request.headers.get(MCP_SESSION_ID_HEADER, ""))


async def _steer_to_a_session(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Offer a client that names no session only the revisions which give it one."""
    if ctx.method == "server/discover" and not _whereabouts(ctx).session:
        versions = {
            "supported": list(HANDSHAKE_PROTOCOL_VERSIONS),
            "requested": ctx.protocol_version,
        }
        raise MCPError(types.UNSUPPORTED_PROTOCOL_VERSION, NEEDS_SESSION, versions)
    return await call_next(ctx)


def _needs_session(name: str, given: object) -> bool:
    """Whether a call stores something in the caller's session, or asks for what is there."""
    mode = given.get("mode") if isinstance(given, Mapping) else None
    return name in {"alert_set", "alerts_get"} or str(mode).strip().lower() == Mode.SESSION
