import json
import os
import sys
import threading
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from django.conf import settings

from mcp_bridge.hooks import dialects, notes, state
from mcp_bridge.hooks.dialects import EDIT, PROMPT, START, Dialect
from mcp_bridge.hooks.recalling import Recall
from memories import limits
from memories.callers.caller import Caller, agent_at
from memories.callers.store import Remote, open_store, store_name
from memories.callers.workspaces import place_of
from memories.cli.base import Parser, StoreCommand
from memories.errors import InvalidError
from memories.index import embedder
from memories.output.serializers import compact
from memories.text import textfiles

SECONDS = 5
"""After these it gives what it has, and ends."""
WAITING_SECONDS = 2.5
"""For the model, and for each call to a server."""


class Command(StoreCommand):
    help = "Answer a client's hook, whose JSON comes on standard input. `setup` installs these."
    examples = """
        hook session-start
        hook pre-edit --client cursor
    """
    recall: Recall | None = None

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("event", choices=dialects.EVENTS)
        parser.add_argument("--client", default="claude", choices=list(dialects.DIALECTS))

    def run_from_argv(self, argv: list[str]) -> NoReturn:
        """Whatever goes wrong, the status is 0: a client takes 2 for a refusal."""
        self._ending = threading.Lock()
        threading.Timer(SECONDS, self._end).start()
        try:
            super().run_from_argv(argv)
        except SystemExit:
            pass
        except Exception as error:  # noqa: BLE001
            self.notify(
                [f"The hook failed ({type(error).__name__}); run `mii-memory doctor`."], "error"
            )
        self._end()

    def exit(self, status: int) -> NoReturn:
        self._end()

    def run(self, options: Namespace) -> None:
        given = _payload()
        self.event, self.dialect = options.event, dialects.dialect_of(options.client, given)
        payload = dialects.read(given)
        os.chdir(folder := _folder(payload))
        caller, earlier = _caller(folder, settings.SESSION or payload.session), None
        if not settings.SESSION:
            workspace = caller.workspace.reference
            session, earlier = state.announce(workspace, payload.session, payload.source)
            caller = replace(caller, session=session)
        idle = payload.repeated or (self.event == EDIT and not payload.paths)
        if idle or (os.path.isabs(name := store_name(caller)) and not os.path.exists(name)):
            return

        if self.event == PROMPT and os.path.isabs(name):
            embedder.provider().patience = WAITING_SECONDS
            embedder.provider().start()
        if isinstance(store := open_store(caller), Remote):
            store.seconds = WAITING_SECONDS
        conversation = f"{name} {payload.session} {payload.agent}"
        self.recall = recall = Recall(store, caller, conversation)
        self._recall(recall, self.dialect, payload, folder, earlier)

    def _recall(
        self,
        recall: Recall,
        dialect: Dialect,
        payload: dialects.Payload,
        folder: Path,
        earlier: str | None,
    ) -> None:
        if self.event == EDIT:
            recall.before_edit(folder, payload.paths, with_notes=EDIT in dialect.names)
        elif self.event == PROMPT and PROMPT in dialect.names:
            recall.on_prompt(payload.prompt)
        elif self.event == START:
            recall.at_start(payload.source if dialect.delivers else "clear")
            if dialect.delivers:
                recall.alerts([*filter(None, [earlier]), recall.caller.session])

    def _end(self) -> NoReturn:
        with self._ending:
            try:
                if self.recall and self.recall.denial:
                    self.output.write(compact(self.dialect.deny(self.recall.denial)))
                elif self.recall and self.recall.lines:
                    text = notes.wrapped(self.recall.lines)
                    self.output.write(
                        compact(self.dialect.inject(self.dialect.names[self.event], text))
                    )
                for stream in (sys.stdout, sys.stderr, getattr(self, "output", sys.stdout)):
                    stream.flush()
            finally:
                os._exit(0)


def _payload() -> dialects.Json:
    try:
        given = json.loads(textfiles.decode(sys.stdin.buffer.read(16 * limits.REQUEST_BYTES)))
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise InvalidError("A hook takes its client's JSON object on standard input.")
    return given


def _folder(payload: dialects.Payload) -> Path:
    """Of several roots, the one with the file in it; of one that is gone, what is left."""
    roots = [Path(os.path.realpath(e)) for e in payload.folders or [settings.CLIENT_PROJECT or "."]]
    files = [Path(os.path.realpath(each)) for each in payload.paths if os.path.isabs(each)]
    root = next((each for each in roots if files and files[0].is_relative_to(each)), roots[0])
    return next(each for each in (root, *root.parents) if each.is_dir())


def _caller(folder: Path, session: str) -> Caller:
    """The client's project, in the worktree that the agent has moved to, if it has."""
    project = settings.CLIENT_PROJECT
    elsewhere = (
        project
        and place_of(Path(os.path.realpath(project))).reference != place_of(folder).reference
    )
    if elsewhere:
        os.chdir(project)
    return agent_at(folder, project if elsewhere else str(folder), session)
