"""A project or a folder of notes. Each has a database of its own, in the user's state folder."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from knowledge.models import Origin
from memories import database
from memories.callers.caller import Caller
from memories.callers.paths import root_of
from memories.callers.store import store_name
from memories.errors import StoreError

ANALYSE = "call analyze_project, or run `mii-memory project analyze`"


@dataclass(frozen=True)
class Source:
    root: Path
    file: Path

    @property
    def is_notes(self) -> bool:
        return self.file.name.startswith("notes-")

    @property
    def prefix(self) -> str:
        """What its refs start with."""
        return f"notes-{self.file.stem[-4:]}:" if self.is_notes else ""

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        """Inside, models and the search engine use this database, so the store is out of reach."""
        with database.aside(self.file):
            yield

    def origin(self) -> Origin | None:
        """None if it was never analysed."""
        if not self.file.exists():
            return None
        with self.opened():
            query = "SELECT id, root, repository, head, edition, complete FROM knowledge_origin"
            rows: list[Any] = database.execute(query)
            return Origin(*rows[0]) if rows else None

    def require_analysed(self) -> None:
        if not self.origin():
            raise StoreError(f"{self.root} is not analysed yet; {ANALYSE}.")

    def discard(self) -> None:
        for suffix in database.SIDE_FILES:
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)


def project(caller: Caller) -> Source:
    return _source(caller, "project", root_of(caller))


def notes(caller: Caller, folder: Path) -> Source:
    return _source(caller, "notes", Path(os.path.realpath(caller.folder / folder.expanduser())))


def all_notes(caller: Caller) -> list[Source]:
    origins = ((each, Source(Path(), each).origin()) for each in _folder(caller).glob("notes-*.db"))
    found = (Source(Path(origin.root), file) for file, origin in origins if origin)
    return sorted(found, key=lambda each: each.root)


def _source(caller: Caller, kind: str, root: Path) -> Source:
    return Source(root, _folder(caller) / f"{kind}-{_key(root)}.db")


def _folder(caller: Caller) -> Path:
    return user_state_path("mii-memory") / "knowledge" / _key(store_name(caller))


def _key(name: object) -> str:
    return hashlib.sha256(os.fsencode(str(name))).hexdigest()[:16]
