"""What text the store accepts, and how much of it."""

import re
from collections.abc import Iterable

from memories.errors import InvalidError, TooLargeError

KIB = 1024
CONTENT_BYTES = 256 * KIB
METADATA_BYTES = 64 * KIB
QUERY_BYTES = 16 * KIB
REFERENCE_BYTES = 4 * KIB
"""For short values such as a path, a commit or an expiration_value."""
REQUEST_BYTES = 4 * KIB * KIB
"""For one HTTP request, one MCP message, or a command's standard input."""
UPLOAD_BYTES = 256 * KIB * KIB
"""For an HTTP request that uploads a file."""
TITLE_BYTES = KIB
FILE_COUNT = 64
TAG_COUNT = 64
TAG_CHARACTERS = 128
PAGE_SIZE = 10_000
REWORDINGS = 3
"""How many other wordings of its query a search takes."""
REORDERED = 30
"""How many of the best hits are reranked, or merged with those of a rewording."""
LARGEST_INTEGER = 2**53
"""Ids and offsets stay below this. Past it, a double cannot hold every whole number."""

_DECIMAL_PREFIXES = {"": 1, "k": 1000, "m": 1000**2, "g": 1000**3}


def too_large(field: str, limit: int) -> InvalidError:
    """The error to raise for a field that is over `limit` bytes."""
    size = f"{limit // KIB // KIB} MiB" if limit >= KIB * KIB else f"{limit // KIB} KiB"
    return TooLargeError(f"The {field} is over the limit of {size}; shorten it.")


def checked(field: str, text: str, limit: int | None = None) -> str:
    """`text`, if every database can hold it and it is within `limit` bytes."""
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidError(f"The {field} is not valid UTF-8; convert it and try again.") from None
    if limit and size > limit:
        raise too_large(field, limit)
    if "\0" in text:
        raise InvalidError(f"The {field} holds a NUL character; remove it and try again.")
    return text


def required(field: str, text: str | None, limit: int | None = None) -> str:
    """`text`, checked and trimmed, if anything is left of it."""
    if trimmed := checked(field, (text or "").strip(), limit):
        return trimmed
    raise InvalidError(f"The {field} is empty; give some text.")


def byte_count(text: str) -> int:
    """A number of bytes, perhaps with a decimal unit such as 10MB."""
    if found := re.fullmatch(r"([0-9]{1,15}) ?(?:([kmg])b?|b)?", text.strip().lower()):
        number, prefix = found.groups(default="")
        return int(number) * _DECIMAL_PREFIXES[prefix]
    raise InvalidError("The max_bytes must be a whole number, perhaps with KB, MB or GB.")


def check_page(limit: int, offset: int) -> None:
    """Raise an error if the limit or the offset is out of range."""
    if not 0 <= limit <= PAGE_SIZE:
        raise InvalidError(f"The limit must be from 1 to {PAGE_SIZE:,}; use offset for more.")
    if not 0 <= offset < LARGEST_INTEGER:
        raise InvalidError(f"The offset must be from 0 to {LARGEST_INTEGER - 1:,}.")


def clean_tags(tags: Iterable[str], *, limited: bool = True) -> tuple[str, ...]:
    """The tags trimmed, in lower case and without repeats, in their order.

    With `limited`, too many tags or too long a tag is an error.
    """
    cleaned = tuple(
        dict.fromkeys(checked("tag", tag).strip().lower() for tag in tags if tag.strip())
    )
    if limited and len(cleaned) > TAG_COUNT:
        raise InvalidError(f"There are more tags than the limit of {TAG_COUNT}; give fewer.")
    if limited and any(len(tag) > TAG_CHARACTERS for tag in cleaned):
        raise InvalidError(f"A tag is over the limit of {TAG_CHARACTERS} characters; shorten it.")
    return cleaned
