"""`notes`: the folders of Markdown that `project search` covers."""

from argparse import Namespace
from pathlib import Path

from knowledge import operations
from memories.cli.base import Parser, StoreCommand
from memories.cli.progress import progress_bar

ACTIONS = {
    "index": "Make a folder of Markdown searchable. Nothing is written to it.",
    "list": "Print the folders that are indexed.",
    "remove": "Drop a folder's index.",
}


class Command(StoreCommand):
    help = "Index folders of Markdown notes, for `project search`."
    examples = """
        notes index ~/notes
        notes list
        notes remove ~/notes
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name in ("index", "remove"):
            actions[name].add_argument("folder", type=Path, metavar="FOLDER")

    def run(self, options: Namespace) -> None:
        if options.action == "list":
            for each in operations.list_notes(self.caller):
                self.emit(each)
        elif options.action == "remove":
            self.emit(operations.remove_notes(self.caller, options.folder))
        else:
            with progress_bar("Indexing") as progress:
                self.emit(operations.index_notes(self.caller, options.folder, progress))
