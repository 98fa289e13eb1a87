import argparse
import contextlib
import signal

from memories import database, model
from memories.cli.arguments import whole_number
from memories.cli.base import Parser, StoreCommand
from memories.store import open_store

PATIENCE_SECONDS = 5


def port_number(text: str) -> int:
    if (number := whole_number(text)) > 65535:
        raise argparse.ArgumentTypeError("must be at most 65535")
    return number


class Command(StoreCommand):
    help = "Browse and correct the store in a browser, and serve its JSON API."
    examples = """
        explorer
        explorer --port 8080 --no-browser --require-login
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="a loopback address; 127.0.0.1 by default")
        add("--port", type=port_number, default=4117, help="4117 by default; 0 takes a free one")
        add("--require-login", action="store_true", help="ask for the launch token to read, too")
        add("--no-browser", action="store_true", help="only print the sign-in link")

    def run(self, options: argparse.Namespace) -> None:
        from miimemory.web import launch, live

        listener = launch.listen(options.host, options.port)
        open_store(self.caller)
        model.provider().patience = PATIENCE_SECONDS
        model.provider().start()
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, signal.default_int_handler)

        with contextlib.suppress(KeyboardInterrupt):
            address = launch.start(listener, require_login=options.require_login)
            link = launch.sign_in_link(address)
            self.stderr.write(
                f"mii-memory explorer listening on {address}\n"
                f"  Store:    {database.path()}\n  Sign in:  {link}\n  Stop:     Ctrl-C",
                style_func=str,
            )
            if not options.no_browser:
                launch.open_browser(link)
            live.watch(self.caller)
        database.checkpoint()
