"""The `set` command, which stores a memory."""

from argparse import Namespace

from memories.cli.arguments import add_draft_options, add_propose_option, draft_from, notices_of
from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Store a memory."
    examples = """
        set "Deploys go out from main, on Tuesdays" -t deploy
        set "Tests need Redis on port 6380" --mode workspace -t testing
        set "The parser is half rewritten" -t wip --expiration-condition file_pristine src/parser.py
        set - -t notes < notes.md
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument(
            "content", metavar="CONTENT", help="the text, or - to read standard input"
        )
        add_draft_options(parser, new=True)
        add_propose_option(parser)

    def run(self, options: Namespace) -> None:
        draft = draft_from(options)
        saved = self.store.save(self.caller, draft)
        self.emit({"id": saved.record.id})
        self.notify(notices_of(saved))
