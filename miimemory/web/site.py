from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest

UNUSED = {
    "login", "logout", "password_change", "password_change_done", "autocomplete", "view_on_site",
}  # fmt: skip


class Site(AdminSite):
    site_title = "mii-memory"
    index_title = "Admin"
    enable_nav_sidebar = False

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.registered: list[Any] = []
        """The models in the order of their registration, which is that of the tabs."""

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Django's own users and groups are not in use: members are on the Team page."""
        if not (admin_class and admin_class.__module__.startswith("django.")):
            super().register(model_or_iterable, admin_class, **options)
            single = isinstance(model_or_iterable, type)
            self.registered += [model_or_iterable] if single else model_or_iterable

    def has_permission(self, request: HttpRequest) -> bool:
        """`Access` has let the request in, and each table checks what it may change."""
        return True

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        tables = [model for app in context["available_apps"] for model in app["models"]]
        tables.sort(key=lambda table: self.registered.index(table["model"]))
        return {**context, "tables": tables}

    def get_urls(self) -> list[Any]:
        return [each for each in super().get_urls() if getattr(each, "name", "") not in UNUSED]
