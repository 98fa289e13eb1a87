"""The `log` command, which shows or verifies the event log."""

from argparse import Namespace

from memories.cli.arguments import whole_number
from memories.cli.base import Parser, StoreCommand
from memories.errors import StoreError
from memories.output.report_serializers import entry_json, verification_json

ACTIONS = {
    "show": "Print the events, oldest first.",
    "verify": "Check the chain, and each memory and version against it, and print its head.",
}
PAGE = 2000
"""The whole log is fetched this many events at a time, so that it is never held whole."""


class Command(StoreCommand):
    help = "Show or verify the log of every change."
    examples = """
        log show --limit 20 --pretty
        log verify
        log verify --head "$(cat last-head.txt)"
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        actions["show"].add_argument("--limit", type=whole_number, help="only the last so many")
        actions["verify"].add_argument(
            "--head", metavar="HASH", help="a head from an earlier run, which must be in the chain"
        )

    def run(self, options: Namespace) -> None:
        if options.action == "verify":
            self._verify(options.head)
        elif options.limit is None:
            self._show_all()
        else:
            # A negative start asks for the last events.
            for entry in self.store.events(self.caller, -1, options.limit):
                self.emit(entry_json(entry))

    def _verify(self, head: str | None) -> None:
        verification = self.store.verify(self.caller, head)
        self.emit(verification_json(verification))
        if verification.fault:
            self.stdout.flush()
            raise StoreError(f"{verification.fault} Compare the store with a backup.")

    def _show_all(self) -> None:
        after = 0
        while page := self.store.events(self.caller, after, PAGE):
            for entry in page:
                self.emit(entry_json(entry))
            after = page[-1].number
