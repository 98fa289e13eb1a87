"""Keeping a reply within its budget."""

from collections.abc import Sequence
from typing import Any

from memories.operations.tool_arguments import CHARACTERS_PER_TOKEN
from memories.output.serializers import compact

Json = dict[str, Any]

TOKENS = 700
ROOM = TOKENS * CHARACTERS_PER_TOKEN


def size(value: object) -> int:
    return len(compact(value))


def fitting(items: Sequence[Any], room: int) -> list[Any]:
    """The first ones."""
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
    return {"notice": " ".join(dict.fromkeys(notices))} if notices else {}


def listed(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"{', '.join(each[-120:] for each in names[:most])}{more}"
