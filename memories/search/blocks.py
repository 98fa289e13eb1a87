"""Passages as numpy rows, and the blocks that hold them packed.

A new process loads the blocks, and then only the passages that changed since they were packed.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memories.database import batches, execute
from memories.search.models import Block, IndexState
from memories.search.vectors import sign_words

BLOCK_SIZE = 256
"""The passages in a block. Blocks are also packed again after this many changes."""

Rows = NDArray[Any]

# The columns of Passage that a search keeps in memory, with their numpy types.
STORED_COLUMNS = {
    "id": "<i4",
    "document": "<i8",
    "position": "<i4",
    "shelf": "<i4",
    "flags": "u1",
    "length": "<u2",
    "written_at": "<f8",
    "visible_from": "<f8",
    "visible_until": "<f8",
}


@cache
def row_type(dimensions: int) -> np.dtype[Any]:
    """The layout of one passage in a block: the stored columns, then the vector and its signs.

    A row of zeros is never visible. `scale` brings `vector`, if any, to unit length.
    """
    signs = ("signs", "<u8", ((dimensions + 63) // 64,))
    return np.dtype(
        [*STORED_COLUMNS.items(), ("scale", "<f4"), signs, ("vector", "i1", (dimensions,))]
    )


def changed_since(state: IndexState, sequence: int) -> Iterator[Rows]:
    """The passages that were added, changed or removed after `sequence`, in batches."""
    columns = ", ".join(f"coalesce({name}, 0)" for name in STORED_COLUMNS)
    query = f"SELECT {columns}, vector FROM memories_passage WHERE sequence > ?"
    for found in batches(8 * BLOCK_SIZE, query, sequence):
        yield as_rows(found, state.dimensions)


def as_rows(found: Sequence[tuple[Any, ...]], dimensions: int) -> Rows:
    """Make rows from tuples that hold the stored columns and then the vector.

    A passage without a vector of the right length gets zeros, and a `scale` of 0.
    """
    rows = np.array([(*row[:-1], 0, 0, 0) for row in found], row_type(dimensions))
    if dimensions:
        blank = bytes(dimensions)
        stored = (row[-1] if len(row[-1] or b"") == dimensions else blank for row in found)
        vectors = np.frombuffer(b"".join(stored), np.int8).reshape(len(found), -1)
        lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
        rows["vector"], rows["signs"] = vectors, sign_words(vectors)
        rows["scale"] = (lengths > 0) / np.maximum(lengths, 1)
    return rows


def load(state: IndexState) -> Iterator[tuple[int, Rows]]:
    """Each block, with the id of the passage that it starts at."""
    for found in batches(16, 'SELECT number, "rows" FROM memories_block'):
        for number, stored in found:
            yield number * BLOCK_SIZE, np.frombuffer(stored, row_type(state.dimensions))


def next_id() -> int:
    """The id that the next new passage gets."""
    return int(execute("SELECT coalesce(max(id), 0) + 1 FROM memories_passage")[0][0])


def pack(state: IndexState) -> None:
    """Bring the blocks up to date. The caller saves `state`."""
    for rows in changed_since(state, state.packed):
        numbers = rows["id"] // BLOCK_SIZE
        for number in set(numbers.tolist()):
            stored = Block.objects.filter(number=number).values_list("rows", flat=True).first()
            empty = bytes(BLOCK_SIZE * rows.dtype.itemsize)
            block = np.frombuffer(stored or empty, rows.dtype).copy()
            changed = rows[numbers == number]
            block[changed["id"] % BLOCK_SIZE] = changed
            Block(number, block.tobytes()).save(force_insert=stored is None)
    state.packed = state.sequence
