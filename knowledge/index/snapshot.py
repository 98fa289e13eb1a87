"""A source as its catalogs see it. Each part is read when it is first wanted."""

import fnmatch
import json
import posixpath
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache, wraps
from typing import Any, TypeVar

from knowledge.files import file_text
from knowledge.index.sources import Source
from knowledge.parsing.outline import Call, Import, Outline, Symbol, outline
from memories import database

T = TypeVar("T")


class Snapshot:
    def __init__(self, source: Source, instead: Mapping[str, str | None] | None = None) -> None:
        """`instead` gives some files other texts, or with None takes them away."""
        self.source, self._instead = source, instead or {}
        self.kept: dict[object, Any] = {}

    @cached_property
    def lines(self) -> dict[str, int]:
        """Every file that is read, in order, with its length."""
        found = dict(self._select("path, lines FROM knowledge_file WHERE skipped = ''"))
        other = {p: text.count("\n") + 1 for p, text in self._instead.items() if text is not None}
        return dict(
            sorted(({p: n for p, n in found.items() if p not in self._instead} | other).items())
        )

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of every file, and empty for one that is skipped."""
        return dict(self._select("path, digest FROM knowledge_file"))

    @cached_property
    def symbols(self) -> dict[str, list[Symbol]]:
        return self._facts("symbols", Symbol)

    @cached_property
    def imports(self) -> dict[str, list[Import]]:
        return self._facts("imports", Import)

    @cached_property
    def calls(self) -> dict[str, list[Call]]:
        return self._facts("calls", Call)

    @cached_property
    def commits(self) -> list[tuple[int, float, list[str]]]:
        """Newest first: the entry's id, the time, and those of its files that are left."""
        found = self._select(
            "id, at, touched FROM knowledge_entry WHERE path = '' ORDER BY at DESC, id"
        )
        return [
            (n, at, [e for e in json.loads(paths) if e in self.lines]) for n, at, paths in found
        ]

    def read(self, path: str) -> str:
        """Empty for a file that is not among `lines`."""
        if path in self._instead or path not in self.lines:
            return self._instead.get(path) or ""
        return file_text.read(self.source.root, path).text

    def named(self, *patterns: str) -> Iterator[str]:
        """The files with such a name, outside tests, and the shallowest first."""
        names = {*(posixpath.basename(each) for each in self.lines)}
        wanted = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
        found = (
            e for e in self.lines if e.rpartition("/")[2] in wanted and not file_text.is_test(e)
        )
        return iter(sorted(found, key=lambda each: each.count("/")))

    def _facts(self, column: str, kind: Any) -> dict[str, Any]:
        found = {
            path: [kind(*each) for each in json.loads(text)]
            for path, text in self._select(
                f"path, {column} FROM knowledge_file WHERE {column} != '[]'"
            )
        }
        found |= {path: getattr(each, column) for path, each in self._outlines.items()}
        return {path: found.get(path, []) for path in self.lines}

    @cached_property
    def _outlines(self) -> dict[str, Outline]:
        return {path: outline(path, text or "") for path, text in self._instead.items()}

    def _select(self, query: str) -> list[tuple[Any, ...]]:
        with self.source.opened():
            return database.execute(f"SELECT {query}")


def current(source: Source) -> Snapshot:
    origin = source.origin()
    return _at(source, origin.edition if origin else 0)


@lru_cache(maxsize=4)
def _at(source: Source, edition: int) -> Snapshot:
    return Snapshot(source)


def kept(work: Callable[[Snapshot], T]) -> Callable[[Snapshot], T]:
    """Worked out once for each snapshot."""

    @wraps(work)
    def once(snapshot: Snapshot) -> T:
        if work not in snapshot.kept:
            snapshot.kept[work] = work(snapshot)
        found: T = snapshot.kept[work]
        return found

    return once
