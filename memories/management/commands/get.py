"""The `get` command, which searches the memories."""

from argparse import Namespace

from memories.cli.arguments import MODES, whole_number
from memories.cli.base import Parser, StoreCommand
from memories.operations import assisted_search
from memories.output.serializers import hit_json
from memories.records import Query, Scope


class Command(StoreCommand):
    help = "Find memories by meaning and by keyword."
    examples = """
        get "when do we release?" --pretty
        get "flaky tests" --here -t testing --limit 3
        get "" --mode session
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("query", metavar="QUERY", help="an empty one lists the newest first")
        add(
            "-t", "--tag", "--p-tag", action="append", default=[], help="a tag that must be present"
        )
        add("--n-tag", action="append", default=[], metavar="TAG", help="a tag that ranks lower")
        add("--limit", type=whole_number, default=10, help="hits to print; 10 by default")
        add("--offset", type=whole_number, default=0, help="hits to skip")
        add("--mode", type=str.lower, choices=MODES, help="search one scope instead of all")
        add("--mode-ref", metavar="REF", help="a workspace or session other than the current one")
        add("--here", action="store_true", help="global, this workspace and this session only")
        add("--explain", action="store_true", help="show the parts of each score")
        add("--as-of", metavar="TIME", help="what was believed then: a date, a time, or 7d for ago")
        add("--include-history", action="store_true", help="also closed and expired memories")
        add("--rewrite", action="store_true", help="also search for an LLM's rewordings")

    def run(self, options: Namespace) -> None:
        query = Query(
            text=options.query,
            tags=options.tag,
            negative_tags=options.n_tag,
            scope=Scope(options.mode, options.mode_ref, options.here),
            limit=options.limit,
            offset=options.offset,
            explain=options.explain,
            as_of=options.as_of,
            include_history=options.include_history,
        )
        found = assisted_search.search(self.store, self.caller, query, rewrite=options.rewrite)
        self.notify(found.notices)
        for hit in found.hits:
            self.emit(hit_json(hit))
        if self.pretty and not found.hits:
            self.notify(["No memory matches."])
