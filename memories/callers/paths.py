"""From a typed path to its place in the project."""

import os
from pathlib import Path

from memories import limits
from memories.callers.caller import Caller
from memories.callers.workspaces import place_of
from memories.errors import StoreError


def root_of(caller: Caller) -> Path:
    if caller.client:
        raise StoreError("Project knowledge stays on the machine with the files; ask there.")
    return caller.workspace.root or place_of(caller.folder).root or caller.folder


def within(caller: Caller, typed: str) -> list[str]:
    """The path from the root and, for a link, that of its target. Empty if it leads outside."""
    text = limits.checked("path", typed, limits.REFERENCE_BYTES).strip().replace("\\", "/")
    root = root_of(caller)
    # Replies give paths from the root, so the start is the one from which more of it exists.
    own = caller.folder if caller.folder.is_relative_to(root) else root
    ways = [] if text.startswith(".") else [Path(text), *Path(text).parents]
    start = max((own, root), key=lambda each: sum(os.path.lexists(each / way) for way in ways))
    path = start / os.path.expanduser(text)
    spelled, real = Path(os.path.normpath(path)), Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        return []
    found = (
        each.relative_to(root).as_posix() for each in (spelled, real) if each.is_relative_to(root)
    )
    return list(dict.fromkeys(found))
