"""From scopes to the shelf numbers that the search index knows."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.dispatch import receiver

from memories.callers.caller import Caller
from memories.database import execute
from memories.models import Memory, Shelf
from memories.records import Body, Scope
from memories.signals import store_replaced

KEY = ("session", "mode", "workspace_id", "owner", "visibility")
"""The fields that a memory shares with its shelf."""


def within(caller: Caller, scope: Scope) -> list[int]:
    """The shelves in this scope that the caller may see."""
    # A team's client decides which workspace a reference means, so that is part of the cache key.
    meant = None
    if caller.client and scope.reference:
        meant = caller.workspace_for(scope.reference)
    return _within(caller, scope, (_edition(), meant))


def beside(caller: Caller, body: Body) -> list[int]:
    """The shelves of exactly this memory's scope."""
    return _at(caller, body.mode, body.mode_ref, _edition())


def holding(memories: Sequence[Memory]) -> list[int]:
    """Each memory's shelf, which is made if it is new."""
    keys = [tuple(getattr(memory, name) for name in KEY) for memory in memories]
    numbers = {key: _number(key) for key in dict.fromkeys(keys)}
    return [numbers[key] for key in keys]


def _number(key: tuple[Any, ...]) -> int:
    """The id of the shelf with these values of KEY. Every save asks, hence SQL."""
    session, mode, workspace_id, owner, visibility = key
    query = (
        "SELECT id FROM memories_shelf WHERE session = ? AND mode = ?"
        " AND coalesce(workspace_id, 0) = ? AND owner = ? AND visibility = ?"
    )
    for (number,) in execute(query, session, mode, workspace_id or 0, owner, visibility):
        return int(number)
    return Shelf.objects.create(**dict(zip(KEY, key, strict=True))).id


def _edition() -> object:
    """A cache key that changes whenever a cached list of shelves may be out of date.

    Shelves never change, so an answer holds until one is added or the index is rebuilt.
    """
    return execute(
        "SELECT generation, (SELECT max(id) FROM memories_shelf) FROM memories_indexstate"
    )[0]


@lru_cache(maxsize=512)
def _within(caller: Caller, scope: Scope, edition: object) -> list[int]:
    return list(Shelf.objects.visible_to(caller).within(caller, scope).values_list("id", flat=True))


@lru_cache(maxsize=512)
def _at(caller: Caller, mode: str, reference: str | None, edition: object) -> list[int]:
    return list(Shelf.objects.visible_to(caller).at(mode, reference).values_list("id", flat=True))


@receiver(store_replaced)
def _forget(**_: Any) -> None:
    _within.cache_clear()
    _at.cache_clear()
