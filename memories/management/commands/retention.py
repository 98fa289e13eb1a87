"""The `retention` command, which makes, shows, applies and undoes retention plans."""

from argparse import Namespace

from memories.cli.arguments import MODES, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.limits import byte_count
from memories.output.report_serializers import plan_json
from memories.records import Scope
from memories.reports import DEFAULT_POLICY, Budget

ACTIONS = {
    "plan": "Work out what to evict to reach a budget, and save that. No memory changes.",
    "show": "Print a plan, with its reason for every memory.",
    "apply": "Do exactly what a plan says, unless its memories have changed.",
    "undo": "Restore what a plan evicted or merged.",
}


class Command(StoreCommand):
    help = "Keep the store within a budget, by a plan that can be read first and undone."
    examples = """
        retention plan --max-count 5000 --pretty
        retention plan --policy lru --max-bytes 1MB --mode workspace
        retention show 1
        retention apply 1
        retention undo 1
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        for name in ("show", "apply", "undo"):
            actions[name].add_argument("id", type=whole_number, metavar="PLAN_ID")
        add = actions["plan"].add_argument
        add(
            "--policy",
            default=DEFAULT_POLICY,
            help="novelty (the default), fifo, lru, decay, salience or consolidate_then_forget",
        )
        budget = actions["plan"].add_mutually_exclusive_group(required=True)
        budget.add_argument("--max-count", type=whole_number, metavar="N", help="memories to keep")
        budget.add_argument("--max-bytes", metavar="N", help="content to keep, such as 500KB")
        add("--mode", type=str.lower, choices=MODES, help="one scope instead of all")
        add("--mode-ref", metavar="REF", help="a workspace or session other than the current one")

    def run(self, options: Namespace) -> None:
        store = self.store
        if options.action == "plan":
            size = None if options.max_bytes is None else byte_count(options.max_bytes)
            scope = Scope(options.mode, options.mode_ref)
            plan = store.plan(self.caller, Budget(options.policy, options.max_count, size, scope))
        else:
            by_name = {"show": store.show_plan, "apply": store.apply_plan, "undo": store.undo_plan}
            plan = by_name[options.action](self.caller, options.id)
        self.emit(plan_json(plan, whole=options.action == "show"))
        self.notify([plan.problem] if plan.problem else [])
