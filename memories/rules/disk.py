"""Answering questions about files, on the machine that has them."""

import hashlib
import os
import stat
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from memories import database
from memories.callers.caller import Caller
from memories.records import Question
from weights.cache import file_digest

# In the place of a fingerprint.
FOLDER, UNREADABLE, SPECIAL, OWN = "folder", "unreadable", "special", "own"


class Disk:
    def __init__(
        self, caller: Caller, checkouts: Callable[[], Mapping[str, list[str]]] = dict
    ) -> None:
        """`checkouts` gives the folders that other workspaces are known at."""
        self._caller, self._checkouts = caller, cache(checkouts)

    def ask(self, question: Question) -> list[str] | None:
        """For a file, an item for each checkout that has it. None if that cannot be told here."""
        if question.kind == Question.WORKSPACE:
            return [self._caller.workspace_for(question.path).for_team()]
        if question.kind == Question.RESOLVE:
            return [self._resolved(question.path)]
        if not (paths := self._locations(question)):
            return None
        return [_look(question.kind, each) for each in paths if os.path.exists(each)]

    def _resolved(self, text: str) -> str:
        """One inside the workspace stays relative, to hold in any checkout."""
        typed = self._caller.folder / os.path.expanduser(text)
        # The last part is not followed: a link that is pointed elsewhere has changed.
        path = Path(os.path.normpath(Path(os.path.realpath(typed.parent), typed.name)))
        root = self._caller.workspace.root
        return (
            path.relative_to(root).as_posix() if root and path.is_relative_to(root) else str(path)
        )

    def _locations(self, question: Question) -> list[Path]:
        workspace, path, root = question.workspace, question.path, self._caller.workspace.root
        if workspace == Question.HERE and root:
            inside = not question.shared or Path(os.path.realpath(root / path)).is_relative_to(root)
            return [root / path] if inside else []
        if question.shared:
            return []
        if not workspace:
            return [Path(path)]
        workspace = self._caller.workspace.reference if workspace == Question.HERE else workspace
        roots = dict.fromkeys([workspace, *self._checkouts().get(workspace, [])])
        return [Path(each, path) for each in roots if os.path.isabs(each)]


def _look(kind: str, path: Path) -> str:
    if kind == Question.EXISTS:
        return ""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            own = UNREADABLE if kind == Question.CONTENT else OWN
            return own if database.is_own_file(path) else file_digest(path)
    except OSError:
        return UNREADABLE
    if kind == Question.CONTENT:
        return FOLDER
    if not stat.S_ISDIR(status.st_mode):
        return SPECIAL
    # A folder is known by its size and time, in the bytes that the Rust tool hashed.
    modified = status.st_mtime_ns.to_bytes(16, "little", signed=True)
    return hashlib.sha256(status.st_size.to_bytes(8, "little") + modified).hexdigest()
