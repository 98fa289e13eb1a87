"""Whether what a client's config says really works."""

import json
import os
import shlex
import shutil
import subprocess
from itertools import filterfalse, pairwise
from pathlib import Path
from typing import Any

from mcp_bridge.connecting import plans
from mcp_bridge.connecting.clients import Client
from mcp_bridge.connecting.configs import NAME, File
from memories.callers.caller import Caller
from memories.callers.store import store_name
from memories.errors import StoreError

SECONDS = 30
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "doctor", "version": "1"},
}


def check(caller: Caller, client: Client, project: Path | None, folder: Path) -> str | None:
    """What was found, or None if this config does not name us. A fault is a StoreError."""
    path = plans.path_of(client, client.servers, project)
    if not path.is_file() or NAME not in ((file := File.at(path)).before or ""):
        return None
    servers = file.value().get(client.key)
    entry = servers.get(NAME) if isinstance(servers, dict) else None
    if not isinstance(entry, dict):
        return None
    if "command" not in entry:
        return f"{file.path} names a server over HTTP, which was not tried."
    if plans.other_store(file, entry, store_name(caller)):
        raise StoreError(f"{file.path} names another store than the one that was checked.")
    given, arguments = entry["command"], entry.get("args")
    command = [
        *(given if isinstance(given, list) else [given]),
        *(arguments if isinstance(arguments, list) else []),
    ]
    tools = _greet(_trusted([str(each) for each in command], file.path, folder), file.path, folder)
    hooks = _hooks(client, project, folder)
    return f"The server in {file.path} starts and offers {tools} tools; {hooks}."


def _hooks(client: Client, project: Path | None, folder: Path) -> str:
    """Their absence is a fault only where `setup` has been, and not in a config made by hand."""
    own = [plans.path_of(client, places, project).is_file() for places in client.files]
    whole = all(own)
    if client.hooks:
        file = File.at(plans.path_of(client, client.hooks, project))
        lines = list(plans.hook_lines(file.value()))
        for line in filterfalse(plans.is_compound, lines):
            _trusted(shlex.split(line, posix=os.name != "nt"), file.path, folder)
        whole = len(lines) >= len(client.events)
    if any(own) and not whole:
        raise StoreError(f"{client.title} lacks hooks that `setup` had added.")
    return "its hooks are there" if whole else "`setup` would add its hooks"


def _trusted(command: list[str], config: Path, folder: Path) -> list[str]:
    """A cloned repository's config must not get `doctor` to run a program of its own."""
    own = plans.own_command()
    if not (program := shutil.which(os.path.expanduser(command[0] if command else ""))):
        raise StoreError(f"The program that {config} names is not there.")
    found = Path(os.path.abspath(program))
    installed = found.stem == NAME and not found.is_relative_to(folder)
    if not (installed or [str(found), *command[1:]][: len(own)] == own):
        raise StoreError(f"{config} names another program than mii-memory, which was not started.")
    return [str(found), *command[1:]]


def _greet(command: list[str], config: Path, folder: Path) -> int:
    words = [each for each in command[1:] if not each.startswith("-")]
    options = {
        after for each, after in pairwise(command) if each.startswith("--") and "=" not in each
    }
    if [each for each in words if each not in options and each not in plans.own_command()] != [
        "mcp"
    ]:
        raise StoreError(f"The command in {config} is not `mii-memory mcp`.")
    requests: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": _HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    lines = "".join(f"{json.dumps({'jsonrpc': '2.0', **each})}\n" for each in requests)
    try:
        done = subprocess.run(
            [*command, "--embeddings=none"],
            input=lines,
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )
        return len(json.loads(done.stdout.splitlines()[-1])["result"]["tools"])
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError):
        raise StoreError(f"The command in {config} does not answer as an MCP server.") from None
