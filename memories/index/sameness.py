"""Whether two texts make one claim, so surely that they can be merged.

Vectors cannot tell: "tabs" is close to "spaces", and "A over B" to "B over A". So every word of one
text must be in the other, apart from a list of words that claim nothing, and one harmless addition.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import pairwise

from memories.index import statements
from memories.index.wording import Wording
from memories.search.analysis import keywords

CLOSE = 0.9
"""From this cosine on, one text may have a word more than the other."""
FEWEST_SHARED = 3
"""In a text with fewer words that count, any added word is too large a part."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARTICLES = _words("a an the")
_GRAMMAR = _ARTICLES | _words(
    """
    is are be been being do does it it's its this that these there here we we're our you your of for
    to in on at as with via use uses used using must should shall please remember note sure project
    repo repository codebase currently has have ,
    """
)
# These claim something only beside a negation: "need not" is not "must not".
_EMPHASIS = _words(
    """
    always all any each every need needs needed require requires required get gets run
    runs running
    """
)
_PLAIN_NEGATION = re.compile(r"no|not|never|(?:do|does|is|are|should|must)n'?t")
_SYNONYMS = {
    "db": "database",
    "config": "configuration",
    "docs": "documentation",
    "prod": "production",
    "dev": "development",
    "folder": "directory",
}
# What follows one of these is part of the claim: "A before B" is not "before A, B".
_DIRECTIONS = _words(
    "before after until over under above below than then instead rather from into by only if unless"
)
_BEFORE_NUMBER = _words("in for at to every each")
_NEEDS = _words("use uses need needs require requires")
# Words that deny, weaken, count or limit what is said, and so are no harmless addition.
_WEIGHTY = re.compile(
    r"(?:un|dis|non|anti|mis|de|in|im|il|ir|ex)\w+|\w+(?:less|ly|th|est|ed|n't)"
    r"|(?:stop|skip|ban|block|refus|reject|fail|forb|prohibit|prevent|remov|drop|omit|ignor|lack"
    r"|break|brok|refrain|quit|ceas|bypass|option|doubl|tripl|dozen|quarter|sometime|thrice)\w*"
    r"|seldom|often|may|might|maybe|perhaps|can|could|would|will|was|were|had|did|wrong|bad|old|new"
    r"|legacy|obsolete|former|last|next|few|fewer|some|many|several|more|most|less|least|other|same"
    r"|up|down|out|and|or|but|when|while|also|too|now|longer|anymore|almost|about|around|per|single"
    r"|both|free|against|outside|away|just|still|yet|again|within|since|till|late|today|tomorrow"
)
_ENGLISH = _words("the is are we for with and use uses must should need needs before always")
# "We used X" and "We used to use X" say that it is over. "X is used" does not.
_PAST = re.compile(r"(?i)(?<!\bis )(?<!\bare )(?<!\bbe )\b(?=(?:used|needed|required)\b)")
_CODE = re.compile(r"`[^`\n]+`")
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]{1,2})?")


class Claim:
    """What a text says, as the words that count and their order."""

    def __init__(self, text: str) -> None:
        text = unicodedata.normalize("NFC", text).replace("\u2019", "'")
        self.text = _PAST.sub("formerly ", re.sub(r"\b(?:has|have) to\b", "must", text))
        self.typed = _typed(self.text)
        self.spelling = [word.lower() for word in self.typed]

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.text)

    @cached_property
    def terms(self) -> list[str]:
        """For each typed word, the form in which it is compared."""
        terms = []
        for before, word in pairwise(["", *self.typed]):
            is_unit = before[-1:].isdigit() and len(word) <= 3  # "MB" is not "Mb".
            terms.append(word if is_unit else _term(word))
        return terms

    @cached_property
    def words(self) -> frozenset[str]:
        """The terms that count. One that comes again is there again, as `term 2` and so on."""
        idle = _GRAMMAR if self.wording.negated else _GRAMMAR | _EMPHASIS
        following = [*self.spelling[1:], ""]
        counts = Counter(
            term
            for term, word, after in zip(self.terms, self.spelling, following, strict=False)
            if word not in idle or (word in _BEFORE_NUMBER and after[:1].isdigit())
        )
        again = (f"{term} {nth}" for term, count in counts.items() for nth in range(2, count + 1))
        return frozenset([*counts, *again])

    @cached_property
    def names(self) -> frozenset[str]:
        """The words with a capital that does not just begin a sentence."""
        capitals = re.findall(r"(?<=[\w,;] )[A-Z]\w*|\b\w+[A-Z]\w*", self.text)
        return frozenset({word.lower() for word in capitals} & {*self.spelling} - _SYNONYMS.keys())

    @cached_property
    def neighbours(self) -> frozenset[tuple[str, str]]:
        """Each two different words that count and stand side by side."""
        pairs = pairwise(self.terms)
        return frozenset((a, b) for a, b in pairs if a != b and {a, b} <= self.words)

    @cached_property
    def directions(self) -> list[tuple[str, str]]:
        """Each word such as "before", with the next word that counts."""
        found, waiting = [], []
        for word, term in zip(self.spelling, self.terms, strict=True):
            if word in _DIRECTIONS:
                waiting.append(word)
            elif term in self.words:
                found += [(each, term) for each in waiting]
                waiting = []
        return sorted([*found, *((each, "") for each in waiting)])

    @cached_property
    def order(self) -> list[tuple[str, int]]:
        """Its terms but for the articles, each with how often it has come so far."""
        seen: Counter[str] = Counter()
        order = []
        for word, term in zip(self.spelling, self.terms, strict=True):
            if word not in _ARTICLES:
                key = "need" if word in _NEEDS else term
                seen[key] += 1
                order.append((key, seen[key]))
        return order

    def same_as(self, other: "Claim", cosine: float) -> bool:
        """Whether the two say the same. Give 0 for a cosine that is not known."""
        if self.typed == other.typed:
            return True
        shorter, longer = sorted((self, other), key=lambda each: len(each.words))
        if self.words != other.words and not (cosine >= CLOSE and longer._adds_little(shorter)):
            return False
        return (
            bool(self.words)
            and self.wording.numbers == other.wording.numbers
            and self.wording.negated == other.wording.negated
            and self._has_names_of(other)
            and other._has_names_of(self)
            and self.directions == other.directions
            and not _changes_places(self.order, other.order)
            and self.neighbours.isdisjoint((b, a) for a, b in other.neighbours)
        )

    def _has_names_of(self, other: "Claim") -> bool:
        """Whether it has the other's names unchanged, and its code in backticks to the letter."""
        line = f" {' '.join(self.typed)} "
        code = (f" {' '.join(_typed(each))} " for each in _CODE.findall(other.text))
        return other.names <= {*self.spelling} and all(each in line for each in code)

    def _adds_little(self, shorter: "Claim") -> bool:
        """Whether it has the other's words and one more, which is a plain English one."""
        added = self.words - shorter.words
        if len(added) != 1 or not self.words > shorter.words or self.wording.negated:
            return False
        if len(shorter.words) < FEWEST_SHARED or _ENGLISH.isdisjoint(self.spelling):
            return False
        [term] = added
        if term not in self.terms:  # It only repeats a word, which may be a name.
            return False
        word = self.spelling[self.terms.index(term)]
        is_plain = word.isascii() and word.isalpha() and len(word) > 2
        names_case = any(statements.Statement(word).cases)
        return is_plain and not names_case and not _WEIGHTY.fullmatch(word)


def _typed(text: str) -> list[str]:
    """A text's words and commas, without the quotes and the stops around them."""
    words = []
    for piece in text.split():
        word = piece.lstrip("\"'“(`").rstrip("\"'”)`.,;:!")
        # On their own, dots are a path.
        words.append(word or piece.strip("`,;").partition("`")[0])
        if piece.endswith((",", ";")):
            words.append(",")
    return [word for word in words if word]


@lru_cache(maxsize=50_000)
def _term(word: str) -> str:
    """The stem of a plain word. A number, a path, an option or a symbol stays as it was typed."""
    lower = word.lower()
    if not _PLAIN_WORD.fullmatch(word):
        return lower if re.fullmatch(r"[a-z]+(?:-[a-z]+)+", lower) else word
    if _PLAIN_NEGATION.fullmatch(lower):
        return "not"
    stems = keywords(_SYNONYMS.get(lower, lower)) if word.isascii() else []
    return stems[0] if stems else lower


def _changes_places(ours: list[tuple[str, int]], theirs: Iterable[tuple[str, int]]) -> bool:
    """Whether two words change places around a third, as in "A calls B" and "B calls A".

    A phrase that only moves, as in "On CI, use pnpm" and "Use pnpm on CI", does not do that.
    """
    place_of = {word: at for at, word in enumerate(theirs)}
    highest = highest_overtaken = -1
    for place in (place_of[word] for word in ours if word in place_of):
        if place < highest_overtaken:
            return True
        if place < highest:
            highest_overtaken = place
        highest = max(highest, place)
    return False
