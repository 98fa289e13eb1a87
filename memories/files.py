"""File conditions and drift. No other part of the store looks at the caller's files."""

import hashlib
import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from memories import database
from memories.errors import InvalidError
from memories.models import Expiration, Workspace
from memories.models.memory import MemoryQuerySet
from memories.records import Condition, Expiry, NamedFile, State
from memories.store import Caller
from weights.cache import file_digest

CONDITIONS = (Condition.FILE_EXIST, Condition.FILE_PRISTINE)
# The fingerprints of named files that have no content to hash.
GONE, FOLDER, UNREADABLE = "gone", "folder", "unreadable"


def resolved(caller: Caller, text: str) -> NamedFile:
    """A typed path. One inside the workspace stays relative, to hold in any checkout."""
    typed = caller.folder / os.path.expanduser(text)
    # The last part is not followed: a link that is pointed elsewhere has changed.
    path = Path(os.path.normpath(Path(os.path.realpath(typed.parent), typed.name)))
    root = caller.workspace.root
    if root and path.is_relative_to(root):
        return NamedFile(path.relative_to(root).as_posix(), caller.workspace.reference)
    return NamedFile(str(path))


def with_path(caller: Caller, expiry: Expiry) -> Expiry:
    file = resolved(caller, expiry.value)
    return replace(expiry, path=file.path, workspace=file.workspace)


def with_fingerprint(caller: Caller, expiry: Expiry) -> Expiry:
    if expiry.condition != Condition.FILE_PRISTINE:
        return expiry
    paths = Checker(caller).locations(expiry.workspace, expiry.path)
    path = next((each for each in paths if os.path.exists(each)), paths[0])
    try:
        if not stat.S_ISREG(mode := path.stat().st_mode) and not stat.S_ISDIR(mode):
            raise InvalidError(
                f"{path} is a pipe or a device; file_pristine needs a file or folder."
            )
        return replace(expiry, fingerprint=_fingerprint(path))
    except OSError as error:
        raise InvalidError(
            f"{path} cannot be read ({error.strerror}); file_pristine needs a path that exists."
        ) from error


class Checker:
    """One look at the files, for as many conditions as a reply needs."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._faults: dict[tuple[str, str, str], str | None] = {}
        self._contents: dict[tuple[str, str], list[str]] = {}

    def fault(self, expiry: Expiry) -> str | None:
        """Why the file condition fails, or None if it holds."""
        key = (expiry.workspace, expiry.path, expiry.condition + expiry.fingerprint)
        if key not in self._faults:
            self._faults[key] = self._check(expiry)
        return self._faults[key]

    def drift(self, files: Iterable[NamedFile]) -> str | None:
        """Which of `files` are not as they were, if any."""
        said = []
        for file in files:
            present = self._fingerprints(file)
            if file.fingerprint not in present and (file.fingerprint or present == [GONE]):
                said.append(f"{file.path} {'is gone' if present == [GONE] else 'changed'}")
        return ", ".join(said) or None

    def as_now(self, files: Iterable[NamedFile]) -> tuple[NamedFile, ...]:
        return tuple(replace(each, fingerprint=self._fingerprints(each)[0]) for each in files)

    def _fingerprints(self, file: NamedFile) -> list[str]:
        key = (file.workspace, file.path)
        if key not in self._contents:
            paths = [each for each in self.locations(*key) if os.path.exists(each)]
            self._contents[key] = [_content(each) for each in paths] or [GONE]
        return self._contents[key]

    def locations(self, workspace: str, path: str) -> list[Path]:
        """The path in the caller's checkout or, from outside the workspace, in each known one."""
        own = self._caller.workspace
        if not workspace:
            return [Path(path)]
        if workspace == own.reference and own.root:
            return [own.root / path]
        roots = dict.fromkeys([workspace, *self._checkouts.get(workspace, [])])
        return [Path(root, path) for root in roots]

    @cached_property
    def _checkouts(self) -> dict[str, list[str]]:
        return dict(Workspace.objects.values_list("reference", "paths"))

    def _check(self, expiry: Expiry) -> str | None:
        paths = self.locations(expiry.workspace, expiry.path)
        existing = [path for path in paths if os.path.exists(path)]
        if not existing:
            return f"{expiry.path} does not exist"
        if expiry.condition == Condition.FILE_EXIST:
            return None
        try:
            if any(_fingerprint(path) == expiry.fingerprint for path in existing):
                return None
        except (OSError, InvalidError):
            return f"{expiry.path} cannot be read"
        return f"{expiry.path} changed"


def failing(checker: Checker, memories: MemoryQuerySet) -> set[int]:
    """The ids of those `memories` that a file condition hides."""
    rows = Expiration.objects.select_related("workspace").filter(
        condition__in=CONDITIONS, memory__in=memories.filter(state=State.LIVE)
    )
    return {row.memory_id for row in rows if checker.fault(row.expiry)}


def _content(path: Path) -> str:
    try:
        return _fingerprint(path) if path.is_file() else FOLDER
    except (OSError, InvalidError):
        return UNREADABLE


def _fingerprint(path: Path) -> str:
    status = path.stat()
    if database.is_own_file(path):
        raise InvalidError("The store's own files change all the time; name another path.")
    if stat.S_ISREG(status.st_mode):
        return file_digest(path)
    # A folder is known by its size and time, in the bytes that the Rust tool hashed.
    modified = status.st_mtime_ns.to_bytes(16, "little", signed=True)
    return hashlib.sha256(status.st_size.to_bytes(8, "little") + modified).hexdigest()
