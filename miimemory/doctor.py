"""What `doctor` looks at. A fault comes with its fix."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from knowledge import operations
from knowledge.index import indexer, sources
from knowledge.index.sources import DamagedIndexError, Source
from mcp_bridge.connecting import probe
from mcp_bridge.connecting.clients import CLIENTS
from memories import database
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import StoreError
from memories.index import embedder, indexing
from miimemory.stores.location import Server, locate
from miimemory.stores.opening import open_at
from weights import ModelError

RESTORE = (
    "Put a backup in its place, or `export` what can be read and `import` it into a new store."
)


@dataclass(frozen=True)
class Result:
    check: str
    ok: bool
    detail: str
    fix: str = ""


def results(caller: Caller) -> Iterator[Result]:
    yield from _store(caller)
    yield from _tried(
        "model", _model, "Run `mii-memory reindex` once it can be fetched, or set --embeddings."
    )
    yield from _knowledge_results(caller)
    folder, found = caller.workspace.root or caller.folder, list[Result]()
    for name, client in CLIENTS.items():
        for project in (folder, None):
            again = f"mii-memory setup --{name}{' --global' * (not project)}"
            fix = f"Correct the file if need be, and run `{again}`."
            found += _tried(name, partial(probe.check, caller, client, project, folder), fix)
    none = "No client is connected here; `mii-memory setup --claude` or the like does that."
    yield from found or [Result("clients", True, none)]


def _tried(name: str, check: Callable[[], str | None], fix: str) -> list[Result]:
    try:
        with database.explained():
            return [Result(name, True, detail)] if (detail := check()) else []
    except (StoreError, ModelError) as error:
        return [Result(name, False, str(error), fix)]


def _store(caller: Caller) -> Iterator[Result]:
    opened: list[Store] = []

    def find() -> str:
        location = locate(caller)
        if isinstance(target := location.target, Path) and not target.exists():
            return f"There is none yet. The first write makes {target}, {location.reason}."
        opened.append(open_at(caller, target))
        name = target if isinstance(target, Server) else database.backend().name()
        return f"{name}, {location.reason}."

    yield from _tried("store", find, "Do as that says, or run `setup --CLIENT --db PATH`.")
    for store in opened:
        if isinstance(locate(caller).target, Server):
            fix = "Check the address and the token, and run `setup --CLIENT --server URL`."
            yield from _tried("server", partial(_server, store, caller), fix)
        else:
            yield from _tried("integrity", _integrity, RESTORE)
            yield from _tried("log", partial(_log, store, caller), RESTORE)
            yield from _tried(
                "indexes", partial(_indexes, store, caller), "Run `mii-memory reindex`."
            )


def _server(store: Store, caller: Caller) -> str:
    started, status = time.monotonic(), store.status(caller)
    return (
        f"Version {status.version} took the token, in {1000 * (time.monotonic() - started):.0f} ms."
    )


def _integrity() -> str:
    if database.is_postgres():
        return "That is left to PostgreSQL."
    if (found := database.execute("PRAGMA integrity_check(1)")) != [("ok",)]:
        raise StoreError(f"The file is damaged: {found[0][0]}")
    if database.execute("PRAGMA foreign_key_check"):
        raise StoreError("A row refers to one that is gone.")
    return "The file is whole."


def _log(store: Store, caller: Caller) -> str:
    if (verification := store.verify(caller, None)).fault:
        raise StoreError(verification.fault)
    return f"All {verification.events:,} events verify."


def _indexes(store: Store, caller: Caller) -> str:
    if fault := indexing.fault():
        raise StoreError(fault)
    status = store.status(caller)
    if not embedder.provider().switched_off and status.model and status.model_problem:
        raise StoreError(f"Searches go by keyword: {status.model_problem}.")
    if not embedder.provider().switched_off and status.awaiting_vectors:
        raise StoreError(f"{status.awaiting_vectors:,} memories have no vectors.")
    return "They agree with the memories."


def _model() -> str:
    if (provider := embedder.provider()).switched_off:
        return "It is switched off, so searches go by keyword."
    provider.identity()
    provider.get().embed(["A trial"])
    return f"{provider.get().name} loads and answers."


def _knowledge_results(caller: Caller) -> Iterator[Result]:
    """Check the index of this project and of each notes folder."""
    project = sources.project(caller)
    yield from _index_results("knowledge", project, _project, "Run `mii-memory project analyze`.")
    notes: list[Source] = []
    fix = "Run `mii-memory notes index FOLDER`."
    yield from _tried("notes", lambda: notes.extend(sources.all_notes(caller)), fix)
    for source in notes:
        yield from _index_results("notes", source, _notes, fix)


def _index_results(
    name: str, source: Source, describe: Callable[[Source], str], fix: str
) -> list[Result]:
    """Check one index, and rebuild it if it is damaged."""

    def check() -> str:
        try:
            _require_whole(source)
            return describe(source)
        except DamagedIndexError as error:
            finding = error.finding
        if source.root == sources.UNKNOWN_ROOT:
            source.discard()
            raise StoreError(f"{finding}, and does not say which folder it was of. It is deleted.")
        try:
            files = operations.rebuild(source)["files"]
        except StoreError as error:
            raise StoreError(f"{finding}, and cannot be rebuilt: {error}") from error
        return f"{finding}. It is rebuilt now, from {files:,} files."

    return _tried(name, check, fix)


def _require_whole(source: Source) -> None:
    # Opening a file that was cut to nothing makes a sound, empty index of it.
    if source.file.exists() and source.origin() is None:
        raise DamagedIndexError(source, "it is empty")
    source.require_whole()


def _notes(source: Source) -> str:
    return f"The index of {source.name} is whole."


def _project(source: Source) -> str:
    if not (origin := source.origin()):
        return "This project is not analysed; `mii-memory project analyze` does that."
    if indexer.is_other_repository(source, origin):
        raise StoreError("This is another repository than the one that was analysed here.")
    if not origin.complete:
        raise StoreError("The analysis was not finished.")
    operations.fresh(source, [])
    summary = indexer.summary(source)
    changed = (now := source.origin()) and now.edition != origin.edition
    state = "had changed, and are read now" if changed else "are up to date"
    waiting = summary["awaiting_vectors"]
    return f"Its {summary['files']:,} files {state}; {waiting:,} entries await vectors."
