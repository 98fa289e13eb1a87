"""Searches of the index, for all the threads of a process."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from memories.database import backend, reading
from memories.search import candidates, ranking
from memories.search.catalog import Catalog
from memories.search.documents import Request
from memories.search.models import IndexState
from weights.encoder import Embedding, Floats

KEPT_CATALOGS = 8


@dataclass(frozen=True)
class Match:
    document: int
    position: int
    """Which of its passages matched best."""
    parts: dict[str, float]
    related: bool
    """Whether it shares a word with the query or is near it in meaning."""
    vector: Floats


class Engine:
    def __init__(self, state: IndexState, catalog: Catalog) -> None:
        self.state = state
        self.catalog = catalog

    def search(self, request: Request, query: Embedding | None) -> list[Match]:
        """The best documents, best first. Those with nothing to do with the query come last."""
        catalog = self.catalog
        ids, pool = candidates.gather(catalog, request, query.vector if query else None)
        if not len(ids):
            return []
        parts = ranking.score(pool, query)
        table = np.array(list(parts.values()))
        scores = table.sum(axis=0)
        documents = catalog["document"][ids]
        related = pool.signals.related | bool(request.labels)

        # The opening passage speaks for a document's topic, but the closest one is shown.
        closest = np.argsort(scores - parts["later_passage"], kind="stable")
        shown = dict(
            zip(documents[closest].tolist(), pool.signals.position[closest].tolist(), strict=True)
        )
        order = np.lexsort((-documents, -scores, ~related))
        best = order[np.sort(np.unique(documents[order], return_index=True)[1])][: request.wanted]
        vectors = catalog["vector"][ids[best]] * catalog["scale"][ids[best], None]
        return [
            Match(
                document=document,
                position=shown[document],
                parts=dict(zip(parts, values, strict=True)),
                related=is_related,
                vector=vector,
            )
            for document, values, is_related, vector in zip(
                documents[best].tolist(),
                table.T[best].tolist(),
                related[best].tolist(),
                vectors,
                strict=True,
            )
        ]

    def similar(self, request: Request, vector: Floats, floor: float) -> dict[int, float]:
        """The documents whose opening is nearest to `vector`, with their cosines, nearest first."""
        catalog = self.catalog
        mask = candidates.visible(catalog, request) & (catalog["position"] == 0)
        ids = candidates.nearest(catalog, mask, vector, 10 * request.wanted)
        cosines = candidates.cosines(catalog, ids, vector)
        return {
            int(catalog["document"][ids[at]]): float(cosines[at])
            for at in np.argsort(-cosines)[: request.wanted]
            if cosines[at] >= floor
        }

    def vector_of(self, document: int) -> Floats | None:
        """The vector of the document's opening, if it has one."""
        catalog = self.catalog
        for at in np.flatnonzero((catalog["document"] == document) & (catalog["position"] == 0)):
            if catalog["scale"][at]:
                vector: Floats = catalog["vector"][at] * catalog["scale"][at]
                return vector
        return None


_lock = threading.Lock()
_catalogs: dict[str, Catalog] = {}
"""By the name of their database, and the last used last."""


@contextlib.contextmanager
def current() -> Iterator[Engine]:
    """The index as it is now, inside a read transaction that sees the same moment."""
    with _lock, reading():
        state = IndexState.current()
        # If catching up fails halfway, the next search starts afresh.
        catalog = _catalogs.pop(name := backend().name(), None)
        if catalog and catalog.can_follow(state):
            catalog.catch_up(state)
        else:
            catalog = Catalog(state)
        _catalogs[name] = catalog
        if len(_catalogs) > KEPT_CATALOGS:
            del _catalogs[next(iter(_catalogs))]
        yield Engine(state, catalog)
