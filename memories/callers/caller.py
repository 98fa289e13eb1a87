"""Who is calling: a person or an agent, in which workspace and session, with which rights."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from memories.callers import sessions
from memories.callers.workspaces import Place, as_path, find_place, place_of
from memories.errors import ForbiddenError, InvalidError
from memories.records import Writer

if TYPE_CHECKING:
    from memories.callers.remote_files import Client


@dataclass(frozen=True)
class Caller:
    """Who makes a call, from where, and what they may do. Every operation takes one first."""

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
    stranger: bool = False
    """Whether it may be another user of the machine, who sees no quotation of a conversation."""

    reviewed: bool = False
    """Whether all that it writes waits for a person's review."""
    propose_only: bool = False
    """Whether it can add candidates and do nothing else. It sees no memory, not even those."""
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
        """Refuse anyone but an admin. `deed` completes the sentence "Only an admin can"."""
        if not (self.admin and self.unrestricted):
            raise ForbiddenError(f"Only an admin can {deed}, and not with a restricted token.")

    def require_person(self, deed: str) -> None:
        """Refuse an agent, and a caller that may only read."""
        self.require_write()
        if self.kind != Writer.PERSON:
            raise ForbiddenError(f"Only a person can {deed}; ask the user.")

    def require_write(self) -> None:
        if self.read_only:
            step = "ask an admin for more" if self.client else "sign in to make changes"
            raise ForbiddenError(f"This caller may only read; {step}.")

    def require_more_than_proposing(self) -> None:
        """Refuse a caller that can only add candidates."""
        if self.propose_only:
            raise ForbiddenError("This token can only propose new memories; use another for this.")

    def workspace_for(self, reference: str | None) -> Place:
        """The workspace that a reference names or, with none, the caller's own."""
        if not reference or not reference.strip():
            return self.workspace
        if self.client:
            place = self.client.place(reference)
            return self.workspace if place.reference == self.workspace.clone_name else place
        return find_place(reference, self.folder)

    def session_for(self, reference: str | None) -> str:
        """The session that a reference names or, with none, the caller's own, under its parent."""
        given = (reference or "").strip()
        return sessions.under_parent(given or self.session, self.session_parent)


def person_at(folder: Path) -> Caller:
    """The caller of a command that was started in `folder`."""
    workspace = find_place(settings.WORKSPACE, folder) if settings.WORKSPACE else place_of(folder)
    session = settings.SESSION or settings.MCP_SESSION or "default"
    return Caller(Writer.PERSON, folder, workspace, session, settings.SESSION_PARENT)


def agent_at(folder: Path, client_root: str | None, session: str) -> Caller:
    """The caller of a server that was started in `folder`, for a client that may name a root."""
    return agent_in(folder, settings.WORKSPACE or client_root or settings.CLIENT_PROJECT, session)


def agent_in(folder: Path, reference: str, session: str) -> Caller:
    """An agent in the workspace that `reference` names or, with none, in that of `folder`."""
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
    """Whether MII_MEMORY_REVIEW holds all that agents write for a person's review."""
    if settings.REVIEW.lower() not in {"", "off", "agents"}:
        raise InvalidError("MII_MEMORY_REVIEW must be agents or off; correct it.")
    return bool(settings.REVIEW.lower() == "agents")
