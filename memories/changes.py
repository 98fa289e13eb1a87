"""The operations that change a memory."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import F

from memories import corrections, database, drafts, expirations, history, indexing, model, times
from memories.errors import ForbiddenError, InvalidError
from memories.models import Memory, Shelf
from memories.records import Body, Draft, Mode, Record, Saved, State, Writer
from memories.search import engine, passages, vectors
from memories.search.documents import Request
from memories.store import Caller
from memories.writing import Change, apply, erase

MOST_SIMILAR = 5


def save(caller: Caller, draft: Draft) -> Saved:
    body = drafts.new_body(caller, draft, times.now())
    notices = _ignored(draft, body)
    prepared = indexing.prepare(model.encoder_for(notices), [body])
    similar = _similar(caller, body, prepared) if prepared else []

    with database.writing():
        if memory := _repeated(caller, body):
            similar = []
            expiry = body.expiration
            if expiry and expiry.max_uses:
                expiry = replace(expiry, max_uses=expiry.max_uses + memory.usage_count)
            _change(caller, memory, "renew", replace(memory.body, expiration=expiry), prepared)
        else:
            [memory] = apply(caller, [Change("create", body)], prepared)
        similar = [(other, cosine) for other, cosine in similar if other.id != draft.supersedes]
        for other, cosine in similar:
            Memory.objects.filter(id=other.id).update(negative_score=F("negative_score") + cosine)
        if draft.supersedes not in {None, memory.id}:
            _supersede(caller, draft.supersedes or 0, memory)
    return _saved(caller, memory, notices, [other for other, _ in similar])


def edit(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    if replace(draft, allow_secrets=False) == Draft():
        raise InvalidError("The edit changes nothing; give the content, tags or another field.")
    if draft.supersedes == memory_id:
        raise InvalidError("A memory cannot supersede itself; give another id.")

    notices: list[str] = []
    while True:
        seen = Memory.objects.visible_to(caller).one(memory_id)
        body = drafts.revised(caller, seen.body, draft, times.now(), seen.usage_count)
        reworded = (body.content, body.tags) != (seen.body.content, seen.body.tags)
        prepared = indexing.prepare(model.encoder_for(notices), [body]) if reworded else None
        with database.writing():
            memory = Memory.objects.visible_to(caller).one(memory_id)
            # Another process may have changed it while the model ran.
            if memory.version == seen.version:
                _change(caller, memory, "edit", body, prepared)
                if draft.supersedes is not None:
                    _supersede(caller, draft.supersedes, memory)
                break
    return _saved(caller, memory, [*_ignored(draft, body), *notices[-1:]])


def forget(caller: Caller, memory_id: int) -> Saved:
    with database.writing():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        closed = memory.valid_to or times.now()
        _change(
            caller, memory, "forget", replace(memory.body, state=State.FORGOTTEN, valid_to=closed)
        )
    return _saved(caller, memory, [])


def restore(caller: Caller, memory_id: int) -> Saved:
    """Bring back a memory that is closed, or else one that has expired."""
    now, notices = times.now(), []
    seen = Memory.objects.visible_to(caller).one(memory_id)
    expired = seen.state == State.LIVE and expirations.why_expired(caller, seen, now)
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
    return _saved(caller, memory, notices)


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


def _supersede(caller: Caller, old_id: int, new: Memory) -> None:
    old = Memory.objects.visible_to(caller).one(old_id)
    closed = old.valid_to or times.now()
    body = replace(old.body, state=State.SUPERSEDED, superseded_by=new.uuid, valid_to=closed)
    _change(caller, old, "supersede", body)


def _repeated(caller: Caller, body: Body) -> Memory | None:
    """The memory that `body` repeats, unless that one has run out."""
    alike = Memory.objects.visible_to(caller).whole().filter(likeness=history.likeness(body))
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
        shelves = Shelf.objects.visible_to(caller).at(body.mode, body.mode_ref)
        request = Request(
            "",
            list(shelves.values_list("id", flat=True)),
            body.created_at.timestamp(),
            MOST_SIMILAR,
        )
        if index.state.model != prepared.encoder.identity:
            return []
        near = index.similar(request, vector, corrections.CHANGE)
        rows = Memory.objects.visible_to(caller).whole().in_bulk(near)

    new = corrections.Statement(body.content)
    return [
        (rows[other].record(), cosine)
        for other, cosine in near.items()
        if other in rows
        and (
            cosine >= corrections.SIMILAR
            or corrections.corrects(new, corrections.Statement(rows[other].content), cosine)
        )
        and not expirations.why_expired(caller, rows[other], body.created_at)
    ]


def _ignored(draft: Draft, body: Body) -> list[str]:
    if draft.mode_ref and body.mode == Mode.GLOBAL:
        return ["The reference was ignored because the mode is global; give --mode to use it."]
    return []


def _saved(
    caller: Caller, memory: Memory, notices: Sequence[str], similar: Sequence[Record] = ()
) -> Saved:
    expired = expirations.why_expired(caller, memory, times.now())
    if expired and memory.state == State.LIVE:
        notices = [*notices, f"Memory {memory.id} is hidden for now: {expired}."]
    return Saved(memory.record(expired), similar, notices)
