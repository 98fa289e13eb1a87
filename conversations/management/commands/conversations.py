"""`conversations`: the index of what agents and their users have said."""

import shlex
import sys
from argparse import Namespace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from conversations.index import consent
from memories.cli.base import Parser, StoreCommand
from memories.cli.pretty import printable
from memories.errors import InvalidError
from memories.text.codec import encode

if TYPE_CHECKING:
    from conversations.finding.hits import Found

ACTIONS = {
    "index": "Read this workspace's conversations, and keep doing so from now on.",
    "list": "Print this workspace's conversations, with the latest first.",
    "search": "Find what was said or done, by meaning, keyword, time or file.",
    "show": "Print a conversation, or the turns around one of its turns.",
    "propose": "Put your own instructions, corrections and decisions up for review.",
    "forget": "Erase conversations from the index for good.",
    "off": "Stop reading conversations. What is indexed stays.",
}


class Command(StoreCommand):
    """Each action is the method `run_ACTION`, which imports only what it needs."""

    help = "Index and search the conversations that agents have had."
    examples = """
        conversations index
        conversations index ~/old-transcripts
        conversations list --pretty
        conversations search "why did we drop Redis?" --pretty
        conversations search "flaky test last week"
        conversations search --file src/cache.py
        conversations show 0b5c7e1a --pretty
        conversations propose --pretty
        conversations forget 0b5c7e1a-3f2d-4c8e-9a61-7d20e4f1b3c9
        conversations off
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        actions["index"].add_argument(
            "paths",
            nargs="*",
            type=Path,
            metavar="PATH",
            help="transcripts, or folders of them; by default the clients' own folders",
        )
        search, show = actions["search"], actions["show"]
        search.add_argument("query", nargs="?", metavar="QUERY", help="a question or keywords")
        search.late_positional = "query"
        search.add_argument("--file", metavar="PATH", help="only where this was edited or named")
        search.add_argument("--limit", type=int, default=10, help="the most hits; default 10")
        show.add_argument("id", metavar="ID", help="a conversation's id, or the start of it")
        show.add_argument("--turn", help="only the turns around this one, as a hit names it")
        which = actions["forget"].add_mutually_exclusive_group(required=True)
        which.add_argument("id", nargs="?", metavar="ID", help="as `conversations list` prints it")
        which.add_argument("--all", action="store_true", help="all of this workspace")
        actions["forget"].add_argument("--yes", action="store_true", help="do not ask first")
        for name in ("index", "forget", "off"):
            actions[name].add_argument(
                "--all-projects", action="store_true", help="in every workspace, not only this one"
            )

    def run(self, options: Namespace) -> None:
        getattr(self, f"run_{options.action}")(options)

    def run_index(self, options: Namespace) -> None:
        from conversations.index import indexing, vectors
        from memories.cli.progress import progress_bar

        with progress_bar("Reading") as progress:
            report = indexing.index(
                self.caller, options.paths, all_projects=options.all_projects, progress=progress
            )
        self.emit(encode(report))
        self.stdout.flush()
        self.notify(report.notices)
        with progress_bar("Keywords work now. Adding the search by meaning") as progress:
            notices = vectors.finish(progress)
        self.notify(notices)

    def run_list(self, options: Namespace) -> None:
        from conversations import listing
        from conversations.index import indexing

        if indexing.update(self.caller, seconds=1):
            self.notify(["More is left to read; `mii-memory conversations index` finishes it."])
        for conversation in listing.listed(self.caller):
            self.emit(encode(conversation))
        if not consent.is_given(self.caller):
            self.notify(
                ["Conversations are not read here; `mii-memory conversations index` allows it."]
            )

    def run_search(self, options: Namespace) -> None:
        from memories.index import embedder

        if options.query and consent.is_searchable(self.caller):
            embedder.provider().start()  # It loads while the transcripts are looked at.
        from conversations import searching

        self._print_turns(
            searching.search(
                self.caller,
                options.query or "",
                file=options.file,
                limit=options.limit,
                max_tokens=None,
            ),
            with_ids=True,
        )

    def run_show(self, options: Namespace) -> None:
        from conversations import reading

        limit = reading.DEFAULT_LIMIT if options.turn else None
        found = reading.around(self.caller, options.id, options.turn, limit=limit, max_tokens=None)
        self._print_turns(found, with_ids=False)

    def _print_turns(self, found: "Found", *, with_ids: bool) -> None:
        """A line of JSON for each turn or, with --pretty, its text under who said it and when."""
        for hit in found.hits:
            if not self.pretty:
                self.emit(encode(hit))
                continue
            when = datetime.fromisoformat(hit.at).astimezone().strftime("%Y-%m-%d %H:%M")
            lines = [f"{hit.role}, {when}, in {hit.client}"]
            lines += [f"    {line}" for line in hit.text.splitlines()]
            if with_ids:
                command = ["conversations", "show", hit.conversation, "--turn", hit.turn]
                lines.append(f"  mii-memory {shlex.join(command)}")
            self.stdout.write("\n".join([*map(printable, lines), "", ""]))
        if self.pretty and not (found.hits or found.notices):
            self.notify(["Nothing was found in the conversations."])
        self.notify(found.notices)

    def run_propose(self, options: Namespace) -> None:
        from conversations.proposing import proposals
        from memories.output.serializers import memory_json

        proposals.require_index(self.caller)  # Opening the store may make one.
        proposed = proposals.propose(self.store, self.caller)
        for record in proposed.candidates:
            self.emit(memory_json(record))
        for said in proposed.unstored:
            self.emit({"content": said.content, "kind": said.kind, "source": said.source})
        self.notify(proposed.notices)

    def run_forget(self, options: Namespace) -> None:
        from conversations.index import forgetting

        if options.all_projects and not options.all:
            raise InvalidError("--all-projects goes with --all, and not with an ID.")
        if not options.yes:
            self._confirm_erasure(options)
        if options.all:
            forgotten = forgetting.forget_all(self.caller, all_projects=options.all_projects)
        else:
            forgotten = forgetting.forget(self.caller, options.id)
        self.emit({"conversations": forgotten.conversations, "turns": forgotten.turns})
        self.notify(forgotten.notices)

    def run_off(self, options: Namespace) -> None:
        consent.withdraw(self.caller, all_projects=options.all_projects)
        self.emit({"reading": False})

    def _confirm_erasure(self, options: Namespace) -> None:
        """Ask at the terminal. Anything but a yes raises an error."""
        if not sys.stdin.isatty():
            raise InvalidError("Forgetting cannot be undone; add --yes to go ahead.")
        where = "every workspace" if options.all_projects else "this workspace"
        what = f"all conversations of {where}" if options.all else "it, with what its forks share,"
        self.stderr.write(f"Erase {what} for good? [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in {"y", "yes"}:
            raise InvalidError("Nothing was erased.")
