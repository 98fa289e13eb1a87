"""`mii-memory explorer`: serve the store to a browser on this machine."""

import argparse
import contextlib
import signal
from pathlib import Path

from memories import database
from memories.callers.store import open_database
from memories.cli.arguments import port_number
from memories.cli.base import Parser, StoreCommand
from memories.index import embedder
from miimemory.stores.location import locate
from teams import members

PATIENCE_SECONDS = 5
"""After waiting this long for the model, requests go on by keyword."""


class Command(StoreCommand):
    help = "Browse and correct the store in a browser, and serve its JSON API."
    examples = """
        explorer
        explorer --port 8080 --no-browser --require-login
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="127.0.0.1 by default; others need members")
        add("--port", type=port_number, default=4117, help="4117 by default; 0 takes a free one")
        add("--require-login", action="store_true", help="ask for the launch token to read, too")
        add("--no-browser", action="store_true", help="only print the sign-in link")

    def run(self, options: argparse.Namespace) -> None:
        from miimemory.status import signature
        from miimemory.web import launch, live

        listener = launch.listen(options.host, options.port, self._has_members)
        open_database(self.caller)
        embedder.provider().patience = PATIENCE_SECONDS
        embedder.provider().start()
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.default_int_handler)

        with contextlib.suppress(KeyboardInterrupt):
            address = launch.start(listener, require_login=options.require_login)
            link = f"{address}/sign-in" if members.exist() else launch.sign_in_link(address)
            self.stderr.write(
                f"mii-memory explorer listening on {address}\n"
                f"  Store:    {database.backend().name()}\n  Sign in:  {link}\n  Stop:     Ctrl-C",
                style_func=str,
            )
            if not options.no_browser:
                launch.open_browser(link if members.exist() else launch.one_time_link(address))
            signature(self.caller)  # reads the facets, so that the first page need not
            live.watch()
        database.backend().checkpoint()

    def _has_members(self) -> bool:
        """Whether the store has members. It makes no store where there is none."""
        target = locate(self.caller, database=True).target
        if isinstance(target, Path) and not target.exists():
            return False
        open_database(self.caller)
        return members.exist()
