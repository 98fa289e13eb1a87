"""Checking a token or a password, and making the caller that it stands for."""

import contextlib
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from memories.callers.caller import Caller, agents_are_reviewed
from memories.callers.remote_files import Client, team_place
from memories.callers.remotes import usual
from memories.callers.workspaces import Place, team_name
from memories.database import execute, stored, writing
from memories.errors import ForbiddenError, InvalidError, UnknownCallerError
from memories.models import Ledger
from memories.records import Writer
from memories.text import times
from teams import members, throttle, tokens
from teams.models import Member, Role, Token

LOGIN_LASTS = timedelta(days=14)
USE_NOTED_EVERY = timedelta(minutes=1)
"""A token's last use is kept only to the minute, which spares most requests a write."""
WRONG_TOKEN = "The token is wrong, revoked or expired; make another with `token create`."

# Every request runs this. It takes 0.1 ms as SQL, and 2 ms through the ORM.
# `given` is the row of the secret, and `t` is the token whose terms apply to it.
_FIND = """
    SELECT t.id, t.agent, t.read_only, t.workspace, t.digest,
        coalesce(t.last_used_at > ?, FALSE), m.id, m.name, m.role, m.owner
    FROM teams_token given
    JOIN teams_token t ON t.id = coalesce(given.parent_id, given.id)
    JOIN teams_member m ON m.id = t.member_id
    WHERE given.digest IN (?, ?) AND m.is_active AND t.revoked_at IS NULL
        AND coalesce(given.expires_at > ?, TRUE) AND coalesce(t.expires_at > ?, TRUE)
"""


def find(secret: str) -> Token | None:
    """The token whose terms apply to a secret, or None if it is wrong, revoked or expired.

    For a login that was made with a token, it is that token.
    """
    return _look_up(secret)[0]


def admit(secret: str, address: str) -> Token:
    """Let a request in or refuse it, and count it against the rate limits."""
    token, noted_lately = _look_up(secret)
    if not token:
        # A token that was once good is no guess, so it does not count against its address.
        if not tokens.was_issued(secret):
            throttle.count_stranger(address)
        raise UnknownCallerError(WRONG_TOKEN)
    throttle.count_request(token.id)
    if not noted_lately:
        tokens.note_use(token)
    return token


def caller_for(token: Token, workspace: str = "", session: str = "", remote: str = "") -> Caller:
    """The caller that a token stands for, in the workspace and session that a request names.

    `remote` is what the client's own config makes of that workspace, if that is another name.
    """
    member, bound = token.member, token.workspace
    place = Place("")
    if bound:
        place = _confined_place(bound, workspace or bound, remote)
    elif workspace.strip():
        place = team_place(workspace, remote)
    caller = Caller(
        Writer.AGENT if token.agent else Writer.PERSON,
        Path(),
        place,
        "default",
        session_parent=_own_sessions(bound) if bound else "",
        member=member.owner,
        read_only=token.read_only or member.role == Role.READER,
        reviewed=token.propose_only or (token.agent and agents_are_reviewed()),
        propose_only=token.propose_only,
        admin=member.role == Role.ADMIN,
        unrestricted=not (token.agent or token.read_only or bound),
        confined=bool(bound),
        client=Client(),
    )
    return replace(caller, session=caller.session_for(session))


def as_agent(caller: Caller, *, reviewed: bool = False) -> Caller:
    """The same member as an agent, with only an agent's rights."""
    reviewed = reviewed or caller.propose_only or agents_are_reviewed()
    return replace(caller, kind=Writer.AGENT, reviewed=reviewed, unrestricted=False)


def at_commit(caller: Caller, commit: str | None) -> Caller:
    """The same caller, at the commit that its client says the checkout is at."""
    if commit and not re.fullmatch("[0-9a-f]{40,64}", commit):
        raise InvalidError("The commit must be a whole hash.")
    return replace(caller, workspace=replace(caller.workspace, commit=commit))


def sign_in(name: str, password: str, address: str) -> str:
    """Make a login for a browser, and return its secret.

    A token may stand in for the password. It needs no name, and the login keeps its terms.
    """
    # A name that no member could have fails, and is counted, like any other wrong one.
    with contextlib.suppress(InvalidError):
        name = members.spelled(name)
    with throttle.attempt(name, address):
        parent = _by_token(password.strip())
        member = parent.member if parent else _by_password(name, password)
    return new_login(member, parent)


def new_login(member: Member, parent: Token | None = None) -> str:
    """Make a login for a member who has proved who they are, with `parent` if it took a token."""
    now = times.now()
    with writing():
        Token.objects.filter(login=True, expires_at__lt=now).delete()
        Member.objects.filter(id=member.id).update(last_login=now)
        return tokens.issue(
            Token(member=member, login=True, parent=parent, expires_at=now + LOGIN_LASTS)
        )


def sign_out(secret: str) -> None:
    """End a login."""
    with writing():
        Token.objects.filter(login=True, digest=tokens.digest(secret)).delete()
        # This wakes the open event streams, which then find that their login has ended.
        Ledger.advance()


def _look_up(secret: str) -> tuple[Token | None, bool]:
    """What `find` returns, and whether a use of it was noted within USE_NOTED_EVERY."""
    now = times.now()
    lately = stored(now - USE_NOTED_EVERY)
    rows = execute(_FIND, lately, *tokens.digests(secret), stored(now), stored(now))
    if not rows:
        return None, False
    [(token_id, agent, read_only, workspace, digest, noted_lately, *of_member)] = rows
    member_id, name, role, owner = of_member
    member = Member(id=member_id, name=name, role=role, owner=owner)
    token = Token(
        id=token_id,
        member=member,
        agent=agent,
        read_only=read_only,
        workspace=workspace,
        digest=digest,
    )
    return token, bool(noted_lately)


def _confined_place(bound: str, workspace: str, remote: str) -> Place:
    """The workspace that a token is limited to, if the request names it in either way.

    What any client says of other names is not believed, since that would widen the limit.
    """
    place = team_place(bound, alone=True)
    named = {usual(team_name(each)) for each in (workspace, remote or workspace)}
    if place.reference not in named:
        raise ForbiddenError(f"This token is limited to the workspace {bound}; use another here.")
    return place


def _own_sessions(workspace: str) -> str:
    """The parent of all the sessions of a token that is limited to a workspace.

    Sessions belong to no workspace, so without it such a token would reach its member's others.
    A slash separates a session from its parent, and is therefore escaped.
    """
    return "@" + workspace.replace("%", "%25").replace("/", "%2F")


def _by_token(secret: str) -> Token | None:
    """The token that was typed in the place of a password, if one was."""
    token = find(secret) if secret.startswith(tokens.PREFIX) else None
    if token and token.propose_only:
        raise UnknownCallerError("That token can only propose memories; sign in with another.")
    # A login's own secret is refused, or a stolen login could renew itself for ever.
    if token and not Token.objects.filter(digest=tokens.digest(secret), login=False).exists():
        raise UnknownCallerError(WRONG_TOKEN)
    return token


def _by_password(name: str, password: str) -> Member:
    """The active member with this name and password. Anything else is refused."""
    member = None
    if name.isprintable():
        member = Member.objects.filter(name=name, is_active=True).first()
    # Django hashes for an unusable password too, so an unknown name takes as long as a known one.
    matches = (member or Member(password="!")).check_password(password)
    if not (member and matches):
        raise UnknownCallerError("The name and password, or the token, are wrong.")
    return member
