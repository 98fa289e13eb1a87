"""`mii-memory member`: add, list and remove the members of a team's store."""

import getpass
import sys
from argparse import Namespace

from memories.callers.store import open_database
from memories.cli.base import Parser, StoreCommand
from memories.text.textfiles import decode
from teams import members
from teams.models import Role

ACTIONS = {
    "add": "Add a member, or set the role or password of one.",
    "list": "Print the members.",
    "remove": "Stop a member's tokens and logins. Their memories stay.",
}


class Command(StoreCommand):
    help = "Add, list or remove the members of a team's store."
    examples = """
        member add ana --role admin
        member add ben --role writer --password
        member list
        member remove ben
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name in ("add", "remove"):
            actions[name].add_argument("name", metavar="NAME")
        add = actions["add"].add_argument
        add("--role", required=True, type=str.lower, choices=[each.value for each in Role])
        add("--password", action="store_true", help="ask for one, or read it from standard input")

    def run(self, options: Namespace) -> None:
        open_database(self.caller)
        if options.action == "list":
            for member in members.listed(self.caller):
                self.emit(members.as_json(member))
        elif options.action == "remove":
            self.emit({"name": members.remove(self.caller, options.name).name, "state": "removed"})
        else:
            password = _password() if options.password else None
            member = members.add(self.caller, options.name, options.role, password)
            self.emit(members.as_json(member))


def _password() -> str:
    """Ask for a password at a terminal, or else read the first line of standard input."""
    if sys.stdin.isatty():
        return getpass.getpass()
    return decode(sys.stdin.buffer.read(4096)).partition("\n")[0]
