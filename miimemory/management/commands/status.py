"""The `status` command."""

from argparse import Namespace
from dataclasses import asdict

from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Show which store is in use, what it holds, and its health."
    examples = """
        status
        status --json
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("--json", action="store_true", help="print one line of JSON")

    def run(self, options: Namespace) -> None:
        self.pretty = not options.json
        self.emit(asdict(self.store.status(self.caller)))
