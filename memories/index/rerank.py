"""From a text to ranked memories. Nothing here counts as a use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memories.index import corrections, embedder, indexing
from memories.records import Hit, Record, Writer
from memories.search import engine, passages, ranking
from memories.search.analysis import keywords, query_terms
from memories.search.documents import Document, Request
from memories.search.overlay import Overlay
from memories.search.vectors import Vectors
from memories.search.vectors import embed as embed_documents
from memories.storage import load
from weights.encoder import Embedding, Encoder, Floats

BEYOND_PAGE = 5
"""Feedback and corrections can lift a memory from this far below the page, or below the tenth."""
MOST_EMBEDDED = 500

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

    def hit(self, *, searched: bool, explain: bool) -> Hit:
        content, passage = self.record.body.text, None
        if searched and len(spans := passages.split(content)) > 1:
            passage = content[slice(*spans[min(self.position, len(spans) - 1)])].strip()
        return Hit(self.record, self.score, self.parts if explain else {}, passage)


def embed(text: str, notices: list[str], fill_seconds: float) -> Asked | None:
    """First spends up to `fill_seconds` on memories that have no vectors yet."""
    with embedder.optional(notices, searching=True):
        encoder = embedder.encoder()
        if waiting := indexing.fill(encoder, fill_seconds):
            notices.append(
                f"{waiting:,} memories have no vectors yet and were searched by keyword only;"
                " `mii-memory reindex` makes them all."
            )
        return encoder, encoder.embed([text])[0]
    return None


def best(
    request: Request,
    asked: Asked | None,
    earlier: Mapping[int, Record] | None = None,
    reworded: Sequence[Record] = (),
) -> list[Candidate]:
    """`earlier` stands in for stored records. The index lacks the text of the `reworded` ones."""
    made = _embed_again(request.text, asked, reworded)
    with engine.current() as stored:
        index, usable = stored, asked and stored.state.made_by(asked[0])
        if reworded:
            documents = [_document(each) for each in reworded]
            overlay = Overlay(stored.arrays, stored.state, documents, made if usable else None)
            index = engine.Engine(stored.state, overlay)
        matches = index.search(
            replace(request, wanted=max(request.wanted, 10) + BEYOND_PAGE),
            asked[1] if asked and usable else None,
        )
        records = load.records(match.document for match in matches) | {**(earlier or {})}

    ranked = []
    for match in matches:
        record = records[match.document]
        feedback = ranking.feedback(record.positive_score, record.negative_score)
        parts = match.parts | {"feedback": feedback, "verdict": _verdict(record)}
        ranked.append(Candidate(record, parts, match.position, match.related))
    if compared := [match.vector for match in matches[: corrections.MOST_COMPARED]]:
        _lift_corrections(ranked, np.array(compared), request.text)
    related = [each for each in ranked if each.related]
    return sorted(related, key=lambda each: (-each.score, -each.record.id))[: request.wanted]


def _verdict(record: Record) -> float:
    """An agent's counts half. Only the last one counts, so they cannot add up."""
    if not (verdict := record.body.verdict):
        return 0
    share = 1 if verdict.by == Writer.PERSON else 0.5
    return ranking.WEIGHTS["verdict"] * (share if verdict.confirmed else -share)


def _embed_again(text: str, asked: Asked | None, records: Sequence[Record]) -> Vectors | None:
    """Vectors for old texts. If there are very many, for those with most of the query's words."""
    if not (asked and records):
        return None
    terms = {*query_terms(text)}
    likely = sorted(records, key=lambda each: -len(terms & {*keywords(each.body.text)}))
    with embedder.optional([]):
        bodies = (each.body for each in likely[:MOST_EMBEDDED])
        return embed_documents(asked[0], ((each.text, each.tags) for each in bodies))
    return None


def _document(record: Record) -> Document:
    body = record.body
    return Document(record.id, body.text, body.tags, 0, body.created_at.timestamp())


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
        and not first.disputed
        and (first.written_by == Writer.PERSON or not second.anchored)
        and (first.mode != second.mode or first.mode_ref == second.mode_ref)
        and new.parts["negative_tags"] >= old.parts["negative_tags"]
    )
