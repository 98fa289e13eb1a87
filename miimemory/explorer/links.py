"""Reading and making the parameters of a page. The state of a list is its URL."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest

from memories.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError


@dataclass(frozen=True)
class Pager:
    """The addresses of the pages before and after this one. Each is empty if there is none."""

    previous: str
    next: str
    number: int
    last_number: int | None = None
    """None if the pages were not counted."""


def link(request: HttpRequest, **changes: str | list[str]) -> str:
    """This page's address with some parameters changed, and back on its first page."""
    query = request.GET.copy()
    for name, value in {"page": "", **changes}.items():
        query.setlist(name, value if isinstance(value, list) else [value])
    for name, values in list(query.lists()):
        query.setlist(name, [each for each in values if each])
    return f"{request.path}?{query.urlencode(safe='/')}".rstrip("?")


def whole_number(name: str, text: str) -> int:
    """Read a parameter as a number from 0 up, or refuse it by its `name`."""
    # Thirteen digits times a page's size still fit an offset.
    if not (text.isascii() and text.isdigit() and len(text) < 14):
        raise InvalidError(f"The {name} must be a whole number.")
    return int(text)


def page_number(request: HttpRequest) -> int:
    return max(whole_number("page", request.GET.get("page") or "1"), 1)


def page_link(request: HttpRequest, number: int) -> str:
    """The address of another page of this list. That of the first page has no number."""
    return link(request, page=str(number) if number > 1 else "")


@contextlib.contextmanager
def reported(request: HttpRequest) -> Iterator[None]:
    """Show a refusal on the next page, instead of on a page of its own."""
    try:
        yield
    except (InvalidError, NotFoundError, ConflictError, ForbiddenError) as error:
        messages.error(request, str(error))


def page_within(request: HttpRequest, rows: int, page_size: int) -> int:
    """The page that was asked for, or the last one if the list has become too short for that."""
    return min(page_number(request), max(math.ceil(rows / page_size), 1))


def pager(request: HttpRequest, *, more: bool, number: int | None = None) -> Pager:
    """The links to the neighbouring pages. `more` says whether rows follow this page's.

    `number` is the page that is shown, if that may not be the one that was asked for.
    """
    number = number or page_number(request)
    previous = page_link(request, number - 1) if number > 1 else ""
    following = page_link(request, number + 1) if more else ""
    return Pager(previous, following, number)
