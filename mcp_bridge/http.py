"""A team server's MCP over HTTP. It keeps no state, so that any worker can answer any request."""

from collections.abc import Awaitable, Callable

import mcp_types as types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from mcp_bridge import toolbox
from mcp_bridge.server import Context, offering, result_of
from mcp_bridge.tools import INSTRUCTIONS, TOOLS, Json

VISIT = "mii_memory.mcp"
"""Where the web server puts whom a request is from, in its ASGI scope."""


def manager(
    on_thread: Callable[[Callable[[], Json], bool], Awaitable[Json]],
) -> StreamableHTTPSessionManager:
    """The SDK's handler of requests.

    `on_thread` runs work where it may use the database, and is told whether that only reads.
    """

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        visit = context.request.scope[VISIT]  # type: ignore[union-attr]

        def run() -> Json:
            return toolbox.perform(toolbox.work_of(TOOLS, call.name, call.arguments), lambda: visit)

        reads = call.name in TOOLS and TOOLS[call.name].read_only
        return await result_of(on_thread(run, reads))

    return StreamableHTTPSessionManager(
        offering(TOOLS, INSTRUCTIONS, on_call_tool=call_tool),
        json_response=True,
        stateless=True,
        # The web server's own guards have seen the Host and the Origin.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
