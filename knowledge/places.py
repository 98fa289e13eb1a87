"""From a typed path to its place in the project."""

import os
from pathlib import Path

from knowledge.sources import root_of
from memories import limits
from memories.store import Caller


def within(caller: Caller, typed: str) -> list[str]:
    """The path from the root and, for a link, that of its target. Empty if it leads outside."""
    text = limits.checked("path", typed, limits.REFERENCE_BYTES).strip().replace("\\", "/")
    root = root_of(caller)
    # Replies give paths from the root, so one that is not found from here may be such a path.
    start = caller.folder if caller.folder.is_relative_to(root) else root
    if not os.path.lexists(start / text) and os.path.lexists((root / text).parent):
        start = (
            root if os.path.lexists(root / text) or not (start / text).parent.exists() else start
        )
    path = start / os.path.expanduser(text)
    spelled, real = Path(os.path.normpath(path)), Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        return []
    found = (
        each.relative_to(root).as_posix() for each in (spelled, real) if each.is_relative_to(root)
    )
    return list(dict.fromkeys(found))
