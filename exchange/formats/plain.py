"""A JSON object with `content` and `tags`, and perhaps the other keys that `get` prints."""

import hashlib
import json

from exchange.items import Incoming
from exchange.values import Values, storable
from memories import drafts, expirations, history, limits, times
from memories.models import Memory
from memories.records import Body, Mode
from memories.store import Caller

# These describe a search, or a place in another store.
IGNORED = ("id", "score", "relevance", "passage", "explain")


def read(caller: Caller, where: str, values: Values) -> Incoming:
    dated = values.instant("created_at")
    created_at = dated or times.now()
    mode = Mode.parse("mode", values.text("mode") or Mode.GLOBAL)
    row = counters(values)
    for key in IGNORED:
        values.take(key)
    body = Body(
        content=limits.required("content", values.text("content")),
        tags=drafts.required_tags(values.texts("tags"), limited=False),
        created_at=created_at,
        mode=mode,
        mode_ref=drafts.reference_for(caller, mode, values.text("mode_ref")),
        metadata=values.text("metadata") or None,
        expiration=expirations.parse(
            caller, values.text("expiration_condition"), values.text("expiration_value"), created_at
        ),
        owner=caller.member,
        extra=storable("line", values.rest()),
    )
    identity = [history.to_json(history.statement(body)), str(dated), body.extra]
    origin = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]
    return Incoming(where, body, row, origin=origin, dated=dated is not None)


def counters(values: Values) -> Memory:
    return Memory(
        positive_score=values.number("positive_score"),
        negative_score=values.number("negative_score"),
        usage_count=values.count("usage_count"),
        last_used_at=values.instant("last_used_at"),
        restated_at=values.instant("restated_at"),
    )
