import os
import sys
from argparse import Namespace
from pathlib import Path

from exchange.operations import import_from
from memories.cli.base import Parser, StoreCommand
from memories.cli.progress import progress_bar
from memories.store import open_store


class Command(StoreCommand):
    help = "Add the memories of a JSON lines file, another store or a Rust database."
    examples = """
        import memories.jsonl
        import ../other-project/.mii-memory.db
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("path", metavar="PATH", help="a file, or - to read standard input")

    def run(self, options: Namespace) -> None:
        source = sys.stdin.buffer if options.path == "-" else Path(os.path.expanduser(options.path))
        open_store(self.caller)
        with progress_bar("Importing") as progress:
            report = import_from(self.caller, source, progress)
        self.notify(report.notices)
        self.notify(report.problems, "error")
        self.failed = bool(report.problems)
        counts = {
            name: getattr(report, name) for name in ("added", "updated", "unchanged", "alerts")
        }
        self.emit({**counts, "failed": len(report.problems)})
