"""What the words of a task or a memory say about it. Only English is recognised."""

import re

from knowledge.worth_keeping import CUES
from memories.records import Body, Kind

PROSE = {
    "spelling": r"typos?|spelling|misspell\w*|misspelt|grammar|grammatical|punctuation",
    "comments": r"comments?",
    "docstrings": r"doc ?strings?|doc[ -]comments?|jsdocs?|tsdocs?|godocs?|javadocs?|rustdocs?",
    "spacing": r"white ?space|blank lines?",
}
"""The parts of a file that no program acts on, with the words for each."""
READ_CHARACTERS = 2000
"""How much of a memory is read for its wording. Some cues take time by the square of the length."""

_ANY_PROSE = "|".join(PROSE.values())

_QUOTED = re.compile(r"""`[^`\n]*`|"[^"\n]*"|“[^“”\n]*”|(?<!\w)'[^'\n]*'(?!\w)""")
_CLAUSE_BREAK = re.compile(r"[;,:\n&+(]|[.!?](?:\s|$)| - |\b(?:and|then|also|plus|but|while|by)\b")
_NO_CHANGE = re.compile(r"(?:no|without|nothing|(?:do not|don't) (?:change|touch|alter))\b")
_LEAD_IN = re.compile(
    r"(?:(?:please|just|only|now|first|can you|could you|let's|we|i|will|need to|want to)\s+)*"
)
_ACTION = re.compile(
    r"(?:add|allow|bump|cache|call|change|convert|create|delete|disable|drop|enable|extract|fix"
    r"|follow|handle|implement|import|increase|inline|introduce|log|lower|make|migrate|move|pin"
    r"|raise|refactor|remove|rename|replace|retry|return|rewrite|rework|set|skip|split|stop"
    r"|support|swap|switch|turn|update|upgrade|use)\w*\b"
)
_ABOUT_PROSE = re.compile(
    # At most a verb and a few words such as "a small" come first. "A field for comments" is none.
    r"(?:(?!(?:for|of|to|in|on|with|from|that|when)\b)[\w./'`-]+\s+){0,5}?"
    rf"(?:{_ANY_PROSE})"
    # It must end its phrase, as it does not in "a comment field" or "comment out".
    r"(?:\s+(?:fix(?:es)?|mistakes?|errors?|only|wording|text|update|cleanup))?"
    r"(?:\s*$|\s+(?:in|inside|on|of|to|for|at|from|above|below|near|about|across|that|which|so"
    r"|explaining|describing|saying|noting|here|there|only)\b|\s+`)"
)
_TENDING = re.compile(
    r"(?:fix|correct|add|writ|updat|improv|reword|rewrit|rephras|clarif|tid|clean|polish|expand"
    r"|shorten|edit|tweak|remov|delet|wrap|reflow|reformat|docs?\b|chore|a\b|an\b|the\b|one\b"
    rf"|small|minor|trivial|there|{_ANY_PROSE})"
)
_ONE_FOR_ANOTHER = (
    r"(?:\S+ (?:->|→|=>|to|with|should (?:be|read)|instead of) \S+|s/[^/\s]+/[^/\s]*/g?)"
)
_REWORDING = re.compile(
    # "Change `x` to `y` in the class's docstring", where the place shows that it is prose.
    rf"(?:(?:fix|correct|change|replace) )?(?:{_ONE_FOR_ANOTHER}|`x`) in (?:\S+ ){{0,4}}?"
    rf"(?:{_ANY_PROSE})(?: (?:of|on|in|for|above|below|about|at)(?: \S+){{1,5}})?"
)
_ASIDE = re.compile(
    rf"(?:{_ONE_FOR_ANOTHER}|lines? \d+)(?: in(?: \S+){{1,4}})?|in \S+"
    r"|(?:fix|correct) (?:it|them|that)(?: please)?"
)
_HAS_EFFECT = re.compile(
    r"\b(?:renam\w+|noqa|pragma|type: ?ignore|eslint-disable|ts-ignore|nolint|shebang|breaks?"
    r"|crash\w*|causes?|causing|(?:pars|stripp|trimm)ing|misspel\w+ (?:param|arg|method|func)\w*)\b"
)
_MISSPELT_CODE = re.compile(
    r"\b(?:in|of) (?:\S+ ){0,4}?(?:name|key|url|query|regex|sql|condition|value|path|header"
    r"|parameter|argument|variable|identifier|column|constant|import)s?\b(?![./])"
)
# Programs also handle these, as in "remove whitespace from usernames" and "the parser's grammar".
_MAY_BE_DATA = re.compile(
    r"\b(?:white ?space|blank lines?|punctuation|grammar) (?:in|inside|on|of|to|for|from|so)\b"
)
_SOURCE_FILE = re.compile(r"\w\.[a-z]{1,4}\b|\b(?:th(?:e|is|ese) (?:files?|modules?|code))$")
_PLAINLY_PROSE = re.compile(r"\b(?:doc ?strings?|comments?|docs|documentation|readme)\b")
_CODE_COMMENT = re.compile(
    r"\b(?:code|inline|doc|todo|explanatory|outdated|stale|misleading) comment"
    r"|\bcomments? (?:explaining|describing|saying|noting|above|to explain|that explains)"
    r"|\btypos? in (?:an?|the) comment\b(?! [a-z]{4})"
)

_EMPTY_WORDS = re.compile(
    r"\b(?:edit|change|update|modify|fix|work|touch|refactor|improve|clean|tidy|make|do|apply"
    r"|implement|task|file|code|module|bug|issue|thing|stuff|it|this|that|these|the|an?|some|on|in"
    r"|to|up|of|and|as|please|discussed|requested|small|minor|few|wip|todo|none)(?:e?s|ing|ed)?\b"
    r"|(?<!\S)\S*[./]\w\S*"
)
_RULING = re.compile(
    r"\b(?:should(?: not|n't)|(?:do not|don't) (?:add|use|edit|change|call|import|commit)"
    r"|not allowed|forbidden|banned|policy|no new|on purpose|deliberately|by design|opted"
    r"|ruled out|rejected|we (?:only|do not|don't|won't|will not|avoid|stay|stick|require))\b"
)
_HANDS_OFF = re.compile(
    r"\b(?:not|never|don't|nobody)\s+(?:\w+\s+){0,2}(?:hand-)?(?:edit|touch|modif)\w*"
    r"(?:\s+(?:it|them))?"
    r"(?:[.:;,]|$|\s+(?:by hand|manually|directly|(?:\w+ ){1,2}files?|\S*[./]\w))"
    r"|(?:\bfiles?|\.\w+`?|/`?) (?:is|are) (?:(?:auto-?)?generated|vendored)\b"
)


def prose_only(task: str, *, comments_are_data: bool = False) -> set[str]:
    """Name the kinds of PROSE that a task changes. The set is empty if it may change anything else.

    `comments_are_data` is for a project, such as a forum, in which "a comment" may be a user's.
    """
    if _HAS_EFFECT.search(task.lower()):
        return set()
    text = _QUOTED.sub("`x`", task.lower())
    kinds: set[str] = set()
    for part in _CLAUSE_BREAK.split(text):
        clause = _LEAD_IN.sub("", part.strip(" \t)-*"), count=1)
        if _NO_CHANGE.match(clause):
            continue
        if _REWORDING.fullmatch(clause):
            kinds |= prose_named(clause)
        elif _TENDING.match(clause) and _ABOUT_PROSE.match(clause):
            if _is_about_code(clause):
                return set()
            kinds |= prose_named(clause)
        elif not _is_aside(clause):
            return set()
    if comments_are_data and "comments" in kinds and not _CODE_COMMENT.search(text):
        return set()
    return kinds


def _is_about_code(clause: str) -> bool:
    """Say whether a mistake is in something that a program reads, as "in the header's name" is."""
    if _PLAINLY_PROSE.search(clause):
        return False
    if _MAY_BE_DATA.search(clause) and not _SOURCE_FILE.search(clause):
        return True
    return bool(_MISSPELT_CODE.search(clause))


def _is_aside(clause: str) -> bool:
    """Say whether a clause is too slight to ask for anything, as "docs" and "teh -> the" are."""
    if len(clause.split()) <= 1:
        return not _ACTION.match(clause)
    asks_for_more = _ACTION.match(clause) and not clause.startswith("fix ")
    return bool(_ASIDE.fullmatch(clause)) and not asks_for_more and not _is_about_code(clause)


def prose_named(text: str) -> set[str]:
    """Name the kinds of PROSE that a text speaks of."""
    return {kind for kind, words in PROSE.items() if re.search(rf"(?i)\b(?:{words})\b", text)}


def is_vague(task: str) -> bool:
    """Say whether a task, such as "Edit this file", tells too little to judge it by."""
    return len(subjects(task)) < 2


def subjects(task: str) -> list[str]:
    """List the words of a task that may say what it is about. Text without spaces is one word."""
    return re.findall(r"[^\W\d]{2,}", _EMPTY_WORDS.sub("", task.lower()))


def is_binding(body: Body) -> bool:
    """Say whether an edit should keep to a memory: a decision, lesson or rule, or worded as one."""
    if body.kind in {Kind.DECISION, Kind.LESSON, Kind.RULE}:
        return True
    if body.is_description:  # Its "must" or "never" tells what the code does, and is no order.
        return False
    text = body.text[:READ_CHARACTERS].lower()
    return any(re.search(cue, text) for cue in (CUES[Kind.DECISION], CUES[Kind.RULE], _RULING))


def forbids_any_edit(body: Body) -> bool:
    """Say whether a memory wants its files left alone, as one about generated code does."""
    return bool(_HANDS_OFF.search(body.text[:READ_CHARACTERS].lower()))
