import sys
from argparse import Namespace
from dataclasses import replace

from memories.cli.arguments import add_draft_options, draft_from, notices_of, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.errors import InvalidError
from memories.expirations import NO_CONDITION
from memories.records import Saved
from memories.shapes import memory_json, summary

ACTIONS = {
    "show": "Print a memory, whatever its state, without using it.",
    "edit": "Change a memory, and keep its earlier version.",
    "forget": "Hide a memory. It can be restored.",
    "restore": "Bring back a forgotten, superseded or expired memory.",
    "purge": "Erase a memory and its versions for good.",
}


class Command(StoreCommand):
    help = "Show, edit, forget, restore or purge one memory."
    examples = """
        memory show 12
        memory edit 12 --content "Deploys go out on Thursdays"
        memory forget 12
        memory restore 12
        memory purge 12 --yes
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for action in actions.values():
            action.add_argument("id", type=whole_number, metavar="ID")
        edit = actions["edit"]
        edit.add_argument(
            "--content", metavar="TEXT", help="the new text, or - to read standard input"
        )
        add_draft_options(edit, new=False)
        edit.add_argument("--no-expiration", action="store_true", help="remove its expiration")
        actions["purge"].add_argument("--yes", action="store_true", help="do not ask")

    def run(self, options: Namespace) -> None:
        getattr(self, options.action)(options)

    def show(self, options: Namespace) -> None:
        self.emit(memory_json(self.store.show(self.caller, options.id)))

    def edit(self, options: Namespace) -> None:
        draft = draft_from(options)
        if options.no_expiration and draft.expiration_condition:
            raise InvalidError("Give --no-expiration or --expiration-condition, not both.")
        if options.no_expiration:
            draft = replace(draft, expiration_condition=NO_CONDITION)
        self._report(self.store.edit(self.caller, options.id, draft))

    def forget(self, options: Namespace) -> None:
        self._report(self.store.forget(self.caller, options.id))

    def restore(self, options: Namespace) -> None:
        self._report(self.store.restore(self.caller, options.id))

    def purge(self, options: Namespace) -> None:
        record = self.store.show(self.caller, options.id)
        if not options.yes:
            if not sys.stdin.isatty():
                raise InvalidError("A purge cannot be undone; add --yes to go ahead.")
            self.notify([summary(record.body.content)], f"memory {record.id}")
            self.stderr.write("Erase it for good? [y/N] ", style_func=str, ending="")
            self.stderr.flush()
            if sys.stdin.readline().strip().lower() not in {"y", "yes"}:
                raise InvalidError("Nothing was purged.")
        notices = self.store.purge(self.caller, options.id)
        self.emit({"id": options.id, "state": "purged"})
        self.notify(notices)

    def _report(self, saved: Saved) -> None:
        self.emit(memory_json(saved.record))
        self.notify(notices_of(saved))
