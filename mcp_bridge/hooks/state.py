"""What hooks keep between their runs: what a conversation was given, and which one a client is in.

A client tells its hooks the conversation's id, and its MCP server either none or, after it clears
the conversation, an old one. Both are started by the client's process, so they meet under that.
"""

import contextlib
import hashlib
import json
import os
import subprocess
import time
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

KEPT_SECONDS = 14 * 86_400
MOVES = {"clear", "resume", "fork"}
_LAUNCHERS = {"sh", "bash", "dash", "zsh", "fish", "env", "timeout", "uv", "uvx", "pipx"}


def given(conversation: str) -> set[int]:
    return {*_read("given", conversation).get("ids", ())}


def note_given(conversation: str, ids: set[int]) -> None:
    _write("given", conversation, {"ids": sorted(ids)})


def announce(workspace: str, conversation: str, source: str) -> tuple[str, str | None]:
    """For a hook: its session, and the one that it goes on from, whose alerts are its own.

    A conversation that used its server before any hook ran keeps the session made up there.
    """
    last, moved = _read("client", key := f"{_client()} {workspace}"), source in MOVES
    alias = f"{workspace} {conversation}"
    if last.get("made_up") and not moved:
        _write("alias", alias, {"session": last["session"]})
    session = _read("alias", alias).get("session", conversation)
    other = last.get("session") if last.get("session") != session else None
    # Where a process holds several conversations, nothing says which of them was cleared.
    several = bool(last.get("several") or (other and not moved))
    if not last or other or moved or last.get("by_server"):
        _write("client", key, {"session": session, "moved": moved, "several": several})
    return session, other if source == "clear" and not several else None


def followed(workspace: str, own: str, *, made_up: bool) -> str:
    """For a server: the session that its client is in now."""
    last = _read("client", key := f"{_client()} {workspace}")
    if last and not last.get("by_server"):
        return str(last["session"]) if made_up or last.get("moved") else own
    if last.get("session") != own:
        _write("client", key, {"session": own, "by_server": True, "made_up": made_up})
    return own


def prune() -> None:
    with contextlib.suppress(OSError):
        for file in _folder().iterdir():
            if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                file.unlink()


@cache
def _client() -> str:
    """The nearest process above this one that is no shell, by its id and when it started."""
    pid = os.getppid()
    with contextlib.suppress(OSError, ValueError):
        while pid > 1:
            name, parent, started = _process(pid)
            if os.path.basename(name).lstrip("-") not in _LAUNCHERS:
                return f"{pid} {started}"
            pid = parent
    return str(pid)


def _process(pid: int) -> tuple[str, int, str]:
    if os.path.exists("/proc/self/stat"):
        stat = Path(f"/proc/{pid}/stat").read_text(errors="replace")
        name, _, rest = stat.partition("(")[2].rpartition(")")
        return name, int(rest.split()[1]), rest.split()[19]
    command = ["ps", "-o", "ppid=,lstart=,comm=", "-p", str(pid)]
    parent, *words = (
        subprocess.run(command, capture_output=True, check=False).stdout.decode().split()
    )
    return " ".join(words[5:]), int(parent), " ".join(words[:5])


def _folder() -> Path:
    return user_state_path("mii-memory") / "conversations"


def _file(kind: str, key: str) -> Path:
    return _folder() / f"{kind}-{hashlib.sha256(ascii(key).encode()).hexdigest()[:24]}"


def _read(kind: str, key: str) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads(_file(kind, key).read_bytes()))
    return {}


def _write(kind: str, key: str, value: dict[str, Any]) -> None:
    file = _file(kind, key)
    with contextlib.suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (partial := file.with_suffix(f".{os.getpid()}")).write_text(json.dumps(value))
        partial.replace(file)
