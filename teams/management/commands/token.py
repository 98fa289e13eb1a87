"""`mii-memory token`: create, list and revoke the tokens of a team server."""

from argparse import Namespace

from memories.callers.store import open_database
from memories.cli.base import Parser, StoreCommand
from teams import tokens

ACTIONS = {
    "create": "Make a token for a member, and print it this once.",
    "list": "Print the tokens, with their last use and without their secrets.",
    "revoke": "Stop a token at once.",
}


class Command(StoreCommand):
    help = "Create, list or revoke the tokens of a team server."
    examples = """
        token create ana
        token create ana --agent --workspace git@example.com:acme/shop.git --expires 90d
        token create pipeline --propose-only
        token list
        token revoke 2
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        add = actions["create"].add_argument
        add("name", metavar="NAME", help="the member")
        add("--agent", action="store_true", help="it cannot anchor, review or purge")
        add("--read-only", action="store_true", help="it changes nothing")
        add("--propose-only", action="store_true", help="it adds candidates, and reads nothing")
        add("--workspace", metavar="REF", help="it has only this one: a git remote, folder or name")
        add("--expires", metavar="TIME", help="a duration such as 90d, or a date; never by default")
        actions["list"].add_argument("name", nargs="?", metavar="NAME", help="only this member's")
        actions["revoke"].add_argument(
            "which", metavar="TOKEN", help="its id or the token, or a member's name for all theirs"
        )

    def run(self, options: Namespace) -> None:
        open_database(self.caller)
        if options.action == "create":
            terms = tokens.Terms(
                options.agent,
                options.read_only,
                options.workspace,
                options.expires,
                options.propose_only,
            )
            _, secret = tokens.create(self.caller, options.name, terms)
            self.emit({"token": secret})
        elif options.action == "list":
            for token in tokens.listed(self.caller, options.name):
                self.emit(tokens.as_json(token))
        else:
            for token in tokens.revoke(self.caller, options.which):
                self.emit(tokens.as_json(token))
