"""A model behind an OpenAI-compatible embeddings endpoint."""

import json
import logging
from collections.abc import Sequence

import numpy as np

from weights import ModelError
from weights.encoder import PROBES, Embedding, Encoder, unit
from weights.layout import Endpoint
from weights.posting import Poster, RefusedError

BATCH = 32
"""Texts in one request. Some servers refuse more."""
MOST_CHARACTERS = 2000
"""Only the start of a longer text is sent. That is about the 512 tokens which most models read."""
FEWEST_CHARACTERS = 200
"""A text that is refused is halved while it is longer than this, since its length may be why."""
TIMEOUT_SECONDS = 10.0
"""For one text, and for all the retries of a request. Each further text adds a second."""

logger = logging.getLogger(__name__)


class EndpointEncoder(Encoder):
    """Gets its vectors over HTTP. It has none for single tokens."""

    def __init__(self, endpoint: Endpoint) -> None:
        if not endpoint.model:
            raise ModelError("an embeddings endpoint needs MII_MEMORY_EMBEDDINGS_MODEL to be set")
        self._model = endpoint.model
        self._poster = Poster(
            "the embeddings endpoint",
            endpoint.address("embeddings"),
            endpoint.key,
            "MII_MEMORY_EMBEDDINGS_KEY",
        )
        self.dimensions = 0  # Until the first answer.
        super().__init__(endpoint.model, endpoint.identity())

    def _run(self, texts: Sequence[str]) -> list[Embedding]:
        texts = [text[:MOST_CHARACTERS] for text in texts]
        embeddings: list[Embedding] = []
        try:
            for start in range(0, len(texts), BATCH):
                embeddings += self._embed_what_it_takes(texts[start : start + BATCH])
        except ModelError as error:
            self._poster.pause(error)
            raise
        return embeddings

    def _embed_what_it_takes(self, texts: Sequence[str]) -> list[Embedding]:
        """Embed a batch. A text that the server refuses even when it is cut short gets zeros."""
        try:
            return self._read(self._post(texts), len(texts))
        except RefusedError:
            if not self.dimensions:
                raise
        if len(texts) > 1:
            # The answer does not say which text was refused, so each is sent alone.
            return [self._embed_what_it_takes([text])[0] for text in texts]
        if len(texts[0]) > FEWEST_CHARACTERS:
            return self._embed_what_it_takes([texts[0][: len(texts[0]) // 2]])
        self._post(PROBES[:1])  # Raises if the server now refuses everything.
        logger.warning(
            "notice: The embeddings endpoint refused a text, so only its keywords count."
        )
        no_tokens = np.zeros((0, self.dimensions), np.float32)
        return [Embedding(np.zeros(self.dimensions, np.float32), no_tokens)]

    def _post(self, texts: Sequence[str]) -> bytes:
        """Send the texts, and return the answer's body."""
        body = {"model": self._model, "input": [text.strip() or "." for text in texts]}
        return self._poster.post(body, TIMEOUT_SECONDS + len(texts) - 1)

    def _read(self, content: bytes, count: int) -> list[Embedding]:
        """Parse an answer, which must hold `count` finite vectors of the model's width."""
        try:
            items = sorted(json.loads(content)["data"], key=lambda item: item.get("index", 0))
            vectors = np.array([item["embedding"] for item in items], np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            vectors = np.zeros(0, np.float32)
        width = self.dimensions or vectors.shape[-1]
        if vectors.shape != (count, width) or not width or not np.isfinite(vectors).all():
            raise ModelError("the embeddings endpoint did not answer with a vector for each text")
        no_tokens = vectors[:0]
        return [Embedding(vector, no_tokens) for vector in unit(vectors)]
