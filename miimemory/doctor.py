"""The checks of `doctor`.

A check returns a sentence about what it found, or raises an error that names the fault. A fault is
reported with its fix. Only the index of a project or of notes is mended on the spot.
"""

import shlex
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.conf import settings

from conversations.index import location as conversations_location
from knowledge import operations
from knowledge.index import indexer, sources
from knowledge.index.sources import DamagedIndexError, Source
from mcp_bridge.connecting import probe
from mcp_bridge.connecting.clients import CLIENTS
from mcp_bridge.connecting.plans import setup_command
from memories import database
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import StoreError
from memories.index import embedder, indexing
from memories.operations import following, former_workspaces
from memories.records import Scope
from miimemory import doctor_conversations
from miimemory.stores.location import Server, locate
from miimemory.stores.opening import open_at
from weights import ModelError

RESTORE = (
    "Put a backup in its place, or `export` what can be read and `import` it into a new store."
)


@dataclass(frozen=True)
class Result:
    """What one check found."""

    check: str
    ok: bool
    detail: str
    fix: str = ""


def results(caller: Caller) -> Iterator[Result]:
    """Check the store, the models, the indexes of files and of conversations, and the clients."""
    yield from _store_results(caller)
    fix = "Run `mii-memory reindex` once it can be fetched, or set --embeddings."
    yield from _tried("model", _model, fix)
    fix = "Start its server, or correct {0} (most end in /v1), {0}_MODEL or {0}_KEY."
    yield from _tried("llm", _llm, fix.format("MII_MEMORY_LLM"))
    yield from _tried("reranker", _reranker, fix.format("MII_MEMORY_RERANK"))
    yield from _knowledge_results(caller)
    yield from _conversation_results(caller)
    yield from _client_results(caller)


def _tried(name: str, check: Callable[[], str | None], fix: str) -> list[Result]:
    """Run a check. One that has nothing to say gives no result."""
    try:
        with database.explained():
            detail = check()
    except (StoreError, ModelError) as error:
        return [Result(name, False, str(error), fix)]
    return [Result(name, True, detail)] if detail else []


def _conversation_results(caller: Caller) -> list[Result]:
    """Check the index of conversations: first its modes, which opening it may change."""
    folder = shlex.quote(str(conversations_location.file().parent))
    close = f"Run `chmod -R go= {folder}`."
    start_again = (
        f"Put a backup in its place, or move {folder} away and run `mii-memory conversations"
        " index`. That reads only what the clients still have, also what you had it forget."
    )
    return [
        *_tried("conversations", doctor_conversations.privacy, close),
        *_tried("conversations", partial(doctor_conversations.state, caller), start_again),
    ]


def _client_results(caller: Caller) -> list[Result]:
    """Try each client's configuration, for this project and for the user, and its plugin."""
    folder = caller.workspace.root or caller.folder
    found: list[Result] = []
    for name in CLIENTS:
        for project in (folder, None):
            fix = f"Correct the file if need be, and run `{setup_command(name, project)}`."
            found += _tried(name, partial(probe.check, caller, name, project, folder), fix)
        fix = (
            "Put `mii-memory` on the PATH, and install the plugin again if need be."
            f" Or disable it, and run `{setup_command(name, folder)}`."
        )
        found += _tried(name, partial(probe.check_plugin, name, folder), fix)
    none = "No client is connected here; `mii-memory setup --claude` or the like does that."
    return found or [Result("clients", True, none)]


def _store_results(caller: Caller) -> Iterator[Result]:
    """Open the store, if there is one, and check what can be checked from this machine."""
    store: Store | None = None

    def open_store() -> str:
        nonlocal store
        location = locate(caller)
        target = location.target
        if isinstance(target, Path) and not target.exists():
            return f"There is none yet. The first write makes {target}, {location.reason}."
        store = open_at(caller, target)
        name = target if isinstance(target, Server) else database.backend().name()
        return f"{name}, {location.reason}."

    yield from _tried("store", open_store, "Do as that says, or run `setup --CLIENT --db PATH`.")
    if store is None:
        return
    if isinstance(locate(caller).target, Server):
        fix = "Check the address and the token, and run `setup --CLIENT --server URL`."
        yield from _tried("server", partial(_server, store, caller), fix)
    else:
        yield from _tried("integrity", _integrity, RESTORE)
        yield from _tried("log", partial(_log, store, caller), RESTORE)
        yield from _tried("indexes", partial(_indexes, store, caller), "Run `mii-memory reindex`.")
        fix = "If they are not, give them a name of their own with `workspace move`."
        yield from _tried("workspaces", partial(_workspaces, store, caller), fix)


def _server(store: Store, caller: Caller) -> str:
    """Check that the team's server answers, and accepts the token."""
    started = time.monotonic()
    status = store.status(caller)
    milliseconds = 1000 * (time.monotonic() - started)
    return f"Version {status.version} took the token, in {milliseconds:.0f} ms."


def _integrity() -> str:
    """Have SQLite check the store's file. The ORM has no way to ask for that."""
    if database.is_postgres():
        return "That is left to PostgreSQL."
    [(verdict,)] = database.execute("PRAGMA integrity_check(1)")
    if verdict != "ok":
        raise StoreError(f"The file is damaged: {verdict}")
    if database.execute("PRAGMA foreign_key_check"):
        raise StoreError("A row refers to one that is gone.")
    return "The file is whole."


def _log(store: Store, caller: Caller) -> str:
    """Verify the chain of events."""
    verification = store.verify(caller, None)
    if verification.fault:
        raise StoreError(verification.fault)
    return f"All {verification.events:,} events verify."


def _indexes(store: Store, caller: Caller) -> str:
    """Check that every memory can be found by keyword and, with a model, by meaning."""
    if fault := indexing.fault():
        raise StoreError(fault)
    status = store.status(caller)
    if not embedder.provider().switched_off and status.model and status.model_problem:
        raise StoreError(f"Searches go by keyword: {status.model_problem}.")
    if not embedder.provider().switched_off and status.awaiting_vectors:
        raise StoreError(f"{status.awaiting_vectors:,} memories have no vectors.")
    return "They agree with the memories."


def _workspaces(store: Store, caller: Caller) -> str | None:
    """Check that no memories were left under an old path of this project, or of another."""
    if notices := former_workspaces.notices(following.follow(caller, wait=False), Scope()):
        raise StoreError(" ".join(notices))
    gone = [each.reference for each in store.workspaces(caller) if each.gone and each.memories]
    if not gone:
        return None
    return (
        f"Folders that have memories and are gone: {len(gone):,}, such as {gone[0]}."
        " `mii-memory workspace list` names them, and `workspace move OLD NEW` moves the memories."
    )


def _model() -> str:
    """Load the model, and run it once."""
    provider = embedder.provider()
    if provider.switched_off:
        return "It is switched off, so searches go by keyword."
    provider.identity()  # This fails if the model is missing, where `get` would download it.
    provider.get().embed(["A trial"])
    return f"{provider.get().name} loads and answers."


def _llm() -> str | None:
    """Put one small question to the LLM, if one is set."""
    if not settings.LLM:
        return None
    from memories import llm

    schema = {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}},
        "required": ["ok"],
        "additionalProperties": False,
    }
    llm.ask("Say that all is ok.", "A trial", schema, max_tokens=50, seconds=30)
    return f"It answers with JSON, from {llm.model_name()}."


def _reranker() -> str | None:
    """Have the reranker order two texts, if one is set."""
    if not settings.RERANK:
        return None
    from memories import reranker

    reranker.try_out()
    return "It answers with a score for each text."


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
    """Check that the analysis is finished and of this repository, and read what has changed."""
    origin = source.origin()
    if origin is None:
        return "This project is not analysed; `mii-memory project analyze` does that."
    if indexer.is_other_repository(source, origin):
        raise StoreError("This is another repository than the one that was analysed here.")
    if not origin.complete:
        raise StoreError("The analysis was not finished.")
    operations.fresh(source, [])
    summary = indexer.summary(source)
    now = source.origin()
    changed = now is not None and now.edition != origin.edition
    state = "are up to date, now that the changes are read" if changed else "are up to date"
    waiting = summary["awaiting_vectors"]
    return f"Its {summary['files']:,} files {state}; {waiting:,} entries await vectors."
