import os
from argparse import Namespace
from pathlib import Path

from exchange.formats import jsonl
from exchange.operations import export_to
from memories.cli.base import Parser, StoreCommand
from memories.store import open_store


class Command(StoreCommand):
    help = "Write the whole store as JSON lines."
    examples = "export memories.jsonl"

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("path", metavar="PATH", help="a file, or - for standard output")
        parser.add_argument("--format", choices=["jsonl"], default="jsonl")

    def run(self, options: Namespace) -> None:
        open_store(self.caller)
        if options.path in {"-", "/dev/stdout"}:
            jsonl.write(self.caller, self.output)
            return
        counts = export_to(self.caller, Path(os.path.expanduser(options.path)))
        self.emit(
            {"memories": counts["memory"], "alerts": counts["alert"], "events": counts["event"]}
        )
