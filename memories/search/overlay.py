"""The index with other texts in the place of some documents, for one search."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from memories.search import blocks, writer
from memories.search.arrays import IndexArrays
from memories.search.documents import Document
from memories.search.lookups import Ids
from memories.search.models import IndexState
from memories.search.vectors import Vectors


class Overlay(IndexArrays):
    """A copy of the arrays in which `documents` replace those with the same ids.

    A search of the past uses it for what memories said then. Nothing is written to the database.
    """

    def __init__(
        self,
        base: IndexArrays,
        state: IndexState,
        documents: Sequence[Document],
        made: Vectors | None,
    ) -> None:
        added = [row for document in documents for row in writer.rows(document, made)]
        for number, row in enumerate(added, base.size):
            row["id"] = number
        as_tuple = itemgetter(*blocks.STORED_COLUMNS, "vector")
        rows = blocks.as_rows([as_tuple(row) for row in added], state.dimensions)
        self.size, self._base = base.size + len(added), base
        self._columns = {name: np.concatenate([base[name], rows[name]]) for name in base._columns}
        self._signs = np.concatenate([base.signs, rows["signs"].T], axis=1)
        # No document has the id 0, so this hides the stored passages from `Request.among`.
        replaced = np.isin(base["document"], [each.id for each in documents])
        self._columns["document"][: base.size][replaced] = 0

        self._tokens = {row["id"]: row["tokens"] for row in added}
        self._added: dict[str, list[int]] = defaultdict(list)
        for row in added:
            for term in row["terms"].split(" "):
                self._added[term].append(row["id"])

    def postings(self, term: str) -> Ids:
        return np.append(self._base.postings(term), np.array(self._added.get(term, []), np.intp))

    def tokens(self, ids: list[int]) -> dict[int, bytes | None]:
        return self._base.tokens(ids) | self._tokens
