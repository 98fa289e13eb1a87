"""The command `alerts`."""

from argparse import Namespace

from alerts.delivery import Delivery
from alerts.serializers import alert_json
from memories.callers.alert_records import Receipt
from memories.cli.base import Parser, StoreCommand


class Command(StoreCommand):
    help = "Print and clear the alerts of a session's lineage."
    examples = "alerts review-42"

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("session_ref", metavar="SESSION_REF")

    def run(self, options: Namespace) -> None:
        while self._print_page(options.session_ref):
            pass

    def _print_page(self, session: str) -> bool:
        """Print the oldest alerts, clear them once they are out, and say whether more wait."""
        with Delivery(self.store, self.caller, session) as delivery:
            page = delivery.peek()
            for alert in page.alerts:
                self.emit(alert_json(alert))
            self.stdout.flush()
            delivery.confirm([Receipt(each.uuid) for each in page.alerts])
        return page.total > len(page.alerts)
