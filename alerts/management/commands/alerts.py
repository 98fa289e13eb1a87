from argparse import Namespace
from dataclasses import asdict

from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Print and clear the alerts of a session's lineage."
    examples = "alerts review-42"

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("session_ref", metavar="SESSION_REF")

    def run(self, options: Namespace) -> None:
        for alert in self.store.take_alerts(self.caller, options.session_ref):
            self.emit(asdict(alert))
