"""The base of the product's commands: they parse, call one operation, and print."""

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, TextIO

from django.core.management.base import BaseCommand, CommandParser, OutputWrapper
from django.db import connections

from memories.callers.caller import Caller, person_at
from memories.callers.store import Store, open_store
from memories.cli import pretty
from memories.database import explained
from memories.errors import StoreError
from memories.output.serializers import compact

GLOBAL_HELP = "Every command takes --db, --server, --embeddings and --workspace."


class Parser(CommandParser):
    """An argument parser whose help starts with examples, and whose errors take one line."""

    late_positional: str | None = None
    """An optional positional that may also follow options, which argparse alone does not allow."""

    def __init__(self, **options: Any) -> None:
        self.examples = options.pop("examples", "")
        super().__init__(**{**options, "allow_abbrev": False, "epilog": GLOBAL_HELP})
        self.add_argument(
            "--pretty",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print for a person instead of JSON",
        )

    def add_actions(self, actions: Mapping[str, str]) -> dict[str, "Parser"]:
        """A parser for each second word of a command, given its name and what it does."""
        group = self.add_subparsers(dest="action", required=True, metavar="ACTION")
        lines = self.examples.splitlines()
        return {
            name: group.add_parser(
                name,
                help=summary,
                description=summary,
                examples="\n".join(line for line in lines if line.split()[1:2] == [name]),
            )
            for name, summary in actions.items()
        }

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse as argparse does, and give one word that is left over to `late_positional`."""
        options, rest = super().parse_known_args(args, namespace)
        words = [word for word in rest if word != "--"]
        name = self.late_positional
        if name and len(words) == 1 and words[0][:1] != "-" and getattr(options, name) is None:
            setattr(options, name, words.pop())
        return options, words

    def format_help(self) -> str:
        examples = "".join(
            f"  mii-memory {line.strip()}\n" for line in self.examples.strip().splitlines()
        )
        return f"examples:\n{examples}\n{super().format_help()}"

    def error(self, message: str) -> NoReturn:
        """Exit with a usage error. A message that would echo a credential is replaced."""
        from memories.text.credentials import find_credential

        if find_credential(arguments=message):
            message = "an argument is out of place"
        self.exit(2, f"error: {pretty.printable(message)}; see `{self.prog} --help`.\n")


class StoreCommand(BaseCommand):
    """A command that works on a store. A subclass fills in `add_options` and `run`."""

    examples = ""
    requires_system_checks = ()
    failed = False
    """Set by a command that has printed its result and should still exit with status 1."""

    def add_options(self, parser: Parser) -> None:
        pass

    def run(self, options: argparse.Namespace) -> None:
        raise NotImplementedError

    @cached_property
    def caller(self) -> Caller:
        return person_at(Path.cwd())

    @cached_property
    def store(self) -> Store:
        return open_store(self.caller)

    def emit(self, record: Mapping[str, Any]) -> None:
        """Print one result: a line of JSON or, with --pretty, text for a person."""
        self.stdout.write(pretty.draw(record) if self.pretty else compact(record))

    def notify(self, notices: Sequence[str], label: str = "notice") -> None:
        """Print notices on standard error, where they do not mix with the results."""
        for notice in notices:
            self.stderr.write(f"{label}: {pretty.printable(notice)}", style_func=str)

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> Parser:
        """Make a parser without Django's own options, such as --settings."""
        parser = Parser(
            prog=f"mii-memory {subcommand}", description=self.help, examples=self.examples
        )
        parser.set_defaults(force_color=False, no_color=False)
        self.add_options(parser)
        return parser

    def handle(self, *args: str, **options: Any) -> None:
        self.pretty = options.get("pretty", False)
        with explained():
            self.run(argparse.Namespace(**options))
            self.stdout.flush()

    def run_from_argv(self, argv: list[str]) -> NoReturn:
        """Run the command and end the process. A known error is printed as one line."""
        options = self.create_parser(argv[0], argv[1]).parse_args(argv[2:])
        self.output = _claim_stdout()
        self.stdout = OutputWrapper(self.output)
        try:
            self.execute(**vars(options))
            status = int(self.failed)
        except StoreError as error:
            self.notify([str(error)], "error")
            status = 1
        except BrokenPipeError:
            status = 0  # The reader, such as `head`, has all that it wants.
        except KeyboardInterrupt:
            status = 130  # What shells report for Ctrl-C.
        connections.close_all()
        self.exit(status)

    def exit(self, status: int) -> NoReturn:
        sys.stdout.flush()
        sys.stderr.flush()
        # A normal exit would wait for, or crash in, a thread that is loading the model.
        os._exit(status)


def _claim_stdout() -> TextIO:
    """Take the real standard output. What a library prints from now on goes to standard error."""
    output = open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace", newline="\n")  # noqa: SIM115
    os.dup2(2, 1)
    return output
