from argparse import Namespace
from typing import Any

import shtab
from django.core.management import get_commands, load_command_class

from memories.cli.base import Parser, StoreCommand
from miimemory.main import COMMANDS, GLOBAL_OPTIONS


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
        commands: dict[str, Any] = {e: load_command_class(get_commands()[e], e) for e in COMMANDS}
        parsers = root.add_actions({name: each.help for name, each in commands.items()})
        for name, parser in parsers.items():
            commands[name].add_options(parser)
        for parser in (root, *parsers.values()):
            for option in GLOBAL_OPTIONS:
                parser.add_argument(option).complete = shtab.FILE  # type: ignore[attr-defined]
        self.stdout.write(shtab.complete(root, options.shell))
