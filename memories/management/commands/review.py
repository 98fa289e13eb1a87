"""The `review` command, which lists, accepts and rejects candidates."""

import sys
from argparse import Namespace

from memories.cli.arguments import add_edit_options, edit_from, notices_of, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.output.report_serializers import pending_json
from memories.output.serializers import memory_json

ACTIONS = {
    "list": "Print the candidates, oldest first, each beside the memories that it bears on.",
    "accept": "Let a candidate take effect, with any changes that you name.",
    "reject": "Turn a candidate down. Restoring it puts it back in the queue.",
}
PAGE = 50
"""Each candidate takes a search, so they are fetched and printed a few at a time."""
PRETTY_LIMIT = 20
"""How many candidates --pretty lists by default: about what a person reads in one go."""


class Command(StoreCommand):
    help = "List, accept or reject what waits for a person's review."
    examples = """
        review list --pretty
        review list --limit 50 --offset 50
        review accept 12
        review accept 12 --content "Deploys go out on Thursdays" --supersedes 3
        review reject 12
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name in ("accept", "reject"):
            actions[name].add_argument("id", type=whole_number, metavar="ID")
        add_edit_options(actions["accept"])
        add = actions["list"].add_argument
        add("--limit", type=whole_number, help=f"all by default, or {PRETTY_LIMIT} with --pretty")
        add("--offset", type=whole_number, default=0, help="candidates to skip")

    def run(self, options: Namespace) -> None:
        if options.action == "list":
            self._list(options)
            return
        if options.action == "accept":
            saved = self.store.accept(self.caller, options.id, edit_from(options))
        else:
            saved = self.store.reject(self.caller, options.id)
        self.emit(memory_json(saved.record))
        self.notify(notices_of(saved))

    def _list(self, options: Namespace) -> None:
        limit = PRETTY_LIMIT if options.limit is None and self.pretty else options.limit
        at = options.offset
        end = sys.maxsize if limit is None else options.offset + limit
        while at < end:
            page = self.store.pending(self.caller, min(PAGE, end - at), at)
            if not page:
                break
            for each in page:
                self.emit(pending_json(each))
            self.stdout.flush()
            at += len(page)
        if at == end and self.store.pending(self.caller, 1, end):
            self.notify([f"More candidates are waiting; add --offset {end} to see them."])
