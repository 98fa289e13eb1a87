"""The tools as a server of the official SDK."""

import contextlib
from collections.abc import Awaitable, Mapping
from typing import Any

import mcp_types as types
from django.conf import settings
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from mcp_bridge import arguments, conversation_tools, project_tools, resources
from mcp_bridge.toolbox import TOOLS, Toolbox
from mcp_bridge.tools import INSTRUCTIONS, Json, Tool
from memories.errors import StoreError
from memories.output.serializers import compact

ROOTS_SECONDS = 5
"""How long to wait for a client's root folders, before going on in the current one."""

ALL_INSTRUCTIONS = INSTRUCTIONS + project_tools.INSTRUCTIONS + conversation_tools.INSTRUCTIONS

Context = ServerRequestContext[Any]


class Handlers:
    """Answers tool calls over stdio, after asking the client which folders it works in."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._roots_due = not settings.WORKSPACE

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Run a tool. The first call, and the first after the roots change, asks for the roots."""
        capabilities = context.session.client_capabilities
        if self._roots_due and capabilities and capabilities.roots is not None:
            if context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                answer: object = await _ask_for_roots(context)
            elif call.input_responses is None:
                # These revisions have no requests from the server: the client answers and retries.
                return types.InputRequiredResult(input_requests={"roots": types.ListRootsRequest()})
            else:
                answer = call.input_responses.get("roots")
            self._roots_due = False
            if isinstance(answer, types.ListRootsResult):
                self._toolbox.use_roots([str(root.uri) for root in answer.roots])

        return await result_of(self._toolbox.call(call.name, call.arguments))

    async def roots_changed(self, context: Context, _: object) -> None:
        self._roots_due = not settings.WORKSPACE


async def result_of(running: Awaitable[Json]) -> types.CallToolResult:
    """A tool's reply, or the message of its failure, as one block of text."""
    try:
        text, failed = compact(await running), False
    except StoreError as error:
        text, failed = str(error), True
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)], is_error=failed
    )


def offering(tools: Mapping[str, Tool], instructions: str, **handlers: Any) -> Server[Any]:
    """A server that lists these tools, and has the given handlers for everything else."""

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in tools.items()])

    server: Server[Any] = Server(
        "mii-memory",
        version=settings.VERSION,
        instructions=instructions,
        on_list_tools=list_tools,
        **handlers,
    )
    server.middleware.clear()  # The SDK's default is OpenTelemetry tracing.
    return server


def build_server(toolbox: Toolbox) -> Server[Any]:
    """The stdio server, with every tool, the resources and the prompt."""
    handlers = Handlers(toolbox)
    server = offering(
        TOOLS,
        ALL_INSTRUCTIONS,
        on_call_tool=handlers.call_tool,
        **resources.handlers(lambda context: toolbox),
    )
    server.add_notification_handler(
        "notifications/roots/list_changed", types.NotificationParams, handlers.roots_changed
    )
    return server


def _described(name: str, tool: Tool) -> types.Tool:
    # Codex asks its user before each write of a tool that may reach an open world, the default.
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=arguments.schema(tool.arguments),
        annotations=hints,
    )


async def _ask_for_roots(context: Context) -> types.ListRootsResult | None:
    """The client's root folders, or None if it gives no usable answer in time."""
    with contextlib.suppress(MCPError, ValidationError, TimeoutError):
        return await context.session.send_request(
            types.ListRootsRequest(),
            types.ListRootsResult,
            request_read_timeout_seconds=ROOTS_SECONDS,
        )
    return None
