"""The `sync` command."""

import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

from exchange.items import abridged
from exchange.vault import syncing
from memories.callers.store import open_database
from memories.cli.base import Parser, StoreCommand
from memories.cli.progress import progress_bar

# Each kind of step, and the key of its count in the last line.
ACTIONS = {
    "add": "added",
    "update": "updated",
    "forget": "forgotten",
    "conflict": "conflicts",
    "write": "written",
    "remove": "removed",
}


class Command(StoreCommand):
    help = "Bring a Markdown vault and the store into step, both ways."
    examples = """
        sync vault --dry-run
        sync vault
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("folder", metavar="FOLDER", help="made by `export --format vault`")
        parser.add_argument("--dry-run", action="store_true", help="print the plan, and do nothing")

    def run(self, options: Namespace) -> None:
        open_database(self.caller)
        folder = Path(os.path.expanduser(options.folder))
        with progress_bar("Syncing") as progress:
            run = syncing.sync(self.caller, folder, progress, dry=options.dry_run)
        for action, path, memory_id in run.steps:
            self.emit({"action": action, "path": path, "id": memory_id})
        counts = Counter(action for action, _, _ in run.steps)
        totals = {name: counts[action] for action, name in ACTIONS.items()}
        self.emit(totals | {"failed": len(run.problems)} | ({"dry_run": True} if run.dry else {}))
        if counts["conflict"] and not run.dry:
            self.notify(["The other side of each conflict waits in `mii-memory review list`."])
        self.notify(abridged(run.notices))
        self.notify(abridged(run.problems), "error")
        self.failed = bool(run.problems)
