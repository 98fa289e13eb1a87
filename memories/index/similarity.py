"""How one memory stands to another that is near it."""

import re
from dataclasses import dataclass
from functools import cached_property

from memories.callers.caller import Caller
from memories.index import corrections, shelves
from memories.records import Body, Record
from memories.rules import expirations
from memories.search import engine, passages, vectors
from memories.search.analysis import keywords
from memories.search.documents import Request
from memories.storage import load

MOST_SIMILAR = 5
SAME_MEANING = 0.88
SAME_WORDS = 0.8
PARAPHRASE = 0.92

_ORDERING = re.compile(r"\b(?:before|after|until|over|under|than|instead|from|into|only)\b")
_NUMBER = re.compile(
    r"[-<>=≤≥]{0,3}\d+(?:[.,:]\d+)*|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|million|billion|once|twice|half|first|second|third)\b"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nor|neither|nobody|nothing|without|cannot|avoids?|false|off|except"
    r"|disabled?|disallow(?:ed)?|forbidden|non|un(?!der|i|less|til)[a-z]{3,}|\w+n['’]t"
    r"|(?:do|does|did|is|are|ca|wo|should|must)nt)\b|!=|[不没无非]"
)


@dataclass(frozen=True)
class Wording:
    text: str

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(keywords(self.text))

    @cached_property
    def numbers(self) -> list[str]:
        return _NUMBER.findall(self.text.lower())

    @cached_property
    def negated(self) -> list[tuple[str, ...]]:
        """For each negation, the word that follows it."""
        text = self.text.lower()
        after = (text[each.end() : each.end() + 40] for each in _NEGATION.finditer(text))
        return [tuple(keywords(each)[:1]) for each in after]

    def overlap(self, other: "Wording") -> float:
        shared = len(self.words & other.words)
        return shared / max(len(self.words) + len(other.words) - shared, 1)

    def repeats(self, other: "Wording", cosine: float) -> bool:
        """Whether it seems to say the same. A number or a negation always makes a difference."""
        near = (
            self.text == other.text or cosine >= SAME_MEANING or self.overlap(other) >= SAME_WORDS
        )
        return near and (self.numbers, self.negated) == (other.numbers, other.negated)

    def can_stand_for(self, other: "Wording", cosine: float) -> bool:
        """As `repeats`, for when nobody will check: a swapped word or order is a difference too."""
        if not self.repeats(other, cosine):
            return False
        ordering = [_ORDERING.findall(each.text.lower()) for each in (self, other)]
        shared = self.words & other.words
        orders = [
            [w for w in dict.fromkeys(keywords(e.text)) if w in shared] for e in (self, other)
        ]
        if ordering[0] != ordering[1] or (ordering[0] and orders[0] != orders[1]):
            return False
        fewer, more = sorted(len(each.words - shared) for each in (self, other))
        return fewer == 0 if more < 2 else cosine >= PARAPHRASE


def relation(new: Wording, old: Wording, cosine: float) -> str | None:
    """What `new` does to `old`, going by their words. None if they have little in common."""
    shared = new.words & old.words
    contained = len(shared) / max(min(len(new.words), len(old.words)), 1)
    statements = [corrections.Statement(each.text) for each in (new, old)]
    if statements[0].says_change and corrections.corrects(statements[0], statements[1], cosine):
        return "duplicates" if new.repeats(old, 0) else "conflicts"
    if cosine < corrections.RESTATEMENT and contained < 0.7 and new.text != old.text:
        return None

    own, others = {*new.numbers} - {*old.numbers}, {*old.numbers} - {*new.numbers}
    if (own and others) or (bool(new.negated) != bool(old.negated) and contained >= 0.6):
        return "conflicts"
    if new.words <= old.words:
        return "duplicates"
    if len(shared) >= SAME_WORDS * len(old.words) and len(new.words) > len(old.words):
        return "extends"
    if statements[0].restates(statements[1]):
        return "conflicts"
    return "duplicates" if new.repeats(old, cosine) else "resembles"


def similar(caller: Caller, body: Body, prepared: vectors.Vectors) -> list[tuple[Record, float]]:
    """The live memories of the same scope that the new one resembles or corrects."""
    start, stop = passages.split(body.text)[0]
    vector = vectors.restore(prepared.by_passage[body.text[start:stop], body.tags][0])
    with engine.current() as index:
        if not index.state.made_by(prepared.encoder):
            return []
        request = Request(
            "", shelves.beside(caller, body), body.created_at.timestamp(), MOST_SIMILAR
        )
        near = index.similar(request, vector, corrections.CHANGE)
        records = load.records(near)

    def resembles(other: Record, cosine: float) -> bool:
        new, old = (corrections.Statement(each.content) for each in (body, other.body))
        # Asked for in the old one's own words, only a correction of the same subject leads.
        return cosine >= corrections.SIMILAR or corrections.corrects(new, old, cosine, old.words)

    return [
        (records[other], cosine)
        for other, cosine in near.items()
        if resembles(records[other], cosine)
        and not expirations.checked(caller, records[other], body.created_at).expired
    ]
