"""What a project says of itself: its README, and the words of its names."""

import re
from collections import defaultdict
from collections.abc import Iterator

from knowledge.catalogs.rows import Rows, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing import notes, sections
from knowledge.parsing.outline import Symbol
from memories.search.analysis import STOP_WORDS
from memories.text import markdown

MOST_WORDS = 60
"""Further down the list, words are mostly chance."""
FEWEST_WORDS = 4
"""A shorter paragraph of a README is a caption or what is left of a row of badges."""

_NO_THINGS = {"heading", "variable"}
FUNCTIONS = {"function", "method"}
_WORD_IN_NAME = re.compile("[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
# Words of programming, which say nothing of what a program is for.
_COMMON = STOP_WORDS | frozenset(
    """
    action add admin api app application args base build call change check class client command
    component config context controller count create current data default delete edit error
    fetch field file find form format func function get handle handler helper http index info init
    item json key list load main make manager meta method migration model module name new object
    options page param params parse path print process props read remove render request response
    result route run save self send service set setup show str string test type update url util
    utils valid validate value view write
    """.split()
)


def domain(project: Snapshot) -> Rows:
    """Yield the words that most files use in their names, each with its plainest definition."""
    files, places = defaultdict(set), defaultdict(list)
    for path, symbol in _named_things(project):
        words = _WORD_IN_NAME.findall(symbol.name.rpartition(".")[2])
        is_function = symbol.kind in FUNCTIONS
        for word in map(str.lower, words):
            files[word].add(path)
            # The least of these is the plainest: a type before a function, then the shortest name.
            places[word].append((is_function, len(words), path, symbol.line, symbol.name))
    for word in list(files):
        singular = word.removesuffix("s")
        if singular != word and singular in files:
            files[singular] |= files.pop(word)

    def most_used(word: str) -> tuple[int, int, str]:
        return -len(files[word]), -len(places[word]), word

    for word in sorted(files.keys() - _COMMON, key=most_used)[:MOST_WORDS]:
        _, _, path, line, name = min(places[word])
        yield row(word, path, line, files=len(files[word]), as_in=name)


def definitions(project: Snapshot, word: str) -> list[tuple[str, Symbol]]:
    """List what has a word of `domain` in its name, with the plainest first as it is there."""
    found = []
    for path in project.symbols.possibly_with(word):
        for symbol in () if is_test(path) else project.symbols[path]:
            words = [each.lower() for each in _WORD_IN_NAME.findall(symbol.name.rpartition(".")[2])]
            if symbol.kind not in _NO_THINGS and (word in words or f"{word}s" in words):
                found.append((symbol.kind in FUNCTIONS, len(words), path, symbol.line, symbol))
    return [(path, symbol) for _, _, path, _, symbol in sorted(found)]


def _named_things(project: Snapshot) -> Iterator[tuple[str, Symbol]]:
    """Yield the types and functions outside tests, each with its file."""
    for path, symbols in project.symbols.items():
        if not is_test(path):
            for symbol in symbols:
                if symbol.kind not in _NO_THINGS:
                    yield path, symbol


def product(project: Snapshot) -> Rows:
    """Yield the first paragraph of each section of the README at the root."""
    readmes = [path for path in project.lines if re.fullmatch(r"(?i)readme(\.\w+)?", path)]
    if not readmes:
        return
    path = readmes[0]
    text = project.read(path)
    outline, _ = notes.read(text)
    for section in sections.cut("README.md", text, outline.symbols):  # As Markdown, whatever it is.
        if paragraph := _first_paragraph(section.text):
            yield row(section.name.partition("~")[0] or path, path, section.line, says=paragraph)


def _first_paragraph(text: str) -> str:
    for paragraph in markdown.Document(text).paragraphs():
        if len(paragraph.split()) >= FEWEST_WORDS:
            return paragraph
    return ""
