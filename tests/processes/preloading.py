"""What the warm process does ahead of time, so that its forks need not.

The lists only save time: a fork imports what they lack as usual. A module that reads a setting or
the environment while it is imported must stay out of them, since a fork has its own.
"""

import contextlib
import gc
import multiprocessing
import pkgutil
import sys
from importlib import import_module, reload

import django
from django.conf import settings

COMMON = """
    django.db.migrations.executor django.db.models.sql.compiler django.db.backends.postgresql.base
    httpx2 platformdirs memories.cli.* memories.index.* memories.operations.* memories.search.*
    miimemory.stores.opening teams.rpc_client
"""
MCP = "anyio._backends._asyncio mcp_bridge.stdio mcp_bridge.toolbox"
WEB = f"{MCP} miimemory.web.launch miimemory.web.urls uvicorn.protocols.http.h11_impl"
EXCHANGE = "exchange.exporting exchange.importing exchange.vault.syncing"
MODULES_OF_COMMAND = {
    "mcp": MCP,
    "explorer": WEB,
    "serve": WEB,
    "import": EXCHANGE,
    "export": EXCHANGE,
    "sync": EXCHANGE,
}


def set_up():
    """Set Django up, and load the default model."""
    django.setup()
    stop_spinning()
    keep_default_model()


def import_modules(command):
    for name in f"{COMMON} {MODULES_OF_COMMAND.get(command, '')}".split():
        with contextlib.suppress(ImportError):
            module = import_module(name.removesuffix(".*"))
            if name.endswith(".*"):
                for child in pkgutil.iter_modules(module.__path__, f"{module.__name__}."):
                    import_module(child.name)
    if command == "serve":
        # uvicorn would start each worker in a new interpreter. tests/test_doors.py lets it.
        import_module("uvicorn._subprocess").spawn = multiprocessing.get_context("fork")
    # Otherwise the collector of each fork would touch, and so copy, all of these objects.
    gc.freeze()


def read_settings_again():
    """Give Django the settings that follow from the environment as it is now."""
    # The web server's settings import these.
    reload(sys.modules["miimemory.settings"])
    for name, value in vars(reload(sys.modules[settings.SETTINGS_MODULE])).items():
        # Django's connections already hold DATABASES, which does not depend on the environment.
        if name.isupper() and name != "DATABASES":
            setattr(settings, name, value)


def keep_default_model():
    """Load the default model, and hand it to each fork that asks for exactly these files."""
    from weights import download, layout, onnx

    if download.missing_files():
        return
    default_files = layout.find_files(download.default_folder())
    load = onnx.OnnxEncoder
    # With one thread it has no pool of threads, which a fork would lose.
    loaded = load(default_files, threads=1)
    onnx.OnnxEncoder = lambda files, *rest: loaded if files == default_files else load(files, *rest)


def stop_spinning():
    """Let onnxruntime's idle threads sleep. With every core busy, spinning doubles its cost."""
    import onnxruntime

    class SessionOptions(onnxruntime.SessionOptions):
        def __init__(self):
            super().__init__()
            self.add_session_config_entry("session.intra_op.allow_spinning", "0")

    onnxruntime.SessionOptions = SessionOptions
