"""Adding, listing and removing members."""

import re
import secrets
import unicodedata
from typing import Any

from django.contrib.auth import password_validation as rules
from django.core.exceptions import ValidationError

from alerts.models import Alert
from memories import limits
from memories.callers.caller import Caller
from memories.database import writing
from memories.errors import ForbiddenError, InvalidError, NotFoundError
from memories.models import Ledger, Memory
from memories.text import times
from memories.text.codec import encode
from teams.models import Member, Role, Secret

SHORTEST_PASSWORD = 10
NAME_BYTES = limits.KIB
"""Room for any name. It is checked first, as normalising many accents takes quadratic time."""


def exist() -> bool:
    return Member.objects.exists()


def add(caller: Caller, name: str, role: str, password: str | None = None) -> Member:
    """For a name that is known, it sets the role, and lets one who was removed back in."""
    caller.require_admin("manage members")
    name, role = spelled(name), Role.parse("role", role)
    if not re.fullmatch(r"(?!\d+$|mii_)\w[\w.@+-]{0,149}", name):
        raise InvalidError("A name is up to 150 letters, digits and . @ + - _, and not a number.")
    hashed = None if password is None else _hashed(Member(name=name), password)
    with writing():
        if not (member := Member.objects.filter(name=name).first()):
            member = Member(name=name, owner=name)
            member.set_unusable_password()
        elif role != Role.ADMIN:
            _refuse_own(caller, member)
        if not Ledger.first_admin():
            _found(member, role)
        member.role, member.is_active = role, True
        _save(member, hashed)
    return member


def remove(caller: Caller, name: str) -> Member:
    """Their tokens and logins stop. Their memories stay as they are."""
    caller.require_admin("manage members")
    with writing():
        member = named(name)
        _refuse_own(caller, member)
        member.is_active = False
        member.set_unusable_password()
        member.tokens.filter(revoked_at=None).update(revoked_at=times.now())
        _save(member, None)
    return member


def set_password(caller: Caller, password: str) -> None:
    """The caller's own. It ends their logins."""
    if not caller.unrestricted:
        raise ForbiddenError("A restricted token cannot set a password; sign in with another.")
    hashed = _hashed(own(caller), password)
    with writing():
        _save(own(caller), hashed)


def listed(caller: Caller) -> list[Member]:
    caller.require_admin("list members")
    return list(Member.objects.filter(is_active=True).order_by("name"))


def own(caller: Caller) -> Member:
    return Member.objects.get(owner=caller.member)


def named(name: str) -> Member:
    if member := Member.objects.filter(name=spelled(name), is_active=True).first():
        return member
    raise NotFoundError("There is no member of that name; see `member list`.")


def spelled(name: str) -> str:
    return unicodedata.normalize("NFKC", limits.checked("name", name, NAME_BYTES).strip()).lower()


def as_json(member: Member) -> dict[str, Any]:
    return {"name": member.name, "role": member.role, "created_at": encode(member.created_at)}


def secret_key() -> str:
    secret = Secret.objects.filter(id=1).first()
    if not secret:
        with writing():
            new = {"value": secrets.token_hex(32)}
            secret, _ = Secret.objects.get_or_create(id=1, defaults=new)
    return secret.value


def _found(member: Member, role: str) -> None:
    """The first admin takes over what the store held before it had members."""
    wrote = any(model.objects.filter(owner=member.name).exists() for model in (Memory, Alert))
    if role == Role.ADMIN and not wrote:
        member.owner = ""
        Ledger.objects.update(founder=member.name)
    elif Memory.objects.filter(owner="").exists():
        raise InvalidError(
            "This store's memories go to its first admin; add their owner first, with --role admin."
        )


def _refuse_own(caller: Caller, member: Member) -> None:
    if caller.client and member.owner == caller.member:
        raise InvalidError("That would lock you out; ask another admin.")


def _hashed(member: Member, password: str) -> str:
    validators: list[Any] = [
        rules.MinimumLengthValidator(SHORTEST_PASSWORD),
        rules.CommonPasswordValidator(),
    ]
    try:
        rules.validate_password(limits.checked("password", password, limits.KIB), None, validators)
    except ValidationError as error:
        raise InvalidError(error.messages[0]) from None
    member.set_password(password)
    return member.password


def _save(member: Member, password: str | None) -> None:
    member.password = password or member.password
    member.save()
    if password:
        member.tokens.filter(login=True).delete()
    Ledger.advance()
