"""Making, listing and revoking tokens."""

import contextlib
import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import DatabaseError
from django.db.models import QuerySet

from memories.callers.caller import Caller
from memories.database import writing
from memories.errors import ForbiddenError, InvalidError, NotFoundError, StoreError
from memories.models import Ledger
from memories.text import times
from memories.text.codec import encode
from teams import members
from teams.models import PROPOSING_MARK, Role, Token

PREFIX = "mii_"
"""It tells a token from a password or a name, and lets the check for credentials spot one."""
LONGEST_ID = 15
"""In digits. A longer number might not fit the database's integers."""


@dataclass(frozen=True)
class Terms:
    """The limits that a new token is asked to have, as they were typed."""

    agent: bool = False
    read_only: bool = False
    workspace: str | None = None
    expires: str | None = None
    propose_only: bool = False


def create(caller: Caller, name: str, terms: Terms) -> tuple[Token, str]:
    """Make a token for a member. Returns it with its secret, which cannot be had again."""
    require_unrestricted(caller)
    if caller.client and members.spelled(name) != members.own(caller).name:
        caller.require_admin("make a token for another member")
    if terms.workspace is not None and not terms.workspace.strip():
        raise InvalidError("The workspace is empty; give a git remote, a folder or a name.")
    if terms.propose_only and terms.read_only:
        raise InvalidError("A token is either read-only or propose-only; make one of each.")
    place = caller.workspace_for(terms.workspace).for_team() if terms.workspace else ""
    token = Token(
        agent=terms.agent or terms.propose_only,
        read_only=terms.read_only,
        workspace=place,
        expires_at=None if terms.expires is None else _expiry(terms.expires),
    )
    with writing():
        token.member = members.named(name)
        if terms.propose_only and token.member.role == Role.READER:
            raise InvalidError(
                f"{token.member.name} is a reader, who cannot propose; name a writer."
            )
        return token, issue(token, propose_only=terms.propose_only)


def issue(token: Token, *, propose_only: bool = False) -> str:
    """Give a new token a secret, save it, and return the secret."""
    secret = f"{PREFIX}{secrets.token_hex(24)}"
    plain, marked = digests(secret)
    token.digest = marked if propose_only else plain
    token.save()
    return secret


def listed(caller: Caller, name: str | None = None) -> list[Token]:
    """The tokens that the caller manages, oldest first. With `name`, only that member's."""
    tokens = _managed(caller).select_related("member").order_by("id")
    return list(tokens.filter(member__name=members.spelled(name)) if name else tokens)


def revoke(caller: Caller, which: str) -> list[Token]:
    """Stop a token, named by its id or its secret, or all of a member's, by their name."""
    which, tokens = which.strip(), _managed(caller)
    if which.isascii() and which.isdigit() and len(which) <= LONGEST_ID:
        tokens = tokens.filter(id=int(which))
    elif which.startswith(PREFIX):
        tokens = tokens.filter(digest__in=digests(which))
    else:
        tokens = tokens.filter(member__name=members.spelled(which))
    with writing():
        tokens.filter(revoked_at=None).update(revoked_at=times.now())
        Ledger.advance()
    if revoked := list(tokens.select_related("member").order_by("id")):
        return revoked
    raise NotFoundError("There is no such token; see `token list`.")


def note_use(token: Token) -> None:
    """Record that a token is in use, unless that would wait or fail. A later request then does.

    The request may be a search, which neither waits for a writer nor needs room on the disk.
    """
    with contextlib.suppress(StoreError, DatabaseError), writing(durable=False, wait=False):
        Token.objects.filter(id=token.id).update(last_used_at=times.now())


def digest(secret: str) -> str:
    """The hash that is stored in the place of a secret. A fast one will do for 192 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def digests(secret: str) -> tuple[str, str]:
    """What a secret may be stored as: its digest, or that of a token which can only propose."""
    plain = digest(secret)
    return plain, PROPOSING_MARK + plain[len(PROPOSING_MARK) :]


def was_issued(secret: str) -> bool:
    """Whether the secret is one of this store's, even if it no longer works."""
    return Token.objects.filter(digest__in=digests(secret)).exists()


def as_json(token: Token) -> dict[str, Any]:
    return {
        "id": token.id,
        "member": token.member.name,
        "workspace": token.workspace or None,
        "state": token.state,
        "agent": token.agent,
        "read_only": token.read_only,
        "propose_only": token.propose_only,
        "created_at": encode(token.created_at),
        "expires_at": encode(token.expires_at),
        "last_used_at": encode(token.last_used_at),
    }


def _managed(caller: Caller) -> QuerySet[Token]:
    """All tokens for an admin, and their own for any other member. Logins are not among them."""
    require_unrestricted(caller)
    tokens = Token.objects.filter(login=False)
    return tokens if caller.admin else tokens.filter(member__owner=caller.member)


def require_unrestricted(caller: Caller) -> None:
    """Refuse a caller whose token has a restriction."""
    if not caller.unrestricted:
        raise ForbiddenError("A restricted token cannot manage tokens; sign in with another.")


def _expiry(text: str) -> datetime:
    """The instant that a duration or a date stands for, which must be in the future."""
    now = times.now()
    end = times.after_duration(now, text) or times.parse_instant(text)
    if end and end > now:
        return end
    raise InvalidError("The expiry must be a duration such as 90d, or a date that is to come.")
