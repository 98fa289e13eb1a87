"""Passages as numpy rows, and the blocks that hold them packed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from memories.database import execute
from memories.search.models import IndexState
from memories.search.vectors import sign_words

BLOCK_SIZE = 256

Rows = NDArray[Any]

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


def row_type(dimensions: int) -> np.dtype[Any]:
    """A row of zeros is never visible. `scale` brings `vector`, if any, to unit length."""
    signs = ("signs", "<u8", ((dimensions + 63) // 64,))
    return np.dtype(
        [*STORED_COLUMNS.items(), ("scale", "<f4"), signs, ("vector", "i1", (dimensions,))]
    )


def changed_since(state: IndexState, sequence: int) -> Iterator[Rows]:
    columns = ", ".join(f"coalesce({name}, 0)" for name in STORED_COLUMNS)
    tail = (0, 0, 0)
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {columns}, vector FROM memories_passage WHERE sequence > %s", [sequence]
        )
        while found := cursor.fetchmany(8 * BLOCK_SIZE):
            rows = np.array([(*row[:-1], *tail) for row in found], row_type(state.dimensions))
            if state.dimensions:
                blank = bytes(state.dimensions)
                stored = b"".join(
                    row[-1] if len(row[-1] or b"") == len(blank) else blank for row in found
                )
                vectors = np.frombuffer(stored, np.int8).reshape(len(found), -1)
                lengths = np.linalg.norm(vectors.astype(np.float32), axis=1)
                rows["vector"], rows["signs"] = vectors, sign_words(vectors)
                rows["scale"] = (lengths > 0) / np.maximum(lengths, 1)
            yield rows


def load(state: IndexState) -> Iterator[tuple[int, Rows]]:
    """Each block, with the id of the passage that it starts at."""
    with connection.cursor() as cursor:
        cursor.execute('SELECT number, "rows" FROM memories_block')
        while found := cursor.fetchone():
            yield found[0] * BLOCK_SIZE, np.frombuffer(found[1], row_type(state.dimensions))


def pack(state: IndexState) -> None:
    """Bring the blocks up to date. The caller saves `state`."""
    for rows in changed_since(state, state.packed):
        numbers = rows["id"] // BLOCK_SIZE
        for number in set(numbers.tolist()):
            stored = execute('SELECT "rows" FROM memories_block WHERE number = %s', number)
            empty = bytes(BLOCK_SIZE * rows.dtype.itemsize)
            block = np.frombuffer(stored[0][0] if stored else empty, rows.dtype).copy()
            changed = rows[numbers == number]
            block[changed["id"] % BLOCK_SIZE] = changed
            execute("REPLACE INTO memories_block VALUES (%s, %s)", number, block.tobytes())
    state.packed = state.sequence
