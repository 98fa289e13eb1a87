"""The `memory` command, which shows or changes one memory, or looks after several."""

import sys
from argparse import Namespace
from pathlib import Path

from memories.cli.arguments import (
    add_edit_options,
    add_propose_option,
    edit_from,
    notices_of,
    whole_number,
)
from memories.cli.base import Parser, StoreCommand
from memories.errors import InvalidError, NotFoundError
from memories.output.report_serializers import calibrated_json, conflict_json, revision_json
from memories.output.serializers import hit_json, memory_json, summary
from memories.records import Query, Saved, Scope
from memories.text.codec import encode

ACTIONS = {
    "show": "Print a memory, whatever its state, without using it.",
    "edit": "Change a memory, and keep its earlier version.",
    "forget": "Hide a memory. It can be restored.",
    "restore": "Bring back a closed or expired memory.",
    "purge": "Erase a memory and its versions for good.",
    "promote": "Widen its scope: from session to this workspace, or from workspace to global.",
    "anchor": "Pin it: it is never evicted, leads the context, and no agent can change it.",
    "unanchor": "Make an anchor an ordinary memory again.",
    "confirm": "Say that it still holds, also for its files as they are now.",
    "dispute": "Say that it may be wrong. It stays, marked, and ranks a little lower.",
    "invalidate": "Close it as no longer true. It can be restored.",
    "history": "Print every version, oldest first, with who made it.",
    "related": "Print the memories around it, each with the reason.",
    "conflicts": "Print the pairs of memories that seem to disagree, or say that both hold.",
    "consolidate": "Propose a workspace memory for what several conversations have stored.",
    "calibrate": "Fit the threshold for related memories to pairs that you label in a CSV file.",
}
WITHOUT_ID = ("conflicts", "consolidate", "calibrate")


class Command(StoreCommand):
    help = "Show or change one memory, see its past and its neighbours, or look after several."
    examples = """
        memory show 12
        memory edit 12 --content "Deploys go out on Thursdays"
        memory forget 12
        memory restore 12
        memory purge 12 --yes
        memory promote 12
        memory anchor 12
        memory unanchor 12
        memory confirm 12
        memory dispute 12
        memory invalidate 12
        memory history 12 --pretty
        memory related 12 --pretty
        memory conflicts --here --pretty
        memory conflicts --keep 12 7
        memory consolidate --pretty
        memory calibrate --write pairs.csv
        memory calibrate --read pairs.csv
        memory calibrate --reset
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name, action in actions.items():
            if name not in WITHOUT_ID:
                action.add_argument("id", type=whole_number, metavar="ID")
        add_edit_options(actions["edit"])
        add_propose_option(actions["edit"])
        actions["related"].add_argument("--limit", type=whole_number, default=10)
        actions["purge"].add_argument("--yes", action="store_true", help="do not ask")
        actions["conflicts"].add_argument(
            "--here", action="store_true", help="only global ones, this workspace and this session"
        )
        actions["conflicts"].add_argument(
            "--keep",
            nargs=2,
            type=whole_number,
            metavar="ID",
            help="record that both hold; to keep one, use `memory edit NEW --supersedes OLD`",
        )
        step = actions["calibrate"].add_mutually_exclusive_group()
        step.add_argument("--write", type=Path, metavar="FILE", help="write a sample to label")
        step.add_argument("--read", type=Path, metavar="FILE", help="set it from a labelled sample")
        step.add_argument("--reset", action="store_true", help="go back to the default")

    def run(self, options: Namespace) -> None:
        # An action without a method of its own is one that the store does by name.
        getattr(self, options.action, self.act)(options)

    def show(self, options: Namespace) -> None:
        self.emit(memory_json(self.store.show(self.caller, options.id)))

    def edit(self, options: Namespace) -> None:
        self._report(self.store.edit(self.caller, options.id, edit_from(options)))

    def act(self, options: Namespace) -> None:
        self._report(self.store.act(self.caller, options.id, options.action))

    def history(self, options: Namespace) -> None:
        for revision in self.store.revisions(self.caller, options.id):
            self.emit({"id": options.id, **revision_json(revision)})

    def related(self, options: Namespace) -> None:
        query = Query(related_to=options.id, limit=options.limit)
        for hit in self.store.search(self.caller, query).hits:
            self.emit(hit_json(hit))

    def conflicts(self, options: Namespace) -> None:
        if options.keep:
            self.emit(conflict_json(self.store.keep_both(self.caller, *options.keep)))
            return
        found = self.store.conflicts(self.caller, Scope(here=options.here))
        for pair in found.pairs:
            self.emit(conflict_json(pair))
        self.notify(found.notices)

    def consolidate(self, options: Namespace) -> None:
        from memories.retention import consolidating

        notices: list[str] = []
        proposed = 0
        for record in consolidating.consolidate(self.store, self.caller, notices):
            self.emit(memory_json(record))
            proposed += 1
        waiting = "Proposals have no effect until you accept them; see `mii-memory review list`."
        self.notify([*notices, waiting if proposed else "There is nothing new to propose."])

    def calibrate(self, options: Namespace) -> None:
        from memories.cli import label_sheet

        if options.write:
            pairs = self.store.sample_pairs(self.caller)
            label_sheet.write(options.write, pairs)
            self.emit({"file": str(options.write), "pairs": len(pairs)})
            self.notify(["Put yes or no in the column `related`, and give the file to --read."])
        elif options.read:
            result = self.store.calibrate(self.caller, label_sheet.read(options.read))
            self.emit(calibrated_json(result))
            caveat = (
                "Precision and recall are those of the sample that the threshold was fitted to."
            )
            self.notify([*result.notices, caveat])
        elif options.reset:
            self.emit(encode(self.store.reset_threshold(self.caller)))
        else:
            self.emit(encode(self.store.threshold(self.caller)))
            self.notify(["To change it, begin with `mii-memory memory calibrate --write FILE`."])

    def purge(self, options: Namespace) -> None:
        if not options.yes:
            self._confirm_purge(options.id)
        notices = self.store.purge(self.caller, options.id)
        self.emit({"id": options.id, "state": "purged"})
        self.notify(notices)

    def _confirm_purge(self, memory_id: int) -> None:
        """Show the memory and ask at the terminal. Anything but a yes raises an error."""
        try:
            text = summary(self.store.show(self.caller, memory_id).body.content)
        except NotFoundError as error:
            raise NotFoundError(
                f"{error} To finish a purge that was cut short, add --yes."
            ) from None
        if not sys.stdin.isatty():
            raise InvalidError("A purge cannot be undone; add --yes to go ahead.")
        self.notify([text], f"memory {memory_id}")
        self.stderr.write("Erase it for good? [y/N] ", style_func=str, ending="")
        self.stderr.flush()
        if sys.stdin.readline().strip().lower() not in {"y", "yes"}:
            raise InvalidError("Nothing was purged.")

    def _report(self, saved: Saved) -> None:
        self.emit(memory_json(saved.record))
        self.notify(notices_of(saved))
