"""From a text to ranked memories. Nothing here counts as a use."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np

from memories.index import corrections, embedder, indexing, similarity, statements
from memories.records import Hit, Record, Writer
from memories.search import engine, passages, ranking, shortlist
from memories.search.analysis import keywords, query_terms
from memories.search.arrays import IndexArrays
from memories.search.documents import Document, Request
from memories.search.overlay import Overlay
from memories.search.vectors import Vectors
from memories.search.vectors import embed as embed_documents
from memories.storage import conflicts, load
from weights.encoder import Embedding, Encoder, Floats

FIRST_STRETCH = 10
GROWTH = 6
"""Hits are ranked in stretches: the first 10, the rest of the first 60, of the first 360..."""
BEYOND_STRETCH = 5
"""Feedback and corrections can lift a memory into a stretch from this far below it."""
MOST_COMPARED = 15
MOST_CORRECTED = 5
"""Of a search's first 15 hits, any may be found to correct one of the first 5 without a pair."""
DATE_LEAD = 0.05
"""A memory that gains this much more than another from the query's date is the one asked about."""
JUST_ABOVE = 0.001
"""How much more a correction scores than the memory that it corrects."""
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
    vector: Floats | None = field(default=None, compare=False)
    """That passage's. A memory that came in only as a correction has none."""
    corrects: Collection[int] = ()
    """The ids of the other candidates that it was found to correct."""

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def hit(self, *, searched: bool, explain: bool) -> Hit:
        """The hit to return. After a search, a long memory's has the passage that matched."""
        content, passage = self.record.body.text, None
        if searched and len(spans := passages.split(content)) > 1:
            passage = content[slice(*spans[min(self.position, len(spans) - 1)])].strip()
        return Hit(self.record, self.score, self.parts if explain else {}, passage)


Correction = tuple[Candidate, Candidate]
"""A newer memory, and an older one that it seems to replace."""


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


def corrections_first(ranked: Sequence[Candidate]) -> list[Candidate]:
    """A ranking whose scores have changed, with each correction above what it corrects again."""
    by_id = {each.record.id: each for each in ranked}
    known = [(new, by_id[old]) for new in ranked for old in new.corrects if old in by_id]
    # A correction that led anyway has not been looked for yet.
    compared = [each for each in ranked[:MOST_COMPARED] if each.vector is not None]
    vectors = np.array([each.vector for each in compared])
    guessed = _guessed(compared, vectors) if compared else []
    _lift([*guessed, *known])
    # Without rounding, the sum of a score's parts could put equal scores in another order.
    return sorted(ranked, key=lambda each: -round(each.score, 9))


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
        ranked = [_candidate(match, records[match.document]) for match in matches]
        vectors = np.array([match.vector for match in matches[:MOST_COMPARED]])
        guessed = _guessed(ranked, vectors) if len(vectors) else []
        paired = _paired(ranked, searched.arrays, request, earlier, {each.id for each in reworded})
    _lift([*guessed, *paired])
    related = [each for each in ranked if each.related]
    return sorted(related, key=lambda each: (-each.score, -each.record.id))[: request.wanted]


def _candidate(match: engine.Match, record: Record) -> Candidate:
    feedback = ranking.feedback(record.positive_score, record.negative_score)
    parts = match.parts | {"feedback": feedback, "verdict": _verdict(record)}
    return Candidate(record, parts, match.position, match.related, match.vector)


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


def _paired(
    ranked: list[Candidate],
    arrays: IndexArrays,
    request: Request,
    earlier: Mapping[int, Record],
    reworded: Collection[int],
) -> list[Correction]:
    """The open pairs of these memories. A newer one that the search missed is added to `ranked`.

    It still has to pass the request's filters. A pair says nothing of the `reworded` texts.
    """
    by_id = {each.record.id: each for each in ranked}
    found = []
    unfollowed = list(ranked)
    while marked := [each.record.id for each in unfollowed if each.record.maybe_replaced_by]:
        pairs = [
            (newer, older)
            for newer, older in conflicts.open_pairs(marked)
            if newer not in reworded and older not in reworded
        ]
        unfollowed = []
        for record in _allowed({newer for newer, _ in pairs} - by_id.keys(), arrays, request):
            then = earlier.get(record.id, record)
            parts = dict.fromkeys(ranked[0].parts, 0.0)
            parts["negative_tags"] = demotion(then, request.demoted_labels)
            by_id[record.id] = Candidate(then, parts, related=False)
            unfollowed.append(by_id[record.id])
        ranked += unfollowed
        found += [(by_id[newer], by_id[older]) for newer, older in pairs if newer in by_id]
    return found


def _allowed(ids: Collection[int], arrays: IndexArrays, request: Request) -> list[Record]:
    """Those of these memories that pass the request's filters."""
    if not ids:
        return []
    passing = shortlist.visible(arrays, request) & np.isin(arrays["document"], list(ids))
    return list(load.records({*arrays["document"][passing].tolist()}).values())


def _guessed(ranked: Sequence[Candidate], vectors: Floats) -> list[Correction]:
    """The corrections among the first hits that no pair records. `vectors` has a row for each hit.

    A memory has no pair if it was imported, is of another scope, or only may be a correction.
    """
    cosines = (vectors @ vectors.T).tolist()
    stated = [similarity.order_stated(each.record) for each in ranked[: len(vectors)]]
    # Reading costs the most, so a hit is read only if it could pass a claim among the first few.
    claims = [at for at, each in enumerate(ranked[:MOST_CORRECTED]) if _is_claim(each)]
    found = []
    for at, new in enumerate(ranked[: len(vectors)]):
        passable = [
            other
            for other in claims
            if cosines[at][other] >= corrections.UNRELATED
            and stated[other] < stated[at]
            and _may_pass(new, ranked[other])
        ]
        if not passable:
            continue
        near = _nearest_earlier(at, cosines[at], stated)
        passed = [other for other in near if other in passable]
        if not (passed and _is_claim(new)):
            continue
        text = new.record.body.content
        older = {
            other: similarity.Neighbour.of(ranked[other].record, cosines[at][other])
            for other in near
        }
        others = similarity.without_repeats(text, list(older.values()))
        for other in passed:
            # Between neighbours a wrong guess costs one place, so a smaller chance will do.
            enough = corrections.PLAUSIBLE if other == at - 1 else corrections.LIKELY
            if similarity.chance_of_replacing(text, older[other], others, enough) >= enough:
                found.append((new, ranked[other]))
    if not found:
        return []
    kept = conflicts.kept_pairs([new.record.id for new, _ in found])
    return [(new, old) for new, old in found if {new.record.id, old.record.id} not in kept]


def _is_claim(candidate: Candidate) -> bool:
    return statements.read(candidate.record.body.content).is_claim


def _nearest_earlier(
    at: int, cosines: Sequence[float], stated: Sequence[tuple[datetime, int]]
) -> list[int]:
    """The places of the few hits that the one at `at` could replace, nearest first."""
    earlier = [
        other
        for other, cosine in enumerate(cosines)
        if cosine >= corrections.UNRELATED and stated[other] < stated[at]
    ]
    return sorted(earlier, key=cosines.__getitem__, reverse=True)[: similarity.MOST_JUDGED]


def _may_pass(new: Candidate, old: Candidate) -> bool:
    """Whether `old` is ahead, and not because the query spells out a path or a number of it."""
    return old.score >= new.score and old.parts["literals"] <= new.parts["literals"]


def _lift(found: Sequence[Correction]) -> None:
    """Put each correction just above what it corrects."""
    # Oldest first, so that the correction of a correction ends on top.
    for new, old in sorted(found, key=lambda each: similarity.order_stated(each[0].record)):
        if _comparable(new, old):
            new.related = True
            new.corrects = {*new.corrects, old.record.id}
            if (lead := old.score - new.score) >= 0:
                new.parts["correction"] = new.parts.get("correction", 0) + lead + JUST_ABOVE


def _comparable(new: Candidate, old: Candidate) -> bool:
    """Whether `new` may correct `old` at all, whatever the two say.

    A disputed memory corrects nothing, and only a person's corrects an anchor. What holds in one
    workspace or session says nothing about another, and no correction undoes a negative tag.
    A query that names the older one's date asks what was so then.
    """
    newer_body, older_body = new.record.body, old.record.body
    return (
        old.related
        and not newer_body.disputed
        and (newer_body.written_by == Writer.PERSON or not older_body.anchored)
        and (newer_body.mode != older_body.mode or newer_body.mode_ref == older_body.mode_ref)
        and new.parts["negative_tags"] >= old.parts["negative_tags"]
        and old.parts["date"] - new.parts["date"] < DATE_LEAD
    )
