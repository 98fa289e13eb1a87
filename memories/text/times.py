"""Reading and writing instants and durations. Everything is UTC."""

import re
from datetime import UTC, datetime, timedelta

_UNITS = {
    "seconds": ("", "s", "sec", "secs", "second"),
    "minutes": ("m", "min", "mins", "minute"),
    "hours": ("h", "hr", "hrs", "hour"),
    "days": ("d", "day"),
    "weeks": ("w", "week"),
}
_UNIT_BY_SPELLING = {word: unit for unit, words in _UNITS.items() for word in (unit, *words)}
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?!\d)")
_NAMED_MONTHS = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")


def now() -> datetime:
    return datetime.now(UTC)


def format_instant(instant: datetime) -> str:
    """An instant in ISO 8601, such as 2026-06-01T12:00:00Z."""
    return instant.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_instant(text: str) -> datetime | None:
    """Read an ISO 8601 time, or a date in any spelling that has only one reading.

    Anything else gives None. So does 01/02/2026, which may be in January or in February.
    """
    text = re.sub(r" ?(UTC|GMT)$", "Z", text.strip().upper())
    if date := _YEAR_LAST.match(text):
        month, day = sorted([int(date[1]), int(date[2])])
        could_be_swapped = month != day and day <= 12
        if could_be_swapped:
            return None
        text = f"{date[3]}-{month}-{day}{text[date.end() :]}"
    if date := _YEAR_FIRST.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{text[date.end() :]}"
    try:
        instant = datetime.fromisoformat(text)
        return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return _parse_named_month(text.replace(",", ""))


def digits_as_instant(text: str) -> datetime | None:
    """The time that a run of digits may stand for: 20260601, with a time of day, or Unix time."""
    if not (text.isascii() and text.isdigit()):
        return None
    if len(text) in {8, 12, 14}:
        return parse_instant(f"{text[:8]}T{text[8:] or '00'}")
    # In seconds or milliseconds. Round numbers, such as fifty years' worth, are durations.
    if len(text) in {10, 13} and int(text) % (365 * 86_400):
        return datetime.fromtimestamp(int(text[:10]), UTC)
    return None


def _parse_named_month(text: str) -> datetime | None:
    for pattern in _NAMED_MONTHS:
        try:
            return datetime.strptime(text, pattern).replace(tzinfo=UTC)
        except ValueError:
            continue
    return None


def before_duration(end: datetime, text: str) -> datetime | None:
    """`end` less a duration with a unit, such as `7d` or `2 hours ago`."""
    text = text.strip().lower().removesuffix("ago")
    later = None if text.strip().isdigit() else after_duration(end, text)
    if later is None:
        return None
    longest = end - datetime.min.replace(tzinfo=UTC)
    return end - min(later - end, longest)


def after_duration(start: datetime, text: str) -> datetime | None:
    """`start` plus a duration such as `90`, `2h` or `3 days`. None if `text` is not one."""
    found = re.fullmatch(r"([0-9]{1,19})\s*([a-z]*)", text.strip().lower())
    if not found or found[2] not in _UNIT_BY_SPELLING:
        return None
    try:
        return start + timedelta(**{_UNIT_BY_SPELLING[found[2]]: int(found[1])})
    except OverflowError:
        return datetime.max.replace(tzinfo=UTC, microsecond=0)
