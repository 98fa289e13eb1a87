"""What every kind of model offers: text in, vectors out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# Texts with nothing in common. Stored vectors depend on them, so they never change.
PROBES = (
    "Simmer the onions",
    "Tax returns are due",
    "Glaciers carve valleys",
    "The goalkeeper was injured",
    "She tuned her violin",
    "Restart the router",
    "Bees pollinate orchards",
    "The treaty ended the war",
    "Take two tablets daily",
    "Flights were delayed",
    "Paint the fence blue",
    "Prime numbers are infinite",
    "He apologised to his sister",
    "Rent went up again",
    "The jury reached a verdict",
    "Comets have icy cores",
)
CROWDED = 0.3
"""The cosine of unrelated texts above which a model's vectors are centred."""


@dataclass(frozen=True)
class Embedding:
    vector: Floats
    """The whole text, at unit length, or zeros if the model refused it."""
    tokens: Floats
    """A row for each token of the text, if the model gives them."""
    words: Sequence[str] = ()
    """For each row of `tokens`, the word that it is a part of."""


class Encoder(ABC):
    def __init__(self, name: str, identity: str) -> None:
        self.name = name
        self.identity = identity
        """Equal for two encoders only if their vectors can be compared."""

        # Some models put all texts in a narrow cone, at cosines of 0.7 and more. Taking away what
        # unrelated texts share brings those to the scale that the ranking's thresholds assume.
        first, second = self._run(PROBES[:2])
        self.dimensions = len(first.vector)
        self._centre: Embedding | None = None
        if first.vector @ second.vector > CROWDED:
            probes = [first, second, *self._run(PROBES[2:])]
            tokens = np.concatenate([each.tokens for each in probes])
            self._centre = Embedding(
                np.mean([each.vector for each in probes], axis=0),
                tokens.sum(axis=0) / max(len(tokens), 1),
            )

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        """Raises ModelError if the model fails."""
        found = self._run(texts)
        if not (centre := self._centre):
            return found
        return [
            Embedding(unit(each.vector - centre.vector), each.tokens - centre.tokens, each.words)
            if each.vector.any()
            else each
            for each in found
        ]

    @abstractmethod
    def _run(self, texts: Sequence[str]) -> list[Embedding]: ...


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    scaled: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return scaled
