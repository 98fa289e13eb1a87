"""Storing and editing a memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from uuid import UUID

from memories import database
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.index import indexing, similarity
from memories.models import Memory
from memories.operations import show
from memories.records import UNPUBLISHED, Body, Draft, Mode, Proposal, Record, Saved, State
from memories.rules import drafts, expirations
from memories.search.vectors import Vectors
from memories.storage import hashes, load
from memories.text import times
from memories.write import guards
from memories.write.apply import Change, apply

Rewrite = Callable[[Record, datetime], Body]


def save(caller: Caller, draft: Draft) -> Saved:
    caller.require_write()
    body = drafts.new_body(caller, draft, times.now())
    if held := draft.propose or caller.reviewed:
        body = _as_candidate(caller, body, Proposal(), draft.supersedes)
    notices = _ignored(draft, body)
    prepared = indexing.prepare([body], notices)
    similar = similarity.similar(caller, body, prepared) if prepared else []

    with database.writing():
        if memory := repeated(caller, body):
            similar = []
            renew(caller, memory, body)
        else:
            [memory] = apply(caller, [Change("create", body)], prepared)
        similar = [(other, cosine) for other, cosine in similar if other.id != draft.supersedes]
        if not held:
            database.execute_many(
                "UPDATE memories_memory SET negative_score = negative_score + ?"
                " WHERE id = ? AND NOT anchored",
                [(cosine, other.id) for other, cosine in similar],
            )
            if draft.supersedes not in (None, memory.id):
                supersede(caller, draft.supersedes, memory)
        record = _record(memory)
    return _saved(caller, record, notices, [other for other, _ in similar])


def edit(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    if not draft.edits:
        raise InvalidError("The edit changes nothing; give the content, tags or another field.")
    if draft.supersedes == memory_id:
        raise InvalidError("A memory cannot supersede itself; give another id.")

    def rewrite(seen: Record, now: datetime) -> Body:
        if draft.version not in (None, seen.version):
            raise ConflictError(
                f"Memory {memory_id} is now at version {seen.version}; look at it before you edit."
            )
        return drafts.revised(caller, seen.body, draft, now, seen.usage_count)

    asking = replace(caller, reviewed=True) if draft.propose else caller
    saved = revise(asking, memory_id, "edit", rewrite, draft.supersedes)
    return replace(saved, notices=[*_ignored(draft, saved.record.body), *saved.notices])


def revise(
    caller: Caller, memory_id: int, action: str, rewrite: Rewrite, supersedes: int | None = None
) -> Saved:
    """Give a memory the body that `rewrite` makes of it or, under review, propose that."""
    caller.require_write()
    notices: list[str] = []
    while True:
        now, seen = times.now(), show.show(caller, memory_id)
        wanted = rewrite(seen, now)
        unpublished = seen.body.state in UNPUBLISHED
        held = caller.reviewed and not unpublished and (wanted != seen.body or bool(supersedes))
        body = wanted
        if held:
            proposal = Proposal(action, seen.uuid, seen.version)
            body = _as_candidate(caller, replace(body, created_at=now), proposal, supersedes)
        elif unpublished and supersedes:
            body = _as_candidate(caller, body, body.proposal or Proposal(), supersedes)
        needs_vectors = held or body.text != seen.body.text or body.tags != seen.body.tags
        prepared = indexing.prepare([body] if needs_vectors else [], notices)

        with database.writing():
            memory = Memory.objects.visible_to(caller).one(memory_id)
            # Another process may have changed it while the model ran.
            if memory.version != seen.version:
                continue
            if caller.reviewed and not unpublished:
                guards.check_proposal(caller, Change(action, wanted, memory))
            else:
                # The write path would not see a change that comes to nothing.
                guards.check(caller, Change(action, body, memory))
            if held:
                proposing = [Change("propose", body)]
                memory = repeated(caller, body) or apply(caller, proposing, prepared)[0]
            else:
                count(memory, seen.body, body, now)
                change(caller, memory, action, body, prepared)
                if supersedes is not None and not unpublished:
                    supersede(caller, supersedes, memory)
            record = _record(memory)
        return _saved(caller, record, notices)


def change(
    caller: Caller,
    memory: Memory,
    action: str,
    body: Body,
    prepared: Vectors | None = None,
    actor: tuple[str, str] | None = None,
) -> None:
    """Give a memory this body, unless it has it already."""
    if body != memory.body:
        apply(caller, [Change(action, body, memory, actor=actor)], prepared)


def renew(caller: Caller, memory: Memory, repeat: Body) -> None:
    """Restart the expiration of a memory that was stated again, if the caller may change it."""
    expiry = repeat.expiration
    if expiry and expiry.max_uses:
        expiry = replace(expiry, max_uses=expiry.max_uses + memory.usage_count)
    body = replace(memory.body, expiration=expiry, files=repeat.files)
    if guards.allows(caller, Change("renew", body, memory)):
        change(caller, memory, "renew", body)
        Memory.objects.filter(id=memory.id).update(restated_at=repeat.created_at)


def supersede(caller: Caller, old_id: int, new: Memory) -> None:
    if new.state != State.LIVE:
        raise InvalidError(
            f"Memory {new.id} is {new.state}; restore it before it supersedes another."
        )
    old = _replaceable(caller, old_id)
    change(caller, old, "supersede", closed(old.body, State.SUPERSEDED, new.uuid))


def closed(body: Body, state: State, successor: UUID | None = None) -> Body:
    return replace(
        body,
        state=state,
        superseded_by=successor or body.superseded_by,
        valid_to=body.valid_to or times.now(),
    )


def _replaceable(caller: Caller, memory_id: int) -> Memory:
    old = Memory.objects.visible_to(caller).one(memory_id)
    if old.state in UNPUBLISHED:
        raise InvalidError(f"Memory {old.id} was never in use ({old.state}); name a live one.")
    return old


def _as_candidate(caller: Caller, body: Body, proposal: Proposal, supersedes: int | None) -> Body:
    if supersedes is not None:
        old = _replaceable(caller, supersedes)
        guards.check_proposal(caller, Change("supersede", closed(old.body, State.SUPERSEDED), old))
        proposal = replace(proposal, supersedes=old.uuid)
    return replace(
        body,
        state=State.CANDIDATE,
        anchored=False,
        valid_to=None,
        superseded_by=None,
        proposal=None if proposal == Proposal() else proposal,
    )


def count(memory: Memory, old: Body, new: Body, now: datetime) -> None:
    """What a change does to the counters, which are not part of a version."""
    judged = new.verdict and new.verdict != old.verdict
    if new.text != old.text or (judged and not new.disputed):
        memory.restated_at = now
    if judged and new.disputed:
        memory.negative_score += 1
    elif judged:
        memory.positive_score += 1


def repeated(caller: Caller, body: Body) -> Memory | None:
    """The memory that `body` repeats, unless that one has run out."""
    likeness = hashes.likeness(body)
    if not database.execute("SELECT 1 FROM memories_memory WHERE likeness = ? LIMIT 1", likeness):
        return None
    alike = Memory.objects.visible_to(caller).whole().filter(likeness=likeness)
    for memory in alike.order_by("-id"):
        if hashes.statement(memory.body) == hashes.statement(body) and _still_holds(memory, body):
            return memory
    return None


def _still_holds(memory: Memory, repeat: Body) -> bool:
    old, new = memory.expiry, repeat.expiration
    if not old or not new:
        return True
    if old.max_uses or old.ends_at != new.ends_at:
        return repeat.created_at < expirations.window(old, memory.usage_count).end
    return old.fingerprint == new.fingerprint


def _ignored(draft: Draft, body: Body) -> list[str]:
    if draft.mode_ref and body.mode == Mode.GLOBAL:
        return [
            "The reference was ignored because the mode is global; give another mode to use it."
        ]
    return []


def _record(memory: Memory) -> Record:
    return load.records([memory.id])[memory.id]


def _saved(
    caller: Caller, record: Record, notices: Sequence[str], similar: Sequence[Record] = ()
) -> Saved:
    record = expirations.checked(caller, record, times.now())
    if record.expired and record.body.state == State.LIVE:
        notices = [f"Memory {record.id} is hidden for now: {record.expired}.", *notices]
    if record.body.state == State.CANDIDATE:
        waits = (
            f"This waits for a person's review, as candidate {record.id}, and has no effect yet."
        )
        notices = [waits, *notices]
    return Saved(record, similar, notices)
