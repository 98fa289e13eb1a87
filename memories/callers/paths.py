"""Turning a path that someone typed into a path from the project's root."""

import os
from pathlib import Path

from memories import limits
from memories.callers.caller import Caller
from memories.callers.workspaces import place_of
from memories.errors import StoreError


def root_of(caller: Caller) -> Path:
    """The top folder of the caller's project. A team server has no files, and refuses."""
    if caller.client:
        raise StoreError("Project knowledge stays on the machine with the files; ask there.")
    return caller.workspace.root or place_of(caller.folder).root or caller.folder


def within(caller: Caller, typed: str) -> list[str]:
    """A typed path as seen from the root and, for a link, its target's too.

    The list is empty if the path leads outside the project.
    """
    text = limits.checked("path", typed, limits.REFERENCE_BYTES).strip().replace("\\", "/")
    root = root_of(caller)
    # Replies give paths from the root, so the start is the one from which more of it exists.
    own = caller.folder if caller.folder.is_relative_to(root) else root
    prefixes = [] if text.startswith(".") else [Path(text), *Path(text).parents]

    def existing_from(folder: Path) -> int:
        return sum(os.path.lexists(folder / prefix) for prefix in prefixes)

    start = max((own, root), key=existing_from)
    path = start / os.path.expanduser(text)
    spelled, real = Path(os.path.normpath(path)), Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        return []
    found = (
        each.relative_to(root).as_posix() for each in (spelled, real) if each.is_relative_to(root)
    )
    return list(dict.fromkeys(found))
