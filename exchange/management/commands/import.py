"""The `import` command."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from exchange import transfers
from exchange.importing import import_from
from exchange.items import Options
from memories.callers.store import Remote, store_name
from memories.cli.arguments import MODES
from memories.cli.base import Parser, StoreCommand
from memories.cli.progress import progress_bar
from memories.index import embedder


class Command(StoreCommand):
    help = "Add the memories of an export, Markdown, another store or another tool."
    examples = """
        import memories.jsonl
        import CLAUDE.md --mode workspace -t conventions
        import ~/notes --dry-run
        import ../other-project/.mii-memory.db
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("path", metavar="PATH", help="a file or folder, or - to read standard input")
        add("-t", "--tag", action="append", default=[], help="added to each; repeat for more")
        add("--mode", type=str.lower, choices=MODES, help="put them all in this scope")
        add("--mode-ref", metavar="REF", help="a workspace or session other than the current one")
        add("--dry-run", action="store_true", help="count and check, and store nothing")

    def run(self, options: Namespace) -> None:
        source = sys.stdin.buffer if options.path == "-" else Path(os.path.expanduser(options.path))
        wanted = Options(tuple(options.tag), options.mode, options.mode_ref, options.dry_run)
        # The model's threads need the interpreter for a moment after each text, and would idle
        # for 5 ms each time while this one parses and writes.
        sys.setswitchinterval(0.0002)
        if not options.dry_run and not store_name(self.caller).startswith("http"):
            embedder.provider().start()
        if isinstance(self.store, Remote):
            report = transfers.upload(self.store, self.caller, source, wanted)
        else:
            with progress_bar("Importing") as progress:
                report = import_from(self.caller, source, progress, wanted)
        self.notify(report.notices)
        self.notify(report.problems, "error")
        self.failed = bool(report.problems)
        self.emit(report.counts() | ({"dry_run": True} if options.dry_run else {}))
