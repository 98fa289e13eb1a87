"""What changed from one version of a memory to the next."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from memories.calls import as_text
from memories.records import Revision

MOST_WORDS = 2000
"""Comparing takes time by the square of the length, so longer texts are shown as replaced."""
FIELDS = {
    "tags": ("tags", ""),
    "mode": ("scope", "global"),
    "mode_ref": ("reference", "none"),
    "expiration": ("expiration", "none"),
    "metadata": ("metadata", "none"),
    "state": ("state", "live"),
}
"""Each with its label, and what its default reads as."""


@dataclass(frozen=True)
class Difference:
    revision: Revision
    text: list[tuple[str, str]]
    """Pieces of the content, each marked "", "del" or "ins". Empty if it did not change."""
    fields: list[tuple[str, str, str]]
    """A label, and the value before and after."""


def latest(revisions: Sequence[Revision], count: int) -> list[Difference]:
    """Newest first."""
    pairs = list(zip([None, *revisions], revisions, strict=False))
    return [_between(old, new) for old, new in reversed(pairs[-count:])]


def _between(old: Revision | None, new: Revision) -> Difference:
    if old is None:
        return Difference(new, [("", new.body["content"])], [])
    fields = [
        (label, _value(old.body, name) or default, _value(new.body, name) or default)
        for name, (label, default) in FIELDS.items()
        if _value(old.body, name) != _value(new.body, name)
    ]
    return Difference(new, _pieces(old.body["content"], new.body["content"]), fields)


def _value(body: Mapping[str, Any], name: str) -> str:
    match body.get(name, ""):
        case {"condition": condition, "value": value}:
            return f"{condition} {value}"
        case list(items):
            return ", ".join(map(as_text, items))
        case other:
            return as_text(other)


def _pieces(old: str, new: str) -> list[tuple[str, str]]:
    if old == new:
        return []
    before, after = (re.findall(r"\S+\s*", text) for text in (old, new))
    if max(len(before), len(after)) > MOST_WORDS:
        return [("del", old), ("ins", new)]
    pieces = []
    bare = [[word.rstrip() for word in words] for words in (before, after)]
    for kind, a, b, c, d in SequenceMatcher(None, bare[0], bare[1]).get_opcodes():
        removed, added = "".join(before[a:b]), "".join(after[c:d])
        pieces += [("", added)] if kind == "equal" else [("del", removed), ("ins", added)]
    return [each for each in pieces if each[1]]
