"""The sentences of a summary or a conversation that will matter later, going by their words."""

import re
from collections.abc import Iterator
from itertools import islice

from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.index.wording import Wording
from memories.operations import relevant
from memories.records import Kind
from memories.text import citations, markdown
from memories.text.credentials import find_credential

MOST = 5
"""A person reviews each proposal, so they are few."""
MOST_SENTENCES = 5000
MOST_COMPARED = 20
"""These bound the work on a long conversation. Each comparison is a search of the store."""
FEWEST_WORDS = 5
LONGEST = 400
"""A shorter sentence does not stand on its own, and a longer one is no single claim."""

CUES = {
    Kind.DECISION: r"\b(?:decided|decision:|chose|agreed|settled on|going with|switched (?:from|to)"
    r"|(?:use[sd]?|using|keep) .*\b(?:instead of|rather than|because))",
    Kind.LESSON: r"\b(?:turn(?:s|ed) out|root cause|gotcha|lesson|learn(?:ed|t)|beware|caused by"
    r"|(?:fails?|failed|breaks?|broke) (?:because|when|unless|if)|only works)\b",
    Kind.RULE: r"\b(?:always|never|must|from now on|convention|prefers?)\b|^(?:do not|don't|rule:)",
}
"""The wording that marks each kind of memory. The first kind that matches wins."""

# Plans, guesses and figures of speech, which have the cues but do not last.
_PASSING = re.compile(
    r"\b(?:i'll|i will|let me|let's|maybe|might|for now|todo|never mind|typo|must have|must be a)\b"
)
# Lines of JSON, and the lines in which a hook lists memories and alerts.
_SKIPPED = r"(?m)^[^\S\n]*(?:\{\"|- \[(?:memory \d|alert,)).*"
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n")
_BULLET_OR_SPEAKER = re.compile(r"(?i)^\W*(?:\d+\.|(?:user|assistant|human):)?\s*")


def lines(store: Store, caller: Caller, text: str) -> list[tuple[str, str]]:
    """Pick the sentences to propose as memories, each after its kind. Known ones are left out."""
    kinds = {}
    for sentence in _sentences(text):
        if kind := _kind_of(sentence):
            kinds[sentence] = kind.value
    compared = islice(kinds, MOST_COMPARED)
    new = (sentence for sentence in compared if not _is_known(store, caller, sentence))
    return [(kinds[sentence], sentence) for sentence in islice(new, MOST)]


def _sentences(text: str) -> Iterator[str]:
    document = markdown.Document(relevant.without_recalled(text))
    prose = re.sub(_SKIPPED, "", document.without_fences())
    for sentence in _SENTENCE_BREAK.split(prose)[:MOST_SENTENCES]:
        yield _BULLET_OR_SPEAKER.sub("", sentence).strip()


def _kind_of(sentence: str) -> Kind | None:
    """Return the kind of memory that a sentence is worded as, if it is worth keeping."""
    is_statement = not sentence.endswith(("?", ":"))
    if len(sentence) > LONGEST or len(sentence.split()) < FEWEST_WORDS or not is_statement:
        return None
    lowered = sentence.lower()
    for kind, cue in CUES.items():
        if re.search(cue, lowered):
            return None if _PASSING.search(lowered) or find_credential(line=sentence) else kind
    return None


def _is_known(store: Store, caller: Caller, sentence: str) -> bool:
    """Say whether one of the closest memories says the same."""
    own = Wording(sentence)
    for hit in relevant.on(store, caller, sentence, relevant.FOR_A_TASK, 5).hits:
        other = Wording(citations.removed(hit.record.body.text))
        if sentence in other.text or other.text in sentence or own.repeats(other, 0):
            return True
    return False
