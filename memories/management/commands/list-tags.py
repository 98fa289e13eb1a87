"""The `list-tags` command, which prints the tags in use."""

from argparse import Namespace

from memories.cli.base import Parser, StoreCommand
from memories.cli.pretty import printable
from memories.output.serializers import compact
from memories.records import Scope


class Command(StoreCommand):
    help = "List the tags of live memories."
    examples = """
        list-tags
        list-tags --filter database --json
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument(
            "--filter", metavar="TEXT", help="only tags that match by text or meaning"
        )
        parser.add_argument("--json", action="store_true", help="print each tag with its count")

    def run(self, options: Namespace) -> None:
        tags = self.store.tags(self.caller, Scope(), options.filter)
        self.notify(tags.notices)
        for tag, count in tags.counts.items():
            if options.json:
                self.stdout.write(compact({"tag": tag, "count": count}))
            else:
                self.stdout.write(printable(f"{count:6}  {tag}" if self.pretty else tag))
