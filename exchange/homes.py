"""Where an imported file or folder lies for its owner, which is how it is known the next time.

An upload or an archive is read in a scratch folder, whose path says nothing.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from memories.callers.caller import Caller
from memories.callers.workspaces import place_at


@dataclass(frozen=True)
class Home:
    """The lasting place of a file or a folder. On a server it is only a name, never opened."""

    path: PurePath
    in_checkout: PurePosixPath | None = None
    """Its path from the top of the caller's checkout, if it is inside that."""
    is_upload: bool = False
    workspace: str = ""
    """The workspace that its sender chose for notes that name no scope."""

    def __truediv__(self, inner: str) -> "Home":
        in_checkout = self.in_checkout / inner if self.in_checkout else None
        return replace(self, path=self.path / inner, in_checkout=in_checkout)

    def names(self, workspace: str | None) -> list[str]:
        """What it is called in its memories' UUIDs. The first is the one that new memories get.

        Within a workspace that is the same name for every worktree and clone.
        """
        if self.in_checkout and workspace:
            return list(dict.fromkeys([str(PurePath(workspace, self.in_checkout)), str(self.path)]))
        return [str(self.path)]


def on_disk(caller: Caller, path: Path) -> Home:
    """The home of an absolute path of this machine."""
    checkout = caller.workspace.checkout_of(path) if caller.workspace.git_folder else None
    return Home(path, PurePosixPath(*path.relative_to(checkout).parts) if checkout else None)


def of_file(caller: Caller, path: Path) -> Home:
    """The home of a file of this machine. A link to a file has a home of its own."""
    return on_disk(caller, Path(os.path.realpath(path.parent), path.name))


def is_in_main_checkout(caller: Caller, home: Home) -> bool:
    """Whether the main checkout has this file. A worktree lacks those that git ignores."""
    if home.is_upload or not home.in_checkout:
        return False
    main = place_at(caller.workspace.reference)
    if not (main and main.root):
        return False
    path = main.root / home.in_checkout
    return path.is_file() and not path.is_symlink()


def to_send(home: Home) -> str:
    """How a client names a home to a server. `of_upload` reads that."""
    return str(home.in_checkout or home.path.as_posix())


def of_upload(caller: Caller, sent_from: str) -> Home:
    """The home that a client names: a path from the top of its checkout, or an absolute one."""
    if PureWindowsPath(sent_from).anchor:  # This knows the absolute paths of every system.
        return Home(PurePath(sent_from), is_upload=True)
    path = PurePath(caller.workspace.reference, sent_from)
    return Home(path, PurePosixPath(sent_from), is_upload=True)


def by_name(caller: Caller, name: str) -> Home:
    """The home of an upload of which only the name is known, and who sent it from which project."""
    return Home(PurePath(f"upload from {caller.workspace.reference}", name), is_upload=True)
