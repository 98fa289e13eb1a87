"""`mii-memory serve`: run a team server, as several worker processes on one socket."""

import argparse
import os

from django.db import connection

from memories import database
from memories.callers.caller import agents_are_reviewed
from memories.callers.store import open_database
from memories.cli.arguments import port_number, whole_number
from memories.cli.base import Parser, StoreCommand
from miimemory.stores.location import locate
from teams import members, throttle

GRACE_SECONDS = 20
"""How long requests that are under way may take to finish once the server is told to stop."""
STARTUP_FAILURE = 3
"""The exit status of a uvicorn worker that could not start."""


def worker_count(text: str) -> int:
    if not 1 <= (number := whole_number(text)) <= 64:
        raise argparse.ArgumentTypeError("must be from 1 to 64")
    return number


class Command(StoreCommand):
    help = "Serve a team: the explorer, the API and MCP over HTTP, to members only."
    examples = """
        serve
        serve --db postgres://mii@localhost/memory --host 0.0.0.0 --workers 4
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="the address to listen on; 127.0.0.1 by default")
        add("--port", type=port_number, default=4117, help="4117 by default; 0 takes a free one")
        add("--workers", type=worker_count, default=2, help="processes; 2 by default")

    def run(self, options: argparse.Namespace) -> None:
        import uvicorn

        from miimemory.web import launch, worker
        from miimemory.web.supervisor import Supervisor

        # A wrong setting is to fail here, once, and not in every worker.
        throttle.request_limit()
        agents_are_reviewed()
        public = launch.public_host()
        listener = launch.listen(options.host, options.port, lambda: True)
        open_database(self.caller)
        if not members.exist():
            self.notify(["Nobody can get in yet; run `mii-memory member add NAME --role admin`."])
        # The workers are new processes, and learn their store and hosts from the environment.
        os.environ["MII_MEMORY_DB"] = str(locate(self.caller, database=True).target)
        os.environ[worker.HOSTS] = public or launch.hosts_of(listener)
        connection.close()

        config = uvicorn.Config(
            "miimemory.web.worker:application",
            factory=True,
            workers=options.workers,
            http=launch.HTTP_PARSER,
            lifespan="on",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
            timeout_worker_healthcheck=60,
        )
        workers = Supervisor(config, [listener])
        self.stderr.write(
            f"mii-memory serve listening on {launch.address_of(listener)}\n"
            f"  Store:  {database.backend().name()}\n  Stop:   Ctrl-C",
            style_func=str,
        )
        workers.run()
        self.failed = any(each.exitcode == STARTUP_FAILURE for each in workers.processes)
