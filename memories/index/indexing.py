"""Keeping the search index in step with the memories, with or without the model."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from django.db import Error as DatabaseError

from memories import database
from memories.database import reading, writing
from memories.errors import LockedError, StoreError
from memories.index import embedder, shelves
from memories.models import IndexState, Memory, Passage
from memories.records import Body, Mode, State, searched_text
from memories.rules import expirations
from memories.search import lookups, vectors, writer
from memories.search.documents import Document
from memories.search.vectors import Vectors
from weights import ModelError
from weights.encoder import Encoder

BATCH = 128
"""How many memories are indexed in one transaction."""
SMALL_BATCH = 16
"""For vectors that are made in passing, so that a deadline is not overshot by much."""

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


class Filled(NamedTuple):
    """How far `fill_for` came."""

    waiting: int
    """How many memories still lack vectors."""
    stopped: bool
    """Whether the store was locked or could not be written."""


def prepare(bodies: Sequence[Body], notices: list[str]) -> Vectors | None:
    """Make the vectors of these bodies, or return None if the model fails.

    Never call this inside a write transaction, which would hold the lock while the model runs.
    """
    with embedder.optional(notices):
        return _embed(embedder.encoder(), bodies) if bodies else None
    return None


def start(
    pool: Executor, bodies: Sequence[Body], notices: list[str]
) -> Callable[[], Vectors | None]:
    """Start `prepare` on the pool. Returns a function that waits for its result."""
    running = None
    with embedder.optional(notices):
        running = pool.submit(_embed, embedder.encoder(), bodies) if bodies else None

    def wait() -> Vectors | None:
        with embedder.optional(notices):
            return running.result() if running else None
        return None

    return wait


def put(memories: Sequence[Memory], prepared: Vectors | None = None) -> None:
    """Index these memories as they are now, inside the caller's write transaction."""
    placed = zip(memories, shelves.holding(memories), strict=True)
    writer.put([_document(memory, shelf) for memory, shelf in placed], prepared)


def fill(encoder: Encoder, progress: Progress | None = None) -> None:
    """Make all the vectors that are missing."""
    total = Passage.objects.awaiting_vectors().count() if progress else 0
    done = 0
    for ids in _awaiting_vectors(BATCH):
        _refresh(ids, encoder)
        done += len(ids)
        if progress:
            progress(done, total)


def fill_for(encoder: Encoder, seconds: float) -> Filled:
    """Make missing vectors for about so long, but only while the store is free to be written."""
    if not writer.vectors_are_missing():
        return Filled(0, stopped=False)
    if not database.takes_writes_now():
        return Filled(Passage.objects.awaiting_vectors().count(), stopped=True)
    deadline, stopped = time.monotonic() + seconds, False
    try:
        for ids in _awaiting_vectors(SMALL_BATCH):
            _refresh(ids, encoder, wait=False)
            if time.monotonic() > deadline:
                break
    except (StoreError, DatabaseError, sqlite3.Error) as error:
        if not (isinstance(error, LockedError) or database.is_unwritable(error)):
            raise
        stopped = True
    return Filled(Passage.objects.awaiting_vectors().count(), stopped)


def _awaiting_vectors(size: int) -> Iterator[list[int]]:
    """The ids of the memories that lack vectors, so many at a time."""
    waiting, after = Passage.objects.awaiting_vectors().order_by("document"), 0
    while ids := list(waiting.filter(document__gt=after)[:size]):
        yield ids
        after = ids[-1]


def catch_up() -> bool:
    """Make a few of the missing vectors, if the model is at hand. Returns whether more are due."""
    with embedder.optional([]):
        if embedder.provider().ready:
            filled = fill_for(embedder.encoder(), seconds=0)
            return filled.waiting > 0 and not filled.stopped
    return False


def fault() -> str | None:
    """How the index differs from the memories, if it does."""
    with reading():
        ids = Memory.objects.values("id")
        indexed = Passage.objects.exclude(document=None)
        if ids.exclude(id__in=indexed.values("document")).exists():
            return "Some memories are not in the search index."
        if indexed.exclude(document__in=ids).exists():
            return "The search index holds memories that are gone."
    # SQLite checks a keyword index with a statement that counts as a write.
    if not database.takes_writes_now():
        return None
    return None if lookups.current().is_whole() else "The keyword index is damaged."


def reindex(progress: Progress) -> int:
    """Make the index again with the present model, or go on where that was interrupted."""
    provider = embedder.provider()
    try:
        return _rebuild(None if provider.switched_off else provider.get(insist=True), progress)
    except ModelError as error:
        raise StoreError(
            f"The reindex stopped because {error}; fix that and run it again,"
            " or pass --embeddings none."
        ) from error


def _rebuild(encoder: Encoder | None, progress: Progress) -> int:
    """Index every memory again, a batch at a time. Returns how many there are.

    With a model, `resume_after` records each finished batch, so that an interrupted run can go on.
    """
    with writing():
        state = IndexState.current()
        if encoder and not state.made_by(encoder):
            writer.use_model(encoder)
            state.resume_after = 0
        else:
            writer.repack()
        lookups.current().rebuild()

    ids = Memory.objects.order_by("id").values_list("id", flat=True)
    after = state.resume_after if encoder else 0
    total, done = ids.count(), ids.filter(id__lte=after).count()
    while batch := list(ids.filter(id__gt=after)[:BATCH]):
        _refresh(batch, encoder)
        after, done = batch[-1], done + len(batch)
        IndexState.objects.update(resume_after=after if encoder else 0)
        progress(done, total)

    with writing():
        strays = Passage.objects.exclude(document=None).exclude(document__in=ids)
        writer.remove([each for each in strays.values_list("document", flat=True) if each])
        IndexState.objects.update(resume_after=0)
    if encoder:
        fill(encoder)
    return done


def _embed(encoder: Encoder, bodies: Sequence[Body]) -> Vectors:
    return vectors.embed(encoder, ((body.text, body.tags) for body in bodies))


def _refresh(ids: Sequence[int], encoder: Encoder | None, *, wait: bool = True) -> None:
    """Index these memories again. They are read twice, as they may change while the model runs."""
    memories = Memory.objects.whole().filter(id__in=ids)
    prepared = _embed(encoder, [memory.body for memory in memories]) if encoder else None
    with writing(alone=True, wait=wait):
        put(list(memories.all()), prepared)


def _document(memory: Memory, shelf: int) -> Document:
    """A memory as the index sees it. One that is not live is indexed, but never visible."""
    live = memory.state == State.LIVE
    visible = expirations.window(memory.expiry, memory.usage_count) if live else expirations.NEVER
    return Document(
        id=memory.id,
        text=searched_text(memory.title, memory.content),
        labels=tuple(memory.tag_names),
        shelf=shelf,
        written_at=memory.created_at.timestamp(),
        narrative=memory.mode == Mode.SESSION,
        visible_from=visible.start.timestamp(),
        visible_until=visible.end.timestamp(),
    )
