"""Searching, in three steps: rank, check the files, claim."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from django.db import connection

from memories import (
    budget,
    corrections,
    database,
    files,
    indexing,
    limits,
    model,
    rows,
    shelves,
    times,
)
from memories.errors import InvalidError
from memories.models import Ledger, Memory
from memories.records import Found, Hit, Query, Record, State
from memories.search import engine, passages, ranking
from memories.search.analysis import query_terms
from memories.search.documents import Request
from memories.store import Caller
from weights.encoder import Embedding, Encoder, Floats

BEYOND_PAGE = 5
"""Feedback and corrections can lift a memory from this far below the page, or below the tenth."""
FILL_SECONDS = 3
"""How long a search first spends on memories that have no vectors yet."""

Asked = tuple[Encoder, Embedding]


@dataclass
class Candidate:
    record: Record
    parts: dict[str, float]
    position: int = 0
    related: bool = True

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def search(caller: Caller, query: Query) -> Found:
    query = _checked(query)
    notices: list[str] = []
    asked = _embed(query.text, notices) if query.text else None
    now = times.now()

    def rank(excluded: Collection[int]) -> list[Candidate]:
        if query.text:
            return _best(caller, query, asked, now, excluded)
        return _newest(caller, query, now, excluded)

    ranked = rank(excluded=())
    expiries = (each.record.body.expiration for each in ranked)
    if any(files.fault(caller, expiry) for expiry in expiries if expiry and expiry.path):
        # Files that fail may have crowded out a match, so all of them are left out before the cut.
        ranked = rank(
            files.failing(caller, Memory.objects.visible_to(caller).within(caller, query.scope))
        )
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


def _embed(text: str, notices: list[str]) -> Asked | None:
    with model.optional(notices, searching=True):
        encoder = model.encoder()
        if waiting := indexing.fill(encoder, FILL_SECONDS):
            notices.append(
                f"{waiting:,} memories have no vectors yet and were searched by keyword only;"
                " `mii-memory reindex` makes them all."
            )
        return encoder, encoder.embed([text])[0]
    return None


def _best(
    caller: Caller, query: Query, asked: Asked | None, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    """Everything up to the end of the page."""
    end = query.offset + query.limit
    with engine.current() as index:
        request = Request(
            query.text,
            shelves.within(caller, query.scope),
            now.timestamp(),
            max(end, 10) + BEYOND_PAGE,
            query.tags,
            query.negative_tags,
            excluded,
        )
        matches = index.search(
            request, asked[1] if asked and index.state.made_by(asked[0]) else None
        )
        records = rows.records(match.document for match in matches)

    ranked = []
    for match in matches:
        record = records[match.document]
        feedback = ranking.feedback(record.positive_score, record.negative_score)
        ranked.append(
            Candidate(record, match.parts | {"feedback": feedback}, match.position, match.related)
        )
    if compared := [match.vector for match in matches[: corrections.MOST_COMPARED]]:
        _lift_corrections(ranked, np.array(compared), query.text)
    related = [each for each in ranked if each.related]
    return sorted(related, key=lambda each: (-each.score, -each.record.id))[:end]


def _newest(
    caller: Caller, query: Query, now: datetime, excluded: Collection[int]
) -> list[Candidate]:
    memories = Memory.objects.visible_to(caller).within(caller, query.scope).live(now)
    found = memories.tagged(query.tags).without(excluded).newest_first(query.negative_tags)
    with database.reading():
        ids = list(found.values_list("id", flat=True)[: query.offset + query.limit])
        records = rows.records(ids)
    penalty, demoted = ranking.WEIGHTS["negative_tags"], set(query.negative_tags)
    return [
        Candidate(
            records[each], {"negative_tags": penalty * len(demoted & {*records[each].body.tags})}
        )
        for each in ids
    ]


def _lift_corrections(ranked: Sequence[Candidate], vectors: Floats, text: str) -> None:
    """Put each correction just above what it corrects. `vectors` are those of the first few."""
    # Oldest first, so that the correction of a correction ends on top.
    by_age = sorted(
        range(len(vectors)), key=lambda at: (ranked[at].record.stated_at, ranked[at].record.id)
    )
    cosines = np.tril(vectors[by_age] @ vectors[by_age].T, -1)
    terms = frozenset(query_terms(text))
    candidates = [ranked[at] for at in by_age]
    statements = [corrections.Statement(each.record.body.content) for each in candidates]
    scores = [each.score for each in candidates]
    for newer, older in np.argwhere(cosines >= corrections.CHANGE).tolist():
        new, old = candidates[newer], candidates[older]
        lead = scores[older] - scores[newer]
        if (
            lead >= 0
            and _comparable(new, old)
            and corrections.corrects(
                statements[newer], statements[older], cosines[newer, older], terms, lead
            )
        ):
            new.parts["correction"] = new.parts.get("correction", 0) + lead + 0.001
            new.related, scores[newer] = True, new.score


def _comparable(new: Candidate, old: Candidate) -> bool:
    """What holds in one workspace or session says nothing about another."""
    first, second = new.record.body, old.record.body
    return (
        old.related
        and (first.mode != second.mode or first.mode_ref == second.mode_ref)
        and new.parts["negative_tags"] >= old.parts["negative_tags"]
    )


def _claim(page: Sequence[Candidate], query: Query, notices: list[str], now: datetime) -> Found:
    """Spend a use of each hit that is still there to be had, and that fits the reply."""
    if not page:
        return Found([], notices)
    with database.writing(durable=any(each.record.uses_left is not None for each in page)):
        hits = [_hit(each, query) for each in _still_there(page)]
        found = budget.fit(Found(hits, notices), query.max_characters)
        used_at = connection.ops.adapt_datetimefield_value(now)
        database.execute_many(
            "UPDATE memories_memory SET usage_count = usage_count + 1,"
            " positive_score = positive_score + ?, last_used_at = ? WHERE id = ?",
            [(1 / rank, used_at, hit.record.id) for rank, hit in enumerate(found.hits, 1)],
        )
        if used_up := [hit.record.id for hit in found.hits if hit.record.uses_left == 1]:
            indexing.put(list(Memory.objects.whole().filter(id__in=used_up)))
        Ledger.advance()
    return found


def _still_there(page: Sequence[Candidate]) -> list[Candidate]:
    """Those that no other process has closed or used up since, with their present counters."""
    present = database.execute(
        "SELECT id, version, usage_count FROM memories_memory"
        " WHERE id IN (SELECT value FROM json_each(?))",
        json.dumps([each.record.id for each in page]),
    )
    seen = {(each.record.id, each.record.version, each.record.usage_count) for each in page}
    if seen == set(present):
        return list(page)
    records = rows.records(each.record.id for each in page)
    return [
        replace(each, record=record)
        for each in page
        if (record := records.get(each.record.id))
        and record.body.state == State.LIVE
        and record.uses_left != 0
    ]


def _hit(candidate: Candidate, query: Query) -> Hit:
    content, passage = candidate.record.body.content, None
    if query.text and len(spans := passages.split(content)) > 1:
        passage = content[slice(*spans[min(candidate.position, len(spans) - 1)])].strip()
    parts = candidate.parts if query.explain else {}
    return Hit(candidate.record, candidate.score, parts, passage)
