"""From what a caller typed to the body of a memory."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memories import limits
from memories.callers import team_workspaces
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.fields import TEXT_FIELDS
from memories.models import Ledger
from memories.records import OWN_WORDS, Body, Draft, Kind, Mode, NamedFile, Visibility, Writer
from memories.rules import drift, expirations, file_checks, origins
from memories.text.credentials import refuse_credentials


def new_body(caller: Caller, draft: Draft, now: datetime) -> Body:
    """Check a draft, and make the body of a new memory from it."""
    blank = Body("", (), now, owner=caller.member, written_by=caller.kind)
    whole = replace(draft, content=draft.content or "", tags=draft.tags or ())
    body = revised(caller, blank, whole, now)
    return body if draft.visibility else replace(body, visibility=usual_visibility(caller, body))


def usual_visibility(caller: Caller, body: Body) -> str:
    """The visibility when none is given. In a team, workspace memories are shared."""
    shared = body.mode == Mode.WORKSPACE and in_team(caller)
    return (Visibility.TEAM if shared else Visibility.PRIVATE).value


def in_team(caller: Caller) -> bool:
    """Whether the store is a team's, be it opened directly or through its server."""
    return bool(caller.client or Ledger.first_admin())


def revised(caller: Caller, body: Body, draft: Draft, now: datetime, uses: int = 0) -> Body:
    """Check the fields that `draft` gives, and return `body` with them.

    `uses` is how often the memory has been used, which a usage condition counts on from.
    """
    before = body
    if draft.content is not None:
        content = limits.required("content", draft.content, limits.CONTENT_BYTES)
        body = replace(body, content=content)
    body = _with_description(caller, body, draft)
    if before.is_quotation and body.content != before.content:
        # Whoever rewords a quotation keeps only their new words.
        body = replace(body, source=body.source.partition(OWN_WORDS)[0])
    if draft.tags is not None:
        body = replace(body, tags=required_tags(draft.tags))
    if draft.metadata is not None:
        metadata = limits.checked("metadata", draft.metadata, limits.METADATA_BYTES)
        body = replace(body, metadata=metadata or None)
    if draft.mode_ref or (draft.mode and Mode.parse("mode", draft.mode) != body.mode):
        mode = Mode.parse("mode", draft.mode or body.mode)
        body = replace(body, mode=mode, mode_ref=reference_for(caller, mode, draft.mode_ref))
    if not draft.allow_secrets:
        _refuse_secrets(draft, body)
    if draft.expiration_condition or draft.expiration_value:
        present_condition = body.expiration.condition if body.expiration else None
        condition = draft.expiration_condition or present_condition
        value, fingerprint = draft.expiration_value, draft.expiration_fingerprint
        expiry = expirations.parse(caller, condition, value, now, uses, fingerprint)
        body = replace(body, expiration=expiry)
    body = attributed(body, before, caller.kind)
    return restated(caller, body) if body.text != before.text else body


def _refuse_secrets(draft: Draft, body: Body) -> None:
    """Look for credentials in the fields that `draft` gives. `body` has them cleaned."""
    described = [field.name for field in TEXT_FIELDS if getattr(draft, field.name)]
    refuse_credentials(
        content=body.content if draft.content else None,
        metadata=draft.metadata,
        **{name: getattr(body, name) for name in described},
        tag=" ".join(draft.tags or ()),
        reference=body.mode_ref if draft.mode_ref else None,
        expiration_value=(draft.expiration_value or "")[: limits.REFERENCE_BYTES],
    )


def attributed(body: Body, before: Body, editor: str) -> Body:
    """Work out who wrote an edited memory, and whether its verdict still stands.

    A person takes a memory over only by rewording it; an agent, by changing what it claims. New
    words drop the verdict on the old ones, but an agent's do not lift a person's dispute.
    """
    by_person = editor == Writer.PERSON
    taken_over = body.content != before.content if by_person else claim_differs(body, before)
    if taken_over:
        body = replace(body, written_by=editor)
    if body.text != before.text and (by_person or not body.disputed_by_person):
        body = replace(body, verdict=None)
    return body


def claim_differs(body: Body, other: Body) -> bool:
    """Whether the two say different things, leaving aside tags, scope, state and expiration."""
    names = ("content", "kind", "metadata", *(field.name for field in TEXT_FIELDS))
    return any(getattr(body, name) != getattr(other, name) for name in names)


def restated(caller: Caller, body: Body) -> Body:
    """`body` with its files as they are now, and the commit and branch that are checked out."""
    checker = file_checks.Checker(caller)
    return origins.written_here(checker, replace(body, files=drift.as_now(checker, body)))


def reaffirmed(caller: Caller, body: Body) -> Body:
    """The body of a memory that was confirmed, and so holds in this checkout."""
    checker = file_checks.Checker(caller)
    body = replace(body, files=drift.as_now(checker, body))
    # Any other memory keeps its origin. Confirmed on a branch, it would be marked on the main one.
    return origins.written_here(checker, body) if origins.is_unmerged(checker, body) else body


def _with_description(caller: Caller, body: Body, draft: Draft) -> Body:
    """`body` with the draft's kind, visibility, text fields, files and commits."""
    if draft.kind:
        body = replace(body, kind=Kind.parse("kind", draft.kind))
    if draft.visibility:
        body = replace(body, visibility=Visibility.parse("visibility", draft.visibility))
    for field in TEXT_FIELDS:
        if (text := getattr(draft, field.name)) is not None:
            cleaned: dict[str, Any] = {field.name: field.cleaned(text)}
            body = replace(body, **cleaned)
    if draft.files is not None:
        body = replace(body, files=_named_files(caller, body, _cleaned_list("file", draft.files)))
    if draft.commits is not None:
        commits = tuple(each.lower() for each in _cleaned_list("commit", draft.commits))
        if not all(re.fullmatch("[0-9a-f]{7,64}", each) for each in commits):
            raise InvalidError("A commit must be a hash of at least 7 hex digits; give its hash.")
        body = replace(body, commits=commits)
    return body


def _named_files(caller: Caller, body: Body, paths: Sequence[str]) -> tuple[NamedFile, ...]:
    """Resolve and fingerprint the paths, which must exist unless the memory names them already.

    A path that it already names stays as it is, and so stays stale if it is.
    """
    known = {each.path: each for each in body.files}
    checker = file_checks.Checker(caller)
    named = []
    for path in paths:
        file = drift.fingerprinted(checker, file_checks.resolved(caller, path), body.text)
        if path not in known and file.fingerprint == file_checks.GONE:
            refuse_credentials(file=path)
            raise InvalidError(f"The file {file.path} does not exist; check its path.")
        named.append(known.get(path, file))
    return tuple(dict.fromkeys(named))


def _cleaned_list(name: str, texts: Sequence[str]) -> list[str]:
    """Check a list of files or commits, and return it trimmed, without blanks or repeats."""
    if len(texts) > limits.FILE_COUNT:
        raise InvalidError(f"There are more {name}s than the limit of {limits.FILE_COUNT}.")
    checked = (limits.checked(name, each, limits.REFERENCE_BYTES).strip() for each in texts)
    return list(dict.fromkeys(filter(None, checked)))


def required_tags(tags: Sequence[str], *, limited: bool = True) -> tuple[str, ...]:
    """Clean the tags, and raise an error if none is left."""
    if cleaned := limits.clean_tags(tags, limited=limited):
        return cleaned
    raise InvalidError("The tags are missing; give at least one.")


def reference_for(caller: Caller, mode: str, reference: str | None) -> str | None:
    """The workspace or session that a memory of this mode belongs to. None for a global one."""
    if mode == Mode.WORKSPACE:
        if workspace := team_workspaces.name_for(caller, caller.workspace_for(reference)):
            return workspace
        raise InvalidError(
            "No workspace is named; give its git remote as the reference, or in X-Mii-Workspace."
        )
    return caller.session_for(reference) if mode == Mode.SESSION else None
