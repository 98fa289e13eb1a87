"""The warm process: it imports the libraries of each command once, and forks to run the command.

It imports nothing of the product, so each fork reads its own settings and starts as a user's
command does. The lists below only save time: what they lack, the fork imports as usual.
"""

import contextlib
import gc
import json
import os
import runpy
import signal
import socket
import sys
import time
from importlib import import_module
from pathlib import Path

LIBRARIES = """
    django.contrib.auth.hashers django.core.management django.db.backends.sqlite3.base
    django.db.migrations.executor django.db.models django.urls django.utils.log
    django.db.models.sql.compiler dataclasses concurrent.futures.thread numpy.typing onnxruntime
    platformdirs Stemmer tokenizers httpx2 psycopg django.db.backends.postgresql.base
"""
MCP = "anyio._backends._asyncio mcp.server"
WEB = """
    django.contrib.admin django.contrib.messages django.core.handlers.asgi django.views.generic
    django.test filelock gripcontrol pathspec pydantic.main servestatic
    uvicorn.protocols.http.h11_impl yaml zstandard
"""
LIBRARIES_OF_COMMAND = {"mcp": MCP, "explorer": f"{MCP} {WEB}", "serve": WEB}
LARGEST_REQUEST = 1 << 20

reports = {}
"""For each running fork, the descriptor on which its exit status is awaited."""


def serve(channel):
    """Fork for each request. Only a fork returns from here, with its request and its streams."""
    signal.signal(signal.SIGCHLD, report_exits)
    while True:
        message, descriptors, _, _ = socket.recv_fds(channel, LARGEST_REQUEST, 4)
        if not message:
            os._exit(0)
        request = json.loads(message)
        *streams, report = descriptors
        preload(request["arguments"])

        # An exit must not be handled before the fork is in `reports`.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        pid = os.fork()
        reports[pid] = report
        if pid == 0:
            return request, streams
        tell(report, pid)
        for each in streams:
            os.close(each)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])


def preload(arguments):
    wanted = [LIBRARIES, *(LIBRARIES_OF_COMMAND.get(each, "") for each in arguments)]
    for name in " ".join(wanted).split():
        with contextlib.suppress(ImportError):
            import_module(name)
    # Otherwise the collector of each fork would touch, and so copy, all of these objects.
    gc.freeze()


def stop_spinning():
    """Let onnxruntime's idle threads sleep. With every core busy, spinning doubles its cost."""
    import onnxruntime

    class SessionOptions(onnxruntime.SessionOptions):
        def __init__(self):
            super().__init__()
            self.add_session_config_entry("session.intra_op.allow_spinning", "0")

    onnxruntime.SessionOptions = SessionOptions


def report_exits(*_):
    with contextlib.suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if report := reports.pop(pid, None):
                tell(report, os.waitstatus_to_exitcode(status))
                os.close(report)


def tell(report, number):
    with contextlib.suppress(BrokenPipeError):
        os.write(report, b"%d\n" % number)


def become(request, streams):
    """Give this fork what a new process would have been started with."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    for number, descriptor in enumerate(streams):
        os.dup2(descriptor, number)
    for descriptor in (*streams, *reports.values()):
        os.close(descriptor)
    os.chdir(request["folder"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["environment"])
    time.tzset()
    script = request["arguments"][0]
    name_process(os.path.basename(script))
    sys.argv, sys.orig_argv = request["arguments"], [sys.executable, *request["arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    gc.enable()


def name_process(name):
    Path("/proc/self/comm").write_text(name)


if __name__ == "__main__":
    gc.disable()
    # Hooks know their client as the nearest process above them that is no shell. With this name,
    # that is the test's process for a fork, as it is for a fresh interpreter.
    name_process("sh")
    stop_spinning()
    with socket.socket(fileno=int(sys.argv[1])) as channel:
        become(*serve(channel))
    runpy.run_path(sys.argv[0], run_name="__main__")
