"""A catalog's row, and finding the line of a file that a row comes from."""

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

Row = dict[str, Any]
Rows = Iterator[Row]

LONGEST = 200
"""The most characters of a row's text, so that several rows fit into a reply."""
MOST_TRIES = 200
"""`line_of` gives a text up after so many places that hold one of its words, but not all of it."""

_WORD = re.compile(r"[\w-]+")


def row(name: object, file: str, line: int = 1, **details: object) -> Row:
    """Make a row. Empty details are left out, and long texts are cut."""
    found: Row = {"name": shortened(str(name))}
    for key, value in details.items():
        if value not in (None, "", [], {}):
            found[key] = shortened(value) if isinstance(value, str) else value
    return found | {"file": file, "line": line}


def shortened(text: str) -> str:
    """Put the start of a text on one line."""
    start = text[: 4 * LONGEST]  # Some of it may be white space, which is dropped.
    line = " ".join(start.split()).encode(errors="replace").decode()
    return line if len(line) <= LONGEST else f"{line[: LONGEST - 1]}…"


def matches(pattern: str, text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each match with the number of its line. `^` and `$` match at every line."""
    line, counted = 1, 0
    for match in re.finditer(pattern, text, re.MULTILINE):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        yield match, line


def line_of(text: str, *needles: object) -> int:
    """Find the line of the last needle, looking for each one after the one before it.

    A config's parser does not say where a value stood, so this finds it again. A needle matches
    only whole words, and one that is not found is passed over.
    """
    words = _words_of(text)
    offset = 0
    for needle in needles:
        offset = words.find(str(needle)[: 4 * LONGEST], offset)
    return bisect.bisect_left(words.line_ends, offset) + 1


class _Words:
    """Where each word of a text stands, so that a look-up need not read the whole text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.line_ends = [match.start() for match in re.finditer("\n", text)]
        self._offsets: dict[str, list[int]] = defaultdict(list)
        for word in _WORD.finditer(text):
            self._offsets[word[0]].append(word.start())

    def find(self, needle: str, start: int) -> int:
        """Return the needle's first offset from `start` on, or `start` if there is none."""
        words = list(_WORD.finditer(needle))
        if not words:
            return start
        rarest = min(words, key=lambda word: len(self._offsets[word[0]]))
        offsets = self._offsets[rarest[0]]
        first = bisect.bisect_left(offsets, start + rarest.start())
        for offset in offsets[first : first + MOST_TRIES]:
            if self._stands_at(needle, offset - rarest.start()):
                return offset - rarest.start()
        return start

    def _stands_at(self, needle: str, offset: int) -> bool:
        end = offset + len(needle)
        neighbours = self._text[max(offset - 1, 0) : offset] + self._text[end : end + 1]
        return self._text.startswith(needle, offset) and not _WORD.search(neighbours)


_words_of = lru_cache(maxsize=1)(_Words)  # A catalog asks many times about one file, then moves on.
