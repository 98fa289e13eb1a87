"""Changing a finished ranking by what an LLM or a reranker said. Corrections stay on top."""

from collections.abc import Iterable, Sequence

from memories import limits
from memories.index import rerank
from memories.index.rerank import Candidate

REWORDING = -0.05
"""What a match of a rewording loses, since the LLM may have misunderstood the query."""


def merged(ranked: Sequence[Candidate], others: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    """One ranking from the query's and its rewordings', in which each memory has its best score.

    Only the query's first hits take part, however many are wanted, so that pages stay consistent.
    """
    best = {each.record.id: each for each in ranked[: limits.REORDERED]}
    for other in others:
        for candidate in other:
            candidate.parts["rewording"] = REWORDING
            known = best.setdefault(candidate.record.id, candidate)
            candidate.corrects = known.corrects = {*candidate.corrects, *known.corrects}
            if candidate.score > known.score:
                best[candidate.record.id] = candidate
    first = sorted(best.values(), key=lambda each: -each.score)
    rest = [each for each in ranked if each.record.id not in best]
    return rerank.corrections_first(first) + rest


def in_order(ranked: Sequence[Candidate], order: Sequence[int]) -> list[Candidate]:
    """The memories with these ids in this order, then the others. A negative tag still demotes.

    A reranker's scores have no common scale, so each memory gets the score that its new place had.
    """
    place = {memory_id: at for at, memory_id in enumerate(order)}
    first = [each for each in ranked if each.record.id in place]
    scores = sorted((each.score for each in first), reverse=True)
    first.sort(key=lambda each: (-each.parts["negative_tags"], place[each.record.id]))
    for candidate, score in zip(first, scores, strict=True):
        candidate.parts["rerank"] = score - candidate.score
    rest = [each for each in ranked if each.record.id not in place]
    return rerank.corrections_first(first) + rest
