"""From a token or a password to a caller."""

import contextlib
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from memories.callers.caller import Caller, agents_are_reviewed
from memories.callers.remote_files import Client, team_place
from memories.callers.workspaces import Place
from memories.database import execute, stored, writing
from memories.errors import ForbiddenError, InvalidError, UnknownCallerError
from memories.models import Ledger
from memories.records import Writer
from memories.text import times
from teams import members, throttle, tokens
from teams.models import Member, Role, Token

LOGIN_LASTS = timedelta(days=14)
USE_NOTED_EVERY = timedelta(minutes=1)
WRONG_TOKEN = "The token is wrong, revoked or expired; make another with `token create`."

# Every request runs this. It takes 0.1 ms as SQL, and 2 ms through the ORM.
_FIND = """
    SELECT t.id, t.agent, t.read_only, t.workspace, coalesce(t.last_used_at > ?, FALSE),
        m.id, m.name, m.role, m.owner
    FROM teams_token given
    JOIN teams_token t ON t.id = coalesce(given.parent_id, given.id)
    JOIN teams_member m ON m.id = t.member_id
    WHERE given.digest = ? AND m.is_active AND t.revoked_at IS NULL
        AND coalesce(given.expires_at > ?, TRUE) AND coalesce(t.expires_at > ?, TRUE)
"""


def find(secret: str) -> Token | None:
    """The token that sets the terms, if it holds. For a login, that is the one it was made with."""
    return _look_up(secret)[0]


def admit(secret: str, address: str) -> Token:
    token, noted_lately = _look_up(secret)
    if not token:
        if not Token.objects.filter(digest=tokens.digest(secret)).exists():
            throttle.count_stranger(address)
        raise UnknownCallerError(WRONG_TOKEN)
    throttle.count_request(token.id)
    if not noted_lately:
        tokens.note_use(token)
    return token


def caller_for(token: Token, workspace: str = "", session: str = "") -> Caller:
    member, bound = token.member, token.workspace
    place = team_place(workspace or bound) if workspace.strip() or bound else Place("")
    if bound and place.reference != bound:
        raise ForbiddenError(f"This token is limited to the workspace {bound}; use another here.")
    caller = Caller(
        Writer.AGENT if token.agent else Writer.PERSON,
        Path(),
        place,
        "default",
        # Sessions belong to no workspace, so such a token gets a branch of its own.
        session_parent=f"@{bound.replace('%', '%25').replace('/', '%2F')}" if bound else "",
        member=member.owner,
        read_only=token.read_only or member.role == Role.READER,
        reviewed=token.agent and agents_are_reviewed(),
        admin=member.role == Role.ADMIN,
        unrestricted=not (token.agent or token.read_only or bound),
        confined=bool(bound),
        client=Client(),
    )
    return replace(caller, session=caller.session_for(session))


def as_agent(caller: Caller, *, reviewed: bool = False) -> Caller:
    reviewed = reviewed or agents_are_reviewed()
    return replace(caller, kind=Writer.AGENT, reviewed=reviewed, unrestricted=False)


def at_commit(caller: Caller, commit: str | None) -> Caller:
    if commit and not re.fullmatch("[0-9a-f]{40,64}", commit):
        raise InvalidError("The commit must be a whole hash.")
    return replace(caller, workspace=replace(caller.workspace, commit=commit))


def sign_in(name: str, password: str, address: str) -> str:
    """The secret of a new login. A token stands in for the password, and needs no name."""
    with contextlib.suppress(InvalidError):
        name = members.spelled(name)
    with throttle.attempt(name, address):
        parent = find(password.strip()) if password.strip().startswith(tokens.PREFIX) else None
        if parent and not Token.objects.filter(digest=tokens.digest(password.strip()), login=False):
            raise UnknownCallerError(WRONG_TOKEN)
        member = parent.member if parent else _by_password(name, password)
    now = times.now()
    with writing():
        Token.objects.filter(login=True, expires_at__lt=now).delete()
        Member.objects.filter(id=member.id).update(last_login=now)
        return tokens.issue(
            Token(member=member, login=True, parent=parent, expires_at=now + LOGIN_LASTS)
        )


def sign_out(secret: str) -> None:
    with writing():
        Token.objects.filter(login=True, digest=tokens.digest(secret)).delete()
        Ledger.advance()


def _look_up(secret: str) -> tuple[Token | None, bool]:
    """What `find` returns, and whether a use of it was noted within USE_NOTED_EVERY."""
    now = times.now()
    lately = stored(now - USE_NOTED_EVERY)
    rows = execute(_FIND, lately, tokens.digest(secret), stored(now), stored(now))
    if not rows:
        return None, False
    [(token_id, agent, read_only, workspace, noted_lately, member_id, name, role, owner)] = rows
    member = Member(id=member_id, name=name, role=role, owner=owner)
    token = Token(id=token_id, member=member, agent=agent, read_only=read_only, workspace=workspace)
    return token, bool(noted_lately)


def _by_password(name: str, password: str) -> Member:
    member = name.isprintable() and Member.objects.filter(name=name, is_active=True).first()
    # An unknown name takes as long as a known one, since Django hashes for no password too.
    if (member or Member(password="!")).check_password(password) and member:
        return member
    raise UnknownCallerError("The name and password, or the token, are wrong.")
