"""The base of every model's admin: it reads what the caller may see, and writes by operations."""

from collections.abc import Sequence
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.db.models import Model, QuerySet
from django.forms import ModelForm
from django.http import HttpRequest, HttpResponse

from memories.callers.caller import Caller
from memories.web.forms import OperationForm
from memories.web.visits import caller_of

Row = TypeVar("Row", bound=Model)


class Table(admin.ModelAdmin[Row]):
    operation: type[OperationForm[Row]] | None = None
    can_add = False
    can_change = True
    deletion = ""
    """What deleting does, if rows can be deleted."""
    shown_fields: Sequence[str] = ()
    """What a form holds, for those who cannot change it."""

    list_per_page = 25
    list_max_show_all = 0
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    delete_confirmation_template = delete_selected_confirmation_template = "admin/confirm.html"

    def visible(self, caller: Caller) -> QuerySet[Row]:
        raise NotImplementedError

    def remove(self, caller: Caller, rows: QuerySet[Row]) -> None:
        raise NotImplementedError

    def get_queryset(self, request: HttpRequest) -> QuerySet[Row]:
        return self.visible(caller_of(request))

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: Any = None
    ) -> Row | None:
        return super().get_object(request, object_id, from_field) if len(object_id) < 17 else None

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only the filters that are on offer."""
        return lookup in {
            getattr(each, "parameter_name", f"{each}__exact") for each in self.list_filter
        }

    def has_module_permission(self, request: HttpRequest) -> bool:
        return True

    def has_view_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can_add and not caller_of(request).read_only

    def has_change_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return self.can_change and not caller_of(request).read_only

    def has_delete_permission(self, request: HttpRequest, obj: Row | None = None) -> bool:
        return bool(self.deletion) and not caller_of(request).read_only

    def get_fields(self, request: HttpRequest, obj: Row | None = None) -> list[Any]:
        editable = self.operation and (obj is None or self.has_change_permission(request))
        own = self.operation.base_fields if self.operation and editable else self.shown_fields
        return [*own, *self.get_readonly_fields(request, obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Row | None = None) -> list[str]:
        return list(self.readonly_fields) if obj else []

    def get_form(
        self, request: HttpRequest, obj: Row | None = None, change: bool = False, **options: Any
    ) -> type[ModelForm[Row]]:
        if not (form := self.operation):
            return super().get_form(request, obj, change, **options)
        # The admin shows a form again only if it is invalid, so a refusal has to come this early.
        return type(form.__name__, (form,), {"caller": caller_of(request), "is_valid": form.submit})

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        for notice in form.notices:
            messages.warning(request, notice)
        return form.instance

    def delete_model(self, request: HttpRequest, obj: Row) -> None:
        self.delete_queryset(request, self.get_queryset(request).filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Row]) -> None:
        self.remove(caller_of(request), queryset)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [self.deletion], {}, set(), []

    def _nothing(self, *arguments: Any, **options: Any) -> Any:
        """The operation has saved the row, and logged it in the store's own events."""

    save_model = save_related = log_addition = log_change = log_deletions = _nothing

    # Django's versions of these two hold the write lock throughout, also while the model runs.

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        view: Any = self
        response: HttpResponse = view._changeform_view(request, object_id, form_url, extra_context)
        return response

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        view: Any = self
        response: HttpResponse = view._delete_view(request, object_id, extra_context)
        return response

    def get_urls(self) -> list[Any]:
        return [each for each in super().get_urls() if not (each.name or "").endswith("_history")]
