"""The command `mcp`."""

import asyncio
import os
from argparse import Namespace
from pathlib import Path

from django.conf import settings

from mcp_bridge import footprint
from memories.cli.arguments import port_number
from memories.cli.base import Parser, StoreCommand
from memories.index import embedder

PATIENCE_SECONDS = 25
"""After waiting this long for the model, tools go on by keyword, before a client gives up."""
HOST, PORT = "127.0.0.1", 4118
"""Where `--http` listens by default. The explorer has the port before it."""


class Command(StoreCommand):
    help = "Serve the memory tools to an agent, over MCP on standard input and output or HTTP."
    examples = """
        mcp
        mcp --db ~/.mii-memory.db
        mcp --http --port 8765
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("--http", action="store_true", help="serve several agents at /mcp, behind a token")
        add("--host", help=f"with --http: the address to listen on; {HOST} by default")
        add("--port", type=port_number, help=f"with --http: {PORT} by default; 0 takes a free one")
        self.usage_error = parser.error

    def run(self, options: Namespace) -> None:
        if not options.http and (options.host, options.port) != (None, None):
            self.usage_error("--host and --port need --http")
        provider = embedder.provider()
        provider.patience = PATIENCE_SECONDS
        if not settings.SERVER:
            provider.start()
            # Two threads that import at once take longer than one after the other.
            provider.imported.wait(0 if provider.switched_off else 0.5)

        if options.http:
            self._serve_http(options.host or HOST, PORT if options.port is None else options.port)
        else:
            self._serve_stdio()

    def _serve_http(self, host: str, port: int) -> None:
        from miimemory.web import shared_mcp

        shared_mcp.serve(host, port, lambda lines: self.stderr.write(lines, style_func=str))

    def _serve_stdio(self) -> None:
        with footprint.lean_imports():
            from mcp_bridge.stdio import Connection
            from mcp_bridge.toolbox import Toolbox

        toolbox = Toolbox(Path.cwd())
        # It stays open: the thread that reads it may still be blocked there when the process ends.
        lines = open(os.dup(0), "rb")  # noqa: SIM115
        try:
            asyncio.run(Connection(toolbox, self.output).serve(lines))
        finally:
            toolbox.close()
