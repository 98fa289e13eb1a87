"""What the LLM is asked to describe: the product, its modules and the words of its domain."""

import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from knowledge import graph
from knowledge.catalogs import CATALOGS, layout, words
from knowledge.files import git
from knowledge.index.snapshot import Snapshot, kept
from knowledge.parsing.outline import Symbol

MOST_MODULE_FILES = 6
"""With more files in one request, too little of each is shown to tell what it is for."""
MOST_WORDS = 10
"""Further down the catalog, few words are the domain's own."""
MOST_DEFINITIONS = 3

PRODUCT, MODULE, WORD = "product", "module", "word"


@dataclass(frozen=True)
class Place:
    """A file to show, or one definition in it."""

    path: str
    symbol: Symbol | None = None


@dataclass(frozen=True)
class Subject:
    """One thing to describe, which takes one request and makes one candidate."""

    kind: str
    name: str
    places: tuple[Place, ...]
    material: str
    """A hash of the texts that its description rests on. Other line ends do not change it."""

    @property
    def about(self) -> str:
        """What reports call it, and what its descriptions share, such as "module billing"."""
        return f"{self.kind} {self.name}".strip()


def of(project: Snapshot) -> list[Subject]:
    """List the product, then the modules from the largest, then the most used words.

    A word that names a type comes first, since one that only functions have is mostly a verb.
    """
    ranked = sorted(_words(project), key=_names_only_functions)
    return [*_product(project), *_modules(project), *ranked[:MOST_WORDS]]


def _names_only_functions(word: Subject) -> bool:
    return all(each.symbol and each.symbol.kind in words.FUNCTIONS for each in word.places)


@kept
def _sendable(project: Snapshot) -> set[str]:
    """The files of the index, without those that git tracks although it is told to ignore them."""
    return project.lines.keys() - git.tracked_but_ignored(project.source.root)


def _product(project: Snapshot) -> Iterator[Subject]:
    rows = CATALOGS["product"].rows(project)
    if rows and (path := rows[0]["file"]) in _sendable(project):
        yield Subject(PRODUCT, "", (Place(path),), _hashed([project.glance(path)]))


def _modules(project: Snapshot) -> Iterator[Subject]:
    """Yield each module with its main files: those that are both long and much imported."""
    files: dict[str, list[str]] = {}
    for path, module in layout.modules(project).items():
        if path in _sendable(project) and project.glance(path).strip():
            files.setdefault(module, []).append(path)
    importers = graph.importers(project)

    def most_telling(path: str) -> tuple[bool, int]:
        is_nested = posixpath.dirname(path) != layout.modules(project)[path]
        return is_nested, -(len(importers.get(path, ())) + 1) * project.lines[path]

    for module in sorted(files, key=lambda module: -len(files[module])):
        shown = sorted(files[module], key=most_telling)[:MOST_MODULE_FILES]
        material = _hashed(f"{path}\n{project.glance(path)}" for path in files[module])
        yield Subject(MODULE, module, tuple(map(Place, shown)), material)


def _words(project: Snapshot) -> Iterator[Subject]:
    """Yield each word that the names of several files use, with its plainest definitions."""
    for row in CATALOGS["domain"].rows(project):
        if row["files"] < 2:
            continue
        plainest: dict[str, Place] = {}
        for path, symbol in words.definitions(project, row["name"]):
            if path in _sendable(project):
                plainest.setdefault(path, Place(path, symbol))
        if places := tuple(plainest.values())[:MOST_DEFINITIONS]:
            texts = [f"{each.path}\n{text_at(project, each)}" for each in places]
            yield Subject(WORD, row["name"], places, _hashed([row["name"], *texts]))


def text_at(project: Snapshot, place: Place) -> str:
    """The text of a file or of a definition, with its credentials blanked."""
    lines = re.split(r"\r?\n", project.read(place.path))
    if place.symbol:
        lines = lines[place.symbol.line - 1 : place.symbol.end]
    return "\n".join(lines)


def _hashed(texts: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for text in texts:
        digest.update(text.replace("\r\n", "\n").encode(errors="replace") + b"\0")
    return digest.hexdigest()[:12]
