"""The sentences of a summary or a conversation that will matter later, going by their words."""

import re

from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.index.similarity import Wording
from memories.operations import relevant
from memories.records import Kind
from memories.text.credentials import find_credential

MOST = 5
CUES = {
    Kind.DECISION: r"\b(?:decided|decision:|chose|agreed|settled on|going with|switched (?:from|to)"
    r"|(?:use[sd]?|using|keep) .*\b(?:instead of|rather than|because))",
    Kind.LESSON: r"\b(?:turn(?:s|ed) out|root cause|gotcha|lesson|learn(?:ed|t)|beware|caused by"
    r"|(?:fails?|failed|breaks?|broke) (?:because|when|unless|if)|only works)\b",
    Kind.RULE: r"\b(?:always|never|must|from now on|convention|prefers?)\b|^(?:do not|don't|rule:)",
}
_PASSING = re.compile(
    r"\b(?:i'll|i will|let me|let's|maybe|might|for now|todo|never mind|typo|must have|must be a)\b"
)
_SKIPPED = r"(?s)```.*?(?:```|\Z)|(?m:^[^\S\n]*(?:\{\"|- \[(?:memory \d|alert,))[^\n]*)"


def lines(store: Store, caller: Caller, text: str) -> list[tuple[str, str]]:
    """Each with its kind. What a memory says already is left out."""
    found, text = dict[str, str](), relevant.without_recalled(text)
    for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n", re.sub(_SKIPPED, "", text))[:5000]:
        line = re.sub(r"(?i)^\W*(?:\d+\.|(?:user|assistant|human):)?\s*", "", sentence).strip()
        if len(line.split()) < 5 or len(line) > 400 or line.endswith(("?", ":")):
            continue
        kind = next((k for k, cue in CUES.items() if re.search(cue, line.lower())), None)
        if kind and not (_PASSING.search(line.lower()) or find_credential(line=line)):
            found[line] = kind.value
    new = (each for each in list(found)[: 4 * MOST] if not _is_known(store, caller, each))
    return [(found[each], each) for each in new][:MOST]


def _is_known(store: Store, caller: Caller, line: str) -> bool:
    own = Wording(line)
    others = (
        Wording(hit.record.body.text) for hit in relevant.on(store, caller, line, 0.3, 5).hits
    )
    return any(
        line in other.text or other.text in line or own.repeats(other, 0) for other in others
    )
