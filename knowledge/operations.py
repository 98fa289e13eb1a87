"""Analysing a project, indexing notes, and having either ready for a question."""

import math
import time
from pathlib import Path

from knowledge.index import entries, indexer, snapshot, sources
from knowledge.index.indexer import Progress
from knowledge.index.snapshot import Snapshot
from knowledge.index.sources import Source
from knowledge.replies import Json, noticed
from memories.callers.caller import Caller
from memories.errors import NotFoundError
from memories.index import embedder

REFRESH_SECONDS = 15
"""How long an answer waits for changed files to be read."""
TURN_SECONDS = 0.1


def analyze(caller: Caller, seconds: float = math.inf, progress: Progress | None = None) -> Json:
    """Structure and keywords first, then vectors. With time up, `state` says what is left."""
    return _analyze(sources.project(caller), seconds, progress)


def index_notes(caller: Caller, folder: Path, progress: Progress | None = None) -> Json:
    return _analyze(sources.notes(caller, folder), math.inf, progress)


def list_notes(caller: Caller) -> list[Json]:
    return [indexer.summary(each) for each in sources.all_notes(caller)]


def remove_notes(caller: Caller, folder: Path) -> Json:
    source = sources.notes(caller, folder)
    if not source.file.exists():
        raise NotFoundError(f"{source.root} is not indexed; see `notes list`.")
    source.discard()
    return {"root": str(source.root), "state": "removed"}


def fresh(source: Source, notices: list[str]) -> Snapshot:
    source.require_analysed()
    if not source.root.is_dir():
        notices.append(f"{source.root} is missing, so this is as it was last seen.")
    elif left := indexer.refresh(source, REFRESH_SECONDS):
        notices.append(f"{left:,} files are still to be read, so this is not all.")
    return snapshot.current(source)


def keep_up(caller: Caller) -> bool:
    """Do a moment of what an analysis has left, and say whether there is more."""
    source = sources.project(caller)
    if not (origin := source.origin()):
        return False
    if not origin.complete:
        indexer.refresh(source, TURN_SECONDS)
        return True
    with embedder.optional([]), source.opened():
        return (
            embedder.provider().ready and entries.fill(embedder.provider().get(), TURN_SECONDS) > 0
        )
    return False


def _analyze(source: Source, seconds: float, progress: Progress | None) -> Json:
    deadline, notices = time.monotonic() + seconds, list[str]()
    indexer.begin(source)
    left = indexer.refresh(source, seconds, progress)
    with embedder.optional(notices), source.opened():
        if not left and time.monotonic() < deadline and entries.are_due(embedder.provider()):
            entries.fill(embedder.provider().get(), deadline - time.monotonic(), progress)
    summary = indexer.summary(source)
    state = (
        "reading"
        if left
        else "embedding"
        if summary["awaiting_vectors"] and not notices
        else "done"
    )
    if state != "done" and not embedder.provider().switched_off:
        ready = (
            f"{left:,} files are still to be read" if left else "Structure and keywords are ready"
        )
        notices.append(f"{ready}; the rest goes on between calls.")
    else:
        state = "reading" if left else "done"
    return {"state": state, **summary, **noticed(notices)}
