"""Completing the word that a person is still typing, from the documents that they may see."""

import re
from collections import Counter

from memories.search import lookups, shortlist
from memories.search.analysis import keywords
from memories.search.arrays import IndexArrays
from memories.search.documents import Request

MOST_WORDS = 4
"""How many completions are added to the query."""
SAMPLE = 40
"""How many of the last matching passages give the documents that completions come from."""
LONGEST_ENDING = 5
"""A stem is at most this much shorter than the beginning of its word."""


def unfinished(arrays: IndexArrays, request: Request) -> tuple[str, list[int]]:
    """The query's last word, if no document has it, and some documents that may complete it."""
    last = re.search(r"(?<![^\W_])[A-Za-z0-9]{2,40}\Z", request.text)
    terms = keywords(last[0]) if last else []
    if not last or not terms:
        return "", []
    mask = shortlist.visible(arrays, request)
    if mask[arrays.postings(terms[0])].any():
        return "", []

    typed = last[0].lower()
    # The index holds stems, and what is typed may already be longer than its word's stem.
    stems = (typed[:end] for end in range(max(4, len(typed) - LONGEST_ENDING), len(typed)))
    ids = lookups.current().holding(list(stems), prefix=typed)
    visible_ids = ids[mask[ids]]
    return typed, arrays["document"][visible_ids[-SAMPLE:]].tolist()


def completed(text: str, typed: str, samples: list[str]) -> str:
    """`text`, and the commonest words of `samples` that start as its last one."""
    pattern = re.compile(rf"(?<![^\W_]){typed}[^\W_]{{1,64}}")
    counts = Counter(word for sample in samples for word in pattern.findall(sample.lower()))
    by_stem: dict[tuple[str, ...], str] = {}
    for word, _ in counts.most_common():
        by_stem.setdefault(tuple(keywords(word)), word)
    return " ".join([text, *list(by_stem.values())[:MOST_WORDS]])
