"""What each policy makes of each memory. The lowest worth goes first, and the oldest in a tie."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from memories.operations.related import links_in
from memories.records import Kind, Mode, Record, Writer
from memories.search.analysis import keywords

HALF_LIFE_DAYS = 30
OVERHEAD_BYTES = 30
"""What a memory costs besides its text, which keeps very short ones from looking dense."""
ANSWER = 1.5
"""How much more a memory counts that follows a question in its session."""

Worth = tuple[float, str]
"""A number, and how it came about."""
Policy = Callable[[Sequence[Record]], Iterator[Worth]]
"""Gets the memories oldest first."""


def fifo(records: Sequence[Record]) -> Iterator[Worth]:
    return ((0, f"written {_day(each.body.created_at)}") for each in records)


def lru(records: Sequence[Record]) -> Iterator[Worth]:
    return ((_touched(each).timestamp(), _last_use(each)) for each in records)


def decay(records: Sequence[Record]) -> Iterator[Worth]:
    """In doublings. Time passes for all alike, so the order does not depend on today's date."""
    for record, links in zip(records, _links_to(records), strict=True):
        strength = math.log2(math.log2(2 + record.usage_count + links))
        recency = _touched(record).timestamp() / 86_400 / HALF_LIFE_DAYS
        yield recency + strength, f"{_last_use(record)}, {_uses(record, links)}"


def salience(records: Sequence[Record]) -> Iterator[Worth]:
    for record, links in zip(records, _links_to(records), strict=True):
        vouched = _confirmed_by_person(record)
        worth = math.log1p(record.usage_count) + 1.5 * math.log1p(links) + 3 * vouched
        yield worth, f"salience {worth:.2f}: {_uses(record, links)}{', confirmed' * vouched}"


def novelty(records: Sequence[Record]) -> Iterator[Worth]:
    """New information for each byte, times what use, links and people say for it."""
    texts = [dict.fromkeys(keywords(_statements(each.body.text))) for each in records]
    holders, earlier = Counter(word for words in texts for word in words), Counter[str]()
    asking: dict[str | None, bool] = {}
    for record, words, links in zip(records, texts, _links_to(records), strict=True):
        new = sum(math.log1p(len(records) / holders[word]) / (1 + earlier[word]) for word in words)
        earlier.update(words.keys())
        body = record.body
        if body.mode == Mode.SESSION:
            new *= ANSWER if asking.get(body.mode_ref) else 1
            asking[body.mode_ref] = body.content.endswith("?")
        density = 100 * new / (len(body.content.encode()) + OVERHEAD_BYTES)
        backing = 1 + math.log1p(record.usage_count) + math.log1p(links)
        backing += (record.body.kind != Kind.FACT) + 2 * _confirmed_by_person(record)
        worth = density * backing / (4 if record.body.disputed else 1)
        yield worth, f"worth {worth:.2f}: novelty {density:.2f}, {_uses(record, links)}"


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
    """Without its questions, which tell nothing."""
    sentences = re.split(r"(?<=[.!?])\s+|\n", text) if "?" in text else [text]
    return " ".join(each for each in sentences if not each.endswith("?"))


def _links_to(records: Sequence[Record]) -> list[int]:
    counts = Counter(link for each in records for link in links_in(each.body.content))
    return [counts[each.id] + counts[each.uuid] for each in records]


def _touched(record: Record) -> datetime:
    return record.last_used_at or record.body.created_at


def _confirmed_by_person(record: Record) -> bool:
    verdict = record.body.verdict
    return bool(verdict and verdict.confirmed and verdict.by == Writer.PERSON)


def _last_use(record: Record) -> str:
    return f"{'last used' if record.last_used_at else 'unused since'} {_day(_touched(record))}"


def _uses(record: Record, links: int) -> str:
    uses = f"{record.usage_count} use{'s' * (record.usage_count != 1)}"
    return f"{uses}, linked from {links}" if links else uses


def _day(instant: datetime) -> str:
    return instant.date().isoformat()
