"""Keeping the search index in step with the memories, with or without the model."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor

from memories.database import reading, writing
from memories.errors import StoreError
from memories.index import embedder, shelves
from memories.models import IndexState, Memory, Passage
from memories.records import Body, Mode, State, searched_text
from memories.search import lookups, vectors, writer
from memories.search.documents import FOREVER, Document
from memories.search.vectors import Vectors
from weights import ModelError
from weights.encoder import Encoder

BATCH = 128

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


def prepare(bodies: Sequence[Body], notices: list[str]) -> Vectors | None:
    """Run the model, if it can be. Never call this inside a write transaction."""
    with embedder.optional(notices):
        return _embed(embedder.encoder(), bodies) if bodies else None
    return None


def start(
    pool: Executor, bodies: Sequence[Body], notices: list[str]
) -> Callable[[], Vectors | None]:
    """As `prepare`, on the pool. Returns what waits for the result."""
    running = None
    with embedder.optional(notices):
        running = pool.submit(_embed, embedder.encoder(), bodies) if bodies else None

    def wait() -> Vectors | None:
        with embedder.optional(notices):
            return running.result() if running else None
        return None

    return wait


def put(memories: Sequence[Memory], prepared: Vectors | None = None) -> None:
    placed = zip(memories, shelves.holding(memories), strict=True)
    writer.put([_document(memory, shelf) for memory, shelf in placed], prepared)


def fill(encoder: Encoder, seconds: float | None = None, progress: Progress | None = None) -> int:
    """Make missing vectors for about `seconds`. Returns how many memories still lack them."""
    if not writer.vectors_are_missing():
        return 0
    deadline = None if seconds is None else time.monotonic() + seconds
    waiting = Passage.objects.awaiting_vectors()
    total = waiting.count() if progress else 0
    done = after = 0
    size = BATCH if seconds is None else 16
    while ids := list(waiting.filter(document__gt=after).order_by("document")[:size]):
        _refresh(ids, encoder)
        done, after = done + len(ids), ids[-1]
        if progress:
            progress(done, total)
        if deadline and time.monotonic() > deadline:
            break
    return waiting.count()


def catch_up() -> bool:
    """Make a few of the missing vectors, if the model is at hand. Returns whether more are due."""
    with embedder.optional([]):
        return embedder.provider().ready and fill(embedder.encoder(), seconds=0) > 0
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


def _refresh(ids: Sequence[int], encoder: Encoder | None) -> None:
    memories = Memory.objects.whole().filter(id__in=ids)
    prepared = _embed(encoder, [memory.body for memory in memories]) if encoder else None
    with writing(alone=True):
        put(list(memories.all()), prepared)


def _document(memory: Memory, shelf: int) -> Document:
    start, end = -FOREVER, FOREVER
    if expiry := memory.expiry:
        start = expiry.starts_at.timestamp() if expiry.starts_at else start
        end = expiry.ends_at.timestamp() if expiry.ends_at else end
        end = -FOREVER if expiry.uses_left(memory.usage_count) == 0 else end
    return Document(
        id=memory.id,
        text=searched_text(memory.title, memory.content),
        labels=tuple(memory.tag_names),
        shelf=shelf,
        written_at=memory.created_at.timestamp(),
        narrative=memory.mode == Mode.SESSION,
        visible_from=start,
        visible_until=end if memory.state == State.LIVE else -FOREVER,
    )
