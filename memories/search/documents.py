"""What goes into the index, and what can be asked of it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FOREVER = 1e15

# Flags of a passage.
NARRATIVE = 1
QUESTION = 2


@dataclass(frozen=True)
class Document:
    id: int
    text: str
    labels: tuple[str, ...]
    shelf: int
    """Searches choose whole shelves."""
    written_at: float
    narrative: bool = False
    """Whether its shelf reads as a story, in which neighbours explain each other."""
    visible_from: float = -FOREVER
    visible_until: float = FOREVER


@dataclass(frozen=True)
class Request:
    text: str
    shelves: Sequence[int]
    now: float
    wanted: int
    """How many documents the caller may use."""
    labels: Sequence[str] = ()
    demoted_labels: Sequence[str] = ()
    excluded: Collection[int] = ()
    among: NDArray[np.bool_] | None = None
    """Replaces shelves and times: for each document id, whether to search it. It ends in False."""


def label_term(label: str) -> str:
    """The term that marks a label in the keyword index. No text analyses to it."""
    return f"§{hashlib.sha256(label.encode()).hexdigest()[:16]}"
