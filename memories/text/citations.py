"""The last line of a consolidated memory, which links to the memories that it was made from."""

import re
from collections.abc import Iterable

_START = "\n\nSeen in "
# An export turns the ids into UUIDs, and an import marks those that lead nowhere with `?`.
_LINKS = re.compile(r"(?:\[\[[#\w?-]+\]\](?:, |\.\Z))+")


def added(text: str, ids: Iterable[int]) -> str:
    """The text with a line that cites these memories."""
    links = ", ".join(f"[[{each}]]" for each in sorted(ids))
    return f"{text}{_START}{links}."


def split(content: str) -> tuple[str, str]:
    """What a memory says, and the links of its citing line, if it has one."""
    statement, start, links = content.rpartition(_START)
    return (statement, links) if start and _LINKS.fullmatch(links) else (content, "")


def removed(content: str) -> str:
    """What a memory says. The ids that it cites are not among its numbers."""
    return split(content)[0]
