"""What connecting or disconnecting some clients would make of their files. Nothing is written."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from mcp_bridge.connecting import own_files
from mcp_bridge.connecting.clients import CLIENTS, Client, Places
from mcp_bridge.connecting.configs import NAME, File
from memories.errors import InvalidError

FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
"""Some clients start a server with few variables, and it must find what the hooks find."""

_OUR_PROGRAM = re.compile(r"(?:mii-memory|manage\.py)\b")
_HOOK_COMMAND = re.compile(r" hook (?:session-start|prompt|pre-edit)\b")

Json = MutableMapping[str, Any]


def own_command() -> list[str]:
    """By its whole path, since an editor does not have the shell's PATH."""
    program = os.path.abspath(sys.argv[0])
    return [sys.executable, program] if program.endswith(".py") else [program]


def is_our_hook(entry: object) -> bool:
    """Whether a config's entry has a line that names our program, and then one of its hooks."""
    if not isinstance(entry, dict):
        return False
    # Two searches, since one pattern with `.*` between them would take quadratic time.
    for line in str(entry.get("command")).split("\n"):
        program = _OUR_PROGRAM.search(line)
        if program and _HOOK_COMMAND.search(line, program.end()):
            return True
    return False


def hook_lines(value: Any) -> Iterator[str]:
    if is_our_hook(value):
        yield str(value["command"])
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from hook_lines(each)


def is_compound(line: str) -> bool:
    """Whether a hook does more than run ours, which makes it the user's."""
    return bool(re.search("[;&|\n]", re.sub("""'[^']*'|"[^"]*\"""", "", line)))


def options_of(file: File, entry: Json) -> dict[str, str]:
    """The global options of a server's entry, from its variables and its command."""
    variables = {**_table(file, entry, "env"), **_table(file, entry, "environment")}
    lists = (entry[key] for key in ("command", "args") if isinstance(entry.get(key), list))
    words = [str(each) for each in chain(*lists)]
    words = [part for e in words for part in (e.split("=", 1) if e.startswith("--") else [e])]
    return {
        **{e.replace("MII_MEMORY_", "--").lower(): str(each) for e, each in variables.items()},
        **{each: after for each, after in pairwise(words) if each.startswith("--")},
    }


def other_store(file: File, entry: Json, store: str) -> bool:
    options = options_of(file, entry)
    named = [options[each] for each in ("--db", "--server") if each in options]
    named += [str(entry[each]) for each in ("url", "httpUrl", "serverUrl") if each in entry]
    return any(os.path.expanduser(each).rstrip("/") != store for each in named)


def path_of(client: Client, places: Places, project: Path | None) -> Path:
    path = client.path(places, project)
    commented = path.with_suffix(".jsonc")
    return commented if path.stem == "opencode" and commented.exists() else path


@dataclass
class Plan:
    project: Path | None
    """None for the user's own files."""
    command: Sequence[str]
    """Empty to remove what was written before."""
    store: str = ""
    blank: bool = False
    """Whether to start from no files, which gives the snippets."""
    files: dict[Path, File] = field(default_factory=dict)

    def add(self, names: Iterable[str]) -> "Plan":
        for name in names:
            client = CLIENTS[name]
            file = self._file(client, client.servers)
            command = self._command(client, file)
            file.change(partial(_server, client, file, command))
            if client.hooks:
                file = self._file(client, client.hooks)
                file.change(partial(_hooks, name, file, command))
            for places, text in client.files.items():
                file = self._file(client, places)
                if file.before is None or own_files.MARK in file.before:
                    file.after = text.replace("COMMAND", json.dumps(command)) if command else None
        return self

    def _file(self, client: Client, places: Places) -> File:
        path = path_of(client, places, self.project)
        if self.project and not Path(os.path.realpath(path)).is_relative_to(self.project):
            raise InvalidError(f"{path} is a link out of the project, so nothing was changed.")
        if path not in self.files:
            self.files[path] = File.at(path, blank=self.blank)
        return self.files[path]

    def _command(self, client: Client, file: File) -> list[str]:
        """An entry's own workspace and model stay, and the hooks get them too."""
        if not self.command:
            return []
        old = _table(file, _table(file, file.value(), client.key), NAME)
        if other_store(file, old, self.store):
            raise InvalidError(
                f"Our entry in {file.path} names another store, so nothing was changed;"
                " give `setup` the same --db or --server, or remove that entry."
            )
        kept = [
            (option, value)
            for option, value in options_of(file, old).items()
            if option in {"--workspace", "--embeddings"} - {*self.command} and "${" not in value
        ]
        return [*self.command, *chain(*kept)]


def _server(client: Client, file: File, command: list[str], config: Json) -> None:
    servers = _table(file, config, client.key)
    if not command:
        if servers.pop(NAME, None) is not None and not servers:
            del config[client.key]
        return
    old, listed = _table(file, servers, NAME), client.key == "mcp"
    program, *arguments = [*command, "mcp"]
    entry = (
        {"command": [program, *arguments]} if listed else {"command": program, "args": arguments}
    )
    variables = {name: os.environ[name] for name in FOLDER_VARIABLES if os.environ.get(name)}
    key = "environment" if listed else "env"
    variables = {**client.entry.get("env", {}), **_table(file, old, key), **variables}
    wanted = {**old, **client.entry, **entry, **({key: variables} if variables else {})}
    config.setdefault(client.key, {})[NAME] = wanted


def _hooks(name: str, file: File, command: list[str], config: Json) -> None:
    client = CLIENTS[name]
    events = _table(file, config, client.hooks_key)
    for hook, (event, matcher) in client.events.items():
        if not isinstance(old := events.get(event, []), list):
            raise file.refusal(f"its {event} is not a list")
        wanted = _hook(name, [*command, "hook", hook], matcher) if command else None
        if (wanted and wanted in old) or any(map(is_compound, hook_lines(old))):
            continue
        if kept := [*_without_ours(old), *filter(None, [wanted])]:
            config.setdefault(client.hooks_key, events)[event] = kept
        elif old:
            del events[event]
            if not events:
                del config[client.hooks_key]
    if command:
        config.update({**client.beside_hooks, **config})
    elif config == client.beside_hooks:
        config.clear()


def _hook(name: str, command: list[str], matcher: str) -> dict[str, Any]:
    client, words = CLIENTS[name], [*command, "--client", name]
    line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
    entry = {"type": "command", "command": line, "timeout": client.timeout}
    matching = {"matcher": matcher} if matcher else {}
    # Antigravity nests only the events that take a matcher.
    nested = client.nested and (matcher or client.hooks_key == "hooks")
    return {**matching, "hooks": [entry]} if nested else {**entry, **matching}


def _table(file: File, config: Json, key: str) -> Json:
    if not isinstance(found := config.get(key, {}), MutableMapping):
        raise file.refusal(f"its {key} is not an object")
    return found


def _without_ours(entries: list[Any]) -> Iterable[Any]:
    for entry in entries:
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        if isinstance(inner, list) and any(map(is_our_hook, inner)):
            if others := [each for each in inner if not is_our_hook(each)]:
                yield {**entry, "hooks": others}
        elif not is_our_hook(entry):
            yield entry
