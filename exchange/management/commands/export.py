"""The `export` command."""

import gc
import os
from argparse import Namespace
from pathlib import Path

from exchange import exporting, transfers
from exchange.formats import jsonl
from exchange.items import Part, abridged
from exchange.vault import syncing
from memories.callers.store import Remote
from memories.cli.arguments import MODES
from memories.cli.base import Parser, StoreCommand
from memories.cli.progress import progress_bar
from memories.errors import InvalidError


class Command(StoreCommand):
    help = "Write the store as JSON lines, a Markdown vault or an OKF bundle."
    examples = """
        export memories.jsonl
        export vault --format vault
        export docs/memory --format vault --mode workspace
        export bundle --format okf -t architecture
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("path", metavar="PATH", help="a file or - for JSON lines; a folder for the others")
        add("--format", type=str.lower, choices=exporting.FORMATS, default="jsonl")
        add("-t", "--tag", action="append", default=[], help="only those that have it; may repeat")
        add("--mode", type=str.lower, choices=MODES, help="only this scope")
        add("--mode-ref", metavar="REF", help="a workspace or session other than the current one")

    def run(self, options: Namespace) -> None:
        # Rows are garbage once written, and the entry point has told the collector to wait.
        gc.set_threshold(2000)
        path, piped = Path(os.path.expanduser(options.path)), options.path in {"-", "/dev/stdout"}
        if piped and options.format != "jsonl":
            raise InvalidError(f"The format {options.format} is a folder; name one.")
        if isinstance(self.store, Remote):
            wanted = {
                name: getattr(options, name) for name in ("format", "tag", "mode", "mode_ref")
            }
            target = self.output.buffer if piped else path
            count = transfers.download(self.store, self.caller, target, wanted)
            if not piped:
                self.emit({"memories": count})
            return
        part = Part.asked(self.caller, options.mode, options.mode_ref, options.tag)
        if piped:
            jsonl.write(self.caller, self.output, part)
        elif options.format == "jsonl":
            counts = exporting.to_lines(self.caller, path, part)
            self.emit(
                {"memories": counts["memory"], "alerts": counts["alert"], "events": counts["event"]}
            )
        else:
            self.emit({"memories": self._to_folder(options.format, path, part)})

    def _to_folder(self, kind: str, path: Path, part: Part) -> int:
        """Write a vault or a bundle, and return how many memories it has."""
        with progress_bar("Exporting") as progress:
            if kind == "okf":
                return exporting.to_okf(self.caller, path, part, progress)
            run = syncing.export(self.caller, path, part, progress)
        self.notify(abridged(run.problems), "error")
        self.failed = bool(run.problems)
        return run.exported
