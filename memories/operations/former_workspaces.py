"""Telling which stored workspaces were this project's, from what is known of their repositories.

Nothing is changed here. `following` moves the memories where that is certain, and `notices` names
the others.
"""

import os
import shlex
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from django.db.models import QuerySet

from memories import database
from memories.callers.caller import Caller
from memories.callers.remotes import overlap
from memories.callers.workspaces import Place, Stamp, is_gone, place_at
from memories.models import Event, Ledger, Memory, Workspace
from memories.records import Mode, Scope
from memories.text import times

NOTICE_START = "Memories that may be this project's"
SET_ASIDE = " (earlier"
"""What follows the path in the reference of a project that another has taken the place of."""
MOST_NOTICES = 3
"""More would crowd out the hits. `workspace list` names them all."""
RECENT_MEMORIES = 50
"""How many memories' commits are looked for. Several are, since a branch may have been deleted."""
CACHE_SECONDS = 60
"""How long a running server goes without looking again at other workspaces' folders."""


def notices(caller: Caller, scope: Scope) -> list[str]:
    """For a read that covers the caller's workspace, what may have been left under an old path."""
    is_covered = not scope.reference and (scope.mode or "").lower() in {"", Mode.WORKSPACE}
    if caller.client or not caller.workspace.root or not is_covered:
        return []
    place, found = caller.workspace, []
    for reference in _possible(place, edition()):
        if count := Memory.objects.visible_to(caller).live(times.now()).held_by(reference).count():
            command = shlex.join(["mii-memory", "workspace", "move", reference, place.reference])
            found.append(
                f"{NOTICE_START} are under the old path {reference} ({count:,} of them)."
                f" If they are, the user can take them over with `{command}`."
            )
    return found[:MOST_NOTICES]


def certain(place: Place) -> Sequence[str]:
    """The old references of a checkout that has no workspace yet, where no stamp proves them."""
    return _certain(place, edition())


def edition() -> object:
    """A cache key that changes with the store, with each new workspace, and now and then."""
    query = "SELECT generation, (SELECT max(id) FROM memories_workspace) FROM memories_indexstate"
    return database.execute(query)[0], time.monotonic() // CACHE_SECONDS


@lru_cache(maxsize=64)
def _possible(place: Place, edition: object) -> list[str]:
    return [each.workspace.reference for each in _comparisons(place) if each.may_have_moved()]


@lru_cache(maxsize=64)
def _certain(place: Place, edition: object) -> list[str]:
    found = [each.workspace.reference for each in _comparisons(place) if each.has_surely_moved()]
    # Of two clones that are gone, nothing says which one this is.
    return found if len(found) == 1 else []


def _comparisons(place: Place) -> list["Comparison"]:
    """The place beside each other folder that the store knows. A team goes by remotes instead."""
    if Ledger.first_admin():
        return []
    others = Workspace.where("reference != ?", place.reference)
    return [
        Comparison(each, place)
        for each in others
        if os.path.isabs(each.reference) and each.reference not in place.aliases
    ]


class Comparison:
    """A stored workspace beside a folder of this machine, and what the two have in common."""

    def __init__(self, workspace: Workspace, place: Place) -> None:
        self.workspace, self.place = workspace, place
        self.stamp = Stamp.parse(workspace.stamp)

    def was_renamed(self) -> bool:
        """Whether the stamp proves that this is the workspace's repository, at another path.

        If a clone of the same remote has taken the old path, either of them may be meant.
        """
        if self.stamp != self._own_stamp:
            return False
        if not (self._own_stamp.made or self._holds_the_store):
            return False
        there = place_at(self.workspace.reference)
        if there is None or self._has_copy_of_the_store:
            return True
        return there.stamp() != self.stamp and not Comparison(self.workspace, there)._shares_remote

    def has_surely_moved(self) -> bool:
        """Whether it is certain without an equal stamp.

        That is so if the store came along in the folder. It is also so for a workspace of release
        0.4, which has no stamp, if this repository has its origin and is no newer clone.
        """
        if self.workspace.moved_to:
            return False
        if self._holds_the_store and (self._has_copy_of_the_store or self._is_vacated):
            return self._is_copy or self._shares_remote or self._shares_commit
        if self.stamp or not self._shares_origin:
            return False
        return self._is_vacated and self._writes.filter(at__gte=self._made_at).exists()

    def may_have_moved(self) -> bool:
        """Whether there is reason to think that the workspace's project is here now."""
        reference = self.workspace.reference
        if reference.startswith(f"{self.place.reference}{SET_ASIDE}"):
            # In case that was a mistake, it is said until the new project has a memory.
            return not Memory.objects.at(Mode.WORKSPACE, self.place.reference).exists()
        # The same folder, also if it became a repository only later.
        if self.stamp in {self._own_stamp, Stamp(self._own_stamp.inode, 0)}:
            return True
        if self._holds_the_store and self._has_copy_of_the_store:
            return True
        if self._is_copy or self._shares_remote or self.workspace.moved_to == self.place.reference:
            return self._is_vacated
        if self.stamp and not self._holds_the_store:
            return False
        return is_gone(reference) and (self._shares_commit or self._is_only_alike())

    def is_another_project(self) -> bool:
        """Whether the folder, which is at the workspace's path, holds some other project now.

        A new clone is the same project, and so is a folder in which git was started again.
        """
        if self._is_copy or self._shares_remote or self._shares_commit:
            return False
        if self.stamp is None:
            is_newer = self._writes.exists() and not self._writes.filter(at__gte=self._made_at)
            return bool(self._own_stamp.made and self._has_history and is_newer)
        if self.workspace.remotes and self.place.remotes():
            return True
        return bool(self.stamp.made) and self.stamp.inode != self._own_stamp.inode

    def _is_only_alike(self) -> bool:
        """For a workspace that has no history to compare: whether the paths suggest a move."""
        if self._has_history:
            return False
        old, new = Path(self.workspace.reference), Path(self.place.reference)
        is_near = self._holds_the_store or old.name == new.name or old.parent == new.parent
        return is_near and not Memory.objects.at(Mode.WORKSPACE, self.place.reference).exists()

    @cached_property
    def _own_stamp(self) -> Stamp:
        return self.place.stamp() or Stamp(0, 0)

    @property
    def _made_at(self) -> datetime:
        return datetime.fromtimestamp(self._own_stamp.made / 1e9, UTC)

    @property
    def _is_copy(self) -> bool:
        """Whether git made both at the same instant, as after a copy or a move to another disk."""
        return bool(self.stamp and self.stamp.made and self.stamp.made == self._own_stamp.made)

    @cached_property
    def _is_vacated(self) -> bool:
        """Whether the workspace's project is no longer at its path."""
        there = place_at(self.workspace.reference)
        return there is None or Comparison(self.workspace, there).is_another_project()

    @cached_property
    def _holds_the_store(self) -> bool:
        """Whether the store's file is at the top of this project."""
        store = database.path()
        return bool(store and Path(os.path.realpath(store)).parent == Path(self.place.reference))

    @cached_property
    def _has_copy_of_the_store(self) -> bool:
        """Whether both folders have a store of the same name, so that each has its own."""
        store = database.path()
        if not (store and self._holds_the_store):
            return False
        other = os.path.join(self.workspace.reference, os.path.basename(store))
        return os.path.isfile(other) and not os.path.samefile(other, store)

    @cached_property
    def _shares_remote(self) -> bool:
        return bool(self.workspace.remotes) and overlap(
            self.workspace.remotes, self.place.remotes()
        )

    @property
    def _shares_origin(self) -> bool:
        return self._shares_remote and overlap(self.workspace.remotes[:1], self.place.team_names())

    @property
    def _has_history(self) -> bool:
        return bool(self.workspace.remotes or self._commits)

    @cached_property
    def _commits(self) -> list[str]:
        """The commits at which the workspace's latest memories were written."""
        rows = database.execute(
            "SELECT written_at_commit FROM memories_memory WHERE workspace_id = ?"
            " ORDER BY id DESC LIMIT ?",
            self.workspace.id,
            RECENT_MEMORIES,
        )
        return list({commit for (commit,) in rows if commit and commit.isalnum()})

    @cached_property
    def _shares_commit(self) -> bool:
        if not (self.place.root and self.place.git_folder and self._commits):
            return False
        from memories.rules import git

        output = git.run(self.place.root, "cat-file", "--batch-check", given=self._commits)
        return b" commit " in (output or b"")

    @property
    def _writes(self) -> QuerySet[Event]:
        """The events that made the workspace's memories. Imports may be from another machine."""
        memories = Memory.objects.filter(workspace=self.workspace.id)
        return Event.objects.filter(action="create", memory__in=memories.values("uuid"))
