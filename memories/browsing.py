"""Reads that count as no use."""

from django.db.models import Count

from memories import expirations, files, limits, model, rows, times
from memories.database import reading
from memories.models import Memory, Tag
from memories.models.memory import MemoryQuerySet
from memories.records import Record, Scope, TagCounts
from memories.store import Caller

NEAR_TAG = 0.4
"""The cosine from which a tag matches a filter by meaning."""


def show(caller: Caller, memory_id: int) -> Record:
    with reading():
        [record] = rows.records([Memory.objects.visible_to(caller).one(memory_id).id]).values()
    return expirations.checked(caller, record, times.now())


def live(caller: Caller, scope: Scope) -> MemoryQuerySet:
    memories = Memory.objects.visible_to(caller).within(caller, scope).live(times.now())
    return memories.without(files.failing(caller, memories))


def tags(caller: Caller, scope: Scope, text: str | None) -> TagCounts:
    text = limits.checked("filter", text or "", limits.QUERY_BYTES).strip().lower()
    used = Tag.objects.filter(memories__in=live(caller, scope))
    counts = dict(sorted(used.values_list("name").annotate(Count("memories"))))
    if not text or not counts:
        return TagCounts(counts)

    notices: list[str] = []
    wanted = {name for name in counts if text in name}
    with model.optional(notices, searching=True):
        asked, *others = model.encoder().embed([text, *counts])
        near = (other.vector @ asked.vector >= NEAR_TAG for other in others)
        wanted |= {name for name, is_near in zip(counts, near, strict=True) if is_near}
    return TagCounts({name: count for name, count in counts.items() if name in wanted}, notices)
