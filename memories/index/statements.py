"""What the English wording of a memory shows: its subject, its values, and any talk of change."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile

from django.utils.functional import cached_property  # Unlike Python 3.11's, it takes no lock.

from memories.search.analysis import keywords
from memories.text import citations

LONGEST_STATEMENT = 400
"""Only so many characters of a memory are read, since its opening says what it is about."""
LONGEST_SUBJECT = 8
"""A sentence with no verb among so many words is taken to have no subject."""

Words = frozenset[str]


def _any_of(words: str) -> re.Pattern[str]:
    """A pattern for any of these whole words. An underscore stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(words.split()).replace('_', ' ')})\b")


_CHANGED = """
    moved switched migrated changed upgraded downgraded renamed replaced replaces raised lowered
    increased reduced extended shortened bumped dropped stopped removed deleted deprecated reverted
    retired updated went
"""
_CHANGE = _any_of(
    f"{_CHANGED} no_longer any_?more these_days from_now_on as_of actually correction gone"
    " instead (?:is|was|been)_fixed now(?=[.!]?$)"
)
_ADDITION = re.compile(r"\b(?:also|additionally|in addition|as well)\b|\btoo(?:[.,;]|$)")
# Verbs that hold for many things at once: to support one thing says nothing against another.
_ONE_OF_MANY = _any_of("can may has have supports? includes? shows? offers? accepts? likes?")
_DENIAL = _any_of(r"no not never cannot \w+n't disabled? forbidden")
# The marks of talk: a name and a colon, a question or an exclamation, who speaks, and who is
# spoken to. The quickest to find come first.
_CHAT = [
    re.compile(r"^(?!(?:note|update|correction|decision|rule|important):)\w+: "),
    re.compile(r"[!?](?<=\w.)[!?]*(?:\s|$)"),
    re.compile(r"\b(?:i|my|me)\b(?![./])"),
    re.compile(r"\b(?:you|your|thanks|hey|hi|yeah|wow|sorry)\b"),
]
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f\u1e00-\u1eff]")
# A first line with a bracket, and later an indented line that is no item of a list.
_CODE = re.compile(r"[^\n({]*[({].*\n(?: {2}|\t)(?! *[-*] )", re.DOTALL)

# The word or two that a statement gives up, such as "npm" in "instead of npm".
_OLD_VALUE = re.compile(
    r"\b(?:from(?=(?: \S+){1,3} to )|no longer|instead of|rather than|replace[ds]|stopped|dropped"
    r"|(?:not|never|don't) use)(?=((?: [^\s,;]+){1,2}))"
)
_WORD = re.compile(r"[\w~/.@$-]*\w[\w/@:=+#%'-]*(?:[.,][\w/][\w/@:=+#%'-]*)*|[,;:.](?=\s|$)")
_NUMBER = re.compile(
    r"(?<![a-z\d])\d+(?:[.,:]\d+)*|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve"
    r"|fifteen|twenty|thirty|hundred|thousand|twice|half|hourly|nightly|daily|weekly|monthly)\b"
)
_TIME = _any_of(
    "ms seconds? minutes? hours? days? weeks? months? years? hourly nightly daily weekly monthly"
    r" night (?:mon|tues|wednes|thurs|fri|satur|sun)days? \d+:\d\d"
)
_PATH = re.compile(r"[\w.~-]/[\w.-]|\w\.[a-z]{2,4}$")

# Words that stand where the subject has ended: helping verbs, and the adverbs before a verb.
_VERB_MARKS = frozenset(
    """
    is are was were has have had can cannot may must should will do does don't doesn't isn't aren't
    now also only never always still no use uses run runs need needs get gets go goes live lives
    take takes
    """.split()
)
_STOPS = frozenset(".,;:")
_ARTICLES = frozenset("a an the our their its each every all any".split())
# Words that follow a verb, so that the word before one of them is likely the verb.
_AFTER_VERB = _ARTICLES | frozenset("to with by at on after through over into up within".split())
_PREPOSITIONS = frozenset("in on for at with during under when".split())

# Each line names cases that exclude one another. What holds for one says nothing of the others.
_CASES = [
    frozenset(keywords(line))
    for line in """
    production prod live staging development dev local locally sandbox preview ci test debug
    ios android web desktop mobile tablet windows linux macos
    frontend backend client server
    read write
    upload download import export inbound outbound incoming outgoing
    minimum maximum min max
    internal external public private
    free paid premium enterprise trial
    unit integration e2e
    major minor patch
    weekday weekend
    eu european europe uk american asian domestic international
    """.strip().splitlines()
]
# Words that do not say what a statement is about.
_LIGHT = frozenset(
    keywords(
        f"{_CHANGED} run get make need keep current currently now team project repo today must"
        " yesterday last finally recently correction note actually away longer anymore instead"
        " rather never every per"
    )
)


def meaningful(text: str) -> Words:
    """The keywords of a text that say what it is about."""
    return frozenset(keywords(text)) - _LIGHT


@dataclass(frozen=True)
class Statement:
    """The opening of a memory, read as a claim. Get one from `read`."""

    text: str

    @cached_property
    def opening(self) -> str:
        return " ".join(self.text.replace("\u2019", "'").split())

    @cached_property
    def prose(self) -> str:
        return self.opening.lower()

    @cached_property
    def typed(self) -> list[str]:
        """Its words as they were typed, and the marks that end its clauses."""
        return _WORD.findall(self.opening)

    @cached_property
    def spelling(self) -> list[str]:
        return [word.lower() for word in self.typed]

    @cached_property
    def words(self) -> Words:
        return meaningful(self.opening)

    @cached_property
    def verb_at(self) -> int:
        """The likely place of its first verb in `spelling`. An order has it at 0."""
        words, start = self.spelling, 0
        if words and words[0] in _PREPOSITIONS and "," in words[:LONGEST_SUBJECT]:
            start = words.index(",") + 1
        clause = list(takewhile(lambda word: word not in _STOPS, words[start:]))[:LONGEST_SUBJECT]
        for at, word in enumerate(clause):
            if word in _VERB_MARKS or _CHANGE.fullmatch(word):
                return start + at
        for at, (word, following) in enumerate(pairwise(clause)):
            if word not in _PREPOSITIONS | _AFTER_VERB and (
                following in _AFTER_VERB or _NUMBER.match(following)
            ):
                return start + at
        for at, (before, word) in enumerate(pairwise(clause[:-1]), 1):
            if word.endswith(("s", "ed")) and before not in _ARTICLES:
                return start + at
        return start

    @cached_property
    def subject(self) -> Words:
        """The keywords before its first verb, with those of a lead-in such as "In staging,"."""
        return meaningful(" ".join(self.typed[: self.verb_at]))

    @cached_property
    def cases(self) -> list[Words]:
        """For each line of `_CASES`, the cases that it names."""
        return [line & self.words for line in _CASES]

    @cached_property
    def numbers(self) -> Words:
        return frozenset(_NUMBER.findall(self.prose))

    @cached_property
    def paths(self) -> Words:
        return frozenset(
            word for word in self.spelling if not word.isalnum() and _PATH.search(word)
        )

    @cached_property
    def names(self) -> Words:
        """The words with a capital letter that does not just begin a sentence."""
        found = set()
        for before, word in zip([".", *self.typed], self.typed, strict=False):
            letters = word[1:] if before in ".:" else word
            if letters != letters.lower():
                found.add(word.lower())
        return frozenset(found)

    @cached_property
    def given_up(self) -> Words:
        """The keywords of what it says is no longer so."""
        return meaningful(" ".join(_OLD_VALUE.findall(self.prose)))

    @cached_property
    def lead_in(self) -> bool:
        """Whether it opens by naming a case, as in "On phones, ..."."""
        return self.prose.partition(" ")[0] in _PREPOSITIONS

    @cached_property
    def predicate(self) -> list[str]:
        """Its words from the first verb on."""
        return self.spelling[self.verb_at :]

    @cached_property
    def says_change(self) -> bool:
        return bool(_CHANGE.search(self.prose))

    @cached_property
    def denies(self) -> bool:
        return bool(_DENIAL.search(self.prose))

    @cached_property
    def says_also(self) -> bool:
        return bool(_ADDITION.search(self.prose))

    @cached_property
    def one_of_many(self) -> bool:
        """Whether it has a verb such as "supports", which can hold for many things at once."""
        return bool(_ONE_OF_MANY.search(self.prose))

    @cached_property
    def names_time(self) -> bool:
        return bool(_TIME.search(self.prose))

    @cached_property
    def tells_event(self) -> bool:
        """Whether its first verb is in the past tense, and it speaks of no change."""
        return "".join(self.predicate[:1]).endswith("ed") and not self.says_change

    @cached_property
    def is_latin(self) -> bool:
        """Whether few of its letters are of a script other than the Latin one."""
        if self.text.isascii():
            return bool(self.text)
        return len(_OTHER_SCRIPT.findall(self.text)) * 4 < len(self.text)

    @cached_property
    def is_claim(self) -> bool:
        """Whether it is neither source code nor a line of a chat, which has two marks of talk."""
        if _CODE.match(self.text):
            return False
        marks = 0
        for pattern in _CHAT:
            marks += bool(pattern.search(self.prose))
            if marks == 2:
                return False
        return True


def read(text: str) -> Statement:
    """The statement that a memory's content opens with."""
    return _read(citations.removed(text)[:LONGEST_STATEMENT])


@lru_cache(maxsize=2048)
def _read(opening: str) -> Statement:
    """Saves and searches meet the same memories again and again, so they are read only once."""
    return Statement(opening)
