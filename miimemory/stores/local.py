"""The store in this process's database. Operations are imported when used, as some need numpy."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from django.utils.functional import SimpleLazyObject

from alerts import operations as alerts
from memories.callers.caller import Caller
from memories.records import Draft, Found, Query, Record, Reminder, Saved, Scope, TagCounts
from memories.reports import Budget, Entry, Pending, PlanReport, Revision, Status, Verification

if TYPE_CHECKING:
    from memories.index import indexing
    from memories.operations import (
        actions,
        by_path,
        context,
        log,
        review,
        save,
        search,
        show,
        tags,
        uses,
    )
    from memories.retention import applying, planning
    from miimemory import status
else:

    def _when_used(package: str, names: str) -> list[SimpleLazyObject]:
        return [SimpleLazyObject(partial(import_module, f"{package}.{n}")) for n in names.split()]

    actions, by_path, context, log, review, save, search, show, tags, uses = _when_used(
        "memories.operations", "actions by_path context log review save search show tags uses"
    )
    [indexing] = _when_used("memories.index", "indexing")
    applying, planning = _when_used("memories.retention", "applying planning")
    [status] = _when_used("miimemory", "status")


class LocalStore:
    def save(self, caller: Caller, draft: Draft) -> Saved:
        return save.save(caller, draft)

    def edit(self, caller: Caller, memory_id: int, draft: Draft) -> Saved:
        return save.edit(caller, memory_id, draft)

    def act(self, caller: Caller, memory_id: int, action: str) -> Saved:
        return actions.act(caller, memory_id, action)

    def purge(self, caller: Caller, memory_id: int) -> Sequence[str]:
        return actions.purge(caller, memory_id)

    def show(self, caller: Caller, memory_id: int) -> Record:
        return show.show(caller, memory_id)

    def revisions(self, caller: Caller, memory_id: int) -> Sequence[Revision]:
        return show.revisions(caller, memory_id)

    def search(self, caller: Caller, query: Query) -> Found:
        return search.search(caller, query)

    def context(self, caller: Caller, max_characters: int) -> Found:
        return context.resident(caller, max_characters)

    def covering(self, caller: Caller, paths: Sequence[str]) -> Sequence[Record]:
        return by_path.covering(caller, paths)

    def claim(self, caller: Caller, ids: Sequence[int]) -> Sequence[int]:
        return uses.claim(caller, ids)

    def tags(self, caller: Caller, scope: Scope, text: str | None) -> TagCounts:
        return tags.counted(caller, scope, text)

    def set_alert(self, caller: Caller, session: str, content: str) -> int:
        return alerts.add(caller, session, content)

    def take_alerts(self, caller: Caller, session: str) -> Sequence[Reminder]:
        return alerts.take(caller, session)

    def pending(self, caller: Caller, limit: int, offset: int) -> Sequence[Pending]:
        return review.pending(caller, limit, offset)

    def accept(self, caller: Caller, memory_id: int, draft: Draft) -> Saved:
        return review.accept(caller, memory_id, draft)

    def reject(self, caller: Caller, memory_id: int) -> Saved:
        return review.reject(caller, memory_id)

    def events(self, caller: Caller, after: int, limit: int) -> Sequence[Entry]:
        return log.events(caller, after, limit)

    def verify(self, caller: Caller, head: str | None) -> Verification:
        return log.verify(caller, head)

    def plan(self, caller: Caller, budget: Budget) -> PlanReport:
        return planning.plan(caller, budget)

    def show_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        return planning.show(caller, plan_id)

    def apply_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        return applying.apply_plan(caller, plan_id)

    def undo_plan(self, caller: Caller, plan_id: int) -> PlanReport:
        return applying.undo(caller, plan_id)

    def status(self, caller: Caller) -> Status:
        return status.status(caller)

    def catch_up(self) -> bool:
        return indexing.catch_up()
