import re
import sys
from argparse import Namespace
from pathlib import Path

from django.conf import settings

from mcp_bridge.connecting.clients import CLIENTS
from mcp_bridge.connecting.configs import File
from mcp_bridge.connecting.plans import Plan, own_command
from memories.cli.base import Parser, StoreCommand
from memories.errors import InvalidError
from memories.index import embedder
from miimemory.stores import user_config, user_store
from miimemory.stores.location import Server, own_store
from miimemory.stores.opening import open_at
from miimemory.stores.user_config import Saved
from weights import ModelError


class Command(StoreCommand):
    help = "Connect your agents: record one store, and add the server, hooks and a skill."
    examples = """
        setup --claude
        setup --claude --cursor --global
        setup --codex --server https://memory.example.com
        setup --claude --remove
    """

    def add_options(self, parser: Parser) -> None:
        add = parser.add_argument
        for name, client in CLIENTS.items():
            add(f"--{name}", dest="clients", action="append_const", const=name, help=client.title)
        add("--global", dest="everywhere", action="store_true", help="for all of your projects")
        add("--import", dest="move", action="store_true", help="take in this project's own store")
        add("--dry-run", action="store_true", help="print what would change")
        add("--remove", action="store_true", help="take it out again; the store stays")

    def run(self, options: Namespace) -> None:
        project = None if options.everywhere else self.caller.workspace.root or self.caller.folder
        if options.remove and not options.clients:
            raise InvalidError("Name the client to remove it from, such as --claude.")
        if options.remove:
            self._write(list(Plan(project, []).add(options.clients).files.values()), options)
        elif options.clients:
            self._connect(project, options)
        else:
            for name in CLIENTS:
                for file in Plan(project, _command(), blank=True).add([name]).files.values():
                    self._snippet(name, file)
            self.notify(["Nothing was changed. Name a client, such as --claude, to have it done."])

    def _snippet(self, client: str, file: File) -> None:
        if self.pretty:
            self.stdout.write(f"# {CLIENTS[client].title}: {file.path}\n{file.after}\n")
        else:
            self.emit({"client": client, "file": str(file.path), "snippet": file.after})

    def _connect(self, project: Path | None, options: Namespace) -> None:
        choice = user_store.chosen()
        target, config = user_store.target_of(choice), File.at(user_config.path())
        plan = Plan(project, _command(), str(target)).add(options.clients)
        if (before := user_config.read()) != choice:
            config.after = choice.as_text()
        if not options.dry_run:
            store = open_at(self.caller, target)
            if isinstance(target, Server):
                store.status(self.caller)
            if config.before != config.after:
                config.save(0o600)
                config.path.chmod(0o600)
        self._write([config], options, save=False)
        self._write(list(plan.files.values()), options)
        if before != Saved() and str(old := user_store.target_of(before)) != str(target):
            name = "a PostgreSQL database" if isinstance(old, str) else old
            self.notify([f"This store takes the place of {name}, in all of your projects."])
        self._offer_import(target, options)
        if not options.dry_run:
            self._fetch_model()
            self.notify([each for name in options.clients if (each := CLIENTS[name].then)])

    def _write(self, files: list[File], options: Namespace, *, save: bool = True) -> None:
        for file in files:
            if save and not options.dry_run and file.before != file.after:
                file.save()
            if file.before is not None or file.after is not None:
                dry = {"dry_run": True} if options.dry_run else {}
                self.emit({"file": str(file.path), "action": file.action, **dry})

    def _offer_import(self, target: Path | str | Server, options: Namespace) -> None:
        own = own_store(self.caller)
        if not own or (isinstance(target, Path) and own.resolve() == target.resolve()):
            return
        if not (options.move or options.dry_run) and sys.stdin.isatty():
            self.stderr.write(
                f"Import {own} into your one store? [y/N] ", style_func=str, ending=""
            )
            self.stderr.flush()
            options.move = sys.stdin.readline().strip().lower() in {"y", "yes"}
        if options.move and options.dry_run:
            self.emit({"file": str(own), "action": "imported", "dry_run": True})
        elif options.move:
            report, kept = user_store.move_in(self.caller, own, target)
            self.emit({"file": str(kept), "action": "imported", "added": report.added})
        else:
            self.notify([f"This project keeps its own store, {own}; add --import to take it in."])

    def _fetch_model(self) -> None:
        try:
            if not embedder.provider().switched_off:
                embedder.provider().get(insist=True)
        except ModelError as error:
            self.notify([f"Searches go by keyword for now: {error}. `mii-memory reindex` retries."])


def _command() -> list[str]:
    source = settings.EMBEDDINGS
    if "://" in source and re.search("[@?]", source):
        raise InvalidError(
            "That --embeddings address may hold a secret, and would be written into the clients'"
            " files; give the key in MII_MEMORY_EMBEDDINGS_KEY."
        )
    named = str(Path(source).absolute()) if source and Path(source).exists() else source
    return [*own_command(), *(["--embeddings", named] if named else [])]
