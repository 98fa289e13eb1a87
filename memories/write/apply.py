"""The one write path. Every change to a memory passes through `apply` or `erase`."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache

from django.db import connection

from memories import database
from memories.callers.caller import Caller
from memories.errors import ForbiddenError
from memories.index import indexing
from memories.models import Event, Expiration, Ledger, Memory, Reply, Tag, Version, Workspace
from memories.models.memory import JSON_FIELDS, PLAIN_FIELDS
from memories.records import Body, Expiry, Mode
from memories.search import writer
from memories.search.vectors import Vectors
from memories.signals import erasing
from memories.storage import hashes
from memories.text import times
from memories.text.codec import encode


@dataclass(frozen=True)
class Change:
    action: str
    body: Body
    memory: Memory = field(default_factory=Memory)
    """A stored row, or a new one that may bring its own id, UUID, salt and counters."""
    at: datetime | None = None
    """When the change was first made, if that was in another store."""
    likeness: int | None = None
    """That of the body, if it has been worked out already."""
    actor: tuple[str, str] | None = None
    """The member and kind to log, where the caller only lets another's change through."""


def apply(
    caller: Caller, changes: Sequence[Change], prepared: Vectors | None = None, *, log: bool = True
) -> list[Memory]:
    """Update rows and indexes, keep the earlier versions, and append an event for each change.

    Only the restoring of a whole store, which brings its own events, turns `log` off.
    """
    _require_transaction()
    caller.require_write()
    if not changes:
        return []
    now = times.now()
    workspace = cache(lambda reference: _workspace(caller, reference))
    memories = [change.memory for change in changes]
    new = [memory for memory in memories if memory._state.adding]
    old = [memory for memory in memories if not memory._state.adding]

    for each in changes:
        guard_anchor(caller, each.memory.id, anchored=each.memory.anchored or each.body.anchored)
        _guard_team(caller, each)
    retagged = [each.memory for each in changes if _tags_differ(each)]
    database.insert([_keep_version(memory) for memory in old])
    for change in changes:
        _assign(change.memory, change.body, change.at or now, workspace)
        change.memory.likeness = change.likeness or hashes.likeness(change.body)
    database.insert(new)
    database.update(old)
    for table, rows in (("memories_expiration", old), ("memories_memory_tags", retagged)):
        database.execute_many(
            f"DELETE FROM {table} WHERE memory_id = ?", [(each.id,) for each in rows]
        )

    _set_expirations(changes, workspace)
    _link_tags([*new, *retagged])
    indexing.put(memories, prepared)
    _append_events(caller, changes if log else [], now)
    return memories


def erase(caller: Caller, memory: Memory) -> list[str]:
    """Delete the memory and all that was derived from it, and say which copies are left."""
    _require_transaction()
    caller.require_write()
    copies = [each for _, said in erasing.send(Memory, memory=memory) for each in said or ()]
    writer.remove([memory.id])
    memory.salt = ""
    _append_events(caller, [Change("purge", memory.body, memory)], times.now())
    memory.delete()
    Tag.objects.filter(memories=None).delete()
    Reply.objects.update(body=None)
    return copies


def _require_transaction() -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("A change needs the write lock: use database.writing().")


def guard_anchor(caller: Caller, memory_id: int | None, *, anchored: bool) -> None:
    if anchored:
        caller.require_person(f"set, change or replace an anchor (memory {memory_id})")


def _guard_team(caller: Caller, change: Change) -> None:
    memory, body = change.memory, change.body
    if (
        caller.confined
        and not (body.mode == Mode.WORKSPACE and body.mode_ref in caller.workspace.references)
        and not (
            body.mode == Mode.SESSION
            and f"{body.mode_ref}/".startswith(f"{caller.session_parent}/")
        )
    ):
        raise ForbiddenError(
            f"This token is limited to the workspace {caller.workspace.reference};"
            " use the mode workspace or session."
        )
    if memory._state.adding or caller.everyone or body.visibility == memory.visibility:
        return
    if memory.owner != caller.member:
        raise ForbiddenError(f"Only its author can change who sees memory {memory.id}; ask them.")


def _tags_differ(change: Change) -> bool:
    return not change.memory._state.adding and change.memory.tag_names != list(change.body.tags)


def _keep_version(memory: Memory) -> Version:
    version = Version(
        memory=memory,
        number=memory.version,
        written_at=memory.updated_at,
        salt=memory.salt,
        body=hashes.to_json(memory.body),
    )
    memory.version += 1
    memory.salt = ""
    return version


def _assign(
    memory: Memory, body: Body, at: datetime, workspace: Callable[[str], Workspace]
) -> None:
    for name in PLAIN_FIELDS:
        setattr(memory, name, getattr(body, name))
    for name in JSON_FIELDS:
        setattr(memory, name, encode(getattr(body, name)) or None)
    memory.tag_names = list(body.tags)
    memory.workspace = workspace(body.mode_ref or "") if body.mode == Mode.WORKSPACE else None
    memory.session = (body.mode_ref or "") if body.mode == Mode.SESSION else ""
    memory.salt = memory.salt or secrets.token_hex(16)
    memory.updated_at = at


def _workspace(caller: Caller, reference: str) -> Workspace:
    workspace = Workspace.named(reference)
    place = caller.workspace
    if reference == place.reference and place.root:
        workspace.learn([place.root_text], place.remotes())
    return workspace


def _set_expirations(changes: Sequence[Change], workspace: Callable[[str], Workspace]) -> None:
    rows = []
    for change in changes:
        if expiry := change.body.expiration:
            columns = {each.name: getattr(expiry, each.name) for each in fields(Expiry)}
            columns["workspace"] = workspace(expiry.workspace) if expiry.workspace else None
            rows.append(Expiration(memory=change.memory, **columns))
        else:
            Memory.expiration.related.set_cached_value(change.memory, None)
    database.insert(rows)


def _link_tags(memories: Sequence[Memory]) -> None:
    links = [(memory.id, name) for memory in memories for name in memory.tag_names]
    names = dict.fromkeys((name,) for _, name in links)
    database.execute_many(
        "INSERT INTO memories_tag (name) VALUES (?) ON CONFLICT DO NOTHING", names
    )
    database.execute_many(
        "INSERT INTO memories_memory_tags (memory_id, tag_id)"
        " SELECT ?, id FROM memories_tag WHERE name = ?",
        links,
    )


def _append_events(caller: Caller, changes: Sequence[Change], now: datetime) -> None:
    [(head, count)] = database.execute("SELECT head, events FROM memories_ledger")
    events = []
    for change in changes:
        memory, (actor, kind) = change.memory, change.actor or (caller.member, caller.kind)
        event = Event(
            number=count + 1,
            at=now,
            action=change.action,
            memory=memory.uuid,
            version=memory.version,
            version_hash=memory.salt
            and hashes.version_hash(hashes.to_json(change.body), memory.salt),
            actor=actor,
            actor_kind=kind,
        )
        event.hash = hashes.event_hash(event, head)
        head, count = event.hash, event.number
        events.append(event)
    database.insert(events)
    database.execute("UPDATE memories_ledger SET head = ?, events = ?", head, count)
    Ledger.advance()
