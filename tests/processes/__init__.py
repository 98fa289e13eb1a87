"""Starting the command in a test without importing its libraries again each time.

A warm process (warm.py) imports the libraries once, and forks for each command. The fork is a real
process with its own environment, folder, descriptors, signals and exit status.

A command gets a fresh interpreter instead if a fork could behave differently: when the test changes
a variable that Python reads as it starts, or passes an option such as `preexec_fn`. All forks share
one hash seed, so set PYTHONHASHSEED in a test that needs another. FRESH_PROCESSES=1 turns forking
off for a whole run.
"""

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

# Variables that the interpreter or the C library reads only as a process starts.
READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_")


def start_variables(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


class Launcher:
    """Starts commands as forks of one warm process, which is itself started at first need."""

    def __init__(self):
        self._lock = threading.Lock()
        self._warm = None
        # The product sets these two before it imports numpy and onnxruntime.
        self._environment = {
            **os.environ,
            "OPENBLAS_NUM_THREADS": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def popen(self, command, *, env, cwd, stdin, stdout, stderr, **options):
        """As `subprocess.Popen`, for a Python script and binary streams."""
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        if options or not self._can_fork(env):
            return subprocess.Popen(command, env=env, cwd=cwd, **streams, **options)
        return Forked(self, command, env, cwd, streams)

    def fork(self, request, descriptors):
        with self._lock:
            if not self._warm:
                self._start_warm_process()
            socket.send_fds(self._channel, [json.dumps(request).encode()], descriptors)

    def close(self):
        if self._warm:
            self._channel.close()
            self._warm.wait()
            self._warm.stdout.close()
            self._warm = None

    def last_words(self):
        """What a warm process that died had printed."""
        return self._warm.stdout.read().decode()

    def _can_fork(self, environment):
        # Windows has no fork, and the system libraries of macOS do not survive one.
        if sys.platform != "linux" or os.environ.get("FRESH_PROCESSES"):
            return False
        return start_variables(environment) == start_variables(self._environment)

    def _start_warm_process(self):
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        script = Path(__file__).with_name("warm.py")
        with theirs:
            # Forks inherit its sys.stdin and the like, which must therefore be set up for pipes.
            self._warm = subprocess.Popen(
                [sys.executable, "-P", script, str(theirs.fileno())],
                env=self._environment,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        self._warm.stdin.close()


class Forked:
    """A fork of the warm process, with the interface of `subprocess.Popen`."""

    def __init__(self, launcher, command, env, cwd, streams):
        self.args, self.returncode = command, None
        self._waiting, self._output = threading.Lock(), None
        request = {
            "arguments": [os.fsdecode(each) for each in command],
            "environment": dict(env),
            "folder": os.path.abspath(cwd),
            "umask": _umask(),
        }
        with contextlib.ExitStack() as theirs:
            descriptors = [self._connect(name, each, theirs) for name, each in streams.items()]
            # The warm process writes two lines here: the fork's id, and later its exit status.
            descriptors.append(self._connect("_reports", subprocess.PIPE, theirs, buffering=0))
            launcher.fork(request, descriptors)
        line = self._reports.readline()
        assert line, f"The warm process ended: {launcher.last_words()}"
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
