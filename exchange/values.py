"""Typed values out of a JSON object that a person or another program wrote."""

import contextlib
import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypeVar
from uuid import UUID

from memories import limits
from memories.errors import InvalidError
from memories.text.times import parse_instant

T = TypeVar("T")


class Values:
    """A mapping whose keys are taken one by one, in any letter case, as typed values."""

    def __init__(self, given: object, name: str = "line") -> None:
        if not isinstance(given, Mapping):
            expected = "a JSON object" if name == "line" else "a mapping of keys"
            raise InvalidError(f"The {name} is not {expected}.")
        self._given = dict(given)
        self._keys = {spelling(key): key for key in given}
        if len(self._keys) < len(given):
            raise InvalidError(f"The {name} has two keys that differ only in their spelling.")

    def take(self, key: str) -> Any:
        """Remove a key and return its value, or None. `created_at` also finds `createdAt`."""
        return self._given.pop(self._keys.get(key) or self._keys.get(key.replace("_", "")), None)

    def rest(self) -> dict[str, Any]:
        """The keys that have not been taken, as they were spelled."""
        return self._given

    def text(self, key: str) -> str | None:
        """Take a text. Anything else that JSON can hold is kept as its JSON."""
        value = self.take(key)
        if value is None:
            return None
        return limits.checked(
            key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        )

    def texts(self, key: str) -> list[str]:
        """Take a list of texts, which may be one string with a JSON list or with commas."""
        value = self.take(key)
        if isinstance(value, str):
            listed = None
            with contextlib.suppress(ValueError, RecursionError):
                listed = json.loads(value)
            value = listed if isinstance(listed, list) else value.split(",")
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            raise InvalidError(f"The {key} must be a list of strings.")
        return [str(item) for item in items if item is not None]

    def hashtags(self, key: str) -> list[str]:
        """As `texts`, where `#a #b` is two tags without their signs."""
        tags = []
        for text in self.texts(key):
            for tag in re.split(r"(?<=\s)(?=#)", text.strip()):
                tags.append(tag.rstrip().removeprefix("#"))
        return tags

    def number(self, key: str) -> float:
        """Take a finite number, which is 0 if it is missing."""
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(self.take(key) or 0)):
                return number
        raise InvalidError(f"The {key} must be a number.")

    def count(self, key: str) -> int:
        """Take a whole number from 0 up, which is 0 if it is missing."""
        number = self.number(key)
        if not number.is_integer() or not 0 <= number < limits.LARGEST_INTEGER:
            raise InvalidError(f"The {key} must be a whole number, from 0 up.")
        return int(number)

    def instant(self, key: str) -> datetime | None:
        """Take a date in words or figures, or as the seconds or milliseconds since 1970."""
        text = (self.text(key) or "").strip()
        if not text:
            return None
        with contextlib.suppress(ValueError):
            # Smaller numbers are years, or dates like 20260601. Past 1e11 seconds, which is in the
            # year 5138, a number is milliseconds.
            if 1e8 <= (seconds := float(text)) < 1e14:
                return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        if found := parse_instant(text):
            return found
        raise InvalidError(
            f"The {key} is not a date with one clear reading; write it as 2026-06-01T09:30:00Z."
        )

    def uuid(self, key: str) -> UUID | None:
        text = self.text(key)
        try:
            return UUID(text) if text else None
        except ValueError:
            raise InvalidError(f"The {key} is not a UUID.") from None


def spelling(key: str) -> str:
    """A key in lower case, with underscores between its words."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def needed(key: str, value: T | None) -> T:
    """Return `value`, or raise an error that names the missing key."""
    if value is None:
        raise InvalidError(f"The {key} is missing.")
    return value


def storable(name: str, value: dict[str, Any]) -> dict[str, Any]:
    """Return `value` if a JSON column of any database can hold it."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise InvalidError(f"The {name} holds a number that is not finite.") from None
    # JSON spells a NUL as an escape, which PostgreSQL refuses too.
    limits.checked(name, text.replace("\\\\", "").replace("\\u0000", "\0"))
    return value
