"""What changed from one version of a memory to the next."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from memories.records import Body
from memories.reports import Revision

MOST_WORDS = 2000
"""Comparing takes time by the square of the length, so longer texts are shown as replaced."""
FIELDS: dict[str, Callable[[Body], object]] = {
    "title": lambda body: body.title,
    "kind": lambda body: body.kind,
    "tags": lambda body: ", ".join(body.tags),
    "scope": lambda body: f"{body.mode} {body.mode_ref or ''}".strip(),
    "expiration": lambda body: (e := body.expiration) and f"{e.condition} {e.value}",
    "source": lambda body: body.source,
    "files": lambda body: ", ".join(each.path for each in body.files),
    "commits": lambda body: ", ".join(body.commits),
    "metadata": lambda body: body.metadata,
    "visibility": lambda body: body.visibility,
    "state": lambda body: body.state,
    "anchored": lambda body: "yes" if body.anchored else "no",
}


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


def changed_fields(old: Body, new: Body) -> list[tuple[str, str, str]]:
    values = ((label, read(old), read(new)) for label, read in FIELDS.items())
    return [(label, str(a or "none"), str(b or "none")) for label, a, b in values if a != b]


def _between(old: Revision | None, new: Revision) -> Difference:
    if old is None:
        return Difference(new, [("", new.body.content)], [])
    return Difference(
        new, pieces(old.body.content, new.body.content), changed_fields(old.body, new.body)
    )


def pieces(old: str, new: str) -> list[tuple[str, str]]:
    if old == new:
        return []
    before, after = (re.findall(r"\S+\s*", text) for text in (old, new))
    if max(len(before), len(after)) > MOST_WORDS:
        return [("del", old), ("ins", new)]
    marked = []
    bare = [[word.rstrip() for word in words] for words in (before, after)]
    for kind, a, b, c, d in SequenceMatcher(None, bare[0], bare[1]).get_opcodes():
        removed, added = "".join(before[a:b]), "".join(after[c:d])
        marked += [("", added)] if kind == "equal" else [("del", removed), ("ins", added)]
    return [each for each in marked if each[1]]
