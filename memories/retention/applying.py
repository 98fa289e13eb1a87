"""Carrying a plan out, and taking that back.

Both commit in batches, so that other writers get their turn. If either is interrupted, running it
again goes on where it stopped.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef

from memories import database
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.index import indexing
from memories.models import Event, Ledger, Memory, Plan, Step, Version
from memories.operations import lifecycle
from memories.records import Proposal, State
from memories.reports import PlanReport
from memories.retention import planning
from memories.search.vectors import Vectors
from memories.storage import hashes
from memories.text import times
from memories.write.apply import Change, apply

BATCH = 500
"""About a quarter of a second under the write lock."""
SOME_LEFT = "Some memories changed while the plan was being applied, and were left as they are."


def apply_plan(caller: Caller, plan_id: int) -> PlanReport:
    """Do what a plan says. It is refused if any of its memories has changed since it was made."""
    caller.require_person("apply a retention plan")
    plan = _in_state(caller, plan_id, Plan.PLANNED, Plan.APPLYING)
    work = _Work(plan)
    while plan.state != Plan.APPLIED:
        steps = work.next_steps(plan)
        prepared = _vectors(work.changes(steps))
        with database.writing(alone=True):
            seen, plan = plan, _in_state(caller, plan_id, Plan.PLANNED, Plan.APPLYING)
            if plan.applied_up_to != seen.applied_up_to:
                continue  # Another process has done these steps meanwhile.
            if plan.state == Plan.PLANNED:
                _require_unchanged(plan)
            changes = work.changes(steps)
            apply(caller, [each for each in changes if _changes_something(each)], prepared)
            if len(changes) < len(steps):
                plan.problem = plan.problem or SOME_LEFT
            if len(steps) == BATCH:
                _mark(plan, Plan.APPLYING, steps[-1].id)
            else:
                _mark(plan, Plan.APPLIED)
    return planning.show(caller, plan_id)


def undo(caller: Caller, plan_id: int) -> PlanReport:
    """Put back each memory that is still as the plan left it. Its proposals stay in review."""
    caller.require_person("undo a retention plan")
    with database.writing(alone=True):
        plan = _in_state(caller, plan_id, Plan.APPLIED, Plan.APPLYING, Plan.UNDOING)
        _mark(plan, Plan.UNDOING, plan.applied_up_to)
    done = plan.steps.filter(action__in=[Step.EVICT, Step.MERGE, Step.ABSORB]).order_by("id")
    steps = list(done.filter(id__lte=plan.applied_up_to) if plan.applied_up_to else done)
    for at in range(0, len(steps), BATCH):
        batch = steps[at : at + BATCH]
        prepared = _vectors(_reversals(batch))
        with database.writing(alone=True):
            apply(caller, _reversals(batch), prepared)
    with database.writing(alone=True):
        _mark(plan, Plan.UNDONE)
    return planning.show(caller, plan_id)


def _in_state(caller: Caller, plan_id: int, *states: str) -> Plan:
    """The plan, if it is in one of these states."""
    plan = planning.find(caller, plan_id)
    if plan.state in states:
        return plan
    if plan.state == Plan.UNDOING:
        raise InvalidError(f"Plan {plan_id} is half undone; undo it again to finish that.")
    done = "not applied" if plan.state == Plan.PLANNED else f"{plan.state} already"
    raise InvalidError(f"Plan {plan_id} is {done}; make a new plan if you need one.")


def _require_unchanged(plan: Plan) -> None:
    same = Memory.objects.filter(id=OuterRef("memory"), version=OuterRef("version"))
    if step := plan.steps.exclude(Exists(same)).first():
        raise ConflictError(
            f"Memory {step.memory} has changed since plan {plan.id} was made; make a new plan."
        )


def _mark(plan: Plan, state: str, applied_up_to: int | None = None) -> None:
    plan.state, plan.applied_up_to = state, applied_up_to
    plan.save(update_fields=["state", "applied_up_to", "problem"])
    Ledger.advance()


def _changes_something(change: Change) -> bool:
    return change.is_new or change.body != change.memory.body


def _vectors(changes: Sequence[Change]) -> Vectors | None:
    """Run the model, outside the lock, for the changes that add a memory or alter its tags."""
    due = [each for each in changes if each.is_new or each.body.tags != each.memory.body.tags]
    return indexing.prepare([each.body for each in due], [])


class _Work:
    """Turns the steps of one plan into changes, going by the store as it is at that moment."""

    def __init__(self, plan: Plan) -> None:
        self._versions = dict(plan.steps.values_list("memory", "version"))
        self._duplicates: dict[int | None, list[int]] = defaultdict(list)
        merges = plan.steps.filter(action=Step.MERGE).order_by("id")
        for duplicate, survivor in merges.values_list("memory", "survivor"):
            self._duplicates[survivor].append(duplicate)

    def next_steps(self, plan: Plan) -> list[Step]:
        left = plan.steps.exclude(action=Step.KEEP).filter(id__gt=plan.applied_up_to or 0)
        return list(left.order_by("id")[:BATCH])

    def changes(self, steps: Sequence[Step]) -> list[Change]:
        """A change for each step whose memories are still as the plan saw them."""
        ids = {step.survivor for step in steps if step.survivor}
        for step in steps:
            ids.update([step.memory, *self._duplicates.get(step.memory, ())])
        rows = Memory.objects.whole().in_bulk(ids)
        return [self._change(step, rows) for step in steps if self._still_applies(step, rows)]

    def _still_applies(self, step: Step, rows: dict[int, Memory]) -> bool:
        memory, survivor = rows.get(step.memory), rows.get(step.survivor or 0)
        if memory is None:
            return False
        if step.action == Step.ABSORB:
            # Its duplicates are closed by now, so it takes their tags also if it has changed.
            return True
        if memory.version != step.version:
            return False
        if step.action == Step.MERGE:
            # Merges come first in a plan, so none of its own steps has touched the survivor yet.
            return survivor is not None and survivor.version == self._versions[survivor.id]
        return step.action != Step.PROPOSE or survivor is not None

    def _change(self, step: Step, rows: dict[int, Memory]) -> Change:
        memory = rows[step.memory]
        body = memory.body
        if step.action == Step.EVICT:
            return Change("evict", lifecycle.closed(body, State.EVICTED), memory)
        if step.action == Step.ABSORB:
            tags = list(body.tags)
            for duplicate in map(rows.get, self._duplicates.get(memory.id, ())):
                if duplicate and self._is_merged(duplicate, memory):
                    tags += duplicate.tag_names
            return Change("merge", replace(body, tags=tuple(dict.fromkeys(tags))), memory)
        survivor = rows[step.survivor or 0]
        if step.action == Step.MERGE:
            return Change("merge", lifecycle.closed(body, State.SUPERSEDED, survivor.uuid), memory)
        candidate = replace(
            survivor.body,
            state=State.CANDIDATE,
            anchored=False,
            created_at=times.now(),
            proposal=Proposal("merge", survivor.uuid, survivor.version, memory.uuid),
        )
        return Change("propose", candidate)

    def _is_merged(self, duplicate: Memory, survivor: Memory) -> bool:
        """Whether an earlier batch merged the two, or this one does, as neither has changed."""
        unchanged = all(each.version == self._versions[each.id] for each in (duplicate, survivor))
        return unchanged or duplicate.superseded_by == survivor.uuid


def _reversals(steps: Sequence[Step]) -> list[Change]:
    """What undoes each step whose effect is still there."""
    rows = Memory.objects.whole().in_bulk([step.memory for step in steps])
    survivors = Memory.objects.filter(id__in=[step.survivor for step in steps if step.survivor])
    uuids = dict(survivors.values_list("id", "uuid"))
    reversals = []
    for step in steps:
        if not (memory := rows.get(step.memory)):
            continue
        evicted = step.action == Step.EVICT and memory.state == State.EVICTED
        merged = step.action == Step.MERGE and memory.state == State.SUPERSEDED
        if evicted or (merged and memory.superseded_by == uuids.get(step.survivor or 0)):
            body = replace(memory.body, state=State.LIVE, valid_to=None, superseded_by=None)
            reversals.append(Change("restore", body, memory))
        elif step.action == Step.ABSORB and _was_last_changed_by(step, memory):
            before = Version.objects.get(memory=memory, number=step.version)
            tags = hashes.from_json(before.body).tags
            reversals.append(Change("restore", replace(memory.body, tags=tags), memory))
    return reversals


def _was_last_changed_by(step: Step, memory: Memory) -> bool:
    events = Event.objects.filter(memory=memory.uuid, version=memory.version, action="merge")
    return memory.version == step.version + 1 and events.exists()
