"""The admin site, fitted to the explorer's logins and its shell."""

from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest

UNUSED = {
    "login", "logout", "password_change", "password_change_done", "autocomplete", "view_on_site",
}  # fmt: skip
"""The names of Django's routes that are left out, since the explorer does its own signing in."""


class Site(AdminSite):
    """An admin site with no users of its own, which shows its tables as tabs."""

    site_title = "mii-memory"
    index_title = "Admin"
    enable_nav_sidebar = False

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.registered: list[Any] = []
        """The models in the order of their registration, which is that of the tabs."""

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Register a table, unless it is Django's users or groups: members are on the Team page."""
        if not (admin_class and admin_class.__module__.startswith("django.")):
            super().register(model_or_iterable, admin_class, **options)
            single = isinstance(model_or_iterable, type)
            self.registered += [model_or_iterable] if single else model_or_iterable

    def has_permission(self, request: HttpRequest) -> bool:
        """Let everyone in. `Access` has checked the request, and each table checks its changes."""
        return True

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        context = super().each_context(request)
        tables = []
        for app in context["available_apps"]:
            tables += app["models"]
        tables.sort(key=lambda table: self.registered.index(table["model"]))
        return {**context, "tables": tables}

    def get_urls(self) -> list[Any]:
        return [each for each in super().get_urls() if getattr(each, "name", "") not in UNUSED]
