"""Answering questions about files, on the machine that has them."""

import hashlib
import os
import stat
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path

from memories import database
from memories.callers.caller import Caller
from memories.records import Question
from memories.rules.watch import Watch, status_of
from weights.cache import file_digest

# What stands in for the fingerprint of a path that is not hashed. OWN is one of the store's files.
FOLDER, UNREADABLE, SPECIAL, OWN = "folder", "unreadable", "special", "own"

SMALL_FILE = 64 * 1024
"""Up to this size, hashing a file is quicker than looking its hash up in the user's cache."""


class Disk:
    """Looks at files for a caller, and remembers what its answers rest on."""

    def __init__(
        self, caller: Caller, checkouts: Callable[[], Mapping[str, list[str]]] = dict
    ) -> None:
        """`checkouts` gives the folders that other workspaces are known at."""
        self._caller, self._checkouts = caller, cache(checkouts)
        self.watch = Watch()

    def ask(self, question: Question) -> list[str] | None:
        """For a file, an item for each checkout that has it. None if that cannot be told here."""
        if question.kind == Question.WORKSPACE:
            return [self._caller.workspace_for(question.path).for_team()]
        if question.kind == Question.RESOLVE:
            return [self._resolved(question.path)]
        if not (paths := self._locations(question)):
            return None
        fingerprints = [self._look(question.kind, path) for path in paths]
        return [each for each in fingerprints if each is not None]

    def _resolved(self, text: str) -> str:
        """A typed path in full. One inside the workspace stays relative, to hold in any clone."""
        typed = self._caller.folder / os.path.expanduser(text)
        # The last part is not followed: a link that is pointed elsewhere has changed.
        path = Path(os.path.normpath(Path(os.path.realpath(typed.parent), typed.name)))
        root = self._caller.workspace.root
        if root and path.is_relative_to(root):
            return path.relative_to(root).as_posix()
        return str(path)

    def _locations(self, question: Question) -> list[str]:
        """Where the file would be, in each checkout of its workspace that may be looked at."""
        workspace, path, root = question.workspace, question.path, self._caller.workspace.root
        if workspace == Question.HERE and root:
            full = os.path.join(root, path)
            escapes = question.shared and not Path(os.path.realpath(full)).is_relative_to(root)
            return [] if escapes else [full]
        if question.shared:
            return []
        if not workspace:
            return [path]
        if workspace == Question.HERE:
            workspace = self._caller.workspace.reference
        roots = dict.fromkeys([workspace, *self._checkouts().get(workspace, [])])
        return [os.path.join(each, path) for each in roots if os.path.isabs(each)]

    def _look(self, kind: str, path: str) -> str | None:
        """The path's fingerprint for this kind of question, or None if it does not exist."""
        status = self.watch.status(path)
        if status is None:
            return None
        if kind == Question.EXISTS:
            return ""
        if stat.S_ISREG(status.st_mode):
            if any(os.path.samestat(status, each) for each in self._store_files):
                return UNREADABLE if kind == Question.CONTENT else OWN
            return _digest(path, status.st_size)
        if kind == Question.CONTENT:
            return FOLDER
        if not stat.S_ISDIR(status.st_mode):
            return SPECIAL
        # A folder is known by its size and time, in the bytes that the Rust tool hashed.
        modified = status.st_mtime_ns.to_bytes(16, "little", signed=True)
        return hashlib.sha256(status.st_size.to_bytes(8, "little") + modified).hexdigest()

    @cached_property
    def _store_files(self) -> list[os.stat_result]:
        """The status of the store's own files.

        They are never opened, since closing them would drop this process's locks on the store.
        """
        store = database.path()
        paths = [f"{os.path.realpath(store)}{end}" for end in database.SIDE_FILES] if store else []
        return [status for status in map(status_of, paths) if status is not None]


def _digest(path: str, size: int) -> str:
    """The SHA-256 of what the file holds, or UNREADABLE."""
    try:
        if size > SMALL_FILE:
            return file_digest(Path(path))
        with open(path, "rb", buffering=0) as file:
            return hashlib.sha256(file.readall()).hexdigest()
    except OSError:
        return UNREADABLE
