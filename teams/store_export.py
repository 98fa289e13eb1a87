"""Members and tokens in the export of a whole store."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from memories.errors import InvalidError
from memories.models import Ledger
from memories.text.codec import decode, encode
from teams.models import Member, Role, Token


@dataclass(frozen=True)
class MovedToken:
    """A token as an export has it. The fields have the names of those of `Token`."""

    digest: str
    created_at: datetime
    agent: bool = False
    read_only: bool = False
    workspace: str = ""
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    last_used_at: datetime | None = None


@dataclass(frozen=True)
class MovedMember:
    """A member as an export has it. The fields have the names of those of `Member`."""

    name: str
    role: str
    owner: str
    password: str
    is_active: bool
    created_at: datetime
    tokens: tuple[MovedToken, ...] = ()


def packed() -> dict[str, Any]:
    """The members and their tokens as JSON values. Logins are left behind."""
    members = []
    for member in Member.objects.order_by("id"):
        rows = member.tokens.filter(login=False).order_by("id")
        tokens = tuple(MovedToken(**_shared(row, MovedToken)) for row in rows)
        members.append(MovedMember(**_shared(member, MovedMember), tokens=tokens))
    return {"founder": Ledger.first_admin(), "members": encode(members)} if members else {}


def unpack(held: Mapping[str, Any]) -> None:
    """Create the members and tokens that `packed` described, in a store that has none."""
    if not held:
        return
    if Member.objects.exists():
        raise InvalidError("The export brings its own members; import it into a store with none.")
    tokens = []
    for moved in decode(tuple[MovedMember, ...], held.get("members"), "team"):
        role = Role.parse("role", moved.role)
        member = Member.objects.create(**_shared(moved, MovedMember) | {"role": role})
        tokens += [Token(member=member, **_shared(each, MovedToken)) for each in moved.tokens]
        if not member.owner:
            Ledger.objects.update(founder=member.name)
    # In this order they get their ids in the order that they had before.
    Token.objects.bulk_create(sorted(tokens, key=lambda each: each.created_at))


def _shared(row: object, kind: Any) -> dict[str, Any]:
    """The values of the fields that a model and its dataclass `kind` share, read from either."""
    return {each.name: getattr(row, each.name) for each in fields(kind) if each.name != "tokens"}
