"""The operations that change a memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from memories import (
    corrections,
    database,
    drafts,
    expirations,
    history,
    indexing,
    reading,
    rows,
    shelves,
    times,
)
from memories.errors import ConflictError, ForbiddenError, InvalidError
from memories.models import Memory
from memories.records import Body, Draft, Mode, Record, Saved, State, Writer
from memories.search import engine, passages, vectors
from memories.search.documents import Request
from memories.store import Caller
from memories.writing import Change, apply, erase

MOST_SIMILAR = 5


def save(caller: Caller, draft: Draft) -> Saved:
    caller.require_write()
    body = drafts.new_body(caller, draft, times.now())
    notices = _ignored(draft, body)
    prepared = indexing.prepare([body], notices)
    similar = _similar(caller, body, prepared) if prepared else []

    with database.writing():
        if memory := _repeated(caller, body):
            similar = []
            _renew(caller, memory, body)
        else:
            [memory] = apply(caller, [Change("create", body)], prepared)
        similar = [(other, cosine) for other, cosine in similar if other.id != draft.supersedes]
        database.execute_many(
            "UPDATE memories_memory SET negative_score = negative_score + ? WHERE id = ?",
            [(cosine, other.id) for other, cosine in similar],
        )
        if draft.supersedes is not None and draft.supersedes != memory.id:
            _supersede(caller, draft.supersedes, memory)
        record = _record(memory)
    return _saved(caller, record, notices, [other for other, _ in similar])


def edit(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    if replace(draft, allow_secrets=False, version=None) == Draft():
        raise InvalidError("The edit changes nothing; give the content, tags or another field.")
    if draft.supersedes == memory_id:
        raise InvalidError("A memory cannot supersede itself; give another id.")

    notices: list[str] = []
    while True:
        now = times.now()
        seen = Memory.objects.visible_to(caller).one(memory_id)
        if draft.version not in (None, seen.version):
            raise ConflictError(
                f"Memory {memory_id} is now at version {seen.version}; look at it before you edit."
            )
        body = drafts.revised(caller, seen.body, draft, now, seen.usage_count)
        reworded = body.content != seen.content
        prepared = indexing.prepare(
            [body] if reworded or body.tags != seen.body.tags else [], notices
        )
        with database.writing():
            memory = Memory.objects.visible_to(caller).one(memory_id)
            # Another process may have changed it while the model ran.
            if memory.version != seen.version:
                continue
            memory.restated_at = now if reworded else memory.restated_at
            _change(caller, memory, "edit", body, prepared)
            if draft.supersedes is not None:
                _supersede(caller, draft.supersedes, memory)
            record = _record(memory)
        return _saved(caller, record, [*_ignored(draft, body), *notices])


def forget(caller: Caller, memory_id: int) -> Saved:
    with database.writing():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        closed = memory.valid_to or times.now()
        _change(
            caller, memory, "forget", replace(memory.body, state=State.FORGOTTEN, valid_to=closed)
        )
        record = _record(memory)
    return _saved(caller, record, [])


def restore(caller: Caller, memory_id: int) -> Saved:
    """Bring back a memory that is closed, or else one that has expired."""
    now, notices = times.now(), []
    seen = reading.show(caller, memory_id)
    expired = seen.body.state == State.LIVE and seen.expired
    expiry = expirations.restarted(caller, seen, now) if expired else None
    with database.writing():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        body = replace(memory.body, state=State.LIVE, valid_to=None, superseded_by=None)
        if expired:
            body = replace(body, expiration=expiry)
            notices.append(
                f"Its expiration was {'restarted' if expiry else 'removed'}, since {expired}."
            )
        _change(caller, memory, "restore", body)
        record = _record(memory)
    if seen.expired and not expired:
        notices.append("Restore it once more to restart its expiration.")
    return _saved(caller, record, notices)


def each_of(caller: Caller, ids: Sequence[int], operation: Callable[[Caller, int], Saved]) -> int:
    """Forget or restore several memories, a batch to a transaction. Returns how many changed."""
    changed = 0
    for at in range(0, len(ids), indexing.BATCH):
        with database.writing():
            batch = Memory.objects.visible_to(caller).filter(id__in=ids[at : at + indexing.BATCH])
            for memory_id, version in list(batch.values_list("id", "version")):
                changed += operation(caller, memory_id).record.version != version
    return changed


def purge(caller: Caller, memory_id: int) -> list[str]:
    if caller.kind != Writer.PERSON:
        raise ForbiddenError("Only a person can purge a memory; forget it instead.")
    with database.writing():
        erase(caller, Memory.objects.visible_to(caller).one(memory_id))
    notices = ["Exports and copies made before now still hold its text."]
    if not database.scrub():
        notices.append(
            "So does the store's -wal file, until every other process has closed the store."
        )
    return notices


def _change(
    caller: Caller, memory: Memory, action: str, body: Body, prepared: vectors.Vectors | None = None
) -> None:
    if body != memory.body:
        apply(caller, [Change(action, body, memory)], prepared)


def _renew(caller: Caller, memory: Memory, repeat: Body) -> None:
    expiry = repeat.expiration
    if expiry and expiry.max_uses:
        expiry = replace(expiry, max_uses=expiry.max_uses + memory.usage_count)
    _change(caller, memory, "renew", replace(memory.body, expiration=expiry))
    Memory.objects.filter(id=memory.id).update(restated_at=repeat.created_at)


def _supersede(caller: Caller, old_id: int, new: Memory) -> None:
    if new.state != State.LIVE:
        raise InvalidError(
            f"Memory {new.id} is {new.state}; restore it before it supersedes another."
        )
    old = Memory.objects.visible_to(caller).one(old_id)
    closed = old.valid_to or times.now()
    body = replace(old.body, state=State.SUPERSEDED, superseded_by=new.uuid, valid_to=closed)
    _change(caller, old, "supersede", body)


def _repeated(caller: Caller, body: Body) -> Memory | None:
    """The memory that `body` repeats, unless that one has run out."""
    likeness = history.likeness(body)
    if not database.execute("SELECT 1 FROM memories_memory WHERE likeness = ? LIMIT 1", likeness):
        return None
    alike = Memory.objects.visible_to(caller).whole().filter(likeness=likeness)
    for memory in alike.order_by("-id"):
        if history.statement(memory.body) == history.statement(body) and _still_holds(memory, body):
            return memory
    return None


def _still_holds(memory: Memory, repeat: Body) -> bool:
    old, new = memory.expiry, repeat.expiration
    if not old or not new:
        return True
    if old.max_uses:
        return memory.usage_count < old.max_uses
    if old.ends_at and old.ends_at != new.ends_at:
        return repeat.created_at < old.ends_at
    return old.fingerprint == new.fingerprint


def _similar(caller: Caller, body: Body, prepared: vectors.Vectors) -> list[tuple[Record, float]]:
    """The live memories of the same scope that the new one resembles or corrects."""
    start, stop = passages.split(body.content)[0]
    vector = vectors.restore(prepared.by_passage[body.content[start:stop], body.tags][0])
    with engine.current() as index:
        if not index.state.made_by(prepared.encoder):
            return []
        request = Request(
            "", shelves.beside(caller, body), body.created_at.timestamp(), MOST_SIMILAR
        )
        near = index.similar(request, vector, corrections.CHANGE)
        records = rows.records(near)

    def resembles(other: Record, cosine: float) -> bool:
        new, old = (corrections.Statement(each.content) for each in (body, other.body))
        # Asked for in the old one's own words, only a correction of the same subject leads.
        return cosine >= corrections.SIMILAR or corrections.corrects(new, old, cosine, old.words)

    return [
        (records[other], cosine)
        for other, cosine in near.items()
        if resembles(records[other], cosine)
        and not expirations.checked(caller, records[other], body.created_at).expired
    ]


def _ignored(draft: Draft, body: Body) -> list[str]:
    if draft.mode_ref and body.mode == Mode.GLOBAL:
        return ["The reference was ignored because the mode is global; give --mode to use it."]
    return []


def _record(memory: Memory) -> Record:
    return rows.records([memory.id])[memory.id]


def _saved(
    caller: Caller, record: Record, notices: Sequence[str], similar: Sequence[Record] = ()
) -> Saved:
    record = expirations.checked(caller, record, times.now())
    if record.expired and record.body.state == State.LIVE:
        notices = [f"Memory {record.id} is hidden for now: {record.expired}.", *notices]
    return Saved(record, similar, notices)
