"""What connecting or disconnecting some clients would make of their files. Nothing is written."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, MutableMapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from mcp_bridge.connecting import texts
from mcp_bridge.connecting.clients import CLIENTS, Client, Places
from mcp_bridge.connecting.configs import File
from memories.errors import InvalidError

NAME = "mii-memory"
FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
"""Some clients start a server with few variables, and it must find what the hooks find."""

_OUR_HOOK = re.compile(r"(?:mii-memory|manage\.py)\b.* hook (?:session-start|prompt|pre-edit)\b")

Json = MutableMapping[str, Any]


def own_command() -> list[str]:
    """By its whole path, since an editor does not have the shell's PATH."""
    program = os.path.abspath(sys.argv[0])
    return [sys.executable, program] if program.endswith(".py") else [program]


def is_our_hook(entry: object) -> bool:
    return isinstance(entry, dict) and bool(_OUR_HOOK.search(str(entry.get("command"))))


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
            file.change(partial(self._server, client, file))
            if client.hooks:
                file = self._file(client, client.hooks)
                file.change(partial(self._hooks, name, file))
            for places, text in client.files.items():
                self._own(self._file(client, places), text)
        return self

    def _file(self, client: Client, places: Places) -> File:
        path = path_of(client, places, self.project)
        if self.project and not Path(os.path.realpath(path)).is_relative_to(self.project):
            raise InvalidError(f"{path} is a link out of the project, so nothing was changed.")
        if path not in self.files:
            self.files[path] = File.at(path, blank=self.blank)
        return self.files[path]

    def _own(self, file: File, text: str) -> None:
        if file.before is None or texts.MARK in file.before:
            file.after = text.replace("COMMAND", json.dumps(self.command)) if self.command else None

    def _server(self, client: Client, file: File, config: Json) -> None:
        servers = _table(file, config, client.key)
        if not self.command:
            if servers.pop(NAME, None) is not None and not servers:
                del config[client.key]
            return
        old, listed = _table(file, servers, NAME), client.key == "mcp"
        self._refuse_other_store(file, old)
        program, *arguments = [*self.command, "mcp"]
        entry = (
            {"command": [program, *arguments]}
            if listed
            else {"command": program, "args": arguments}
        )
        variables = {name: os.environ[name] for name in FOLDER_VARIABLES if os.environ.get(name)}
        key = "environment" if listed else "env"
        variables = {**_table(file, old, key), **client.entry.get("env", {}), **variables}
        wanted = {**old, **client.entry, **entry, **({key: variables} if variables else {})}
        if old != wanted:
            config.setdefault(client.key, {})[NAME] = wanted

    def _refuse_other_store(self, file: File, entry: Json) -> None:
        """The agent would seem to have lost its memories."""
        listed = [
            each
            for key in ("command", "args")
            if isinstance(entry.get(key), list)
            for each in entry[key]
        ]
        words = [part for each in listed for part in re.split("(?<=^--db)=", str(each))]
        named = [after for each, after in pairwise(words) if each in {"--db", "--server"}]
        variables = _table(file, entry, "env")
        named += [variables[e] for e in ("MII_MEMORY_DB", "MII_MEMORY_SERVER") if e in variables]
        for store in (*named, *(entry[e] for e in ("url", "httpUrl", "serverUrl") if e in entry)):
            if os.path.expanduser(str(store)).rstrip("/") != self.store:
                raise InvalidError(
                    f"Our entry in {file.path} names another store, so nothing was changed;"
                    " give `setup` the same --db or --server, or remove that entry."
                )

    def _hooks(self, name: str, file: File, config: Json) -> None:
        client = CLIENTS[name]
        events = _table(file, config, client.hooks_key)
        for hook, (event, matcher) in client.events.items():
            if not isinstance(old := events.get(event, []), list):
                raise file.refusal(f"its {event} is not a list")
            wanted = self._hook(name, hook, matcher) if self.command else None
            if wanted and wanted in old:
                continue
            if kept := [*_without_ours(old), *filter(None, [wanted])]:
                config.setdefault(client.hooks_key, events)[event] = kept
            elif old:
                del events[event]
                if not events:
                    del config[client.hooks_key]
        if self.command:
            config.update({**client.beside_hooks, **config})
        elif config == client.beside_hooks:
            config.clear()

    def _hook(self, name: str, hook: str, matcher: str) -> dict[str, Any]:
        client, words = CLIENTS[name], [*self.command, "hook", hook, "--client", name]
        line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        command = {"type": "command", "command": line, "timeout": client.timeout}
        matching = {"matcher": matcher} if matcher else {}
        # Antigravity nests only the events that take a matcher.
        nested = client.nested and (matcher or client.hooks_key == "hooks")
        return {**matching, "hooks": [command]} if nested else {**command, **matching}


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
