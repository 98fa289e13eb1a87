"""From what a caller typed to the body of a memory."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memories import limits
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.models import Ledger
from memories.records import Body, Draft, Kind, Mode, NamedFile, Visibility, Writer
from memories.rules import expirations, file_checks
from memories.text.credentials import refuse_credentials


def new_body(caller: Caller, draft: Draft, now: datetime) -> Body:
    blank = Body("", (), now, owner=caller.member, written_by=caller.kind)
    whole = replace(draft, content=draft.content or "", tags=draft.tags or ())
    body = revised(caller, blank, whole, now)
    return body if draft.visibility else replace(body, visibility=usual_visibility(caller, body))


def usual_visibility(caller: Caller, body: Body) -> str:
    shared = body.mode == Mode.WORKSPACE and in_team(caller)
    return (Visibility.TEAM if shared else Visibility.PRIVATE).value


def in_team(caller: Caller) -> bool:
    return bool(caller.client or Ledger.first_admin())


def revised(caller: Caller, body: Body, draft: Draft, now: datetime, uses: int = 0) -> Body:
    """`body` with the fields that `draft` gives, checked."""
    before = body
    if draft.content is not None:
        content = limits.required("content", draft.content, limits.CONTENT_BYTES)
        body = replace(body, content=content)
    body = _described(caller, body, draft)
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
            title=draft.title and body.title,
            source=draft.source and body.source,
            tag=" ".join(draft.tags or ()),
            reference=draft.mode_ref and body.mode_ref,
            expiration_value=(draft.expiration_value or "")[: limits.REFERENCE_BYTES],
        )
    if draft.expiration_condition or draft.expiration_value:
        condition = draft.expiration_condition or (
            body.expiration.condition if body.expiration else None
        )
        value, fingerprint = draft.expiration_value, draft.expiration_fingerprint
        expiry = expirations.parse(caller, condition, value, now, uses, fingerprint)
        body = replace(body, expiration=expiry)
    body = attributed(body, before, caller.kind)
    return restated(caller, body) if body.text != before.text else body


def attributed(body: Body, before: Body, editor: str) -> Body:
    """A person takes a memory over only by rewording it; an agent, by changing what it claims."""
    claims = ("content",) if editor == Writer.PERSON else ("text", "source", "kind", "metadata")
    if any(getattr(body, name) != getattr(before, name) for name in claims):
        body = replace(body, written_by=editor)
    stands = (
        editor != Writer.PERSON
        and body.disputed
        and body.verdict
        and body.verdict.by == Writer.PERSON
    )
    return replace(body, verdict=None) if body.text != before.text and not stands else body


def restated(caller: Caller, body: Body) -> Body:
    """`body` as a claim about the files as they are now."""
    named = file_checks.Checker(caller).as_now(body.files, shared=body.shared)
    return replace(body, files=named, written_at_commit=caller.workspace.head())


def _described(caller: Caller, body: Body, draft: Draft) -> Body:
    if draft.kind:
        body = replace(body, kind=Kind.parse("kind", draft.kind))
    if draft.visibility:
        body = replace(body, visibility=Visibility.parse("visibility", draft.visibility))
    if draft.title is not None:
        title = limits.checked("title", draft.title, limits.TITLE_BYTES)
        body = replace(body, title=" ".join(title.split()))
    if draft.source is not None:
        source = limits.checked("source", draft.source, limits.REFERENCE_BYTES)
        body = replace(body, source=source.strip())
    if draft.files is not None:
        body = replace(body, files=_named(caller, body, _listed("file", draft.files)))
    if draft.commits is not None:
        commits = tuple(each.lower() for each in _listed("commit", draft.commits))
        if not all(re.fullmatch("[0-9a-f]{7,64}", each) for each in commits):
            raise InvalidError("A commit must be a hash of at least 7 hex digits; give its hash.")
        body = replace(body, commits=commits)
    return body


def _named(caller: Caller, body: Body, paths: Sequence[str]) -> tuple[NamedFile, ...]:
    """A path that the memory already names stays as it is, and so stays stale if it is."""
    known, checker, named = (
        {each.path: each for each in body.files},
        file_checks.Checker(caller),
        [],
    )
    for path in paths:
        [file] = checker.as_now([file_checks.resolved(caller, path)])
        if path not in known and file.fingerprint == file_checks.GONE:
            refuse_credentials(file=path)
            raise InvalidError(f"The file {file.path} does not exist; check its path.")
        named.append(known.get(path, file))
    return tuple(dict.fromkeys(named))


def _listed(name: str, texts: Sequence[str]) -> list[str]:
    if len(texts) > limits.FILE_COUNT:
        raise InvalidError(f"There are more {name}s than the limit of {limits.FILE_COUNT}.")
    checked = (limits.checked(name, each, limits.REFERENCE_BYTES).strip() for each in texts)
    return list(dict.fromkeys(filter(None, checked)))


def required_tags(tags: Sequence[str], *, limited: bool = True) -> tuple[str, ...]:
    if cleaned := limits.clean_tags(tags, limited=limited):
        return cleaned
    raise InvalidError("The tags are missing; give at least one.")


def reference_for(caller: Caller, mode: str, reference: str | None) -> str | None:
    if mode == Mode.WORKSPACE:
        if named := caller.workspace_for(reference).reference:
            return named
        raise InvalidError("No workspace is named; send its git remote in X-Mii-Workspace.")
    return caller.session_for(reference) if mode == Mode.SESSION else None
