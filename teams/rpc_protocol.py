"""A call of the `Store` protocol as it crosses the network.

The server answers with the result, or with questions about files. The client then repeats the call
with its answers, and nothing has happened until there is no question left.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, get_type_hints

from memories.callers.store import OPERATIONS
from memories.records import Question

QUESTIONS = 428
"""The status of a reply that asks."""


@dataclass(frozen=True)
class Answer:
    question: Question
    found: Sequence[str] | None = None


@dataclass(frozen=True)
class Call:
    arguments: Mapping[str, Any] = field(default_factory=dict)
    agent: bool = False
    reviewed: bool = False
    read_only: bool = False
    """These three can only take rights away from the token's."""
    session_parent: str = ""
    commit: str | None = None
    answers: Sequence[Answer] = ()


@cache
def signature(operation: str) -> tuple[dict[str, Any], Any]:
    """The types of the arguments after the caller, and that of the result."""
    hints = get_type_hints(OPERATIONS[operation].declaration)
    del hints["caller"]
    return hints, hints.pop("return")
