"""The JSON of reports: events, versions, candidates and retention plans."""

from dataclasses import fields
from typing import Any

from memories.output.serializers import memory_json
from memories.reports import (
    Accuracy,
    Calibrated,
    Conflict,
    Entry,
    Pending,
    PlanReport,
    Revision,
    Verification,
)
from memories.text.codec import encode

Json = dict[str, Any]


def entry_json(entry: Entry) -> Json:
    """One event of the log."""
    return {each.name: encode(getattr(entry, each.name)) for each in fields(entry)}


def revision_json(revision: Revision) -> Json:
    """One version of a memory, with who made it. Its scope and state are always given."""
    body = revision.body
    return {
        "version": revision.number,
        "at": encode(revision.at),
        "action": encode(revision.action),
        "actor": encode(revision.actor),
        "actor_kind": encode(revision.actor_kind),
        **encode(body),
        "mode": body.mode,
        "mode_ref": body.mode_ref,
        "state": body.state,
    }


def verification_json(verification: Verification) -> Json:
    return {"ok": not verification.fault, **encode(verification)}


def pending_json(pending: Pending) -> Json:
    """A candidate, with the memory that it would change and those that stand beside it."""
    beside = [
        {"relation": hit.reason, "id": hit.record.id, "content": hit.record.body.content}
        for hit in pending.beside
    ]
    target = {"target": memory_json(pending.target)} if pending.target else {}
    return memory_json(pending.record) | target | {"beside": beside}


def conflict_json(conflict: Conflict) -> Json:
    """Two memories that seem to disagree."""
    return {"newer": memory_json(conflict.newer), "older": memory_json(conflict.older)}


def calibrated_json(result: Calibrated) -> Json:
    """How the old threshold for related memories and the new one fit the labelled sample."""
    return {
        "sample": {"pairs": result.pairs, "related": result.related},
        "before": _accuracy_json(result.before),
        "after": _accuracy_json(result.after),
        "model": result.model,
    }


def _accuracy_json(accuracy: Accuracy) -> Json:
    return {name: value and round(value, 3) for name, value in encode(accuracy).items()}


def plan_json(plan: PlanReport, *, whole: bool = False) -> Json:
    """A retention plan. Only a `whole` one lists the memories that stay as they are."""
    budget, scope = plan.budget, plan.budget.scope
    return {
        "id": plan.id,
        "state": plan.state,
        "policy": budget.policy,
        "max_count": budget.max_count,
        "max_bytes": budget.max_bytes,
        "mode": scope.mode,
        "mode_ref": scope.reference,
        "before": dict(plan.before),
        "after": dict(plan.after),
        "fits": not plan.problem,
        **({"notice": plan.problem} if plan.problem else {}),
        "memories": [encode(each) for each in plan.decisions if whole or each.action != "keep"],
    }
