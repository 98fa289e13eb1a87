from argparse import Namespace

from memories.cli.arguments import add_edit_options, edit_from, notices_of, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.output.report_serializers import pending_json
from memories.output.serializers import memory_json

ACTIONS = {
    "list": "Print the candidates, oldest first, each beside the memories that it bears on.",
    "accept": "Let a candidate take effect, with any changes that you name.",
    "reject": "Turn a candidate down. Restoring it puts it back in the queue.",
}
PAGE = 200


class Command(StoreCommand):
    help = "List, accept or reject what waits for a person's review."
    examples = """
        review list --pretty
        review accept 12
        review accept 12 --content "Deploys go out on Thursdays" --supersedes 3
        review reject 12
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name in ("accept", "reject"):
            actions[name].add_argument("id", type=whole_number, metavar="ID")
        add_edit_options(actions["accept"])

    def run(self, options: Namespace) -> None:
        if options.action == "list":
            done = 0
            while page := self.store.pending(self.caller, PAGE, done):
                for each in page:
                    self.emit(pending_json(each))
                done += len(page)
            return
        if options.action == "accept":
            saved = self.store.accept(self.caller, options.id, edit_from(options))
        else:
            saved = self.store.reject(self.caller, options.id)
        self.emit(memory_json(saved.record))
        self.notify(notices_of(saved))
