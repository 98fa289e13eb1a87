"""The `okf validate` command."""

import os
from argparse import Namespace
from pathlib import Path

from exchange.items import abridged
from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Check a bundle against the Open Knowledge Format 0.2."
    examples = "okf validate bundle"

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions({"validate": self.help})
        actions["validate"].add_argument("folder", metavar="FOLDER")

    def run(self, options: Namespace) -> None:
        from exchange.formats.okf_validation import validate

        found = validate(Path(os.path.expanduser(options.folder)))
        self.failed = bool(found.errors)
        counts = {"errors": len(found.errors), "warnings": len(found.warnings)}
        self.emit({"valid": not found.errors, "concepts": found.concepts, **counts})
        self.notify(abridged(found.warnings), "warning")
        self.notify(abridged(found.errors), "error")
