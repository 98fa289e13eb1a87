"""Keeping a reply within its budget."""

from collections.abc import Sequence
from typing import Any

from memories.operations.tool_arguments import CHARACTERS_PER_TOKEN
from memories.output.serializers import compact

Json = dict[str, Any]

TOKENS = 700
"""The default budget. An agent asks often, and every reply stays in its context."""
ROOM = TOKENS * CHARACTERS_PER_TOKEN
"""The same in characters."""
LONGEST_NAME = 120


def size(value: object) -> int:
    """Count the characters of a value as it is sent."""
    return len(compact(value))


def fitting(items: Sequence[Any], room: int) -> list[Any]:
    """Return as many of the first items as fit into the room, with a comma after each."""
    for count, each in enumerate(items):
        room -= size(each) + 1
        if room < 0:
            return list(items[:count])
    return list(items)


def trimmed(reply: Json, room: int = ROOM) -> Json:
    """Drop the last items of its longest lists until it fits, and count them in `omitted`."""
    lists = {key: fitting(value, room) for key, value in reply.items() if isinstance(value, list)}
    while True:
        omitted = sum(len(reply[key]) - len(kept) for key, kept in lists.items())
        shape = reply | lists | ({"omitted": omitted} if omitted else {})
        if size(shape) <= room or not any(lists.values()):
            return shape
        max(lists.values(), key=size).pop()


def noticed(notices: Sequence[str]) -> Json:
    """Return the part of a reply that holds the notices, each once. It is empty without any."""
    return {"notice": " ".join(dict.fromkeys(notices))} if notices else {}


def listed(names: Sequence[str], most: int = 3) -> str:
    """Name the first few and count the rest, as in "a, b, c and 4 more"."""
    shown = ", ".join(name[-LONGEST_NAME:] for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
