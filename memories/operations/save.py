"""Storing and editing a memory."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from memories import database
from memories.callers import team_workspaces
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.index import indexing, similarity
from memories.index.similarity import Similar
from memories.models import Memory
from memories.operations import comparing, lifecycle, scope_notice, show
from memories.records import (
    UNPUBLISHED,
    Body,
    Draft,
    Mode,
    Proposal,
    Record,
    Relation,
    Saved,
    State,
    Visibility,
)
from memories.rules import drafts, expirations
from memories.search.vectors import Vectors
from memories.storage import conflicts, load
from memories.text import times
from memories.write import guards
from memories.write.apply import Change, apply

Rewrite = Callable[[Record, datetime], Body]
"""Gets a memory and the present time, and returns the body that the memory should have."""


def save(caller: Caller, draft: Draft) -> Saved:
    """Store a new memory, or a candidate if it has to wait for review.

    A draft that repeats a memory renews that one instead. The reply lists similar memories.
    """
    caller.require_write()
    if caller.propose_only:
        return _hand_in(caller, draft)
    body = drafts.new_body(caller, draft, times.now())
    held = draft.propose or caller.reviewed
    if held:
        body = _as_candidate(caller, body, Proposal(), draft.supersedes)
    notices = _ignored_notices(draft, body)
    prepared = indexing.prepare([body], notices)
    similar = similarity.judged(caller, body, prepared)

    with database.writing():
        if memory := lifecycle.repeated(caller, body):
            lifecycle.renew(caller, memory, body)
            similar = _still_replaced(memory, similar)
        else:
            memory = _create(caller, body, prepared, compared=prepared is not None)
            if not held:
                _note_pairs(memory, similar)
                _lower_scores([each for each in similar if each.record.id != draft.supersedes])
        if not held and draft.supersedes not in (None, memory.id):
            lifecycle.supersede(caller, draft.supersedes, memory)
        record = _reloaded(memory)
    similar = [each for each in similar if each.record.id != draft.supersedes]
    notices += scope_notice.notices(draft, record, caller.workspace)
    return _reply(caller, record, notices, similar)


def _hand_in(caller: Caller, draft: Draft) -> Saved:
    """Store a candidate for a caller that can only propose.

    No other memory is looked at, so neither the reply nor an error can tell of one. The candidate
    is the team's whatever its mode, or else no other member could review it.
    """
    if draft.supersedes is not None:
        caller.require_more_than_proposing()
    shared = replace(draft, visibility=draft.visibility or Visibility.TEAM.value)
    body = _as_candidate(caller, drafts.new_body(caller, shared, times.now()), Proposal(), None)
    if not body.shared:
        raise InvalidError("This token's proposals go to the team's review, so none is private.")
    notices = _ignored_notices(draft, body)
    prepared = indexing.prepare([body], notices)
    with database.writing():
        record = _reloaded(_create(caller, body, prepared, compared=False))
    return _reply(caller, record, notices, [])


def _create(caller: Caller, body: Body, prepared: Vectors | None, *, compared: bool) -> Memory:
    """Write a new memory. A session's notes its workspace, since its scope does not say."""
    creation = Change("create", body, compared=compared)
    if body.mode == Mode.SESSION:
        creation.memory.written_in = team_workspaces.name_for(caller, caller.workspace)
    return apply(caller, [creation], prepared)[0]


def _note_pairs(memory: Memory, similar: Sequence[Similar]) -> None:
    """Open the pairs of a memory that has just been stated."""
    if older_ids := similarity.replaced_ids(similar):
        conflicts.add([(memory.id, older) for older in older_ids])


def _still_replaced(memory: Memory, similar: Sequence[Similar]) -> list[Similar]:
    """Pair a memory that was stored before with those that it replaces, and return them.

    Left out are those of which someone has said that both hold, and those that replace it.
    """
    replaced = [
        each
        for each in similar
        if each.relation == Relation.REPLACES and each.record.id != memory.id
    ]
    if not replaced:
        return []
    if memory.state == State.LIVE:
        _note_pairs(memory, replaced)
    kept = conflicts.kept_pairs([memory.id])
    newer_ids = conflicts.marks([memory.id])[memory.id]
    return [
        each
        for each in replaced
        if frozenset({memory.id, each.record.id}) not in kept and each.record.id not in newer_ids
    ]


def _lower_scores(similar: Sequence[Similar]) -> None:
    """Let the memories that a new one repeats or seems to replace rank lower."""
    database.execute_many(
        "UPDATE memories_memory SET negative_score = negative_score + ?"
        " WHERE id = ? AND NOT anchored",
        [(each.cosine, each.record.id) for each in similar if each.relation != Relation.RESEMBLES],
    )


def edit(caller: Caller, memory_id: int, draft: Draft) -> Saved:
    """Change the fields that the draft gives, and keep the earlier version."""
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
    return replace(saved, notices=[*_ignored_notices(draft, saved.record.body), *saved.notices])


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
        # A candidate is changed in place, since it has yet to pass the review anyway.
        needs_review = caller.reviewed and not unpublished
        held = needs_review and (wanted != seen.body or bool(supersedes))
        body = wanted
        if held:
            proposal = Proposal(action, seen.uuid, seen.version)
            body = _as_candidate(caller, replace(body, created_at=now), proposal, supersedes)
        elif unpublished and supersedes:
            body = _as_candidate(caller, body, body.proposal or Proposal(), supersedes)
        needs_vectors = held or body.text != seen.body.text or body.tags != seen.body.tags
        prepared = indexing.prepare([body] if needs_vectors else [], notices)
        similar = _judged_again(caller, seen, body, prepared) if action == "edit" else []

        with database.writing():
            memory = Memory.objects.visible_to(caller).one(memory_id)
            # Another process may have changed it while the model ran.
            if memory.version != seen.version:
                continue
            if needs_review:
                guards.check_proposal(caller, Change(action, wanted, memory))
            else:
                # The write path would not see a change that comes to nothing.
                guards.check(caller, Change(action, body, memory))
            if held:
                proposing = [Change("propose", body)]
                memory = lifecycle.repeated(caller, body) or apply(caller, proposing, prepared)[0]
            else:
                lifecycle.update_counters(memory, seen.body, body, now)
                lifecycle.change(caller, memory, action, body, prepared)
                if supersedes is not None and not unpublished:
                    lifecycle.supersede(caller, supersedes, memory)
                similar = _still_replaced(memory, similar)
            record = _reloaded(memory)
        if comparing.compare_now(record.id):
            record = load.records([record.id]).get(record.id, record)
        similar = [each for each in similar if each.record.id != supersedes]
        return _reply(caller, record, notices, similar)


def _judged_again(
    caller: Caller, seen: Record, body: Body, prepared: Vectors | None
) -> list[Similar]:
    """How a live memory stands to others once it has new words."""
    if body.state != State.LIVE or body.text == seen.body.text:
        return []
    return similarity.judged(caller, body, prepared, seen.id)


def _as_candidate(caller: Caller, body: Body, proposal: Proposal, supersedes: int | None) -> Body:
    """The body as it waits for review, with a note of what accepting it would do."""
    if supersedes is not None:
        old = lifecycle.replaceable(caller, supersedes)
        guards.check_proposal(
            caller, Change("supersede", lifecycle.closed(old.body, State.SUPERSEDED), old)
        )
        proposal = replace(proposal, supersedes=old.uuid)
    return replace(
        body,
        state=State.CANDIDATE,
        anchored=False,
        valid_to=None,
        superseded_by=None,
        proposal=None if proposal == Proposal() else proposal,
    )


def _ignored_notices(draft: Draft, body: Body) -> list[str]:
    """A notice for what the draft gave that had no effect."""
    if draft.mode_ref and body.mode == Mode.GLOBAL:
        return [
            "The reference was ignored because the mode is global; give another mode to use it."
        ]
    return []


def _reloaded(memory: Memory) -> Record:
    return load.records([memory.id])[memory.id]


def _reply(
    caller: Caller, record: Record, notices: Sequence[str], similar: Sequence[Similar]
) -> Saved:
    """The reply to a write, which says first if the memory is hidden or waits for review."""
    record = expirations.checked(caller, record, times.now())
    if record.expired and record.body.state == State.LIVE:
        notices = [f"Memory {record.id} is hidden for now: {record.expired}.", *notices]
    if record.body.state == State.CANDIDATE:
        waits = (
            f"This waits for a person's review, as candidate {record.id}, and has no effect yet."
        )
        notices = [waits, *notices]
    others = [each.record for each in similar]
    return Saved(record, others, notices, [each.relation.value for each in similar])
