"""A search that someone asked for, with the help of the optional LLM and reranker.

This runs beside the door, and the store only gets the models' answers, as fields of the `Query`.
So no lock is held while a model works, and no hook or other inner search can reach a model.
"""

from dataclasses import replace

from django.conf import settings

from memories import limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError, UnsupportedError
from memories.output.serializers import compact
from memories.records import Found, Query
from weights import ModelError

REWORDING_SECONDS = 30.0
REWORDING_TOKENS = 200
LONGEST_REWORDING = 400
INSTRUCTIONS = (
    "The user's text is a search query for a store of short notes about software projects."
    f" Write {limits.REWORDINGS} other short queries that ask for the same thing in different"
    " words, such as the notes might use. Keep its names, numbers, dates and language."
    " Do not answer it."
)
SCHEMA = {
    "type": "object",
    "properties": {
        # Without a bound, a small model goes on and on. A few too many are no fault.
        "queries": {"type": "array", "items": {"type": "string"}, "maxItems": 2 * limits.REWORDINGS}
    },
    "required": ["queries"],
    "additionalProperties": False,
}

NO_LLM = "--rewrite needs an LLM; set MII_MEMORY_LLM to the URL of an OpenAI-compatible API."
OLD_SERVER = "The team's server is too old to use rewordings or a reranker's order; upgrade it."


def search(store: Store, caller: Caller, query: Query, *, rewrite: bool = False) -> Found:
    """Search, with the reranker if one is set, and with the LLM's rewordings if asked to.

    Where a model fails, the search goes on without it, and a notice says why.
    """
    if not (rewrite or settings.RERANK):
        return store.search(caller, query)
    if rewrite and not settings.LLM:
        raise InvalidError(NO_LLM)
    limits.check_page(query.limit, query.offset)
    text = limits.checked("query", query.text, limits.QUERY_BYTES).strip()
    if not text or query.related_to is not None:
        return store.search(caller, query)

    notices: list[str] = []
    assisted = replace(query, rewordings=_rewordings(text, notices) if rewrite else ())
    try:
        if settings.RERANK and query.offset < limits.REORDERED:
            assisted = replace(assisted, order=_order(store, caller, assisted, notices))
        return _search_with_notices(store, caller, assisted, notices)
    except (InvalidError, UnsupportedError):
        if assisted == query:
            raise
    # Release 0.4 calls a field that it lacks invalid. A query that really is fails here again.
    return _search_with_notices(store, caller, query, [OLD_SERVER])


def _rewordings(text: str, notices: list[str]) -> tuple[str, ...]:
    """The LLM's other ways to put the query. A notice shows them, or says why there are none."""
    from memories import llm  # Only now, so that a plain search starts no slower.

    try:
        answer = llm.ask(INSTRUCTIONS, text, SCHEMA, REWORDING_TOKENS, REWORDING_SECONDS)
    except ModelError as error:
        notices.append(f"Only the query itself was searched: {error}.")
        return ()
    seen = {"", text.lower()}
    rewordings: list[str] = []
    for each in answer["queries"]:
        rewording = " ".join(each.replace("\0", " ").split())[:LONGEST_REWORDING]
        if rewording.lower() not in seen and len(rewordings) < limits.REWORDINGS:
            seen.add(rewording.lower())
            rewordings.append(rewording)
    if rewordings:
        notices.append(f"Also searched for {', '.join(map(compact, rewordings))}.")
    else:
        notices.append("Only the query itself was searched: the LLM gave no other wording.")
    return tuple(rewordings)


def _order(store: Store, caller: Caller, query: Query, notices: list[str]) -> tuple[int, ...]:
    """The ids of the best hits in the reranker's order. Finding them counts as no use.

    They are the same hits whatever the page, so pages neither repeat nor skip one.
    """
    from memories import reranker

    best = replace(query, offset=0, limit=limits.REORDERED, max_characters=None)
    hits = store.search(replace(caller, read_only=True), best).hits
    if len(hits) < 2:
        return ()
    try:
        return tuple(reranker.order(query.text, hits))
    except ModelError as error:
        notices.append(f"The hits were not reranked: {error}.")
        return ()


def _search_with_notices(store: Store, caller: Caller, query: Query, notices: list[str]) -> Found:
    """Search, and add the notices to the reply, which still fits the query's budget."""
    if notices and query.max_characters is not None:
        room = query.max_characters - len(compact({"notice": " ".join(notices)}))
        query = replace(query, max_characters=room)
    found = store.search(caller, query)
    return replace(found, notices=[*found.notices, *notices])
