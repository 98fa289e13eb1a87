"""Searching, in three steps: rank, check the files, claim."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from django.db import connection

from memories import budget, corrections, database, files, indexing, limits, model, times
from memories.errors import InvalidError
from memories.models import Ledger, Memory, Shelf
from memories.records import Found, Hit, Query, State
from memories.search import engine, passages, ranking
from memories.search.analysis import query_terms
from memories.search.documents import Request
from memories.store import Caller
from weights.encoder import Embedding, Encoder

BEYOND_PAGE = 10
"""Feedback and corrections can lift a memory onto the page from this far below it."""
FILL_SECONDS = 3
"""How long a search first spends on memories that have no vectors yet."""


@dataclass
class Candidate:
    memory: Memory
    parts: dict[str, float]
    position: int = 0
    related: bool = True

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def search(caller: Caller, query: Query) -> Found:
    query = _checked(query)
    notices: list[str] = []
    encoder = _ready_encoder(notices) if query.text else None
    now = times.now()

    ranked = _rank(caller, query, encoder, now, excluded=())
    if any(
        files.fault(caller, expiry)
        for each in ranked
        if (expiry := each.memory.expiry) and expiry.path
    ):
        # Files that fail may have crowded out a match, so all of them are left out before the cut.
        failing = files.failing(
            caller, Memory.objects.visible_to(caller).within(caller, query.scope)
        )
        ranked = _rank(caller, query, encoder, now, excluded=failing)
    return _claim(ranked[query.offset :], query, notices, now)


def _checked(query: Query) -> Query:
    if not 0 <= query.limit <= limits.PAGE_SIZE:
        raise InvalidError(
            f"The limit must be from 1 to {limits.PAGE_SIZE:,}; use offset for more."
        )
    if not 0 <= query.offset < limits.LARGEST_INTEGER:
        raise InvalidError("The offset must be a whole number, from 0 up.")
    return replace(
        query,
        text=limits.checked("query", query.text, limits.QUERY_BYTES).strip(),
        tags=limits.clean_tags(query.tags),
        negative_tags=limits.clean_tags(query.negative_tags),
        limit=max(query.limit, 1),
    )


def _ready_encoder(notices: list[str]) -> Encoder | None:
    encoder = model.encoder_for(notices, searching=True)
    if encoder and (waiting := indexing.fill(encoder, FILL_SECONDS)):
        notices.append(
            f"{waiting:,} memories have no vectors yet and were searched by keyword only;"
            " `mii-memory reindex` makes them all."
        )
    return encoder


def _rank(
    caller: Caller, query: Query, encoder: Encoder | None, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    """Everything up to the end of the page."""
    end = query.offset + query.limit
    if not query.text:
        return _newest(caller, query, now, excluded)

    embedding: Embedding | None = encoder.embed([query.text])[0] if encoder else None
    with engine.current() as index:
        if encoder and encoder.identity != index.state.model:
            embedding = None
        shelves = Shelf.objects.visible_to(caller).within(caller, query.scope)
        request = Request(
            query.text,
            list(shelves.values_list("id", flat=True)),
            now.timestamp(),
            end + BEYOND_PAGE,
            query.tags,
            query.negative_tags,
            excluded,
        )
        matches = index.search(request, embedding)
        rows = (
            Memory.objects.visible_to(caller).whole().in_bulk([each.document for each in matches])
        )

    matches = [match for match in matches if match.document in rows]
    ranked = [
        Candidate(rows[each.document], each.parts, each.position, each.related) for each in matches
    ]
    for each in ranked:
        each.parts["feedback"] = ranking.feedback(
            each.memory.positive_score, each.memory.negative_score
        )
    _lift_corrections(ranked, matches, query.text)
    related = [each for each in ranked if each.related]
    return sorted(related, key=lambda each: (-each.score, -each.memory.id))[:end]


def _newest(
    caller: Caller, query: Query, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    memories = Memory.objects.visible_to(caller).within(caller, query.scope).live(now)
    found = memories.tagged(query.tags).without(excluded).newest_first(query.negative_tags).whole()
    penalty = ranking.WEIGHTS["negative_tags"]
    return [
        Candidate(
            memory, {"negative_tags": penalty * len({*memory.tag_names} & {*query.negative_tags})}
        )
        for memory in found[: query.offset + query.limit]
    ]


def _lift_corrections(
    ranked: Sequence[Candidate], matches: Sequence[engine.Match], text: str
) -> None:
    """Put each correction just above what it corrects."""
    ranked = ranked[: corrections.MOST_COMPARED]
    if len(ranked) < 2:
        return
    vectors = np.array([match.vector for match in matches[: len(ranked)]])
    cosines = vectors @ vectors.T
    terms = frozenset(query_terms(text))
    statements = [corrections.Statement(each.memory.content) for each in ranked]
    # Oldest first, so that the correction of a correction ends on top.
    by_age = sorted(
        range(len(ranked)), key=lambda at: (ranked[at].memory.created_at, ranked[at].memory.id)
    )
    for age, at in enumerate(by_age):
        new = ranked[at]
        for other in by_age[:age]:
            old, cosine = ranked[other], float(cosines[at, other])
            if cosine < corrections.CHANGE or not old.related or not _comparable(new, old):
                continue
            lead = old.score - new.score
            if lead >= 0 and corrections.corrects(
                statements[at], statements[other], cosine, terms, lead
            ):
                new.parts["correction"] = new.parts.get("correction", 0) + lead + 0.001
                new.related = True


def _comparable(new: Candidate, old: Candidate) -> bool:
    return (
        new.memory.workspace_id == old.memory.workspace_id
        and new.memory.session == old.memory.session
        and new.parts["negative_tags"] >= old.parts["negative_tags"]
    )


def _claim(page: Sequence[Candidate], query: Query, notices: list[str], now: datetime) -> Found:
    """Spend a use of each hit that is still there to be had, and that fits the reply."""
    if not page:
        return Found([], notices)
    limited = {each.memory.id: each.memory for each in page if each.memory.uses_left is not None}
    with database.writing(durable=bool(limited)):
        hits = [_hit(each, query) for each in _still_there(page)]
        found = budget.fit(Found(hits, notices), query.max_characters)
        used_at = connection.ops.adapt_datetimefield_value(now)
        with connection.cursor() as cursor:
            cursor.executemany(
                "UPDATE memories_memory SET usage_count = usage_count + 1,"
                " positive_score = positive_score + %s, last_used_at = %s WHERE id = %s",
                [(1 / rank, used_at, hit.record.id) for rank, hit in enumerate(found.hits, 1)],
            )
        spent = [hit.record.id for hit in found.hits if hit.record.id in limited]
        if used_up := [each for each in spent if limited[each].uses_left == 1]:
            indexing.put(list(Memory.objects.whole().filter(id__in=used_up)))
        Ledger.advance()
    return found


def _still_there(page: Sequence[Candidate]) -> list[Candidate]:
    """Those that no other process has closed or used up since, with their present counters."""
    rows = database.execute(
        "SELECT id, state, usage_count, positive_score, negative_score FROM memories_memory"
        " WHERE id IN (SELECT value FROM json_each(%s))",
        json.dumps([each.memory.id for each in page]),
    )
    counters = {row[0]: row[2:] for row in rows if row[1] == State.LIVE}
    kept = []
    for each in page:
        memory = each.memory
        if memory.id in counters:
            memory.usage_count, memory.positive_score, memory.negative_score = counters[memory.id]
            if memory.uses_left != 0:
                kept.append(each)
    return kept


def _hit(candidate: Candidate, query: Query) -> Hit:
    content, passage = candidate.memory.content, None
    if query.text and len(spans := passages.split(content)) > 1:
        passage = content[slice(*spans[min(candidate.position, len(spans) - 1)])].strip()
    parts = candidate.parts if query.explain else {}
    return Hit(candidate.memory.record(), candidate.score, parts, passage)
