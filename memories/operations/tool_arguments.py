"""Reading the arguments of MCP tools and HTTP calls, which agents often send loosely typed."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from memories import limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.operations import assisted_search
from memories.records import EVERY, Found, Hit, Mode, Query, Scope

DEFAULT_TOKENS = 2000
"""The size of a reply when none is asked for: a small part of an agent's context."""
CHARACTERS_PER_TOKEN = 4
"""The usual rule of thumb, since the reader's own tokenizer is not known."""
MODES = (*Mode, EVERY)
_PASSED_UNCHANGED = ("limit", "offset", "explain", "as_of", "include_history", "related_to")


def get(store: Store, caller: Caller, given: Mapping[str, Any]) -> Found:
    """Answer the arguments of `memory_get`: with the memories of the given ids, or by a search."""
    tokens = given.get("max_tokens")
    if tokens is not None and tokens < 1:
        raise InvalidError("The max_tokens must be above 0.")
    if ids := given.get("ids"):
        # Imported only here, since every hook loads this module.
        from memories.output import budget

        if given.get("as_of"):
            raise InvalidError("The ids give memories as they are now; search with as_of instead.")
        if len(ids) > limits.PAGE_SIZE:
            raise InvalidError(f"There are more ids than the limit of {limits.PAGE_SIZE:,}.")
        whole = Found([Hit(store.show(caller, each)) for each in dict.fromkeys(ids)])
        return budget.fit(whole, None if tokens is None else tokens * CHARACTERS_PER_TOKEN)
    if "query" not in given and not given.get("positive_tags") and "related_to" not in given:
        raise InvalidError(
            "Missing argument: query. Give an empty one to list the newest memories."
        )

    query = Query(
        text=given.get("query", ""),
        tags=given.get("positive_tags", ()),
        negative_tags=given.get("negative_tags", ()),
        scope=scope(given),
        max_characters=(tokens or DEFAULT_TOKENS) * CHARACTERS_PER_TOKEN,
        **{name: given[name] for name in _PASSED_UNCHANGED if name in given},
    )
    return assisted_search.search(store, caller, query)


def context(store: Store, caller: Caller, max_tokens: int | None) -> Found:
    """The memories to start a conversation with, within a budget in tokens."""
    tokens = DEFAULT_TOKENS if max_tokens is None else max_tokens
    return store.context(caller, tokens * CHARACTERS_PER_TOKEN)


def scope(given: Mapping[str, Any]) -> Scope:
    """The scope that `mode` and `mode_ref` name.

    With no mode, it is what is global, in this workspace or in this session.
    """
    mode, reference = given.get("mode", "").strip().lower(), given.get("mode_ref") or None
    if mode and mode not in MODES:
        raise InvalidError(f"The mode must be one of {', '.join(MODES)}.")
    if mode == EVERY:
        return Scope(reference=reference)
    return Scope(mode or None, reference, here=True)


def as_text(value: object) -> str:
    """A string as it is, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def as_list(value: object) -> list[Any]:
    """Make a list of a list, of one written as a JSON string, or of a lone value. Nulls go."""
    listed = unwrapped(value)
    items = listed if isinstance(listed, list) else [value]
    return [each for each in items if each is not None]


def unwrapped(value: object) -> object:
    """The value that a string holds as JSON. Anything else is returned as it is."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
