"""The queue of candidates, which only a person empties."""

from dataclasses import replace

from memories import (
    actions,
    candidates,
    census,
    changes,
    database,
    drafts,
    indexing,
    limits,
    reading,
    resemblance,
    rows,
    times,
)
from memories.errors import ConflictError, InvalidError
from memories.models import Memory
from memories.records import Body, Draft, Hit, Mode, Proposal, Record, Saved, State
from memories.reports import Pending
from memories.resemblance import Wording
from memories.search import engine
from memories.search.documents import Request
from memories.store import Caller

MOST_BESIDE = 5
# What an edit can change. The fields of a group change together.
EDITABLE = (
    ("content", "title", "source", "written_by", "written_at_commit", "verdict"),
    ("mode", "mode_ref"),
    *((name,) for name in ("tags", "metadata", "expiration", "kind", "files", "commits")),
)


def pending(caller: Caller, limit: int, offset: int) -> list[Pending]:
    """Oldest first."""
    limits.check_page(limit, offset)
    with census.survey(caller) as survey:
        ids = survey.in_state(State.CANDIDATE).nonzero()[0][offset : offset + limit].tolist()
        records = rows.records(ids)
    return [_pending(caller, records[each]) for each in ids]


def accept(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    """Let a candidate take effect, with the changes of `draft`. All of that happens, or none."""
    caller.require_person("review")
    seen, notices = _waiting(caller, memory_id), list[str]()
    if draft.version not in (None, seen.version):
        raise ConflictError(f"Candidate {memory_id} has changed; look at it again.")
    body = drafts.revised(caller, seen.body, draft, times.now())
    proposal, target = body.proposal or Proposal(), _target(caller, body)
    if draft.edits and proposal.action not in {"", "edit"}:
        raise InvalidError(
            f"A proposal to {proposal.action} cannot be edited; accept or reject it."
        )
    edited = _edited(caller, target, body) if target and proposal.action == "edit" else None
    prepared = indexing.prepare([body, *([edited] if edited else [])], notices)

    with database.writing():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        if memory.version != seen.version or _version(_target(caller, body)) != _version(target):
            raise ConflictError(f"Candidate {memory_id} or its memory just changed; try again.")
        live = replace(body, state=State.LIVE, proposal=None)
        result = (
            Memory.objects.one(target.id) if target else changes.repeated(caller, live) or memory
        )
        outcome = live if result is memory else replace(body, state=State.APPLIED)
        changes.change(caller, memory, "accept", outcome, prepared)
        if edited:
            result.restated_at = (
                times.now() if edited.text != result.body.text else result.restated_at
            )
            changes.change(caller, result, "edit", edited, prepared)
        elif proposal.action in actions.ACTIONS:
            actions.act(caller, result.id, proposal.action)
        replaced = proposal.supersedes and reading.by_uuid(caller, proposal.supersedes)
        for old_id in {replaced.id if replaced else None, draft.supersedes}:
            if old_id is not None and old_id != result.id:
                changes.supersede(caller, old_id, result)
    return Saved(reading.show(caller, result.id), notices=notices)


def reject(caller: Caller, memory_id: int) -> Saved:
    caller.require_person("review")
    with database.writing():
        body = replace(_waiting(caller, memory_id).body, state=State.REJECTED)
        changes.change(caller, Memory.objects.one(memory_id), "reject", body)
    return Saved(reading.show(caller, memory_id))


def _waiting(caller: Caller, memory_id: int) -> Record:
    record = reading.show(caller, memory_id)
    if record.body.state != State.CANDIDATE:
        raise InvalidError(
            f"Memory {memory_id} is {record.body.state}, not a candidate; see `review list`."
        )
    return record


def _version(record: Record | None) -> int:
    return record.version if record else 0


def _target(caller: Caller, body: Body) -> Record | None:
    if not (body.proposal and body.proposal.target):
        return None
    if found := reading.by_uuid(caller, body.proposal.target):
        return found
    raise InvalidError("The memory that this would change is not in the store; reject it.")


def _edited(caller: Caller, target: Record, proposed: Body) -> Body:
    """The target with what the proposal changed, and with what others have changed since."""
    number = proposed.proposal.version if proposed.proposal else 0
    bodies = {each.number: each.body for each in reading.revisions(caller, target.id)}
    base, body = bodies.get(number, target.body), target.body
    for group in EDITABLE:
        was, wanted, now = (
            {name: getattr(each, name) for name in group} for each in (base, proposed, body)
        )
        if wanted == was:
            continue
        if _said(now) not in (_said(was), _said(wanted)):
            raise ConflictError(
                f"The {group[0]} of memory {target.id} has changed since this was proposed;"
                " reject it, and edit that memory if need be."
            )
        body = replace(body, **wanted)
    return body


def _said(fields: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if name != "verdict"}


def _pending(caller: Caller, record: Record) -> Pending:
    proposal = record.body.proposal or Proposal()
    target, replaced = (
        reading.by_uuid(caller, each) if each else None
        for each in (proposal.target, proposal.supersedes)
    )
    beside = [Hit(replaced, reason="supersedes")] if replaced else []
    if proposal.action in {"", "edit"}:
        named = {each.id for each in (target, replaced) if each}
        beside += [hit for hit in _near(caller, record) if hit.record.id not in named]
    return Pending(reading.show(caller, record.id), target, beside)


def _near(caller: Caller, record: Record) -> list[Hit]:
    """Live memories that hold where the candidate would, with how it stands to each."""
    body = record.body
    with census.survey(caller) as survey:
        shelves = [
            shelf
            for shelf, (mode, reference) in survey.census.scopes.items()
            if mode != body.mode or mode == Mode.GLOBAL or reference == body.mode_ref
        ]
        mask = survey.in_state(State.LIVE) & survey.on(shelves)
    request = Request(body.text[:1000], (), times.now().timestamp(), MOST_BESIDE, among=mask)
    by_words = [each.record.id for each in candidates.best(request, None)]
    with engine.current() as index:
        vector = index.vector_of(record.id)
        near = {} if vector is None else index.similar(request, vector, 0)
        others = rows.records([*near, *by_words])

    own, hits = Wording(body.content), []
    for other in others.values():
        cosine = near.get(other.id, 0)
        if relation := resemblance.relation(own, Wording(other.body.content), cosine):
            hits.append(Hit(other, cosine, reason=relation))
    return sorted(hits, key=lambda hit: -hit.score)[:MOST_BESIDE]
