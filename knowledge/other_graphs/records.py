"""What the readers of other tools' indexes give, and the limits that they keep to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

SECONDS = 10
"""How long reading an index may take. Clients give up on a call after 60 seconds."""
MOST_ROWS = 500_000
"""The most files, and the most pairs of files, that are read from an index."""
LEAST_CONFIDENCE = 0.8
"""GitNexus gives 0.85 or more to an edge that it has resolved, and 0.5 to a guess by name."""

Edge = tuple[str, str, int]
"""A file, a file that it uses, and the line where it does. The paths start at the root."""


class UnusableError(Exception):
    """An index cannot be used. The message says why, and what to do about it."""


@dataclass(frozen=True)
class Tool:
    """How to read one tool's index. Its functions take the index's folder."""

    name: str
    files: tuple[str, ...]
    """The files of the index. One of them changes whenever the index does."""
    refresh: str
    """The command that brings the index up to date."""
    hashes: Callable[[Path], dict[str, str]]
    """Gives the SHA-256 that each of the project's files had when the tool read it."""
    edges: Callable[[Path], list[Edge]]


@dataclass
class OtherGraphs:
    """What the other tools' indexes of a project say together."""

    tools: list[str] = field(default_factory=list)
    """The tools whose index is used."""
    users: dict[str, dict[str, tuple[int, str]]] = field(default_factory=dict)
    """For each file, the files that use it, each with the line and the tool that says so."""
    notices: list[str] = field(default_factory=list)
    """Why each of the other indexes is ignored."""
