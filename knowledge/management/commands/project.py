"""`project`: analysing the current project, and asking about it."""

import gc
from argparse import Namespace

from knowledge import modes, replies
from knowledge.replies import Json
from memories.callers.paths import root_of
from memories.cli.arguments import standard_input, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.operations import by_path
from memories.output.serializers import memory_json

ACTIONS = {
    "analyze": "Read the project's files, or what has changed in them.",
    "search": "Search the code, the commits and the notes, or read one entry in full.",
    "query": "Print a catalog.",
    "context": "Print the memories and files for a task.",
    "gate": "Say whether an edit may go ahead: PASS, WARN or FAIL.",
    "assess": "Say what a finished change means for the memories, docs and tests.",
    "enrich": "Have an LLM describe the product, its modules and its words, for your review.",
    "protect": "Make the gate refuse edits of some paths.",
}


class Command(StoreCommand):
    """Runs each action as the method of its name.

    A method imports what it needs, so that the gate starts without the search engine.
    """

    help = "Analyse this project, and ask about its code."
    examples = """
        project analyze
        project search "where are invoices rounded?"
        project search Retry-After --pretty
        project search --ref "billing/totals.py#round_cents"
        project query routes /api
        project context "Add a discount to invoices" --pretty
        project gate --task "Add a discount" billing/totals.py
        project assess "We chose integer cents because floats drift" --apply-updates
        project enrich --dry-run --pretty
        project enrich --limit 5
        project protect "db/migrations/**" --reason "Released migrations never change"
    """

    def add_options(self, parser: Parser) -> None:
        actions = parser.add_actions(ACTIONS)
        add = actions["search"].add_argument
        add("query", nargs="?", default="", metavar="QUERY")
        add("--source", default="all", help="all (the default, with commits), code or notes")
        add("--context-id", default="", metavar="ID", help="leave out what that context has")
        add("--ref", default="", help="print this entry in full")
        add("--useful", action="store_const", const=True, help="rank the --ref a little higher")
        add("--not-useful", dest="useful", action="store_const", const=False, help="or lower")
        add("--explain", action="store_true", help="show the parts of each score")
        add = actions["query"].add_argument
        add(
            "topic", nargs="?", metavar="TOPIC", help="such as routes; without one, they are listed"
        )
        add(
            "name",
            nargs="?",
            default="",
            metavar="NAME",
            help="a symbol, path or text to narrow it",
        )
        add("--all", action="store_true", help="every row and, without a topic, every catalog")
        add = actions["context"].add_argument
        add("task", metavar="TASK")
        add("--max-tokens", type=whole_number, default=replies.TOKENS, metavar="N")
        add = actions["gate"].add_argument
        add("paths", nargs="*", metavar="PATH")
        add("--task", required=True)
        add("--confirm", action="store_true", help="allow more than 20 files")
        add("--blast-radius", default="", metavar="JSON", help="as another tool found it")
        for name in ("context", "gate"):
            actions[name].add_argument("--mode", default="", help=", ".join(modes.MODES))
        add = actions["assess"].add_argument
        add("summary", metavar="SUMMARY", help="or a conversation; - reads standard input")
        add("--file", action="append", default=[], metavar="PATH", help="only these; may repeat")
        add("--apply-updates", action="store_true", help="send the proposals to review")
        add = actions["enrich"].add_argument
        add("--dry-run", action="store_true", help="print what would be sent, and send nothing")
        add(
            "--limit",
            type=whole_number,
            default=20,
            metavar="N",
            help="the most requests; default 20",
        )
        actions["protect"].add_argument("glob", metavar="GLOB", help="a pattern as in .gitignore")
        actions["protect"].add_argument("--reason", required=True)

    def run(self, options: Namespace) -> None:
        # Loading an index makes many objects and no garbage, and the process soon ends.
        gc.set_threshold(1_000_000)
        reply = getattr(self, options.action)(options)
        error = reply.pop("error", None)
        self.failed = reply.get("verdict") == "FAIL" or bool(error)
        if self.pretty and options.action != "protect":
            from knowledge.pretty import Page

            page = Page(root_of(self.caller), self.caller.folder)
            self.stdout.write(page.draw(options.action, reply))
        else:
            self.emit(reply)
        if error:
            self.stdout.flush()
            self.notify([error], "error")

    def analyze(self, options: Namespace) -> Json:
        from knowledge import operations
        from memories.cli.progress import progress_bar

        with progress_bar("Analysing") as progress:
            return operations.analyze(self.caller, progress=progress)

    def search(self, options: Namespace) -> Json:
        from knowledge.searching import search

        return search(
            self.caller,
            options.query,
            source=options.source,
            context_id=options.context_id,
            ref=options.ref,
            useful=options.useful,
            explain=options.explain,
        )

    def query(self, options: Namespace) -> Json:
        from knowledge import querying
        from knowledge.catalogs import CATALOGS

        if options.topic:
            room = None if options.all else replies.ROOM
            return querying.query(self.store, self.caller, options.topic, options.name, room)
        if options.all:
            return querying.everything(self.caller)
        return {topic: each.about for topic, each in CATALOGS.items()}

    def context(self, options: Namespace) -> Json:
        from knowledge.packs import build

        return build(self.store, self.caller, options.task, options.mode, options.max_tokens)

    def gate(self, options: Namespace) -> Json:
        from knowledge.gate import check

        return check(
            self.store,
            self.caller,
            options.task,
            options.paths,
            mode=options.mode,
            confirm=options.confirm,
            blast_radius=options.blast_radius,
        )

    def assess(self, options: Namespace) -> Json:
        from knowledge.assessing import assess

        text = standard_input() if options.summary == "-" else options.summary
        return assess(self.store, self.caller, text, options.file, options.apply_updates)

    def enrich(self, options: Namespace) -> Json:
        from knowledge.enriching import run
        from memories.cli.progress import progress_bar

        if options.dry_run:
            return run.preview(self.store, self.caller, options.limit)
        run.require_llm()  # Opening the store may make one.
        with progress_bar("Asking the LLM") as progress:
            return run.enrich(self.store, self.caller, options.limit, progress)

    def protect(self, options: Namespace) -> Json:
        from knowledge.files import walking

        rule = by_path.protect(self.store, self.caller, options.glob, options.reason)
        paths = walking.paths(root_of(self.caller))
        if not any(by_path.protects(rule.body, path) for path in paths):
            self.notify(["No file of this project matches that yet."])
        return memory_json(rule)
