"""Telling a memory that corrects an older one from a memory that only resembles it."""

import re
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property

from memories.search.analysis import keywords

# The least cosine between two memories for one to count as...
CHANGE = 0.45  # news of a change to the other
RESTATEMENT = 0.6  # the other with a value swapped
SIMILAR = 0.72  # similar, whatever its words

NEAR_TIE = 0.1
"""Two scores that are at most this far apart count as a tie."""
LONGEST_STATEMENT = 400
"""Only so many characters of a memory are read."""
FEW_WORDS = 2
"""How many words a restatement may swap, or a change may add to the subject."""
MOST_COMPARED = 50
"""Only so many of a search's best hits are compared with each other."""

_CHANGED = (
    "moved|switched|migrated|changed|upgraded|downgraded|renamed|replaced|replaces|raised|lowered"
    "|increased|reduced|dropped|stopped|removed|deprecated|reverted|updated|went"
)
_SAYS_CHANGE = re.compile(
    rf"\b(?:(?!went)(?:{_CHANGED})|went from|now|no longer|any ?more|instead|rather than|actually"
    r"|correction|(?:don't|do not|never) use)\b"
)
# The word or two that a statement gives up, such as "npm" in "instead of npm".
_OLD_VALUE = re.compile(
    r"\b(?:from|no longer|instead of|rather than|replace[ds]|stopped|dropped|(?:n't|not|never) use)"
    r"((?: \S+){1,2})"
)
# The word or two that it takes up, such as "pnpm" in "moved to pnpm".
_NEW_VALUE = re.compile(r"(?<= )(?:to|by|with|uses?|using|now)((?: (?!(?:in|for|on|at) )\S+){1,2})")
_REASON = re.compile(r"\b(?:because|since|so that)\b.*")
# Words that do not say what a statement is about.
_LIGHT = frozenset(
    keywords(
        f"{_CHANGED} run get make need keep prefer current currently now team project repo today"
        " yesterday last week month finally recently correction note actually away longer anymore"
        " instead rather never"
    )
)


@dataclass(frozen=True)
class Statement:
    """What the English wording of a memory shows. Each property is worked out once."""

    text: str

    @cached_property
    def prose(self) -> str:
        """Its opening, without indented code."""
        lines = self.text[:LONGEST_STATEMENT].lower().splitlines()
        return " ".join(line for line in lines if not line.startswith(("  ", "\t")))

    @cached_property
    def words(self) -> frozenset[str]:
        """The keywords that say what it is about."""
        return _words(self.prose)

    @cached_property
    def says_change(self) -> bool:
        return bool(_SAYS_CHANGE.search(self.prose))

    @cached_property
    def given_up(self) -> frozenset[str]:
        """The keywords of what it says is no longer so."""
        return _words(" ".join(_OLD_VALUE.findall(self.prose)))

    @cached_property
    def subject(self) -> frozenset[str]:
        """Its words but for the new value and the reason."""
        return _words(_NEW_VALUE.sub("", _REASON.sub("", self.prose)))

    @cached_property
    def spelling(self) -> frozenset[str]:
        """Its words as they are typed, which are cheaper to get than keywords."""
        return frozenset(self.prose.split())

    def restates(self, old: "Statement") -> bool:
        """Whether it is one short line that says the same as `old` but for a word or two."""
        if len(self.text) > LONGEST_STATEMENT or "\n" in self.text:
            return False
        # Most pairs are told apart here, before the costlier analysis.
        if len(self.spelling - old.spelling) > 2 * FEW_WORDS:
            return False
        swapped = max(len(self.words - old.words), len(old.words - self.words))
        return 0 < swapped <= FEW_WORDS and bool(self.words & old.words)


def corrects(
    new: Statement, old: Statement, cosine: float, query: Set[str] = frozenset(), lead: float = 0
) -> bool:
    """Whether `new` should stand above `old`, which is ahead by `lead`, for these query terms."""
    if new.says_change and cosine >= CHANGE:
        own_subject = new.subject - old.words
        if not own_subject:
            return True
        plainly = lead <= NEAR_TIE or len(own_subject) <= FEW_WORDS or new.given_up & old.words
        return bool(plainly and new.words & old.words) and not _singled_out(old, new, query)
    near = cosine >= RESTATEMENT and lead <= NEAR_TIE
    return near and new.restates(old) and not _singled_out(old, new, query)


def _singled_out(old: Statement, new: Statement, query: Set[str]) -> bool:
    """Whether the query has a word that only the older one has, such as "staging"."""
    return any(word in old.words and word not in new.words for word in query)


def _words(text: str) -> frozenset[str]:
    return frozenset(keywords(text)) - _LIGHT
