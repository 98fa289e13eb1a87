"""The retention policies, each of which gives every memory a worth.

The lowest worth is evicted first, and the oldest memory in a tie.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memories.operations.related import links_in
from memories.records import Kind, Mode, Record, Writer
from memories.search.analysis import keywords

HALF_LIFE_DAYS = 30
"""Under `decay`, a memory that goes unused for this long is worth half as much."""
OVERHEAD_BYTES = 30
"""What a memory costs besides its text, which keeps very short ones from looking dense."""
ANSWER_FACTOR = 1.5
"""How much more a memory counts that follows a question in its session."""


class Worth(NamedTuple):
    """What a memory is worth to a policy, and the reason that a plan shows for that."""

    value: float
    reason: str


Policy = Callable[[Sequence[Record]], Iterator[Worth]]
"""Gets the memories oldest first, and gives their worths in the same order."""


def fifo(records: Sequence[Record]) -> Iterator[Worth]:
    """Evict the oldest first. All are worth the same, so age decides."""
    return (Worth(0, f"written {_day(each.body.created_at)}") for each in records)


def lru(records: Sequence[Record]) -> Iterator[Worth]:
    """Evict what has gone unused the longest."""
    return (Worth(_touched(each).timestamp(), _last_use(each)) for each in records)


def decay(records: Sequence[Record]) -> Iterator[Worth]:
    """Value recent use, and let many uses and links make up for some age. One point doubles it.

    Time passes for all alike, so the order does not depend on today's date.
    """
    for record, links in zip(records, _links_to(records), strict=True):
        strength = math.log2(math.log2(2 + record.usage_count + links))
        recency = _touched(record).timestamp() / 86_400 / HALF_LIFE_DAYS
        yield Worth(recency + strength, f"{_last_use(record)}, {_uses(record, links)}")


def salience(records: Sequence[Record]) -> Iterator[Worth]:
    """Value uses, links and a person's confirmation, whatever the age."""
    for record, links in zip(records, _links_to(records), strict=True):
        vouched = _confirmed_by_person(record)
        worth = math.log1p(record.usage_count) + 1.5 * math.log1p(links) + 3 * vouched
        remark = ", confirmed" if vouched else ""
        yield Worth(worth, f"salience {worth:.2f}: {_uses(record, links)}{remark}")


def novelty(records: Sequence[Record]) -> Iterator[Worth]:
    """Value the new information in each byte, times what use, links and people say for it."""
    texts = [dict.fromkeys(keywords(_statements(each.body.text))) for each in records]
    holders = Counter(word for words in texts for word in words)
    earlier: Counter[str] = Counter()
    # For each session, whether its latest memory so far was a question.
    asking: dict[str | None, bool] = {}
    for record, words, links in zip(records, texts, _links_to(records), strict=True):
        # A word counts for more the rarer it is, and for less each time that it is said again.
        new = sum(math.log1p(len(records) / holders[word]) / (1 + earlier[word]) for word in words)
        earlier.update(words.keys())
        body = record.body
        if body.mode == Mode.SESSION:
            new *= ANSWER_FACTOR if asking.get(body.mode_ref) else 1
            asking[body.mode_ref] = body.content.endswith("?")
        density = 100 * new / (len(body.content.encode()) + OVERHEAD_BYTES)
        backing = 1 + math.log1p(record.usage_count) + math.log1p(links)
        backing += (record.body.kind != Kind.FACT) + 2 * _confirmed_by_person(record)
        worth = density * backing / (4 if record.body.disputed else 1)
        yield Worth(worth, f"worth {worth:.2f}: novelty {density:.2f}, {_uses(record, links)}")


CONSOLIDATING = "consolidate_then_forget"
POLICIES: dict[str, Policy] = {
    "fifo": fifo,
    "lru": lru,
    "decay": decay,
    "salience": salience,
    CONSOLIDATING: fifo,
    "novelty": novelty,
}


def _statements(text: str) -> str:
    """The text without its questions, which tell nothing."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", text) if "?" in text else [text]
    return " ".join(each for each in sentences if not each.endswith("?"))


def _links_to(records: Sequence[Record]) -> list[int]:
    """For each memory, how often the memories link to it."""
    counts = Counter(link for each in records for link in links_in(each.body.content))
    return [counts[each.id] + counts[each.uuid] for each in records]


def _touched(record: Record) -> datetime:
    """When a memory was last used or, if it never was, written."""
    return record.last_used_at or record.body.created_at


def _confirmed_by_person(record: Record) -> bool:
    verdict = record.body.verdict
    return bool(verdict and verdict.confirmed and verdict.by == Writer.PERSON)


def _last_use(record: Record) -> str:
    return f"{'last used' if record.last_used_at else 'unused since'} {_day(_touched(record))}"


def _uses(record: Record, links: int) -> str:
    uses = "1 use" if record.usage_count == 1 else f"{record.usage_count} uses"
    return f"{uses}, linked from {links}" if links else uses


def _day(instant: datetime) -> str:
    return instant.date().isoformat()
