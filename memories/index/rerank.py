"""From a text to ranked memories. Nothing here counts as a use."""

from collections.abc import Callable, Collection, Mapping, Sequence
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

FIRST_STRETCH = 10
GROWTH = 6
"""Hits are ranked in stretches: the first 10, the rest of the first 60, of the first 360..."""
BEYOND_STRETCH = 5
"""Feedback and corrections can lift a memory into a stretch from this far below it."""
MOST_EMBEDDED = 500
"""A search of the past runs the model on at most so many earlier texts."""

Asked = tuple[Encoder, Embedding]
"""The model, and what it made of the query."""


@dataclass
class Candidate:
    """A memory that a search may return, with the parts of its score."""

    record: Record
    parts: dict[str, float]
    position: int = 0
    """Which of its passages matched best."""
    related: bool = True

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def hit(self, *, searched: bool, explain: bool) -> Hit:
        """The hit to return. After a search, a long memory's has the passage that matched."""
        content, passage = self.record.body.text, None
        if searched and len(spans := passages.split(content)) > 1:
            passage = content[slice(*spans[min(self.position, len(spans) - 1)])].strip()
        return Hit(self.record, self.score, self.parts if explain else {}, passage)


def embed(text: str, notices: list[str], fill_seconds: float) -> Asked | None:
    """Run the model on a query. If it fails, add a notice and return None.

    First spends up to `fill_seconds` on memories that have no vectors yet.
    """
    with embedder.optional(notices, searching=True):
        encoder = embedder.encoder()
        if waiting := indexing.fill_for(encoder, fill_seconds).waiting:
            notices.append(
                f"{waiting:,} memories have no vectors yet and were searched by keyword only;"
                " `mii-memory reindex` makes them all."
            )
        return encoder, encoder.embed([text])[0]
    return None


def listed(record: Record, negative_tags: Collection[str]) -> Candidate:
    """A memory in the list that an empty query gives, which only negative tags score."""
    return Candidate(record, {"negative_tags": demotion(record, negative_tags)})


def demotion(record: Record, negative_tags: Collection[str]) -> float:
    """What the memory's score loses for having some of these tags."""
    return ranking.WEIGHTS["negative_tags"] * len({*negative_tags} & {*record.body.tags})


def best(
    request: Request,
    asked: Asked | None,
    earlier: Mapping[int, Record] | None = None,
    reworded: Sequence[Record] = (),
    to_exclude: Callable[[Sequence[Candidate]], Collection[int]] = lambda ranked: (),
) -> list[Candidate]:
    """The memories that match best, in an order that does not depend on how many are wanted.

    A wider search looks at more memories, and can rank the same ones differently. So it only adds
    to the hits of the narrower one before it, and pages never repeat or skip a hit.

    `earlier` stands in for stored records, and the index lacks the text of the `reworded` ones.
    `to_exclude` looks at a ranking, and names any memories that it must be made again without.
    """
    made = _embed_again(request.text, asked, reworded)
    hits: dict[int, Candidate] = {}
    size = FIRST_STRETCH
    while True:
        ranked = _ranked(replace(request, wanted=size), asked, earlier or {}, reworded, made)
        if not request.excluded and (excluded := to_exclude(ranked)):
            request = replace(request, excluded=excluded)
            continue
        new = [each for each in ranked if each.record.id not in hits]
        hits |= {each.record.id: each for each in new[: size - len(hits)]}
        if len(hits) >= request.wanted or len(ranked) < size:
            return list(hits.values())[: request.wanted]
        size *= GROWTH


def _ranked(
    request: Request,
    asked: Asked | None,
    earlier: Mapping[int, Record],
    reworded: Sequence[Record],
    made: Vectors | None,
) -> list[Candidate]:
    """Search the index once, and add what only the memories' own rows know to each score."""
    with engine.current() as index:
        query = asked[1] if asked and index.state.made_by(asked[0]) else None
        searched = index
        if reworded:
            documents = [_document(each) for each in reworded]
            overlay = Overlay(index.arrays, index.state, documents, made if query else None)
            searched = engine.Engine(index.state, overlay)
        matches = searched.search(replace(request, wanted=request.wanted + BEYOND_STRETCH), query)
        records = load.records(match.document for match in matches) | dict(earlier)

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
    """The part of a score that comes from being confirmed or disputed.

    An agent's verdict counts half. Only the last verdict counts, so they cannot add up.
    """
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
    """An earlier text as a document. A search of the past picks by id, so any shelf will do."""
    body = record.body
    return Document(record.id, body.text, body.tags, 0, body.created_at.timestamp())


def _lift_corrections(ranked: Sequence[Candidate], vectors: Floats, text: str) -> None:
    """Put each correction just above what it corrects. `vectors` are those of the first few."""
    # Oldest first, so that the correction of a correction ends on top.
    by_age = sorted(
        range(len(vectors)), key=lambda at: (ranked[at].record.stated_at, ranked[at].record.id)
    )
    # The lower triangle has each pair once, with the newer memory as its row.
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
    """Whether `new` may correct `old` at all, whatever the two say.

    A disputed memory corrects nothing, and only a person's corrects an anchor. What holds in one
    workspace or session says nothing about another, and no correction undoes a negative tag.
    """
    newer_body, older_body = new.record.body, old.record.body
    return (
        old.related
        and not newer_body.disputed
        and (newer_body.written_by == Writer.PERSON or not older_body.anchored)
        and (newer_body.mode != older_body.mode or newer_body.mode_ref == older_body.mode_ref)
        and new.parts["negative_tags"] >= old.parts["negative_tags"]
    )
