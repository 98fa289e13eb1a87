"""Going through a workspace's conversations for the user's statements that still stand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from conversations import records
from conversations.models import Turn
from conversations.proposing import meanings, sentences, statements
from conversations.proposing.meanings import Meaning
from memories.records import OWN_WORDS, Kind
from memories.text.credentials import find_credential

FEWEST_KEYWORDS = 2
"""A sentence with fewer, such as "Never do more", is about nothing in particular."""
SHORTEST_COPY = 30
"""In characters. The user and an agent may well hit on the same shorter sentence."""

_AGENTS_BREAK = re.compile(r"(?<=[.!?:])\s+|\n")


@dataclass(frozen=True)
class Said:
    """A sentence that the user typed, and where."""

    quotation: str
    kind: Kind | None
    """None if it is not worth keeping, but may take back another."""
    client: str
    conversation: str
    turn: str
    at: float
    workspace: str
    wording: str = ""
    """An LLM's wording of it, if there is one."""

    @property
    def content(self) -> str:
        return self.wording or self.quotation

    @property
    def source(self) -> str:
        """Where it was said and, if the content is an LLM's wording, in which words."""
        day = datetime.fromtimestamp(self.at, UTC).date()
        where = f"in {self.client} conversation {self.conversation}, turn {self.turn}, {day}"
        if self.wording:
            return f"The user, {where}{OWN_WORDS}“{self.quotation}” (reworded by an LLM)"
        return f"The user, {where}"


def said_in(workspaces: Sequence[str]) -> list[Said]:
    """The user's statements and changes of course, oldest first. The index must be open."""
    found = [each for turn in _turns(workspaces, records.Kind.USER) for each in _said(turn)]
    first_by_agent = _first_by_agent(workspaces, {_letters(each.quotation) for each in found})
    return [
        each for each in found if each.at <= first_by_agent.get(_letters(each.quotation), each.at)
    ]


def still_standing(said: Sequence[Said], meaning: dict[str, Meaning]) -> list[Said]:
    """The statements that nothing later took back, newest first."""
    standing = []
    later: dict[str, Meaning] = {}
    for each in reversed(said):
        own = meaning[each.quotation]
        if each.kind and not any(meanings.reverses(other, own) for other in later.values()):
            standing.append(each)
        later[each.quotation] = own
    return standing


def _turns(workspaces: Sequence[str], kind: records.Kind) -> Iterator[Turn]:
    """The workspaces' messages of one kind, oldest first. A sub-agent's user is another agent."""
    turns = Turn.objects.filter(conversation__workspace__in=workspaces, kind=kind, sub_agent=False)
    return turns.select_related("conversation").order_by("at", "id").iterator()


def _said(turn: Turn) -> Iterator[Said]:
    where = turn.conversation
    for sentence in sentences.typed(turn.text):
        quotation = statements.core(sentence)
        kind = statements.kind_of(sentence)
        if kind and not _can_be_stored(quotation):
            kind = None
        elif not kind and not statements.changes_course(sentence):
            continue
        yield Said(quotation, kind, where.client, where.key, turn.key, turn.at, where.workspace)


def _can_be_stored(quotation: str) -> bool:
    is_about_something = len(meanings.keywords_of(quotation)) >= FEWEST_KEYWORDS
    names_a_choice = bool(re.search(r"(?i)\b(?:use|prefer|with) (?!the |an? )\S+", quotation))
    return (is_about_something or names_a_choice) and not find_credential(content=quotation)


def _first_by_agent(workspaces: Sequence[str], wanted: set[str]) -> dict[str, float]:
    """When an agent first wrote each of these sentences. Later, the user only pasted it back."""
    first: dict[str, float] = {}
    wanted = {each for each in wanted if len(each) >= SHORTEST_COPY}
    for turn in _turns(workspaces, records.Kind.ASSISTANT) if wanted else ():
        for letters in map(_letters, _AGENTS_BREAK.split(turn.text)):
            if letters in wanted:
                first.setdefault(letters, turn.at)
    return first


def _letters(sentence: str) -> str:
    """What is left of a sentence when it is copied from a screen, which drops its Markdown."""
    return re.sub(r"[\W\d_]+", "", sentence.lower())
