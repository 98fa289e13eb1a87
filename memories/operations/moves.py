"""Rewriting memories for another workspace, when a person asks or a repository has moved.

A memory's hash covers its workspace, so a move gives each memory a new version. It commits in
batches, and one that is interrupted can be repeated for the memories that are left.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from memories import database
from memories.callers.caller import Caller
from memories.callers.workspaces import Place, is_gone
from memories.index import indexing
from memories.models import Ledger, Memory, Workspace
from memories.records import Body, Expiry, Mode, NamedFile, Writer
from memories.write.apply import Change, apply

WithPath = TypeVar("WithPath", NamedFile, Expiry)


@dataclass(frozen=True)
class Move:
    """The move of one workspace's memories, and of the paths that any memory has in it."""

    caller: Caller
    old: str
    new: Place
    vacated: bool
    """Whether the files have left the old folder, so that absolute paths into it move too."""

    @classmethod
    def of(cls, caller: Caller, old: str, new: Place) -> "Move":
        """The move that a person asks for."""
        return cls(caller, old, new, vacated=not caller.client and is_gone(old))

    def remaining(self) -> list[int]:
        """The ids of the memories, in any state, that are still to be moved."""
        visible = Memory.objects.visible_to(self.caller)
        ids = set(visible.held_by(self.old).values_list("id", flat=True))
        if self.vacated:
            below = visible.filter(expiration__path__startswith=f"{self.old}/")
            ids.update(below.values_list("id", flat=True))
        for memory_id, files in visible.filter(files__isnull=False).values_list("id", "files"):
            named = [NamedFile(each["path"], each.get("workspace", "")) for each in files or ()]
            if any(self._moved_path(each) != each for each in named):
                ids.add(memory_id)
        return sorted(ids)

    def carry_out(self, *, wait: bool = True, seconds: float = math.inf) -> bool:
        """Move the memories for about so long, and return whether all of them are moved.

        Without `wait`, it raises LockedError if another process is writing.
        """
        deadline, ids = time.monotonic() + seconds, self.remaining()
        for start in range(0, len(ids), indexing.BATCH):
            if start and time.monotonic() > deadline:
                return False
            with database.writing(alone=True, wait=wait):
                self._move_batch(ids[start : start + indexing.BATCH])
        saved_there = Memory.objects.visible_to(self.caller).filter(written_in=self.old)
        with database.writing(alone=True, wait=wait):
            saved_there.update(written_in=self.new.reference)
        # In a team, the old workspace may still hold what is private to other members.
        if not Ledger.first_admin():
            with database.writing(alone=True, wait=wait):
                self._hand_over()
        return True

    def _move_batch(self, ids: Sequence[int]) -> None:
        """Write the new versions. They keep their vectors, since no text changes."""
        actor = (self.caller.member, self.caller.kind)
        changes = []
        for memory in Memory.objects.visible_to(self.caller).whole().filter(id__in=ids):
            body = self._moved(memory.body)
            if body != memory.body:
                changes.append(Change("move", body, memory, actor=actor))
        # Anchors and candidates follow their repository also when an agent is the first one there.
        apply(replace(self.caller, kind=Writer.PERSON, reviewed=False), changes)

    def _moved(self, body: Body) -> Body:
        if body.mode == Mode.WORKSPACE and body.mode_ref == self.old:
            body = replace(body, mode_ref=self.new.reference)
        if body.expiration:
            body = replace(body, expiration=self._moved_path(body.expiration))
        return replace(body, files=tuple(self._moved_path(each) for each in body.files))

    def _moved_path(self, file: WithPath) -> WithPath:
        if file.workspace == self.old:
            return replace(file, workspace=self.new.reference)
        if self.vacated and not file.workspace and file.path.startswith(f"{self.old}/"):
            inside = file.path.removeprefix(f"{self.old}/")
            return replace(file, path=inside, workspace=self.new.reference)
        return file

    def _hand_over(self) -> None:
        """Pass on the old workspace's checkouts, and leave its row free for another project."""
        old, new = Workspace.named(self.old), Workspace.named(self.new.reference)
        if self.new.root:
            new.learn_from(self.new)
        # A name has no folder of its own, so its files are still looked for in the old one.
        is_left = self.vacated or self.new.root
        new.learn([each for each in old.paths if not (is_left and each == self.old)], [])
        old.paths, old.remotes, old.stamp, old.moved_to = [], [], None, new.reference
        old.save()
