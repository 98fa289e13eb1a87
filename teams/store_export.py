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
    name: str
    role: str
    owner: str
    password: str
    is_active: bool
    created_at: datetime
    tokens: tuple[MovedToken, ...] = ()


def packed() -> dict[str, Any]:
    members = [
        MovedMember(
            **_shared(member, MovedMember),
            tokens=tuple(
                MovedToken(**_shared(each, MovedToken))
                for each in member.tokens.filter(login=False).order_by("id")
            ),
        )
        for member in Member.objects.order_by("id")
    ]
    return {"founder": Ledger.first_admin(), "members": encode(members)} if members else {}


def unpack(held: Mapping[str, Any]) -> None:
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
    Token.objects.bulk_create(sorted(tokens, key=lambda each: each.created_at))


def _shared(row: object, kind: Any) -> dict[str, Any]:
    return {each.name: getattr(row, each.name) for each in fields(kind) if each.name != "tokens"}
