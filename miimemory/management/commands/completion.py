"""The command `completion`."""

from argparse import Namespace
from typing import Any

import shtab
from django.core.management import load_command_class

from memories.cli.base import Parser, StoreCommand
from miimemory.main import GLOBAL_OPTIONS, commands


class Command(StoreCommand):
    help = "Print a script that completes commands and options in your shell."
    examples = """
        completion bash > ~/.local/share/bash-completion/completions/mii-memory
        completion zsh > ~/.zfunc/_mii-memory
        completion fish > ~/.config/fish/completions/mii-memory.fish
    """

    def add_options(self, parser: Parser) -> None:
        parser.add_argument("shell", choices=["bash", "zsh", "fish"])

    def run(self, options: Namespace) -> None:
        root = Parser(prog="mii-memory")
        loaded: dict[str, Any] = {
            name: load_command_class(app, name) for name, app in commands().items()
        }
        parsers = root.add_actions({name: each.help for name, each in loaded.items()})
        for name, parser in parsers.items():
            loaded[name].add_options(parser)
        for parser in (root, *parsers.values()):
            for option in GLOBAL_OPTIONS:
                parser.add_argument(option).complete = shtab.FILE  # type: ignore[attr-defined]
        self.stdout.write(shtab.complete(root, options.shell))
