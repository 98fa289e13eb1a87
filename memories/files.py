"""File conditions. This is the only part of the store that looks at the caller's files."""

import hashlib
import os
import stat
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from memories import database
from memories.errors import InvalidError
from memories.models import Expiration, Workspace
from memories.models.memory import MemoryQuerySet
from memories.records import Condition, Expiry, State
from memories.store import Caller
from weights.cache import file_digest

CONDITIONS = (Condition.FILE_EXIST, Condition.FILE_PRISTINE)


def with_path(caller: Caller, expiry: Expiry) -> Expiry:
    """Resolve the typed path. One inside the workspace stays relative, to hold in any checkout."""
    typed = caller.folder / os.path.expanduser(expiry.value)
    # The last part is not followed: a link that is pointed elsewhere has changed.
    path = Path(os.path.normpath(Path(os.path.realpath(typed.parent), typed.name)))
    root = caller.workspace.root
    if root and path.is_relative_to(root):
        relative = path.relative_to(root).as_posix()
        return replace(expiry, path=relative, workspace=caller.workspace.reference)
    return replace(expiry, path=str(path))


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

    def fault(self, expiry: Expiry) -> str | None:
        """Why the file condition fails, or None if it holds."""
        key = (expiry.workspace, expiry.path, expiry.condition + expiry.fingerprint)
        if key not in self._faults:
            self._faults[key] = self._check(expiry)
        return self._faults[key]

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


def _fingerprint(path: Path) -> str:
    status = path.stat()
    if database.is_own_file(path):
        raise InvalidError("The store's own files change all the time; name another path.")
    if stat.S_ISREG(status.st_mode):
        return file_digest(path)
    # A folder is known by its size and time, in the bytes that the Rust tool hashed.
    modified = status.st_mtime_ns.to_bytes(16, "little", signed=True)
    return hashlib.sha256(status.st_size.to_bytes(8, "little") + modified).hexdigest()
