"""How much of the exact top ten each shortcut of a search keeps."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
from django.db import connection

from memories import database
from memories.callers.caller import person_at
from memories.index import embedder, shelves
from memories.index.rerank import BEYOND_STRETCH
from memories.records import Scope
from memories.search import engine, shortlist
from memories.search.documents import Request
from memories.text import times

EVERYTHING = 10**7


def kept(store: Path, queries: Sequence[str]) -> dict[str, float]:
    """Percentages. The store has one passage a memory, and its unquantised vectors beside it."""
    database.open_file(store)
    floats = np.load(store.with_suffix(".npy"))
    shares: dict[str, list[float]] = {}
    with engine.current() as index:
        arrays = index.arrays
        everywhere = shelves.within(person_at(store.parent), Scope())
        for text, query in zip(queries, embedder.provider().get().embed(queries), strict=True):
            request = Request(text, everywhere, times.now().timestamp(), 10 + BEYOND_STRETCH)
            found = [match.document for match in index.search(request, query)]
            with patch.multiple(shortlist, POOL=EVERYTHING, OUT_OF_REACH=EVERYTHING):
                exact = [match.document for match in index.search(request, query)]
            mask = shortlist.visible(arrays, request)
            every = np.flatnonzero(mask)
            by_bytes = every[np.argsort(-shortlist.cosines(arrays, every, query.vector))]
            by_floats = every[np.argsort(-(floats @ query.vector))]
            by_signs = shortlist.nearest(
                arrays, mask, query.vector, shortlist.shortlist_size(len(every))
            )
            steps = {
                "Vectors at a byte a dimension": _share(by_floats[:10], by_bytes[:10]),
                "The shortlist by signs": _share(by_bytes[:10], by_signs),
                "A whole search, against ranking every memory in full": _share(
                    exact[:10], found[:10]
                ),
            }
            for name, share in steps.items():
                shares.setdefault(name, []).append(share)
    connection.close()
    return {name: 100 * fmean(values) for name, values in shares.items()}


def _share(exact: Iterable[int], found: Iterable[int]) -> float:
    best = {*exact}
    return len(best & {*found}) / len(best)
