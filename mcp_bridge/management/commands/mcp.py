import asyncio
import os
from argparse import Namespace
from pathlib import Path

from memories import model
from memories.cli.base import StoreCommand

PATIENCE_SECONDS = 25
"""After waiting this long for the model, tools go on by keyword, before a client gives up."""


class Command(StoreCommand):
    help = "Serve the memory tools to an agent, over MCP on standard input and output."
    examples = """
        mcp
        mcp --db ~/.mii-memory.db
    """

    def run(self, options: Namespace) -> None:
        from mcp_bridge.stdio import Connection
        from mcp_bridge.toolbox import Toolbox

        # Only now: two threads that import at once take longer than one after the other.
        model.provider().patience = PATIENCE_SECONDS
        model.provider().start()
        toolbox = Toolbox(Path.cwd())
        try:
            asyncio.run(Connection(toolbox, self.output).serve(open(os.dup(0), "rb")))  # noqa: SIM115
        finally:
            toolbox.close()
