"""Keeping the search index in step with the memories, with or without the model."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from memories import model
from memories.database import writing
from memories.errors import StoreError
from memories.models import IndexState, Memory, Passage, Shelf, Workspace
from memories.records import Body, Mode, State
from memories.search import vectors, writer
from memories.search.documents import FOREVER, Document
from memories.search.vectors import Vectors
from weights import ModelError
from weights.encoder import Encoder

BATCH = 128

Progress = Callable[[int, int], None]
"""Told how many are done, and of how many."""


def prepare(encoder: Encoder | None, bodies: Iterable[Body]) -> Vectors | None:
    """Run the model. Never call this inside a write transaction."""
    texts = ((body.content, body.tags) for body in bodies)
    return vectors.embed(encoder, texts) if encoder else None


def put(memories: Sequence[Memory], prepared: Vectors | None = None) -> None:
    shelf = cache(_shelf)
    writer.put(
        [
            _document(
                each, shelf(each.mode, each.workspace, each.session, each.owner, each.visibility)
            )
            for each in memories
        ],
        prepared,
    )


def fill(encoder: Encoder, seconds: float | None = None, progress: Progress | None = None) -> int:
    """Make missing vectors for about `seconds`. Returns how many memories still lack them."""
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
    return waiting.count() if done else 0


def catch_up() -> bool:
    """Make a few of the missing vectors, if the model is at hand. Returns whether more are due."""
    if not model.provider().ready or not Passage.objects.awaiting_vectors().exists():
        return False
    encoder = model.encoder_for([])
    return bool(encoder and fill(encoder, seconds=0))


def reindex(progress: Progress) -> int:
    """Make the index again with the present model, or go on where that was interrupted."""
    try:
        encoder = None if model.provider().switched_off else model.provider().get(insist=True)
    except ModelError as error:
        raise StoreError(
            f"Nothing was reindexed because {error}; fix that, or pass --embeddings none."
        ) from error

    with writing():
        state = IndexState.objects.get()
        if encoder and encoder.identity != state.model:
            writer.use_model(encoder)
            state.resume_after = 0
        else:
            writer.repack()
        writer.rebuild_keywords()

    ids = Memory.objects.order_by("id").values_list("id", flat=True)
    after = state.resume_after
    total, done = ids.count(), ids.filter(id__lte=after).count()
    while batch := list(ids.filter(id__gt=after)[:BATCH]):
        _refresh(batch, encoder)
        after, done = batch[-1], done + len(batch)
        IndexState.objects.update(resume_after=after)
        progress(done, total)

    with writing():
        strays = Passage.objects.exclude(document=None).exclude(document__in=ids)
        writer.remove([each for each in strays.values_list("document", flat=True) if each])
        IndexState.objects.update(resume_after=0)
    if encoder:
        fill(encoder)
    return done


def _refresh(ids: Sequence[int], encoder: Encoder | None) -> None:
    memories = Memory.objects.whole().filter(id__in=ids)
    prepared = prepare(encoder, [memory.body for memory in memories])
    with writing(durable=False):
        put(list(memories.all()), prepared)


def _shelf(
    mode: str, workspace: Workspace | None, session: str, owner: str, visibility: str
) -> int:
    shelf, _ = Shelf.objects.get_or_create(
        mode=mode, workspace=workspace, session=session, owner=owner, visibility=visibility
    )
    return shelf.id


def _document(memory: Memory, shelf: int) -> Document:
    start, end = -FOREVER, FOREVER
    if expiry := memory.expiry:
        start = expiry.starts_at.timestamp() if expiry.starts_at else start
        end = expiry.ends_at.timestamp() if expiry.ends_at else end
    return Document(
        id=memory.id,
        text=memory.content,
        labels=tuple(memory.tag_names),
        shelf=shelf,
        written_at=memory.created_at.timestamp(),
        narrative=memory.mode == Mode.SESSION,
        visible_from=start,
        visible_until=end if memory.state == State.LIVE and memory.uses_left != 0 else -FOREVER,
    )
