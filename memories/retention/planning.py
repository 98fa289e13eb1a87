"""Making a plan. It changes no memory."""

from collections.abc import Sequence
from dataclasses import replace

from memories import database, limits
from memories.callers.caller import Caller
from memories.errors import InvalidError, NotFoundError
from memories.index import facets, shelves
from memories.models import Ledger, Memory, Plan, Step
from memories.records import Mode, Record, Scope, State
from memories.reports import Budget, Decision, PlanReport
from memories.retention import duplicates
from memories.retention.policies import CONSOLIDATING, POLICIES
from memories.storage import load
from memories.text import times
from memories.text.codec import decode, encode

KEPT_PLANS = 10
"""Of the plans that were never applied, older ones are dropped."""

Steps = dict[int, tuple[str, int | None, str]]
"""For each memory: an action, a survivor and a reason."""


def plan(caller: Caller, budget: Budget) -> PlanReport:
    caller.require_person("plan retention")
    caller.require_admin("plan retention")
    budget = _checked(caller, budget)
    with facets.seen_by(caller) as view:
        mask = view.in_state(State.LIVE) & view.on(shelves.within(caller, budget.scope))
        found = load.records(mask.nonzero()[0].tolist())
    records = sorted(found.values(), key=lambda each: (each.body.created_at, each.id))

    steps: Steps = {}
    consolidating = budget.policy == CONSOLIDATING
    for memory_id, survivor in (duplicates.exact(records) if consolidating else {}).items():
        steps[memory_id] = (Step.MERGE, survivor.id, f"the same as memory {survivor.id}")
    _evict(budget, [each for each in records if each.id not in steps], steps)
    kept = [each for each in records if steps[each.id][0] == Step.KEEP]
    if consolidating:
        _consolidate(caller, kept, steps)

    after = _size(kept)
    rows = [
        Step(memory=each, version=found[each].version, action=action, survivor=other, reason=reason)
        for each, (action, other, reason) in steps.items()
    ]
    with database.writing():
        saved = Plan.objects.create(
            owner=caller.member,
            created_at=times.now(),
            budget=encode(budget),
            before=_size(records),
            after=after,
            problem="" if _fits(budget, after) else _impossible(after),
        )
        for row in rows:
            row.plan_id = saved.id
        Step.objects.bulk_create(rows, batch_size=2000)
        unused = Plan.objects.filter(owner=caller.member, state=Plan.PLANNED).order_by("-id")
        Plan.objects.filter(id__in=[each.id for each in unused[KEPT_PLANS:]]).delete()
        Ledger.advance()
    return show(caller, saved.id)


def show(caller: Caller, plan_id: int, part: slice = slice(None)) -> PlanReport:
    """With its decisions in order, those that change something first."""
    with database.reading():
        saved = find(caller, plan_id)
        steps = saved.steps.order_by("id").values_list("memory", "action", "reason")[part]
        return replace(_report(saved), decisions=[Decision(*each) for each in steps])


def recent(caller: Caller, count: int) -> list[PlanReport]:
    return [_report(each) for each in Plan.objects.visible_to(caller).order_by("-id")[:count]]


def find(caller: Caller, plan_id: int) -> Plan:
    caller.require_admin("use retention plans")
    if abs(plan_id) < limits.LARGEST_INTEGER:
        for saved in Plan.objects.visible_to(caller).filter(id=plan_id):
            return saved
    raise NotFoundError(f"There is no plan {plan_id}; make one with `retention plan`.")


def _report(saved: Plan) -> PlanReport:
    budget = decode(Budget, saved.budget)
    return PlanReport(
        saved.id, saved.state, saved.created_at, budget, saved.before, saved.after, saved.problem
    )


def _checked(caller: Caller, budget: Budget) -> Budget:
    policy = budget.policy.strip().lower().replace("-", "_")
    if policy not in POLICIES:
        raise InvalidError(f"The policy must be one of {', '.join(POLICIES)}.")
    given = [each for each in (budget.max_count, budget.max_bytes) if each is not None]
    if len(given) != 1 or not 0 <= given[0] < limits.LARGEST_INTEGER:
        raise InvalidError("Give either max_count or max_bytes, as a whole number from 0 up.")
    mode, reference = budget.scope.mode, budget.scope.reference
    mode = Mode.parse("mode", mode) if mode else None
    if mode == Mode.GLOBAL and reference:
        raise InvalidError("The mode global takes no mode_ref; leave one of them out.")
    if mode == Mode.WORKSPACE:
        reference = caller.workspace_for(reference).reference
    elif mode == Mode.SESSION:
        reference = caller.session_for(reference)
    reference = limits.checked("mode_ref", reference or "")
    return replace(budget, policy=policy, scope=Scope(mode, reference or None))


def _evict(budget: Budget, records: Sequence[Record], steps: Steps) -> None:
    worths, size = list(POLICIES[budget.policy](records)), _size(records)
    anchors: Steps = {}
    for at in sorted(range(len(records)), key=lambda at: worths[at][0]):
        record, reason = records[at], worths[at][1]
        if record.body.anchored:
            anchors[record.id] = (Step.KEEP, None, "an anchor")
        elif _fits(budget, size):
            steps[record.id] = (Step.KEEP, None, reason)
        else:
            steps[record.id] = (Step.EVICT, None, reason)
            size = {name: size[name] - own for name, own in _size([record]).items()}
    steps |= anchors


def _consolidate(caller: Caller, kept: Sequence[Record], steps: Steps) -> None:
    """Mark the survivors of merges, and propose the near repeats that nobody has judged yet."""
    merges = Memory.objects.visible_to(caller).filter(proposal__action="merge")
    judged = {
        frozenset((each["target"], each["supersedes"]))
        for each in merges.values_list("proposal", flat=True)
        if each
    }
    uuids = {each.id: str(each.uuid) for each in kept}
    for _, survivor_id, _ in list(steps.values()):
        if survivor_id in uuids and survivor_id and steps[survivor_id][2] != "an anchor":
            steps[survivor_id] = (Step.ABSORB, None, "takes the tags of its duplicates")
    for memory_id, twin in duplicates.near(kept).items():
        if (
            steps[memory_id][0] == Step.KEEP
            and frozenset((uuids[memory_id], uuids[twin.id])) not in judged
        ):
            steps[memory_id] = (Step.PROPOSE, twin.id, f"seems to repeat memory {twin.id}")
    for memory_id in [each for each, step in steps.items() if step[0] == Step.KEEP]:
        steps[memory_id] = steps.pop(memory_id)


def _size(records: Sequence[Record]) -> dict[str, int]:
    return {
        "count": len(records),
        "bytes": sum(len(each.body.content.encode()) for each in records),
    }


def _fits(budget: Budget, size: dict[str, int]) -> bool:
    if budget.max_count is not None:
        return size["count"] <= budget.max_count
    return size["bytes"] <= (budget.max_bytes or 0)


def _impossible(anchors: dict[str, int]) -> str:
    return (
        f"The budget cannot be met, since anchors alone take more ({anchors['count']:,} of them,"
        f" {anchors['bytes']:,} bytes); raise it, or unanchor some."
    )
