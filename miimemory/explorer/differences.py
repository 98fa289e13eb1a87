"""What changed from one version of a memory to the next."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import Match, SequenceMatcher
from itertools import accumulate
from operator import attrgetter

from memories.fields import TEXT_FIELDS
from memories.records import Body
from memories.reports import Revision

MOST_WORDS = 2000
"""A longer text is shown as replaced whole."""
MOST_STEPS = 100_000
"""The work that one comparison may take. Repetitive text would need the cube of its length."""


def _expiration(body: Body) -> str:
    return f"{body.expiration.condition} {body.expiration.value}" if body.expiration else ""


FIELDS: dict[str, Callable[[Body], object]] = {
    **{field.name.replace("_", " "): attrgetter(field.name) for field in TEXT_FIELDS},
    "kind": lambda body: body.kind,
    "tags": lambda body: ", ".join(body.tags),
    "scope": lambda body: f"{body.mode} {body.mode_ref or ''}".strip(),
    "expiration": _expiration,
    "files": lambda body: ", ".join(each.path for each in body.files),
    "commits": lambda body: ", ".join(body.commits),
    "metadata": lambda body: body.metadata,
    "visibility": lambda body: body.visibility,
    "state": lambda body: body.state,
    "anchored": lambda body: "yes" if body.anchored else "no",
}
"""Each field beside the content, by its label, and how to read it for showing."""


@dataclass(frozen=True)
class Difference:
    """What one version changed."""

    revision: Revision
    text: list[tuple[str, str]]
    """Pieces of the content, each marked "", "del" or "ins". Empty if it did not change."""
    fields: list[tuple[str, str, str]]
    """A label, and the value before and after."""


def latest(revisions: Sequence[Revision], count: int) -> list[Difference]:
    """What each of the last `count` versions changed, newest first."""
    pairs = list(zip([None, *revisions], revisions, strict=False))
    return [_between(old, new) for old, new in reversed(pairs[-count:])]


def changed_fields(old: Body, new: Body) -> list[tuple[str, str, str]]:
    """The label, old value and new value of each field that differs, but for the content."""
    changed = []
    for label, read in FIELDS.items():
        before, after = read(old), read(new)
        if before != after:
            changed.append((label, str(before or "none"), str(after or "none")))
    return changed


def conflicts(base: Body, present: Body, proposed: Body) -> list[tuple[str, str, str]]:
    """The fields that both sides changed since `base`, each with its two differing values."""
    found = []
    for label, read in (FIELDS | {"content": attrgetter("content")}).items():
        was, now, wanted = read(base), read(present), read(proposed)
        if wanted != was and now not in (was, wanted):
            found.append((label, str(now or "none"), str(wanted or "none")))
    return found


def _between(old: Revision | None, new: Revision) -> Difference:
    if old is None:
        return Difference(new, [("", new.body.content)], [])
    return Difference(
        new, pieces(old.body.content, new.body.content), changed_fields(old.body, new.body)
    )


def pieces(old: str, new: str) -> list[tuple[str, str]]:
    """Compare two texts word by word. Each piece is marked "", "del" or "ins"."""
    if old == new:
        return []
    before, after = (re.findall(r"\S+\s*", text) for text in (old, new))
    if max(len(before), len(after)) > MOST_WORDS:
        return [("del", old), ("ins", new)]
    marked = []
    old_at = new_at = 0
    for run in _common_runs([word.rstrip() for word in before], [word.rstrip() for word in after]):
        marked.append(("del", "".join(before[old_at : run.a])))
        marked.append(("ins", "".join(after[new_at : run.b])))
        old_at, new_at = run.a + run.size, run.b + run.size
        marked.append(("", "".join(after[run.b : new_at])))
    return [(mark, text) for mark, text in marked if text]


def _common_runs(old: list[str], new: list[str]) -> list[Match]:
    """The runs of words that both texts have, in order, and then an empty run at their ends.

    It finds the longest run and then looks on each side of it, as `get_matching_blocks` does, but
    stops at `MOST_STEPS`. What is not compared by then shows as replaced.
    """
    matcher = SequenceMatcher(None, old, new)
    # A search takes a step for each old word, and one for each place where the new text has it.
    places = matcher.b2j  # type: ignore[attr-defined]
    steps_before = [0, *accumulate(1 + len(places.get(word, ())) for word in old)]
    runs, steps = [], 0
    gaps = deque([(0, len(old), 0, len(new))])
    while gaps and steps < MOST_STEPS:
        old_start, old_end, new_start, new_end = gaps.popleft()
        steps += steps_before[old_end] - steps_before[old_start]
        run = matcher.find_longest_match(old_start, old_end, new_start, new_end)
        if run.size:
            runs.append(run)
            gaps.append((old_start, run.a, new_start, run.b))
            gaps.append((run.a + run.size, old_end, run.b + run.size, new_end))
    return [*sorted(runs), Match(len(old), len(new), 0)]
