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
            verification = self.store.verify(self.caller, options.head)
            self.emit(verification_json(verification))
            if verification.fault:
                self.stdout.flush()
                raise StoreError(f"{verification.fault} Compare the store with a backup.")
            return
        whole, after = options.limit is None, 0
        while page := self.store.events(
            self.caller, *((after, PAGE) if whole else (-1, options.limit))
        ):
            for entry in page:
                self.emit(entry_json(entry))
            if not whole:
                break
            after = page[-1].number
