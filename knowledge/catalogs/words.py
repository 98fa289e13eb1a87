"""What a project says of itself: its README, and the words of its names."""

import re
from collections import defaultdict

from knowledge.catalogs.rows import Rows, row
from knowledge.files.file_text import is_test
from knowledge.index.snapshot import Snapshot
from knowledge.parsing import notes, sections
from memories.search.analysis import STOP_WORDS

MOST_WORDS = 60
_LINK = r"\[([^\[\]]*+)\]\((?:[^()]|\([^()]*+\))*+\)"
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
    """By how many files use a word in their names. Each row leads to its plainest definition."""
    files, places = defaultdict(set), defaultdict(list)
    for path, symbols in project.symbols.items():
        for each in () if is_test(path) else symbols:
            name = each.name.rpartition(".")[2]
            parts = [
                part.lower() for part in re.findall("[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", name)
            ]
            for word in parts if each.kind not in {"heading", "variable"} else ():
                files[word].add(path)
                plain = each.kind in {"function", "method"}
                places[word].append((plain, len(parts), path, each.line, each.name))
    for word in [each for each in files if each.endswith("s") and each[:-1] in files]:
        files[word[:-1]] |= files.pop(word)
    own = sorted(
        files.keys() - _COMMON, key=lambda word: (-len(files[word]), -len(places[word]), word)
    )
    for word in own[:MOST_WORDS]:
        *_, path, line, symbol = min(places[word])
        yield row(word, path, line, files=len(files[word]), as_in=symbol)


def product(project: Snapshot) -> Rows:
    """The first paragraph of each of its sections."""
    readmes = (each for each in project.lines if re.fullmatch(r"(?i)readme(\.\w+)?", each))
    if not (path := next(readmes, None)):
        return
    text = project.read(path)
    for each in sections.cut("README.md", text, notes.read(text)[0].symbols):
        prose = re.sub(r"(?s)```.*?```|<!--.*?(?:-->|\Z)", "", each.text)
        prose = re.sub(rf"!{_LINK}|<[^<>]*>|(?m:^#.*|^.*\n[=-]{{3,}}$)", "", prose)
        prose = re.sub(_LINK, r"\1", prose)
        paragraphs = (part for part in prose.split("\n\n") if len(part.split()) > 3)
        if says := next(paragraphs, None):
            yield row(each.name.partition("~")[0] or path, path, each.line, says=says)
