"""Keeping the search index in step with the entries. All of it runs in a source's database."""

import math
import re
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from knowledge.models import Entry
from memories import database
from memories.index import embedder
from memories.models import IndexState, Passage
from memories.search import vectors, writer
from memories.search.documents import Document
from weights.provider import Provider

if TYPE_CHECKING:
    from weights.encoder import Embedding, Encoder

FILES, COMMITS = 1, 2
"""The shelves."""


def replace(old: Iterable[Entry], new: Sequence[Entry]) -> None:
    """One that keeps its ref keeps its feedback, and its vectors where its text stays."""
    known = {each.ref: each for each in old}
    database.execute_many(
        "DELETE FROM knowledge_entry WHERE id = ?", [(e.id,) for e in known.values()]
    )
    for entry in new:
        if earlier := known.pop(entry.ref, None):
            entry.id, entry.useful = earlier.id, earlier.useful
    database.insert(new)
    writer.put([_document(each) for each in new], None)
    writer.drop([each.id for each in known.values()])


def awaiting() -> int:
    return Passage.objects.awaiting_vectors().count() if writer.vectors_are_missing() else 0


def are_due(provider: Provider) -> bool:
    """Whether any vector is missing or of another model. It does not load the model."""
    return bool(awaiting()) or IndexState.current().model not in {"", provider.identity()}


def fill(
    encoder: "Encoder",
    seconds: float = math.inf,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Make missing vectors for about `seconds`. Returns how many entries still lack them."""
    if not IndexState.current().made_by(encoder):
        with database.writing():
            writer.use_model(encoder)
    total, done, after, deadline = awaiting(), 0, 0, time.monotonic() + seconds
    waiting = Passage.objects.awaiting_vectors().order_by("document")
    while total and (ids := list(waiting.filter(document__gt=after)[: 16 if seconds < 5 else 96])):
        batch = Entry.objects.filter(id__in=ids)
        made = vectors.embed(encoder, ((e.text, e.labels) for e in map(_document, batch)))
        with database.writing(durable=False):
            writer.put([_document(each) for each in batch.all()], made)
        done, after = done + len(ids), ids[-1]
        if progress:
            progress(done, total)
        if time.monotonic() > deadline:
            break
    return total and awaiting()


def embed(text: str, notices: list[str]) -> "Embedding | None":
    """For a search. It first spends a moment on what has changed."""
    with embedder.optional(notices, searching=True):
        encoder = embedder.provider().get()
        if waiting := fill(encoder, 1):
            notices.append(f"{waiting:,} entries have no vectors yet, and went by keyword only.")
        return encoder.embed([text])[0]
    return None


def _document(entry: Entry) -> Document:
    """Without indentation, which would only make more passages."""
    text = re.sub(r"(?m)^[ \t]+", "", entry.text)
    return Document(entry.id, text, tuple(entry.labels), FILES if entry.path else COMMITS, entry.at)
