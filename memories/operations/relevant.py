"""The memories that clearly bear on a text, for replies that nobody asked a question for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from memories import limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.output.serializers import summary
from memories.records import Found, Hit, Query, Record, Scope, Writer

OWN_PARTS = ("meaning", "tokens", "keywords", "literals")
"""Those of a score that say how well the memory itself matches."""
FOR_A_TASK = 0.3
UNASKED = 0.45
RECALLED = "recalled-notes"
"""The tag around what a hook puts into a conversation."""
LONGEST = 300


def on(store: Store, caller: Caller, text: str, least: float, limit: int) -> Found:
    """It spends nothing. `given` does that, for those that make it into the reply."""
    asked = text[: limits.QUERY_BYTES // 8].encode(errors="replace").decode()
    query = Query(asked, scope=Scope(here=True), limit=limit, explain=True)
    found = store.search(replace(caller, read_only=True), query)
    return replace(found, hits=[hit for hit in found.hits if match(hit) >= least])


def without_recalled(text: str) -> str:
    return re.sub(rf"(?s)<{RECALLED}\b.*?(?:</{RECALLED}>|\Z)", "", text)


def match(hit: Hit) -> float:
    """A correction counts as what it corrects."""
    return sum(hit.parts.get(name, 0) for name in (*OWN_PARTS, "correction"))


def given(store: Store, caller: Caller, records: Sequence[Record]) -> list[Record]:
    """Spend a use of those with a `usage` condition, and leave out any that has none left."""
    limited = [each.id for each in records if each.uses_left is not None]
    kept = {*store.claim(caller, limited)} if limited else set()
    return [each for each in records if each.uses_left is None or each.id in kept]


def brief(record: Record, text: str | None = None) -> dict[str, Any]:
    body = record.body
    marks = {
        "by": record.author or (body.written_by == Writer.AGENT and body.written_by),
        "anchored": body.anchored,
        "disputed": body.disputed,
        "stale": bool(record.stale),
        "stale_because": record.stale and summary(record.stale),
    }
    shape = {"id": record.id, "kind": body.kind, "content": summary(text or body.text, LONGEST)}
    return shape | {name: value for name, value in marks.items() if value}
