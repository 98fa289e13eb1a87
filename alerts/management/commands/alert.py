"""The command `alert`."""

from argparse import Namespace

from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Leave a one-shot alert for a session."
    examples = 'alert set review-42 "Run the migration before the tests"'

    def add_options(self, parser: Parser) -> None:
        action = parser.add_actions({"set": self.help})["set"]
        action.add_argument("session_ref", metavar="SESSION_REF")
        action.add_argument("content", metavar="CONTENT")

    def run(self, options: Namespace) -> None:
        self.emit({"id": self.store.set_alert(self.caller, options.session_ref, options.content)})
