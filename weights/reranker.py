"""A model behind a `/rerank` endpoint, in the form that llama.cpp shares with Cohere and Jina."""

import contextlib
import time
from collections.abc import Sequence

import msgspec

from weights import ModelError
from weights.cache import cache_folder, repeat_recent_failure
from weights.layout import Endpoint
from weights.posting import Poster

TIMEOUT_SECONDS = 10.0
ATTEMPTS = 2
"""Fewer than usual, since a search waits, and has an answer without the reranker."""

# Each `get` is a new process, so a failure that kept the user waiting is noted in a file.
SLOW_FAILURE_SECONDS = 2
PAUSE_SECONDS = 120


class _Result(msgspec.Struct):
    index: int
    relevance_score: float


class _Reply(msgspec.Struct):
    results: list[_Result]


class Reranker:
    """Puts texts in order of how well they answer a query."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._model = endpoint.model
        self._poster = Poster(
            "the reranker",
            endpoint.address("rerank"),
            endpoint.key,
            "MII_MEMORY_RERANK_KEY",
            ATTEMPTS,
        )
        self._failure = cache_folder() / "reranker-failures" / endpoint.identity()

    def order(self, query: str, texts: Sequence[str], *, insist: bool = False) -> list[int]:
        """The indexes of the texts, best first. Texts with the same score keep their order.

        After a slow failure, this fails at once for a while, unless told to `insist`.
        """
        if not insist:
            repeat_recent_failure(self._failure, PAUSE_SECONDS)
        body = {"query": query, "documents": texts, "top_n": len(texts)}
        content = self._post(body | {"model": self._model} if self._model else body)
        try:
            # This refuses NaN and infinity too.
            results = msgspec.json.decode(content, type=_Reply).results
        except (ValueError, RecursionError):
            results = []
        if sorted(each.index for each in results) != list(range(len(texts))):
            raise ModelError("the reranker did not answer with a score for each text")
        results.sort(key=lambda each: (-each.relevance_score, each.index))
        return [each.index for each in results]

    def _post(self, body: object) -> bytes:
        """Post the request, and keep the note of a slow failure up to date."""
        started = time.monotonic()
        try:
            content = self._poster.post(body, TIMEOUT_SECONDS)
        except ModelError as error:
            if time.monotonic() - started > SLOW_FAILURE_SECONDS:
                with contextlib.suppress(OSError):
                    self._failure.parent.mkdir(parents=True, exist_ok=True)
                    self._failure.write_text(f"{error} a moment ago", "utf-8")
            raise
        with contextlib.suppress(OSError):
            self._failure.unlink()
        return content
