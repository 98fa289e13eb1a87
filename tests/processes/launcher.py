"""The tests' side of the warm process: asking for a fork, and talking to it."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from miimemory.main import GLOBAL_OPTIONS, WEB_COMMANDS, commands

ROOT = Path(__file__).parents[2]
# Variables that the interpreter or the C library reads only as a process starts.
READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_")


def start_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


def command_in(arguments):
    """The first argument that is not a global option or its value, if it names a command."""
    remaining = map(os.fsdecode, arguments)
    for argument in remaining:
        if argument in GLOBAL_OPTIONS:
            next(remaining, None)
        elif not argument.startswith("--"):
            return argument if argument in commands() else None
    return None


class Launcher:
    """Starts each command as a fork of a warm process where it can, and afresh otherwise."""

    def __init__(self):
        # The product sets these two before it imports numpy and onnxruntime.
        environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        environment.pop("MII_MEMORY_URL", None)  # It turns on settings that a fork could not undo.
        self._start_variables = start_variables(environment)
        self._lean = WarmProcess(environment, "miimemory.settings")
        self._web = WarmProcess(environment, "miimemory.web.settings")

    def popen(self, arguments, *, env, cwd, stdin, stdout, stderr, **options):
        """As `subprocess.Popen`, for the installed command and binary streams."""
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        command = command_in(arguments[1:])
        if options or not command or not self._can_fork(env):
            return subprocess.Popen(arguments, env=env, cwd=cwd, **streams, **options)
        request = {
            "command": command,
            "arguments": [os.fsdecode(each) for each in arguments],
            "environment": dict(env),
            "folder": os.path.abspath(cwd),
            "umask": _umask(),
        }
        return Forked(self._web if command in WEB_COMMANDS else self._lean, request, streams)

    def close(self):
        self._lean.close()
        self._web.close()

    def _can_fork(self, environment):
        # Windows has no fork, and the system libraries of macOS do not survive one.
        if sys.platform != "linux" or os.environ.get("FRESH_PROCESSES"):
            return False
        return start_variables(environment) == self._start_variables


class WarmProcess:
    """A warm process for one module of settings. It starts when it is first needed."""

    def __init__(self, environment, settings):
        self._environment = environment | {"DJANGO_SETTINGS_MODULE": settings}
        self._lock = threading.Lock()
        self._process = None

    def fork(self, request, descriptors):
        with self._lock:
            if not self._process:
                self._start()
            socket.send_fds(self._channel, [json.dumps(request).encode()], descriptors)

    def close(self):
        if self._process:
            self._channel.close()
            self._process.wait()
            self._process.stdout.close()
            self._process = None

    def last_words(self):
        """What it printed before it died."""
        return self._process.stdout.read().decode()

    def _start(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            # Forks inherit its sys.stdin and the like, which must therefore be set up for pipes.
            self._process = subprocess.Popen(
                [sys.executable, "-m", "tests.processes.warm", str(theirs.fileno())],
                env=self._environment,
                cwd=ROOT,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        self._process.stdin.close()


class Forked:
    """A fork of the warm process, with the interface of `subprocess.Popen`."""

    def __init__(self, warm, request, streams):
        self.args, self.returncode = request["arguments"], None
        self._waiting, self._output = threading.Lock(), None
        with contextlib.ExitStack() as theirs:
            descriptors = [self._connect(name, each, theirs) for name, each in streams.items()]
            # The warm process writes two lines here: the fork's id, and later its exit status.
            descriptors.append(self._connect("_reports", subprocess.PIPE, theirs, buffering=0))
            warm.fork(request, descriptors)
        line = self._reports.readline()
        assert line, f"The warm process ended: {warm.last_words()}"
        self.pid = int(line)

    def _connect(self, name, stream, theirs, buffering=-1):
        """The fork's descriptor for a stream. Our end of a pipe becomes the attribute `name`."""
        setattr(self, name, None)
        if stream == subprocess.DEVNULL:
            descriptor = os.open(os.devnull, os.O_RDWR)
        elif stream != subprocess.PIPE:
            descriptor = os.dup(stream.fileno())
        elif name == "stdin":
            descriptor, ours = os.pipe()
            setattr(self, name, os.fdopen(ours, "wb", buffering))
        else:
            ours, descriptor = os.pipe()
            setattr(self, name, os.fdopen(ours, "rb", buffering))
        theirs.callback(os.close, descriptor)
        return descriptor

    def wait(self, timeout=None):
        if self.returncode is None:
            watched = select.poll()
            watched.register(self._reports)
            if not watched.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._waiting:
                if self.returncode is None:
                    self.returncode = int(self._reports.readline())
        return self.returncode

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def send_signal(self, number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, input=None, timeout=None):
        if not self._output:
            # A thread for each pipe, since any of them may fill up while we wait on another.
            threads = ThreadPoolExecutor(3)
            threads.submit(_write_all, self.stdin, input or b"")
            self._output = [threads.submit(_read_all, each) for each in (self.stdout, self.stderr)]
            threads.shutdown(wait=False)
        self.wait(timeout)
        return tuple(each.result(timeout) for each in self._output)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for stream in filter(None, (self.stdout, self.stderr, self.stdin)):
            with contextlib.suppress(BrokenPipeError):
                stream.close()
        self.wait()
        self._reports.close()


def _write_all(stream, data):
    if stream and not stream.closed:
        with contextlib.suppress(BrokenPipeError), stream:
            stream.write(data)


def _read_all(stream):
    if not stream or stream.closed:
        return None
    with stream:
        return stream.read()


def _umask():
    # os.umask reads it only by changing it, under the feet of other threads.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("Umask:")[2].split()[0], 8)
