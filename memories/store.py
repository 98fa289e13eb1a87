"""Who is calling, and what a store offers them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, runtime_checkable

from django.conf import settings
from django.utils.module_loading import import_string

from memories import sessions
from memories.errors import ForbiddenError, InvalidError
from memories.records import Draft, Found, Query, Record, Reminder, Saved, Scope, TagCounts, Writer
from memories.reports import Budget, Entry, Pending, PlanReport, Revision, Status, Verification
from memories.workspaces import Place, as_path, find_place, place_of

if TYPE_CHECKING:
    from memories.clients import Client


@dataclass(frozen=True)
class Caller:
    kind: Writer
    folder: Path
    """What relative paths start from."""
    workspace: Place
    session: str
    session_parent: str = ""
    member: str = ""
    """Empty for the one member of a personal store, who becomes the first admin of a team's."""
    read_only: bool = False
    """Such a caller changes nothing, and its searches count as no use."""

    reviewed: bool = False
    """Whether all that it writes waits for a person's review."""
    admin: bool = True
    unrestricted: bool = True
    """Whether it stands for its member in full, as a token with a restriction does not."""
    confined: bool = False
    """Whether it has only its workspace, and the sessions under its `session_parent`."""
    everyone: bool = False
    """Whether it sees what is private to others, as only the move of a whole store does."""
    client: "Client | None" = field(default=None, compare=False)
    """On a team server, where none of the caller's paths may be looked at."""

    def require_admin(self, deed: str) -> None:
        if not (self.admin and self.unrestricted):
            raise ForbiddenError(f"Only an admin can {deed}, and not with a restricted token.")

    def require_person(self, deed: str) -> None:
        self.require_write()
        if self.kind != Writer.PERSON:
            raise ForbiddenError(f"Only a person can {deed}; ask the user.")

    def require_write(self) -> None:
        if self.read_only:
            step = "ask an admin for more" if self.client else "sign in to make changes"
            raise ForbiddenError(f"This caller may only read; {step}.")

    def workspace_for(self, reference: str | None) -> Place:
        if reference and reference.strip():
            return (
                self.client.place(reference) if self.client else find_place(reference, self.folder)
            )
        return self.workspace

    def session_for(self, reference: str | None) -> str:
        given = (reference or "").strip()
        return sessions.under_parent(given or self.session, self.session_parent)


def person_at(folder: Path) -> Caller:
    """The caller of a command that was started in `folder`."""
    workspace = find_place(settings.WORKSPACE, folder) if settings.WORKSPACE else place_of(folder)
    session = settings.SESSION or settings.MCP_SESSION or "default"
    return Caller(Writer.PERSON, folder, workspace, session, settings.SESSION_PARENT)


def agent_at(folder: Path, client_root: str | None, session: str) -> Caller:
    """The caller of a server that was started in `folder`, for a client that may name a root."""
    reference = settings.WORKSPACE or client_root or settings.CLIENT_PROJECT
    workspace = find_place(reference, folder) if reference else place_of(folder)
    project = as_path(reference, folder) if reference else None
    return Caller(
        Writer.AGENT,
        project or folder,
        workspace,
        session,
        settings.SESSION_PARENT,
        reviewed=agents_are_reviewed(),
    )


def agents_are_reviewed() -> bool:
    if settings.REVIEW.lower() not in {"", "off", "agents"}:
        raise InvalidError("MII_MEMORY_REVIEW must be agents or off; correct it.")
    return bool(settings.REVIEW.lower() == "agents")


class Store(Protocol):
    def save(self, caller: Caller, draft: Draft) -> Saved: ...
    def edit(self, caller: Caller, memory_id: int, draft: Draft) -> Saved: ...
    def act(self, caller: Caller, memory_id: int, action: str) -> Saved: ...
    def purge(self, caller: Caller, memory_id: int) -> Sequence[str]: ...
    def show(self, caller: Caller, memory_id: int) -> Record: ...
    def revisions(self, caller: Caller, memory_id: int) -> Sequence[Revision]: ...
    def search(self, caller: Caller, query: Query) -> Found: ...
    def context(self, caller: Caller, max_characters: int) -> Found: ...
    def covering(self, caller: Caller, paths: Sequence[str]) -> Sequence[Record]: ...
    def claim(self, caller: Caller, ids: Sequence[int]) -> Sequence[int]: ...
    def tags(self, caller: Caller, scope: Scope, text: str | None) -> TagCounts: ...
    def set_alert(self, caller: Caller, session: str, content: str) -> int: ...
    def take_alerts(self, caller: Caller, session: str) -> Sequence[Reminder]: ...
    def pending(self, caller: Caller, limit: int, offset: int) -> Sequence[Pending]: ...
    def accept(self, caller: Caller, memory_id: int, draft: Draft) -> Saved: ...
    def reject(self, caller: Caller, memory_id: int) -> Saved: ...
    def events(self, caller: Caller, after: int, limit: int) -> Sequence[Entry]: ...
    def verify(self, caller: Caller, head: str | None) -> Verification: ...
    def plan(self, caller: Caller, budget: Budget) -> PlanReport: ...
    def show_plan(self, caller: Caller, plan_id: int) -> PlanReport: ...
    def apply_plan(self, caller: Caller, plan_id: int) -> PlanReport: ...
    def undo_plan(self, caller: Caller, plan_id: int) -> PlanReport: ...
    def status(self, caller: Caller) -> Status: ...

    def catch_up(self) -> bool:
        """Do a moment's upkeep, and say whether there is more to do."""


@runtime_checkable
class Remote(Protocol):
    """What a team server's store offers besides, since its database is out of reach."""

    seconds: float
    """How long a call may take."""

    def download(self, caller: Caller, file: IO[bytes], wanted: Mapping[str, Any]) -> None: ...
    def upload(self, caller: Caller, path: Path, wanted: Mapping[str, Any]) -> dict[str, Any]: ...


def open_store(caller: Caller) -> Store:
    """The store that the project picks for this caller, ready for use."""
    store: Store = import_string(settings.STORE_OPENER)(caller)
    return store


def store_name(caller: Caller) -> str:
    """The path or URL of that store, which is not opened."""
    return str(import_string(settings.STORE_NAMER)(caller))


def open_database(caller: Caller) -> None:
    """For work on the store's own database, which no server stands in for."""
    import_string(settings.DATABASE_OPENER)(caller)
