"""Memories as records, by id.

Every search reads twenty or so. Through the ORM that took longer than the model does, so this is
plain SQL. The ids must come from a query that started at `visible_to`.
"""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from memories.database import execute
from memories.models.memory import JSON_FIELDS
from memories.records import Body, Expiry, Record
from memories.text.codec import decode

# A plus keeps a column from Django's converters, which are slower than _utc.
_SELECT = """
    SELECT m.id, m.uuid, m.version, +m.updated_at, +m.restated_at,
        m.positive_score, m.negative_score, m.usage_count,
        m.content, m.tag_names, +m.created_at, m.mode, coalesce(w.reference, nullif(m.session, '')),
        m.metadata, m.title, m.kind, m.source, m.state, +m.valid_from, +m.valid_to, m.superseded_by,
        +m.anchored, m.written_by, m.owner, m.visibility, m.extra,
        +m.last_used_at, m.written_at_commit, m.files, m.commits, m.verdict, m.proposal,
        (SELECT founder FROM memories_ledger),
        CASE WHEN (m.version > 1 OR m.proposal IS NOT NULL) AND m.visibility = 'team' THEN (
            SELECT actor FROM memories_event
            WHERE memory = m.uuid AND action IN ('edit', 'propose', 'import', 'sync')
            ORDER BY version DESC LIMIT 1
        ) END,
        e.condition, e.value, +e.starts_at, +e.ends_at, e.max_uses, e.path,
        coalesce(ew.reference, ''), e.fingerprint
    FROM memories_memory m
    LEFT JOIN memories_workspace w ON w.id = m.workspace_id
    LEFT JOIN memories_expiration e ON e.memory_id = m.id
    LEFT JOIN memories_workspace ew ON ew.id = e.workspace_id
    WHERE m.id IN (SELECT value FROM json_each(?))
"""


def records(ids: Iterable[int]) -> dict[int, Record]:
    return {row[0]: _record(row) for row in execute(_SELECT, json.dumps(list(ids)))}


def _record(row: tuple[Any, ...]) -> Record:
    (
        number, uuid, version, updated_at, restated_at, positive, negative, uses,
        content, tags, created_at, mode, mode_ref,
        metadata, title, kind, source, state, valid_from, valid_to, superseded_by,
        anchored, written_by, owner, visibility, extra,
        used_at, written_at_commit, files, commits, verdict, proposal, founder, editor,
        condition, value, starts_at, ends_at, *rest_of_expiry,
    ) = row  # fmt: skip
    body = Body(
        content=content,
        tags=tuple(json.loads(tags)),
        created_at=_utc(created_at),
        mode=mode,
        mode_ref=mode_ref,
        metadata=metadata,
        expiration=condition
        and Expiry(
            condition,
            value,
            starts_at and _utc(starts_at),
            ends_at and _utc(ends_at),
            *rest_of_expiry,
        ),
        title=title,
        kind=kind,
        source=source,
        state=state,
        valid_from=valid_from and _utc(valid_from),
        valid_to=valid_to and _utc(valid_to),
        superseded_by=superseded_by and UUID(superseded_by),
        anchored=bool(anchored),
        written_by=written_by,
        owner=owner,
        visibility=visibility,
        extra={} if extra == "{}" else json.loads(extra),
        written_at_commit=written_at_commit,
        files=_stored("files", files) if files else (),
        commits=_stored("commits", commits) if commits else (),
        verdict=verdict and _stored("verdict", verdict),
        proposal=proposal and _stored("proposal", proposal),
    )
    stated_at = _utc(restated_at or created_at)
    return Record(
        number, UUID(uuid), body, version, _utc(updated_at), stated_at, positive, negative, uses,
        last_used_at=used_at and _utc(used_at), author=owner or founder,
        edited_by="" if editor in (None, owner) else editor or founder,
    )  # fmt: skip


def _stored(name: str, text: str) -> Any:
    return decode(JSON_FIELDS[name], json.loads(text), name)


def _utc(stored: str) -> datetime:
    return datetime.fromisoformat(f"{stored}Z")
