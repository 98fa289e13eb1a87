"""Where things belong, and who may see them."""

import json
import posixpath
from pathlib import PureWindowsPath
from typing import Self, TypeVar

from django.db import models
from django.db.models import Q

from memories.callers import team_workspaces
from memories.callers.caller import Caller
from memories.callers.sessions import lineage
from memories.callers.workspaces import Place
from memories.database import execute
from memories.records import Mode, Scope, Visibility

Row = TypeVar("Row", bound=models.Model)


class Workspace(models.Model):
    """A project that memories belong to, with the folders and git remotes that it is known by."""

    reference = models.TextField(unique=True)
    paths = models.JSONField(default=list, help_text="The checkouts that it was written from.")
    remotes = models.JSONField(default=list)
    # These two may be null, so that a process of an older release can still add a row.
    stamp = models.TextField(  # noqa: DJ001
        null=True, blank=True, help_text="Tells its repository from others, also once renamed."
    )
    moved_to = models.TextField(  # noqa: DJ001
        null=True, blank=True, help_text="The workspace that its memories were last given to."
    )

    def __str__(self) -> str:
        return self.reference

    @classmethod
    def named(cls, reference: str) -> "Workspace":
        """The workspace, which is made if it is new."""
        for workspace in cls.where("reference = ?", reference):
            return workspace
        return cls.objects.create(reference=reference)

    @classmethod
    def where(cls, condition: str, *values: object) -> list["Workspace"]:
        """The workspaces that meet a condition. Every call to a store asks, hence SQL."""
        columns = "id, reference, paths, remotes, stamp, moved_to"
        rows = execute(f"SELECT {columns} FROM memories_workspace WHERE {condition}", *values)
        return [
            cls(number, reference, json.loads(paths), json.loads(remotes), stamp, moved_to)
            for number, reference, paths, remotes, stamp, moved_to in rows
        ]

    def learn_from(self, place: Place) -> None:
        """Record what this checkout of it is known by. A stamp that it has already is kept."""
        self.learn([place.root_text], place.remotes())
        if not self.stamp and (stamp := place.stamp()):
            self.stamp, self.moved_to = str(stamp), None
            self.save()

    def link(self, clone_name: str) -> None:
        """On a team server, record what a member's clone calls it, so that either name finds both.

        Only that member's word stands for this. So it must be a remote of a repository with the
        same name, and a token that is limited to one workspace does not follow it.
        """
        is_path = bool(PureWindowsPath(clone_name).root)
        if not is_path and posixpath.basename(clone_name) == posixpath.basename(self.reference):
            self.learn([], [self.reference, clone_name])

    def learn(self, paths: list[str], remotes: list[str]) -> None:
        """Add these checkouts and remotes, and save if any of them is new."""
        known = (self.paths, self.remotes)
        self.paths = list(dict.fromkeys([*self.paths, *paths]))
        self.remotes = list(dict.fromkeys([*self.remotes, *remotes]))
        if known != (self.paths, self.remotes):
            self.save()


class OwnedQuerySet(models.QuerySet[Row]):
    def visible_to(self, caller: Caller) -> Self:
        """All that `caller` may see. Every read starts here."""
        if caller.everyone:
            return self
        if caller.propose_only:
            return self.none()
        rows = self.filter(Q(owner=caller.member) | Q(visibility=Visibility.TEAM))
        return rows.filter(self._reach(caller)) if caller.confined else rows

    def _reach(self, caller: Caller) -> Q:
        """Selects the rows of a confined caller's own workspace and sessions."""
        reach = Q(pk__in=[])
        if hasattr(self.model, "workspace"):
            reach |= Q(workspace__reference__in=caller.workspace.references)
        if hasattr(self.model, "session"):
            reach |= lineage(caller.session_parent)
        return reach


class Owned(models.Model):
    """A row that belongs to one member, who may share it with the team."""

    owner = models.CharField(max_length=150, blank=True, default="")
    visibility = models.CharField(
        max_length=16, choices=Visibility.choices, default=Visibility.PRIVATE.value
    )

    class Meta:
        abstract = True


class ScopedQuerySet(OwnedQuerySet[Row]):
    def at(self, mode: str, reference: str | None) -> Self:
        """Exactly this scope, without a session's relatives."""
        if mode == Mode.WORKSPACE:
            return self.filter(workspace__reference=reference)
        return self.filter(mode=mode, session=reference or "")

    def within(self, caller: Caller, scope: Scope) -> Self:
        """The rows in `scope`. Without a reference, the workspace and session are the caller's."""
        if scope.mode:
            modes = [Mode.parse("mode", scope.mode)]
        elif scope.reference:
            modes = [Mode.WORKSPACE, Mode.SESSION]
        elif scope.here:
            modes = list(Mode)
        else:
            return self

        wanted = Q(mode=Mode.GLOBAL) if Mode.GLOBAL in modes else Q()
        if Mode.WORKSPACE in modes:
            place = team_workspaces.with_team_names(caller, caller.workspace_for(scope.reference))
            wanted |= Q(workspace__reference__in=place.references)
        if Mode.SESSION in modes:
            wanted |= lineage(caller.session_for(scope.reference))
        return self.filter(wanted)


class Scoped(Owned):
    """An owned row that is global, or belongs to a workspace or to a session."""

    mode = models.CharField(max_length=16, choices=Mode.choices, default=Mode.GLOBAL.value)
    workspace = models.ForeignKey(
        Workspace, models.PROTECT, null=True, blank=True, related_name="+"
    )
    session = models.TextField(blank=True, default="")

    class Meta:
        abstract = True


class Shelf(Scoped):
    """One scope of one owner. The search index knows a memory's scope by its shelf's number."""

    objects = ScopedQuerySet["Shelf"].as_manager()

    class Meta:
        indexes = (models.Index(fields=["session", "mode"], name="shelf_by_session"),)

    def __str__(self) -> str:
        return f"{self.mode} {self.workspace or self.session}"
