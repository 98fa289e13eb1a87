"""Alerts in the admin, where they can be added and deleted."""

from django import forms
from django.contrib import admin
from django.db.models import QuerySet

import memories.admin  # noqa: F401 (its tables come first)
from alerts import operations
from alerts.models import Alert
from memories.callers.caller import Caller
from memories.output.serializers import summary
from memories.web.forms import OperationForm, TextField
from memories.web.tables import Table


class AlertForm(OperationForm[Alert]):
    """The form that leaves a new alert."""

    session = TextField()
    content = TextField(widget=forms.Textarea({"rows": 4}))

    class Meta:
        model = Alert
        fields = ()

    def perform(self) -> None:
        self.instance.id = operations.add(self.caller, **self.cleaned_data)


@admin.register(Alert)
class AlertAdmin(Table[Alert]):
    """The table of the alerts that the visitor may see."""

    operation = AlertForm
    can_add = True
    can_change = False
    deletion = "A deleted alert is gone for good, and its session never gets it."
    list_display = ("id", "session", "text", "created_at")
    list_display_links = ("id", "text")
    shown_fields = ("session", "content")
    readonly_fields = ("created_at",)

    def visible(self, caller: Caller) -> QuerySet[Alert]:
        return Alert.objects.visible_to(caller)

    def remove(self, caller: Caller, rows: QuerySet[Alert]) -> None:
        operations.dismiss(caller, list(rows.values_list("id", flat=True)))

    @admin.display(description="content")
    def text(self, alert: Alert) -> str:
        return summary(alert.content)
