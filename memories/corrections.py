"""Telling a memory that corrects an older one from a memory that only resembles it."""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from memories.search.analysis import keywords

# The least cosine between two memories for one to count as...
CHANGE = 0.45  # news of a change to the other
REPLACEMENT = 0.55  # its replacement, even for a query in the other's own words
RESTATEMENT = 0.6  # the other with a value swapped
SIMILAR = 0.72  # similar, whatever its words

# A correction that says less than "from this to that" must match the query about as well.
NEAR_TIE = 0.1
LONGEST_STATEMENT = 400
SWAPPED_WORDS = 2
MOST_COMPARED = 50

_CHANGED = (
    r"moved?|switched|migrated|changed|upgraded|downgraded|renamed|replaced|raised|lowered"
    r"|increased|reduced|dropped|stopped|removed|deprecated|reverted|correction|updated?"
)
_NAMES_THE_OLD = re.compile(
    rf"\b(?:(?:{_CHANGED})\b(?P<object>[^.]{{0,60}}?)\b(?:from|off)"
    r"|no longer|instead of|rather than|replaced|stopped|dropped)\b(?P<old>(?:\W+\w+){1,3})",
    re.IGNORECASE,
)
_SAYS_CHANGE = re.compile(
    rf"\b(?:{_CHANGED}|now|no longer|any ?more|instead|actually)\b", re.IGNORECASE
)
# Words that do not say what a statement is about.
_LIGHT = frozenset(
    keywords(
        "use run get make need keep prefer current currently now team project repo here today "
        "correction update note actually away"
    )
)


@dataclass(frozen=True)
class Statement:
    text: str

    @cached_property
    def words(self) -> frozenset[str]:
        return _words(self.text[:LONGEST_STATEMENT])

    @cached_property
    def says_change(self) -> bool:
        return bool(_SAYS_CHANGE.search(self.text, 0, LONGEST_STATEMENT))

    def replaces(self, old: "Statement") -> bool:
        """Whether it names something of `old` as given up, and has no other subject."""
        found = _NAMES_THE_OLD.search(self.text, 0, LONGEST_STATEMENT)
        if not found:
            return False
        subject = _words(f"{self.text[: found.start()]} {found['object'] or ''}")
        return subject <= old.words and any(
            word.isalpha() for word in _words(found["old"]) & old.words
        )

    def restates(self, old: "Statement") -> bool:
        if max(len(self.text), len(old.text)) > LONGEST_STATEMENT or "\n" in self.text:
            return False
        return max(len(self.words - old.words), len(old.words - self.words)) <= SWAPPED_WORDS


def corrects(
    new: Statement, old: Statement, cosine: float, query: Set[str] = frozenset(), lead: float = 0
) -> bool:
    """Whether `new` should stand above `old`, which is ahead by `lead`, for these query terms."""
    if cosine < CHANGE:
        return False
    # A word that only the older one has, such as "staging", shows which of the two is meant.
    singled_out = any(word in old.words and word not in new.words for word in query)
    if new.replaces(old):
        return not singled_out or cosine >= REPLACEMENT
    if singled_out or lead > NEAR_TIE or not new.words & old.words:
        return False
    return new.says_change or (cosine >= RESTATEMENT and new.restates(old))


def _words(text: str) -> frozenset[str]:
    return frozenset(keywords(text)) - _LIGHT
