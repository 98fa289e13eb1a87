"""The base of the commands for people, which print text unless they are asked for JSON."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from memories.cli.arguments import whole_number
from memories.cli.base import Parser, StoreCommand
from memories.cli.pretty import printable
from memories.operations import assisted_search
from memories.output.serializers import hit_json
from memories.records import Hit, Kind, Mode, Query, Record, Scope, Writer

if TYPE_CHECKING:
    from rich.console import Console

MOST_LINES = 6
MOST_CHARACTERS = 500
"""A longer text is cut, since it is one of a list. `memory show` prints it whole."""
ID_WIDTH = 4


class ReadableCommand(StoreCommand):
    """A command whose results are laid out for a person, in colour on a terminal."""

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("--json", action="store_true", help="print JSON lines instead of text")

    @cached_property
    def console(self) -> "Console":
        # Imported only now, since `--help` loads every command.
        from rich.console import Console

        return Console(file=self.output, soft_wrap=True)

    def say(self, sentence: str) -> None:
        self.console.out(printable(sentence), highlight=False)

    def draw(self, hit: Hit, *, name_workspace: bool = False) -> None:
        """Print a memory: its id and text, a line about it, and any reasons to doubt it."""
        from rich.text import Text

        record = hit.record
        lines = [(record.body.title, "bold")] if record.body.title else []
        lines += [(line, "") for line in _excerpt(hit)]
        lines.append((" · ".join(_facts(record, name_workspace)), "dim"))
        lines += [(doubt, "yellow") for doubt in _doubts(record)]

        margin = Text.assemble((f"{record.id:>{ID_WIDTH}}", "bold cyan"), "  ")
        room = max(self.console.width - len(margin), 20)
        for line, style in lines:
            text = Text(printable(line), style)
            # A line that is piped stays whole, so that grep finds it.
            for piece in text.wrap(self.console, room) if self.console.is_terminal else [text]:
                self.console.print(Text.assemble(margin, piece))
                margin = Text(" " * len(margin))


class BrowsingCommand(ReadableCommand):
    """A command that prints a page of memories. Looking at them counts as no use."""

    usual_limit = 10

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        add("-t", "--tag", action="append", default=[], help="a tag that must be present")
        add("--all", action="store_true", help="also other projects' and other sessions' memories")
        add(
            "--limit",
            type=whole_number,
            default=self.usual_limit,
            help=f"memories to print; {self.usual_limit} by default",
        )
        add("--offset", type=whole_number, default=0, help="memories to skip")
        super().add_options(parser)

    def browse(self, text: str, options: argparse.Namespace) -> list[Hit]:
        """Print the memories that match the text, or the newest if it is empty, and return them."""
        scope = Scope(here=not options.all)
        query = Query(text, options.tag, scope=scope, limit=options.limit, offset=options.offset)
        found = assisted_search.search(self.store, replace(self.caller, read_only=True), query)
        self.notify(found.notices)
        for hit in found.hits:
            if options.json:
                self.emit(hit_json(hit))
            else:
                self.draw(hit, name_workspace=options.all)
        return list(found.hits)


def _excerpt(hit: Hit) -> list[str]:
    """The first lines of the memory, or of the passage that matched, without the blank ones."""
    text = (f"… {hit.passage}" if hit.passage else hit.record.body.content).strip()
    lines = [line.rstrip() for line in text[:MOST_CHARACTERS].splitlines() if line.strip()]
    if len(text) > MOST_CHARACTERS or len(lines) > MOST_LINES or hit.passage:
        lines = lines[:MOST_LINES]
        lines[-1] += " …"
    return lines


def _facts(record: Record, name_workspace: bool) -> Iterator[str]:
    """What is worth knowing of a memory at a glance. What is usual is left out."""
    body = record.body
    yield ", ".join(body.tags)
    if body.kind != Kind.FACT:
        yield body.kind
    if body.anchored:
        yield "anchored"
    if body.mode == Mode.GLOBAL:
        yield "global"
    elif body.mode == Mode.SESSION or name_workspace:
        yield f"{body.mode} {body.mode_ref}"
    if record.author and not body.shared:
        yield "private"
    if body.written_by == Writer.AGENT:
        yield f"by an agent of {record.author}" if record.author else "by an agent"
    elif record.author:
        yield f"by {record.author}"
    if body.expiration:
        yield f"expires by {body.expiration.condition} {body.expiration.value}"
    yield f"{record.stated_at:%Y-%m-%d}"


def _doubts(record: Record) -> Iterator[str]:
    if record.maybe_replaced_by:
        yield f"Memory {record.maybe_replaced_by} seems to replace it."
    if record.stale:
        yield f"It may be out of date: {record.stale}."
    if record.body.disputed:
        yield "It is disputed."
    if record.unmerged:
        yield f"It was written on a branch that is not merged here: {record.unmerged}."
