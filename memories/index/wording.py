"""Telling from two texts' words, and the cosine of their vectors, whether they say the same."""

import re
from dataclasses import dataclass
from functools import cached_property

from memories.search.analysis import keywords

SAME_MEANING = 0.88
"""From this cosine on, two texts may be repeats."""
SAME_WORDS = 0.8
"""From this share of common keywords on, two texts may be repeats."""
PARAPHRASE = 0.92
"""The cosine that a repeat needs to stand for another that is worded differently."""

# Words that make the order matter: "A before B" is not "B before A".
_ORDERING = re.compile(r"\b(?:before|after|until|over|under|than|instead|from|into|only)\b")
_NUMBER = re.compile(
    r"[-<>=≤≥]{0,3}\d+(?:[.,:]\d+)*|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|million|billion|once|twice|half|first|second|third)\b"
)
NEGATION = re.compile(
    r"\b(?:no|not|never|none|nor|neither|nobody|nothing|without|cannot|avoids?|false|off|except"
    r"|disabled?|disallow(?:ed)?|forbidden|non|un(?!der|i|less|til)[a-z]{3,}|\w+n['’]t"
    r"|(?:do|does|did|is|are|ca|wo|should|must)nt)\b|!=|[不没无非]"
)


@dataclass(frozen=True)
class Wording:
    """The keywords, numbers and negations of a text. Each is worked out once."""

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
        after = (text[each.end() : each.end() + 40] for each in NEGATION.finditer(text))
        return [tuple(keywords(each)[:1]) for each in after]

    def overlap(self, other: "Wording") -> float:
        """The share of the two texts' keywords that both have."""
        shared = len(self.words & other.words)
        return shared / max(len(self.words) + len(other.words) - shared, 1)

    def repeats(self, other: "Wording", cosine: float) -> bool:
        """Whether it seems to say the same. A number or a negation always makes a difference."""
        near = (
            self.text == other.text or cosine >= SAME_MEANING or self.overlap(other) >= SAME_WORDS
        )
        return near and (self.numbers, self.negated) == (other.numbers, other.negated)

    def can_stand_for(self, other: "Wording", cosine: float) -> bool:
        """Whether it repeats `other` so surely that nobody needs to check.

        This is stricter than `repeats`: a swapped word or another order is a difference too.
        """
        if not (self.repeats(other, cosine) and self.same_order(other)):
            return False
        shared = self.words & other.words
        # One added word is harmless, and one swapped word is not. With more, the cosine decides.
        fewer, more = sorted(len(each.words - shared) for each in (self, other))
        return fewer == 0 if more < 2 else cosine >= PARAPHRASE

    def denies_alike(self, other: "Wording") -> bool:
        """Whether they have as many negations, and neither denies just what the other affirms."""
        if len(self.negated) != len(other.negated):
            return False
        shared = self.words & other.words
        return not any(
            ours != theirs and ours and theirs and {*ours, *theirs} <= shared
            for ours, theirs in zip(self.negated, other.negated, strict=True)
        )

    def same_order(self, other: "Wording") -> bool:
        """Whether they put things in the same order, if words such as "before" make it matter."""
        ordering = _ORDERING.findall(self.text.lower())
        if ordering != _ORDERING.findall(other.text.lower()):
            return False
        shared = self.words & other.words
        return not ordering or self._in_order(shared) == other._in_order(shared)

    def _in_order(self, words: frozenset[str]) -> list[str]:
        """These keywords, in the order in which the text first has them."""
        return [word for word in dict.fromkeys(keywords(self.text)) if word in words]
