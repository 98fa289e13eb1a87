"""Changes to the index. Each function runs inside its caller's write transaction."""

import json
import secrets
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from memories.database import execute, raw
from memories.search import blocks, passages
from memories.search.analysis import document_terms, keywords
from memories.search.documents import NARRATIVE, QUESTION, Document, label_term
from memories.search.models import Block, IndexState, Passage
from memories.search.vectors import Vectors
from weights.encoder import Encoder

_COLUMNS = [field.name for field in Passage._meta.fields if field.name != "id"]
_INSERT = (
    f"INSERT INTO memories_passage ({', '.join(_COLUMNS)})"
    f" VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"
)
_UPDATE = "UPDATE memories_passage SET {} WHERE id = :id".format(
    ", ".join(f"{name} = coalesce(:{name}, {name})" for name in _COLUMNS)
)


def put(documents: Sequence[Document], vectors: Vectors | None) -> None:
    """Make the index say this of these documents. An unchanged passage keeps its vectors."""
    state = IndexState.current()
    if vectors and not state.model:
        state = use_model(vectors.encoder)
    if vectors and not state.made_by(vectors.encoder):
        vectors = None

    known = _stored([document.id for document in documents])
    for document in documents:
        for row in rows(document, vectors):
            state.sequence += 1
            row["sequence"] = state.sequence
            if same := known.pop(
                (document.id, row["position"], row["checksum"], row["terms"]), None
            ):
                raw().execute(_UPDATE, {**row, "id": same})
            else:
                added = raw().execute(_INSERT, row).lastrowid
                execute(
                    "INSERT INTO memories_keywords (rowid, terms) VALUES (?, ?)",
                    added,
                    row["terms"],
                )
    _finish(state, gone=known)


def remove(document_ids: Sequence[int]) -> None:
    _finish(IndexState.current(), gone=_stored(document_ids), pack=True)
    # Until it is optimised, FTS5 keeps the terms of deleted rows.
    execute("INSERT INTO memories_keywords (memories_keywords) VALUES ('optimize')")


def use_model(encoder: Encoder) -> IndexState:
    """Drop every vector, and take only this model's from now on."""
    Passage.objects.exclude(vector=None).update(vector=None, tokens=None)
    IndexState.objects.update(
        model=encoder.identity,
        model_name=encoder.name,
        dimensions=encoder.dimensions,
        resume_after=0,
    )
    return repack()


def repack() -> IndexState:
    """Make the blocks anew, and have every reader load them."""
    Block.objects.all().delete()
    state = IndexState.current()
    state.generation, state.packed = secrets.randbits(62), 0
    blocks.pack(state)
    state.save()
    return state


def vectors_are_missing() -> bool:
    return bool(
        execute(
            "SELECT 1 FROM memories_passage WHERE vector IS NULL AND document IS NOT NULL LIMIT 1"
        )
    )


def rebuild_keywords() -> None:
    execute("INSERT INTO memories_keywords (memories_keywords) VALUES ('rebuild')")


def rows(document: Document, vectors: Vectors | None) -> Iterator[dict[str, Any]]:
    labels = [*keywords(" ".join(document.labels)), *map(label_term, document.labels)]
    for position, (start, stop) in enumerate(passages.split(document.text)):
        text = document.text[start:stop]
        terms = document_terms(text)
        made = vectors.by_passage.get((text, document.labels)) if vectors else None
        asks = text.rstrip().endswith(("?", "\uff1f"))
        yield {
            "document": document.id,
            "position": position,
            "shelf": document.shelf,
            "flags": NARRATIVE * document.narrative | QUESTION * asks,
            "length": len(terms),
            "written_at": document.written_at,
            "visible_from": document.visible_from,
            "visible_until": document.visible_until,
            "start": start,
            "stop": stop,
            "checksum": zlib.crc32(text.encode()),
            "terms": " ".join(dict.fromkeys([*terms, *labels])),
            "vector": made and made[0],
            "tokens": made and made[1],
        }


def _stored(document_ids: Sequence[int]) -> dict[tuple[Any, ...], int]:
    found = execute(
        "SELECT document, position, checksum, terms, id FROM memories_passage"
        " WHERE document IN (SELECT value FROM json_each(?))",
        json.dumps(document_ids),
    )
    return {row[:-1]: row[-1] for row in found}


def _finish(state: IndexState, gone: dict[tuple[Any, ...], int], *, pack: bool = False) -> None:
    for (*_, terms), passage_id in gone.items():
        state.sequence += 1
        execute(
            "INSERT INTO memories_keywords (memories_keywords, rowid, terms)"
            " VALUES ('delete', ?, ?)",
            passage_id,
            terms,
        )
        execute(
            "UPDATE memories_passage SET document = NULL, sequence = ?, visible_until = 0,"
            " checksum = 0, terms = '', vector = NULL, tokens = NULL WHERE id = ?",
            state.sequence,
            passage_id,
        )
    if pack or state.sequence - state.packed >= blocks.BLOCK_SIZE:
        blocks.pack(state)
    execute("UPDATE memories_indexstate SET sequence = ?, packed = ?", state.sequence, state.packed)
