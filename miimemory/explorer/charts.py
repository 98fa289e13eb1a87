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
"""What each part of a score means, as the page explains it."""
TIES = {"link": "^(this|it) ", "file": "^both name", "meaning": "in meaning$", "word": ""}
"""The pattern in a related memory's reason that shows each kind of tie, the strongest first."""


@dataclass(frozen=True)
class Bar:
    """One part of a score, as a bar."""

    label: str
    meaning: str
    value: float
    start: float
    width: float


@dataclass(frozen=True)
class Growth:
    """The chart of how many memories there were over time."""

    steps: list[tuple[Step, float]]
    """Each with where its column starts."""
    width: float
    line: str
    top: int
    middle: int


@dataclass(frozen=True)
class Node:
    """A related memory in the graph on a memory's page."""

    hit: Hit
    x: float
    y: float
    label: str
    label_y: float
    tie: str
    """The strongest kind of reason, which colours its edge."""


def neighbourhood(hits: Sequence[Hit]) -> list[Node]:
    """Place related memories in a ring around the origin of a box of 640 by 340.

    The closer the tie, the nearer the centre.
    """
    nodes = []
    for at, hit in enumerate(hits):
        angle = 2 * math.pi * (at + 0.5) / max(len(hits), 3) - math.pi / 2
        # A score of 3 or more pulls a node in by 12%, which keeps it clear of the centre's label.
        reach = 1 - 0.12 * min(hit.score / 3, 1)
        x, y = 240 * reach * math.cos(angle), 130 * reach * math.sin(angle)
        tie = next(tie for tie, sign in TIES.items() if re.search(sign, hit.reason))
        label = summary(hit.record.body.title or hit.record.body.content, 22)
        label_y = y + 32 if y > 0 else y - 24  # on the side that faces away from the centre
        nodes.append(Node(hit, round(x), round(y), label, round(label_y), tie))
    return nodes


def score(parts: Mapping[str, float]) -> list[Bar]:
    """Draw a score as a waterfall: each part starts where the last ended, on a shared scale."""
    shown = sorted(
        ((value, name) for name, value in parts.items() if round(value, 3)), reverse=True
    )
    gains = sum(value for value, _ in shown if value > 0)
    lowest = min(sum(value for value, _ in shown), 0)
    scale = 100 / (max(gains, 1) - lowest)
    bars = []
    reached = -lowest
    for value, name in shown:
        start = min(reached, reached + value) * scale
        width = max(abs(value) * scale, 0.5)  # never too thin to see
        bars.append(
            Bar(name.replace("_", " "), PARTS[name], value, round(start, 1), round(width, 1))
        )
        reached += value
    return bars


def growth(steps: Sequence[Step]) -> Growth:
    """Draw the totals as a line, with a column over each step that names its figures."""
    # The top is even and round, so that the middle line has a whole number too.
    unit = 2 * 10 ** max(len(str(steps[-1].total)) - 2, 0)
    top = max(math.ceil(steps[-1].total / unit), 1) * unit
    width = 100 / (len(steps) - 1)
    points, columns = [], []
    for at, step in enumerate(steps):
        points.append(f"{at * width:.1f},{100 - 100 * step.total / top:.1f}")
        columns.append((step, round((at - 0.5) * width, 2)))
    return Growth(columns, round(width, 2), " ".join(points), top, top // 2)
