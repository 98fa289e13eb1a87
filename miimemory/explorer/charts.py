"""The geometry of the charts, in percent of their boxes. The templates draw them as SVG."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memories.operations.totals import Step
from memories.output.serializers import summary
from memories.records import Hit

PARTS = {
    "meaning": "How near the whole text is in meaning",
    "tokens": "How well each word of the query is met, also by other words",
    "keywords": "The query's exact words, the rare ones most",
    "literals": "Paths, numbers and names that match exactly",
    "date": "It was written near a date in the query",
    "later_passage": "The match is not in its opening",
    "neighbours": "Words of the query in the memories around it in its session",
    "reply": "It follows a question that matches",
    "session": "Another session matches the query better",
    "substance": "Its length, beside others of its session",
    "negative_tags": "It has a tag that was to rank lower",
    "feedback": "Past uses, less newer memories that resemble it",
    "verdict": "It was confirmed, or disputed",
    "correction": "It corrects an older memory that would have led",
}
TIES = {"link": "^(this|it) ", "file": "^both name", "meaning": "in meaning$", "word": ""}


@dataclass(frozen=True)
class Bar:
    label: str
    meaning: str
    value: float
    start: float
    width: float


@dataclass(frozen=True)
class Growth:
    steps: list[tuple[Step, float]]
    """Each with where its column starts."""
    width: float
    line: str
    top: int
    middle: int


@dataclass(frozen=True)
class Node:
    hit: Hit
    x: float
    y: float
    label: str
    label_y: float
    tie: str
    """The strongest kind of reason, which colours its edge."""


def neighbourhood(hits: Sequence[Hit]) -> list[Node]:
    """Around the origin of a box of 640 by 340. The closer the tie, the nearer the centre."""
    nodes = []
    for at, hit in enumerate(hits):
        angle = 2 * math.pi * (at + 0.5) / max(len(hits), 3) - math.pi / 2
        reach = 1 - 0.12 * min(hit.score / 3, 1)
        x, y = 240 * reach * math.cos(angle), 130 * reach * math.sin(angle)
        tie = next(tie for tie, sign in TIES.items() if re.search(sign, hit.reason))
        label = summary(hit.record.body.title or hit.record.body.content, 22)
        nodes.append(Node(hit, round(x), round(y), label, round(y + (32 if y > 0 else -24)), tie))
    return nodes


def score(parts: Mapping[str, float]) -> list[Bar]:
    """A waterfall: each part starts where the last one ended, on a scale that all hits share."""
    shown = sorted(
        ((value, name) for name, value in parts.items() if round(value, 3)), reverse=True
    )
    gains = sum(value for value, _ in shown if value > 0)
    lowest = min(sum(value for value, _ in shown), 0)
    scale, bars, reached = 100 / (max(gains, 1) - lowest), [], -lowest
    for value, name in shown:
        start, width = min(reached, reached + value) * scale, max(abs(value) * scale, 0.5)
        bars.append(
            Bar(name.replace("_", " "), PARTS[name], value, round(start, 1), round(width, 1))
        )
        reached += value
    return bars


def growth(steps: Sequence[Step]) -> Growth:
    # The top is even and round, so that the middle line has a whole number too.
    unit = 2 * 10 ** max(len(str(steps[-1].total)) - 2, 0)
    top, width = max(-(-steps[-1].total // unit), 1) * unit, 100 / (len(steps) - 1)
    points = (
        f"{at * width:.1f},{100 - 100 * each.total / top:.1f}" for at, each in enumerate(steps)
    )
    columns = [(each, round((at - 0.5) * width, 2)) for at, each in enumerate(steps)]
    return Growth(columns, round(width, 2), " ".join(points), top, top // 2)
