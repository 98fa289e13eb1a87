"""Listing, accepting and rejecting the candidates that wait for a person's review."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db.models import Max

from memories import database, limits
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.fields import TEXT_FIELDS
from memories.index import facets, indexing, rerank, similarity
from memories.index.wording import Wording
from memories.models import Event, Memory, Version
from memories.operations import actions, comparing, lifecycle, related, show
from memories.operations.lifecycle import Versions
from memories.records import UNPUBLISHED, Body, Draft, Hit, Mode, Proposal, Record, Saved, State
from memories.reports import Pending
from memories.rules import drafts
from memories.search import engine
from memories.search.documents import Request
from memories.storage import load
from memories.text import citations, times

MOST_BESIDE = 5
"""How many similar memories are shown with a candidate: few enough to read at a glance."""
# What an edit can change. The fields of a group change together.
EDITABLE = (
    ("mode", "mode_ref"),
    ("content",),
    *((field.name,) for field in TEXT_FIELDS),
    ("tags",),
    ("metadata",),
    ("expiration",),
    ("kind",),
    ("files",),
    ("commits",),
    ("visibility",),
)
# These are taken as the proposer saw them, not worked out again where and when the reviewer is.
PROPOSED_FIELDS: dict[str, tuple[str, ...]] = {
    "promote": ("mode", "mode_ref"),
    "confirm": ("verdict", "files"),
    "dispute": ("verdict",),
    "merge": (),
}


def pending(caller: Caller, limit: int, offset: int) -> list[Pending]:
    """A page of the candidates, oldest first."""
    limits.check_page(limit, offset)
    with facets.seen_by(caller) as view:
        ids = view.in_state(State.CANDIDATE).nonzero()[0][offset : offset + limit].tolist()
        records = load.records(ids)
    return [_pending(caller, records[each]) for each in ids]


def accept(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    """Let a candidate take effect, with the changes of `draft`. All of that happens, or none."""
    return accept_as_shown(caller, memory_id, draft, {})


def accept_as_shown(caller: Caller, memory_id: int, draft: Draft, shown: Versions) -> Saved:
    """As `accept`, unless a memory that it would change or close has left its `shown` version."""
    caller.require_person("review")
    seen, now = _waiting(caller, memory_id), times.now()
    notices: list[str] = []
    if draft.version not in (None, seen.version):
        raise ConflictError(f"Candidate {memory_id} has changed; look at it again.")
    body = drafts.revised(caller, seen.body, draft, now)
    proposal, target = body.proposal or Proposal(), _target(caller, body)
    if draft.edits and proposal.action not in {"", "edit"}:
        raise InvalidError(
            f"A proposal to {proposal.action} cannot be edited; accept or reject it."
        )
    # A quotation leaves no version that would tell a search of the past when it came into use.
    created_at = now if body.is_quotation else body.created_at
    live = replace(body, state=State.LIVE, proposal=None, created_at=created_at)
    outcome = _outcome(caller, target, body, now) if target else live
    prepared = indexing.prepare([body, outcome], notices)

    with database.writing():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        if memory.version != seen.version or _version(_target(caller, body)) != _version(target):
            raise ConflictError(f"Candidate {memory_id} or its memory just changed; try again.")
        replaced = show.by_uuid(caller, proposal.supersedes) if proposal.supersedes else None
        touched = {draft.supersedes, *(each.id for each in (target, replaced) if each)}
        lifecycle.require_unchanged(
            caller, {each: shown[each] for each in shown if each in touched}
        )
        if replaced and replaced.id != draft.supersedes:
            _require_as_proposed(caller, replaced, _version_at(replaced, seen), text=True)
        # What ends up in use: the target, a memory that the candidate repeats, or the candidate.
        if target:
            result = Memory.objects.one(target.id)
        else:
            result = lifecycle.repeated(caller, live) or memory
        if result is not memory:
            applied = replace(
                body, state=State.APPLIED, proposal=replace(proposal, target=result.uuid)
            )
            lifecycle.change(caller, memory, "accept", applied, prepared)
        if target or result is memory:
            lifecycle.update_counters(result, result.body, outcome, now)
            # A change to another memory is logged under the name of whoever proposed it.
            others = Event.objects.filter(memory=seen.uuid, version=1).exclude(actor=caller.member)
            actor = others.values_list("actor", "actor_kind").first() if target else None
            lifecycle.change(caller, result, proposal.action or "accept", outcome, prepared, actor)
        else:
            lifecycle.renew(caller, result, live)
        for old_id in {replaced.id if replaced else None, draft.supersedes}:
            if old_id is not None and old_id != result.id:
                lifecycle.supersede(caller, old_id, result)
    comparing.compare_now(result.id)
    return Saved(show.show(caller, result.id), notices=notices)


def reject(caller: Caller, memory_id: int) -> Saved:
    """Turn a candidate down. It is kept, and restoring it puts it back in the queue."""
    caller.require_person("review")
    with database.writing():
        body = replace(_waiting(caller, memory_id).body, state=State.REJECTED)
        lifecycle.change(caller, Memory.objects.one(memory_id), "reject", body)
    return Saved(show.show(caller, memory_id))


def reject_as_shown(caller: Caller, memory_id: int, version: int) -> Saved:
    """As `reject`, unless the candidate has changed since that version."""
    caller.require_person("review")
    with database.writing():
        if _waiting(caller, memory_id).version != version:
            raise ConflictError(f"Candidate {memory_id} has changed; look at it again.")
        return reject(caller, memory_id)


def obstacle(caller: Caller, candidate: Record) -> str:
    """Why accepting a candidate as it is would be refused, or "" if nothing stands in the way."""
    proposal = candidate.body.proposal or Proposal()
    try:
        if target := _target(caller, candidate.body):
            _outcome(caller, target, candidate.body, times.now())
        if proposal.supersedes and (replaced := show.by_uuid(caller, proposal.supersedes)):
            _require_as_proposed(caller, replaced, _version_at(replaced, candidate), text=True)
    except (ConflictError, InvalidError) as error:
        return str(error)
    return ""


def _waiting(caller: Caller, memory_id: int) -> Record:
    """The memory with this id, which must be a candidate."""
    record = show.show(caller, memory_id)
    if record.body.state != State.CANDIDATE:
        raise InvalidError(
            f"Memory {memory_id} is {record.body.state}, not a candidate; see `review list`."
        )
    return record


def _version(record: Record | None) -> int:
    return record.version if record else 0


def _target(caller: Caller, body: Body) -> Record | None:
    """The memory that a candidate would change, or None if it would be a new one."""
    if not (body.proposal and body.proposal.target):
        return None
    if found := show.by_uuid(caller, body.proposal.target):
        return found
    raise InvalidError("The memory that this would change is not in the store; reject it.")


def _version_at(record: Record, candidate: Record) -> int:
    """The version that a memory had when a candidate was proposed, going by the log's order."""
    proposed = Event.objects.filter(memory=candidate.uuid).earliest("number")
    if proposed.action == "import":
        # It was proposed in another store, of whose order only the times are left.
        versions = Version.objects.filter(memory=record.id)
        later = versions.filter(written_at__gt=candidate.body.created_at).count()
        return record.version - later - (record.updated_at > candidate.body.created_at)
    before = Event.objects.filter(memory=record.uuid, number__lt=proposed.number)
    return before.aggregate(last=Max("version"))["last"] or 1


def _require_as_proposed(caller: Caller, record: Record, version: int, *, text: bool) -> None:
    """Refuse if the memory has been anchored or, with `text`, reworded since that version."""
    revisions = show.revisions(caller, record.id)
    then = next((each for each in revisions if each.number == version), revisions[0]).body
    newly_anchored = record.body.anchored and not then.anchored
    if newly_anchored or (text and record.body.text != then.text):
        raise ConflictError(
            f"Memory {record.id} has been reworded or anchored since this was proposed; reject it."
        )


def _require_not_closed_since(caller: Caller, record: Record, version: int) -> None:
    """Refuse if the memory is closed, and was in use at that version."""
    if record.body.state == State.LIVE:
        return
    revisions = show.revisions(caller, record.id)
    if any(each.number == version and each.body.state == State.LIVE for each in revisions):
        raise ConflictError(
            f"Memory {record.id} has been {record.body.state} since this was proposed;"
            " reject this, or restore that memory first."
        )


def _outcome(caller: Caller, target: Record, proposed: Body, now: datetime) -> Body:
    """The target as the proposal would leave it, with what others have changed since."""
    proposal = proposed.proposal or Proposal()
    if proposal.version:
        _require_as_proposed(caller, target, proposal.version, text=proposal.action != "edit")
    if proposal.action == "edit" or proposal.action in PROPOSED_FIELDS:
        _require_not_closed_since(caller, target, proposal.version)
    if proposal.action in PROPOSED_FIELDS:
        return replace(target.body, **_values(proposed, PROPOSED_FIELDS[proposal.action]))
    if proposal.action in actions.ACTIONS:
        return actions.ACTIONS[proposal.action](caller, target, now)
    return _merged_edit(caller, target, proposed, proposal)


def _merged_edit(caller: Caller, target: Record, proposed: Body, proposal: Proposal) -> Body:
    """Merge a proposed edit into the target. It is refused where both changed the same field."""
    bodies = {each.number: each.body for each in show.revisions(caller, target.id)}
    base, body = bodies.get(proposal.version, target.body), target.body
    for group in EDITABLE:
        was, wanted = _values(base, group), _values(proposed, group)
        if wanted == was:
            continue
        if _values(body, group) not in (was, wanted):
            raise ConflictError(
                f"The {group[0]} of memory {target.id} has changed since this was proposed;"
                " reject it, and edit that memory if need be."
            )
        body = replace(body, **wanted)
    if proposed.written_by != base.written_by or body.content != target.body.content:
        body = replace(body, written_by=proposed.written_by)
    if not proposal.version and body.state not in UNPUBLISHED:
        # The other side of a sync's conflict, which is meant to be in use.
        body = replace(body, state=State.LIVE, valid_to=None, superseded_by=None)
    if body.text != target.body.text:
        body = lifecycle.with_origin_of(proposed, replace(body, verdict=None))
    return body


def _values(body: Body, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(body, name) for name in names}


def _pending(caller: Caller, record: Record) -> Pending:
    """A candidate, with the memories that it would change, replace or stand beside."""
    proposal = record.body.proposal or Proposal()
    target = show.by_uuid(caller, proposal.target) if proposal.target else None
    replaced = show.by_uuid(caller, proposal.supersedes) if proposal.supersedes else None
    beside = [Hit(replaced, reason="supersedes")] if replaced else []
    if proposal.action in {"", "edit"}:
        named = {each.id for each in (target, replaced) if each}
        beside += [hit for hit in _near(caller, record) if hit.record.id not in named]
    return Pending(show.show(caller, record.id), target, beside)


def _near(caller: Caller, record: Record) -> list[Hit]:
    """Live memories that hold where the candidate would, with how it stands to each."""
    body = record.body
    with facets.seen_by(caller) as view:
        shelves = [
            shelf
            for shelf, (mode, reference) in view.arrays.scopes.items()
            if mode != body.mode or mode == Mode.GLOBAL or reference == body.mode_ref
        ]
        mask = view.in_state(State.LIVE) & view.on(shelves)
    request = Request(body.text[:1000], (), times.now().timestamp(), MOST_BESIDE, among=mask)
    by_words = [each.record.id for each in rerank.best(request, None)]
    with engine.current() as index:
        vector = index.vector_of(record.id)
        near = {} if vector is None else index.similar(request, vector, 0)
        others = load.records([*near, *by_words])

    statement, links = citations.split(body.content)
    own, cited, hits = Wording(statement), related.links_in(links), []
    for other in others.values():
        cosine = near.get(other.id, 0)
        theirs = Wording(citations.removed(other.body.content))
        if other.id in cited:
            hits.append(Hit(other, cosine, reason="cites"))
        elif relation := similarity.relation(own, theirs, cosine):
            hits.append(Hit(other, cosine, reason=relation))
    return sorted(hits, key=lambda hit: -hit.score)[:MOST_BESIDE]
