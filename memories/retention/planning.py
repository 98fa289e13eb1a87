"""Making and showing retention plans. A plan changes no memory until it is applied."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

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

ANCHOR_REASON = "an anchor"


class Fate(NamedTuple):
    """What a plan does with one memory, and why."""

    action: str
    reason: str
    survivor: int | None = None
    """The memory that it is merged into, or seems to repeat."""


def plan(caller: Caller, budget: Budget) -> PlanReport:
    """Work out what to evict or merge to bring a scope within a budget, and save that as a plan."""
    caller.require_person("plan retention")
    caller.require_admin("plan retention")
    budget = _checked(caller, budget)
    with facets.seen_by(caller) as view:
        mask = view.in_state(State.LIVE) & view.on(shelves.within(caller, budget.scope))
        found = load.records(mask.nonzero()[0].tolist())
    records = sorted(found.values(), key=lambda each: (each.body.created_at, each.id))

    # The order of this becomes the order in which the plan is shown and applied.
    fates: dict[int, Fate] = {}
    consolidating = budget.policy == CONSOLIDATING
    if consolidating:
        for memory_id, survivor in duplicates.exact(records).items():
            fates[memory_id] = Fate(Step.MERGE, f"the same as memory {survivor.id}", survivor.id)
    _evict(budget, [each for each in records if each.id not in fates], fates)
    kept = [each for each in records if fates[each.id].action == Step.KEEP]
    if consolidating:
        _consolidate(caller, kept, fates)

    after = _size(kept)
    rows = [
        Step(
            memory=each,
            version=found[each].version,
            action=fate.action,
            survivor=fate.survivor,
            reason=fate.reason,
        )
        for each, fate in fates.items()
    ]
    with database.writing():
        saved = Plan.objects.create(
            owner=caller.member,
            created_at=times.now(),
            budget=encode(budget),
            before=_size(records),
            after=after,
            problem="" if _fits(budget, after) else _over_budget_notice(after),
        )
        for row in rows:
            row.plan_id = saved.id
        Step.objects.bulk_create(rows, batch_size=2000)
        unused = Plan.objects.filter(owner=caller.member, state=Plan.PLANNED).order_by("-id")
        Plan.objects.filter(id__in=[each.id for each in unused[KEPT_PLANS:]]).delete()
        Ledger.advance()
    return show(caller, saved.id)


def show(caller: Caller, plan_id: int, part: slice = slice(None)) -> PlanReport:
    """A plan with its decisions, or a part of them. Those that change something come first."""
    with database.reading():
        saved = find(caller, plan_id)
        steps = saved.steps.order_by("id").values_list("memory", "action", "reason")[part]
        return replace(_report(saved), decisions=[Decision(*each) for each in steps])


def recent(caller: Caller, count: int) -> list[PlanReport]:
    """The newest plans, without their decisions."""
    return [_report(each) for each in Plan.objects.visible_to(caller).order_by("-id")[:count]]


def find(caller: Caller, plan_id: int) -> Plan:
    """The saved plan with this id. Only an admin may have it."""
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
    """The budget with its policy and scope spelled in full. One that makes no sense is refused."""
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


def _evict(budget: Budget, records: Sequence[Record], fates: dict[int, Fate]) -> None:
    """Give each memory a fate, evicting from the lowest worth up until the rest fit."""
    worths, size = list(POLICIES[budget.policy](records)), _size(records)
    anchors: dict[int, Fate] = {}
    for at in sorted(range(len(records)), key=lambda at: worths[at].value):
        record, reason = records[at], worths[at].reason
        if record.body.anchored:
            anchors[record.id] = Fate(Step.KEEP, ANCHOR_REASON)
        elif _fits(budget, size):
            fates[record.id] = Fate(Step.KEEP, reason)
        else:
            fates[record.id] = Fate(Step.EVICT, reason)
            size = {name: size[name] - own for name, own in _size([record]).items()}
    fates |= anchors


def _consolidate(caller: Caller, kept: Sequence[Record], fates: dict[int, Fate]) -> None:
    """Mark the survivors of merges, and propose the near repeats that nobody has judged yet."""
    merges = Memory.objects.visible_to(caller).filter(proposal__action="merge")
    judged = {
        frozenset((each["target"], each["supersedes"]))
        for each in merges.values_list("proposal", flat=True)
        if each
    }
    uuids = {each.id: str(each.uuid) for each in kept}
    for survivor_id in [fate.survivor for fate in fates.values() if fate.survivor]:
        if survivor_id in uuids and fates[survivor_id].reason != ANCHOR_REASON:
            fates[survivor_id] = Fate(Step.ABSORB, "takes the tags of its duplicates")
    for memory_id, twin in duplicates.near(kept).items():
        pair = frozenset((uuids[memory_id], uuids[twin.id]))
        if fates[memory_id].action == Step.KEEP and pair not in judged:
            fates[memory_id] = Fate(Step.PROPOSE, f"seems to repeat memory {twin.id}", twin.id)
    # Move the memories that stay as they are to the end.
    for memory_id in [each for each, fate in fates.items() if fate.action == Step.KEEP]:
        fates[memory_id] = fates.pop(memory_id)


def _size(records: Sequence[Record]) -> dict[str, int]:
    return {
        "count": len(records),
        "bytes": sum(len(each.body.content.encode()) for each in records),
    }


def _fits(budget: Budget, size: dict[str, int]) -> bool:
    if budget.max_count is not None:
        return size["count"] <= budget.max_count
    return size["bytes"] <= (budget.max_bytes or 0)


def _over_budget_notice(anchors: dict[str, int]) -> str:
    return (
        f"The budget cannot be met, since anchors alone take more ({anchors['count']:,} of them,"
        f" {anchors['bytes']:,} bytes); raise it, or unanchor some."
    )
