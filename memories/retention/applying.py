"""Carrying a plan out, and taking that back. Each is one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef

from memories import database
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.index import indexing
from memories.models import Event, Ledger, Memory, Plan, Step, Version
from memories.operations import save
from memories.records import Proposal, State
from memories.reports import PlanReport
from memories.retention import planning
from memories.storage import hashes
from memories.text import times
from memories.write.apply import Change, apply

BATCH = 1000


def apply_plan(caller: Caller, plan_id: int) -> PlanReport:
    caller.require_person("apply a retention plan")
    saved = _in_state(caller, plan_id, Plan.PLANNED)
    _require_unchanged(saved)
    steps = list(saved.steps.exclude(action=Step.KEEP).order_by("id"))
    merged = defaultdict(list)
    for step in steps:
        if step.action == Step.MERGE:
            merged[step.survivor].append(step.memory)
    worded = [each for each in steps if each.action in {Step.ABSORB, Step.PROPOSE}]
    bodies = [each.body for batch in _changes(worded, merged) for each in batch]
    prepared = indexing.prepare(bodies, [])

    with database.writing():
        _require_unchanged(_in_state(caller, plan_id, Plan.PLANNED))
        for batch in _changes(steps, merged):
            apply(caller, batch, prepared)
        _mark(saved, Plan.APPLIED)
    return planning.show(caller, plan_id)


def undo(caller: Caller, plan_id: int) -> PlanReport:
    """Put back each memory that is still as the plan left it. Its proposals stay in review."""
    caller.require_person("undo a retention plan")
    saved = _in_state(caller, plan_id, Plan.APPLIED)
    steps = list(saved.steps.filter(action__in=[Step.EVICT, Step.MERGE, Step.ABSORB]))
    retagged = _reversals([each for each in steps if each.action == Step.ABSORB])
    prepared = indexing.prepare([each.body for batch in retagged for each in batch], [])
    with database.writing():
        _in_state(caller, plan_id, Plan.APPLIED)
        for batch in _reversals(steps):
            apply(caller, batch, prepared)
        _mark(saved, Plan.UNDONE)
    return planning.show(caller, plan_id)


def _in_state(caller: Caller, plan_id: int, state: str) -> Plan:
    saved = planning.find(caller, plan_id)
    if saved.state != state:
        done = "not applied" if saved.state == Plan.PLANNED else f"{saved.state} already"
        raise InvalidError(f"Plan {plan_id} is {done}; make a new plan if you need one.")
    return saved


def _require_unchanged(saved: Plan) -> None:
    same = Memory.objects.filter(id=OuterRef("memory"), version=OuterRef("version"))
    if step := saved.steps.exclude(Exists(same)).first():
        raise ConflictError(
            f"Memory {step.memory} has changed since plan {saved.id} was made; make a new plan."
        )


def _mark(saved: Plan, state: str) -> None:
    Plan.objects.filter(id=saved.id).update(state=state)
    Ledger.advance()


def _changes(steps: Sequence[Step], merged: dict[int | None, list[int]]) -> Iterator[list[Change]]:
    for batch in _batches(steps):
        ids = {
            each
            for step in batch
            for each in (step.memory, step.survivor, *merged.get(step.memory, ()))
        }
        rows = Memory.objects.whole().in_bulk(ids - {None})
        made = (_change(step, rows, merged.get(step.memory, [])) for step in batch)
        yield [each for each in made if each.memory._state.adding or each.body != each.memory.body]


def _change(step: Step, rows: dict[int | None, Memory], duplicates: list[int]) -> Change:
    memory, body = rows[step.memory], rows[step.memory].body
    if step.action == Step.EVICT:
        return Change("evict", save.closed(body, State.EVICTED), memory)
    if step.action == Step.ABSORB:
        tags = [*body.tags, *(tag for each in duplicates for tag in rows[each].tag_names)]
        return Change("merge", replace(body, tags=tuple(dict.fromkeys(tags))), memory)
    survivor = rows[step.survivor]
    if step.action == Step.MERGE:
        return Change("merge", save.closed(body, State.SUPERSEDED, survivor.uuid), memory)
    proposal = Proposal("merge", survivor.uuid, survivor.version, memory.uuid)
    candidate = replace(
        survivor.body,
        state=State.CANDIDATE,
        anchored=False,
        created_at=times.now(),
        proposal=proposal,
    )
    return Change("propose", candidate)


def _reversals(steps: Sequence[Step]) -> Iterator[list[Change]]:
    for batch in _batches(steps):
        rows = Memory.objects.whole().in_bulk([step.memory for step in batch])
        versions = Version.objects.filter(memory__in=list(rows))
        bodies = {(each.memory_id, each.number): each.body for each in versions}
        survivors = dict(
            Memory.objects.filter(id__in=[each.survivor or 0 for each in batch]).values_list(
                "id", "uuid"
            )
        )
        reversals = []
        for step in batch:
            if not (memory := rows.get(step.memory)):
                continue
            evicted = step.action == Step.EVICT and memory.state == State.EVICTED
            merged = step.action == Step.MERGE and memory.state == State.SUPERSEDED
            if evicted or (merged and memory.superseded_by == survivors.get(step.survivor or 0)):
                body = replace(memory.body, state=State.LIVE, valid_to=None, superseded_by=None)
                reversals.append(Change("restore", body, memory))
            elif step.action == Step.ABSORB and _last_merged(memory, step):
                tags = hashes.from_json(bodies[memory.id, step.version]).tags
                reversals.append(Change("restore", replace(memory.body, tags=tags), memory))
        yield reversals


def _last_merged(memory: Memory, step: Step) -> bool:
    events = Event.objects.filter(memory=memory.uuid, version=memory.version, action="merge")
    return memory.version == step.version + 1 and events.exists()


def _batches(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    return (steps[at : at + BATCH] for at in range(0, len(steps), BATCH))
