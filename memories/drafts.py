"""From what a caller typed to the body of a memory."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memories import expirations, limits
from memories.credentials import refuse_credentials
from memories.errors import InvalidError
from memories.records import Body, Draft, Mode
from memories.store import Caller


def new_body(caller: Caller, draft: Draft, now: datetime) -> Body:
    blank = Body("", (), now, owner=caller.member, written_by=caller.kind)
    whole = replace(draft, content=draft.content or "", tags=draft.tags or ())
    return revised(caller, blank, whole, now)


def revised(caller: Caller, body: Body, draft: Draft, now: datetime, uses: int = 0) -> Body:
    """`body` with the fields that `draft` gives, checked."""
    if draft.content is not None:
        content = limits.required("content", draft.content, limits.CONTENT_BYTES)
        if content != body.content:
            body = replace(body, content=content, written_by=caller.kind)
    if draft.tags is not None:
        body = replace(body, tags=required_tags(draft.tags))
    if draft.metadata is not None:
        metadata = limits.checked("metadata", draft.metadata, limits.METADATA_BYTES)
        body = replace(body, metadata=metadata or None)
    if draft.mode_ref or (draft.mode and Mode.parse("mode", draft.mode) != body.mode):
        mode = Mode.parse("mode", draft.mode or body.mode)
        body = replace(body, mode=mode, mode_ref=reference_for(caller, mode, draft.mode_ref))
    if not draft.allow_secrets:
        refuse_credentials(
            content=draft.content and body.content,
            metadata=draft.metadata,
            tag=" ".join(draft.tags or ()),
            reference=draft.mode_ref and body.mode_ref,
            expiration_value=(draft.expiration_value or "")[: limits.REFERENCE_BYTES],
        )
    if draft.expiration_condition or draft.expiration_value:
        condition = draft.expiration_condition or (
            body.expiration.condition if body.expiration else None
        )
        expiry = expirations.parse(caller, condition, draft.expiration_value, now, uses)
        body = replace(body, expiration=expiry)
    return body


def required_tags(tags: Sequence[str], *, limited: bool = True) -> tuple[str, ...]:
    if cleaned := limits.clean_tags(tags, limited=limited):
        return cleaned
    raise InvalidError("The tags are missing; give at least one.")


def reference_for(caller: Caller, mode: str, reference: str | None) -> str | None:
    if mode == Mode.WORKSPACE:
        return caller.workspace_for(reference).reference
    return caller.session_for(reference) if mode == Mode.SESSION else None
