"""The admin's list of memories, which shows a page of `browse` as a table.

The search and the states come from the store's index, and no QuerySet can express them. So this
overrides two methods of Django's `ChangeList`, which are not documented.
"""

from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from memories import limits
from memories.errors import InvalidError
from memories.models import Memory
from memories.operations import browse
from memories.records import EVERY, STANDINGS, Mode
from memories.reports import Selection
from memories.web.visits import caller_of

HITS_AHEAD = 100
"""How far a search ranks from the start of the page. Later hits come into reach page by page."""


class StateFilter(admin.SimpleListFilter):
    """The links that choose a state."""

    title = parameter_name = "state"
    values: tuple[str, ...] = STANDINGS

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(each, each.capitalize()) for each in self.values]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Memory]) -> QuerySet[Memory]:
        """Leave the rows as they are, since `MemoryList` applies the filter."""
        return queryset


class ModeFilter(StateFilter):
    """The links that choose a scope."""

    title, parameter_name, values = "scope", "mode", tuple(Mode)


class MemoryList(ChangeList):
    """Lists memories in the order, and with the filters, of the explorer's own list."""

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> Any:
        """The rows that an action applies to. “Select all” keeps to the search and the filters."""
        memories = super().get_queryset(request, exclude_parameters)
        if request.POST.get("select_across", "0") in {"0", ""}:
            return memories
        limit = self._first_row() + HITS_AHEAD if self.query.strip() else limits.PAGE_SIZE
        page = browse.browse(caller_of(request), self._selection(request, limit, offset=0))
        if (page.total or 0) > limits.PAGE_SIZE:
            raise InvalidError(
                f"An action takes {limits.PAGE_SIZE:,} memories at most; filter them."
            )
        return memories.filter(id__in=[hit.record.id for hit in page.hits])

    def get_results(self, request: HttpRequest) -> None:
        """Fetch the page, and set the attributes that the admin's templates read."""
        size, first = self.list_per_page, self._first_row()
        limit = HITS_AHEAD if self.query.strip() else size
        page = browse.browse(caller_of(request), self._selection(request, limit, offset=first))
        total = first + len(page.hits) if page.total is None else page.total
        hits = page.hits[:size]
        if first and not hits:
            raise IncorrectLookupParameters

        rows = self.root_queryset.in_bulk([hit.record.id for hit in hits])
        hits = [hit for hit in hits if hit.record.id in rows]
        for hit in hits:
            rows[hit.record.id].record = hit.record
        self.result_list = [rows[hit.record.id] for hit in hits]
        self.result_count, self.paginator = total, Paginator(range(total), size)
        self.multi_page, self.can_show_all = total > size, False
        self.show_admin_actions, self.show_full_result_count = True, False
        self.full_result_count = None

    def _first_row(self) -> int:
        if self.page_num < 1:
            raise IncorrectLookupParameters
        return (self.page_num - 1) * self.list_per_page

    def _selection(self, request: HttpRequest, limit: int, offset: int) -> Selection:
        return Selection(
            self.query,
            mode=request.GET.get("mode", ""),
            state=request.GET.get("state", EVERY),
            limit=limit,
            offset=offset,
        )
