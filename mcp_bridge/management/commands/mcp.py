"""The command `mcp`."""

import asyncio
import contextlib
import gc
import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from memories.cli.base import StoreCommand
from memories.index import embedder

PATIENCE_SECONDS = 25
"""After waiting this long for the model, tools go on by keyword, before a client gives up."""


class Command(StoreCommand):
    help = "Serve the memory tools to an agent, over MCP on standard input and output."
    examples = """
        mcp
        mcp --db ~/.mii-memory.db
    """

    def run(self, options: Namespace) -> None:
        provider = embedder.provider()
        provider.patience = PATIENCE_SECONDS
        if not settings.SERVER:
            provider.start()
            # Two threads that import at once take longer than one after the other.
            provider.imported.wait(0 if provider.switched_off else 0.5)

        with _quick_imports():
            from mcp_bridge.stdio import Connection
            from mcp_bridge.toolbox import Toolbox

        toolbox = Toolbox(Path.cwd())
        # It stays open: the thread that reads it may still be blocked there when the process ends.
        lines = open(os.dup(0), "rb")  # noqa: SIM115
        try:
            asyncio.run(Connection(toolbox, self.output).serve(lines))
        finally:
            toolbox.close()


@contextlib.contextmanager
def _quick_imports() -> Iterator[None]:
    """Import the SDK with no garbage collection, and build its models only when they are used.

    It defines hundreds of pydantic models, and a server validates with a dozen.
    """
    gc.disable()
    import pydantic

    pydantic.BaseModel.model_config["defer_build"] = True
    yield
    del pydantic.BaseModel.model_config["defer_build"]
    gc.freeze()
    gc.enable()
