"""The optional reranker that the settings name. Whatever is sent to it is redacted here."""

from collections.abc import Sequence
from functools import cache

from django.conf import settings

from memories.records import Hit
from memories.text.redaction import redact
from weights.layout import Endpoint
from weights.reranker import Reranker

# Small rerankers take 512 tokens, for the query and a text together.
QUERY_CHARACTERS = 400
TEXT_CHARACTERS = 800


def order(query: str, hits: Sequence[Hit]) -> list[int]:
    """The ids of the hits, in the order that the reranker gives them. Raises ModelError."""
    texts = [_as_sent(hit) for hit in hits]
    places = _reranker().order(redact(query)[:QUERY_CHARACTERS], texts)
    return [hits[place].record.id for place in places]


def try_out() -> None:
    """Raise ModelError unless the reranker answers now, even if it failed a moment ago."""
    _reranker().order("A trial", ["One text", "Another text"], insist=True)


def _as_sent(hit: Hit) -> str:
    """The passage that matched, or the memory's start if that passage has part of a credential."""
    # The whole text is redacted, since a passage may begin in the middle of a credential.
    whole = redact(hit.record.body.text)
    return hit.passage if hit.passage and hit.passage in whole else whole[:TEXT_CHARACTERS]


def _reranker() -> Reranker:
    return _reranker_at(Endpoint(settings.RERANK, settings.RERANK_MODEL, settings.RERANK_KEY))


# One for each choice of settings, which keeps its connection and its last failure.
_reranker_at = cache(Reranker)
