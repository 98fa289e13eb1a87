import os
from argparse import Namespace
from pathlib import Path

from exchange.copies import back_up
from memories.callers.store import open_database
from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Copy the store's file as of one moment, also while agents are writing."
    examples = """
        backup memories-backup.db
        backup ~/backups/
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("path", metavar="PATH", help="a file, or a folder for a dated one")

    def run(self, options: Namespace) -> None:
        open_database(self.caller)
        path = Path(os.path.expanduser(options.path))
        if options.path.endswith(("/", os.sep)):
            path.mkdir(parents=True, exist_ok=True)
        made = back_up(self.caller, path)
        self.emit({"path": str(made), "size_bytes": made.stat().st_size})
