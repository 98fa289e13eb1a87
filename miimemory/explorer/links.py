"""The state of a list is its URL, so each filter and page is a link."""

from dataclasses import dataclass

from django.http import HttpRequest

from memories.errors import InvalidError


@dataclass(frozen=True)
class Pager:
    previous: str
    next: str
    number: int


def link(request: HttpRequest, **changes: str | list[str]) -> str:
    """This page's address with some parameters changed, and back on its first page."""
    query = request.GET.copy()
    for name, value in {"page": "", **changes}.items():
        query.setlist(name, value if isinstance(value, list) else [value])
    for name, values in list(query.lists()):
        query.setlist(name, [each for each in values if each])
    return f"{request.path}?{query.urlencode(safe='/')}".rstrip("?")


def page_number(request: HttpRequest) -> int:
    text = request.GET.get("page") or "1"
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise InvalidError("The page must be a whole number, from 1 up.")
    return int(text)


def pager(request: HttpRequest, *, more: bool) -> Pager:
    number = page_number(request)
    return Pager(
        link(request, page=str(number - 1) if number > 2 else "") if number > 1 else "",
        link(request, page=str(number + 1)) if more else "",
        number,
    )
