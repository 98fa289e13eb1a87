"""Records as the JSON that every door prints."""

import json
import re
from dataclasses import replace
from typing import Any

from memories.fields import TEXT_FIELDS
from memories.records import EXPIRED, Found, Hit, Kind, Record, Saved, State, TagCounts, Writer
from memories.text.codec import encode
from memories.text.times import format_instant

_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


def compact(value: object) -> str:
    """One line of JSON, also for readers that split lines at Unicode's other line breaks."""
    line = _ENCODER.encode(value)
    if line.isascii():
        return line
    return re.sub("[\x80-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)


def hit_json(hit: Hit) -> dict[str, Any]:
    record, body = hit.record, hit.record.body
    shape = {
        "id": record.id,
        "content": body.content,
        "mode": body.mode,
        "mode_ref": body.mode_ref,
        "tags": list(body.tags),
        "score": round(hit.score, 4),
        "positive_score": round(record.positive_score, 6),
        "negative_score": round(record.negative_score, 6),
        "usage_count": record.usage_count,
        "metadata": body.metadata,
        "created_at": format_instant(body.created_at),
    }
    return (
        shape
        | _marks(record)
        | _those_set(
            passage=hit.passage,
            truncated=hit.truncated,
            reason=hit.reason,
            state=None if state_of(record) == State.LIVE else state_of(record),
            explain={name: round(value, 4) for name, value in hit.parts.items() if round(value, 4)},
        )
    )


def memory_json(record: Record) -> dict[str, Any]:
    body, expiry = record.body, record.body.expiration
    shape = hit_json(Hit(record))
    del shape["score"]
    shape |= {
        "expiration_condition": expiry and expiry.condition,
        "expiration_value": expiry and expiry.value,
        "state": state_of(record),
        "uuid": str(record.uuid),
        "version": record.version,
        "written_by": body.written_by,
        "updated_at": format_instant(record.updated_at),
    }
    return shape | _those_set(
        expired_because=record.expired,
        superseded_by=body.superseded_by and str(body.superseded_by),
        extra=body.extra,
        written_at_commit=body.written_at_commit,
        valid_from=encode(body.valid_from),
        verdict_by=body.verdict and body.verdict.by,
        proposes=body.proposal and body.proposal.action,
    )


def browsed_json(hit: Hit, *, searched: bool) -> dict[str, Any]:
    shape, expiry = hit_json(replace(hit, parts={})), hit.record.body.expiration
    score = shape.pop("score")
    shape["expiration_condition"] = expiry and expiry.condition
    shape["expiration_value"] = expiry and expiry.value
    return shape | ({"relevance": score} if searched else {})


def tags_json(tags: TagCounts) -> dict[str, Any]:
    listed = [{"tag": tag, "count": count} for tag, count in tags.counts.items()]
    return {"tags": listed} | _those_set(notice=" ".join(tags.notices))


def remarks_json(saved: Saved) -> dict[str, Any]:
    similar = [{"id": each.id, "content": summary(each.body.content)} for each in saved.similar]
    waits = saved.record.body.state == State.CANDIDATE
    return _those_set(
        state=waits and State.CANDIDATE.value, similar=similar, notice=" ".join(saved.notices)
    )


def saved_json(saved: Saved) -> dict[str, Any]:
    return memory_json(saved.record) | remarks_json(saved)


def found_json(found: Found) -> dict[str, Any]:
    shape = {"memories": [hit_json(hit) for hit in found.hits]}
    return shape | _those_set(omitted=found.omitted, notice=" ".join(found.notices))


def resident_json(record: Record) -> dict[str, Any]:
    """Short, since a context is paid for in every conversation."""
    body = record.body
    shape = {"id": record.id, "content": body.content, "mode": body.mode, "tags": list(body.tags)}
    created_at = format_instant(body.created_at.replace(microsecond=0))
    return shape | {"created_at": created_at} | _marks(record)


def context_json(found: Found) -> dict[str, Any]:
    shape = {"memories": [resident_json(hit.record) for hit in found.hits]}
    return shape | _those_set(omitted=found.omitted, notice=" ".join(found.notices))


def _marks(record: Record) -> dict[str, Any]:
    """What a reader needs in order to know how far to trust it."""
    body = record.body
    attributed = body.written_by == Writer.AGENT or body.source or body.anchored
    return _those_set(
        **{field.name: getattr(body, field.name) for field in TEXT_FIELDS},
        kind=body.kind != Kind.FACT and body.kind,
        written_by=attributed and body.written_by,
        author=record.author,
        edited_by=record.edited_by,
        visibility=(record.author or body.shared) and body.visibility,
        anchored=body.anchored,
        verdict=body.verdict and ("disputed" if body.disputed else "confirmed"),
        files=[each.path for each in body.files],
        commits=list(body.commits),
        stale=bool(record.stale),
        stale_because=record.stale,
        unchecked=record.unchecked,
        valid_to=encode(body.valid_to),
    )


def state_of(record: Record) -> str:
    return EXPIRED if record.expired and record.body.state == State.LIVE else record.body.state


def summary(text: str, length: int = 120) -> str:
    line = " ".join(text[: 2 * length].split())
    return line if len(line) <= length and len(text) <= 2 * length else f"{line[: length - 1]}…"


def _those_set(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
