"""Forms that the explorer and the admin share. None saves a row: each calls an operation."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from django import forms
from django.db.models import Model

from memories import changes, expirations, tags
from memories.database import explained
from memories.errors import ConflictError, StoreError
from memories.models import Expiration, Memory, Tag
from memories.records import Condition, Draft, Mode
from memories.store import Caller

Row = TypeVar("Row", bound=Model)

VALUE_HELP = "time: 2h, 7d or a date. usage: a count. file: a path. period: START..END."


def split_tags(text: str) -> list[str]:
    """Tags with commas between them. One that holds a comma is in double quotes."""
    try:
        return next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    except csv.Error:
        return [text]


def join_tags(names: Sequence[str]) -> str:
    def quoted(name: str) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="").writerow([name])
        return text.getvalue()

    return ", ".join(map(quoted, names))


class TextField(forms.CharField):
    """Browsers send line breaks as CRLF, and drop them from one-line inputs. Neither is an edit."""

    def to_python(self, value: Any) -> str:
        line_break = "\n" if isinstance(self.widget, forms.Textarea) else ""
        return re.sub("\r\n?|\n", line_break, super().to_python(value) or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class OperationForm(forms.ModelForm[Row]):
    caller: Caller
    notices: Sequence[str] = ()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **{"label_suffix": "", **options})
        if not self.instance._state.adding:
            self.initial = {**self.initial, **self.shown()}

    def shown(self) -> dict[str, Any]:
        """The fields' values for a stored row."""
        return {name: getattr(self.instance, name) for name in self.fields}

    def _post_clean(self) -> None:
        """Django would copy the fields into the row here, and validate that."""

    def perform(self) -> None:
        raise NotImplementedError

    def submit(self) -> bool:
        """Call the operation. If it refuses, the form says why and keeps what was typed."""
        if not self.errors:
            try:
                with explained():
                    self.perform()
            except StoreError as error:
                self.add_error(None, str(error))
        return not self.errors


class MemoryForm(OperationForm[Memory]):
    content = TextField(widget=forms.Textarea({"rows": 7, "autofocus": True}))
    tags = TextField(help_text="At least one, with commas between them.")
    mode = forms.ChoiceField(label="Scope", choices=Mode.choices)
    mode_ref = TextField(
        label="Workspace or session",
        required=False,
        help_text="A folder or a name. If empty, the one that the explorer runs in.",
    )
    expiration_condition = forms.ChoiceField(
        label="Expiration", required=False, choices=[("", "none"), *Condition.choices()]
    )
    expiration_value = TextField(required=False, help_text=VALUE_HELP)
    metadata = TextField(
        required=False, widget=forms.Textarea({"rows": 2}), help_text="Kept, and not searched."
    )
    supersedes = forms.IntegerField(
        required=False, min_value=1, help_text="The id of an older memory that this one closes."
    )
    allow_secrets = forms.BooleanField(
        required=False, label="Store it even if it looks like a credential"
    )
    version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Memory
        fields = ()

    def shown(self) -> dict[str, Any]:
        body = self.instance.body
        return {
            "content": body.content,
            "tags": join_tags(body.tags),
            "mode": body.mode,
            "mode_ref": body.mode_ref,
            "expiration_condition": body.expiration and body.expiration.condition,
            "expiration_value": body.expiration and body.expiration.value,
            "metadata": body.metadata,
            "version": self.instance.version,
        }

    def perform(self) -> None:
        given = {**self.cleaned_data, "tags": split_tags(self.cleaned_data["tags"])}
        if self.instance._state.adding:
            saved = changes.save(self.caller, Draft(**given))
        elif edited := self._edited(given):
            try:
                saved = changes.edit(self.caller, self.instance.id, Draft(**edited))
            except ConflictError:
                raise self._overtaken() from None
        else:
            return
        self.instance = Memory.objects.one(saved.record.id)
        similar = (f"Memory {other.id} is similar." for other in saved.similar)
        self.notices = [*saved.notices, *similar]

    def _edited(self, given: dict[str, Any]) -> dict[str, Any]:
        """Only what was changed, so that an untouched expiration does not start again."""
        changed = {*self.changed_data} - {"version", "allow_secrets"}
        if changed & {"expiration_condition", "expiration_value"}:
            changed |= {"expiration_condition", "expiration_value"}
            if not given["expiration_condition"] and self.instance.expiry:
                given["expiration_condition"] = expirations.NO_CONDITION
        if "mode_ref" in changed and not given["mode_ref"] and given["mode"] != Mode.GLOBAL:
            here = {Mode.WORKSPACE: self.caller.workspace.reference}
            given["mode_ref"] = here.get(given["mode"], self.caller.session)
        if not changed:
            return {}
        return {name: given[name] for name in (*changed, "version", "allow_secrets")}

    def _overtaken(self) -> ConflictError:
        present = Memory.objects.one(self.instance.id)
        self.data = {**dict(self.data.items()), self.add_prefix("version"): present.version}
        return ConflictError(
            f"Someone changed this memory while you were editing. It now reads “{present.content}”,"
            f" with the tags {join_tags(present.tag_names)}. Save again to put yours in its place."
        )


class ExpirationForm(OperationForm[Expiration]):
    condition = forms.ChoiceField(choices=Condition.choices)
    value = TextField(help_text=VALUE_HELP)

    class Meta:
        model = Expiration
        fields = ()

    def perform(self) -> None:
        if self.has_changed():
            given = {f"expiration_{name}": value for name, value in self.cleaned_data.items()}
            draft = Draft(**given)
            self.notices = changes.edit(self.caller, self.instance.memory_id, draft).notices


class TagForm(OperationForm[Tag]):
    name = TextField(help_text="The name of another tag merges the two.")

    class Meta:
        model = Tag
        fields = ()

    def perform(self) -> None:
        if self.has_changed():
            name = self.cleaned_data["name"]
            tags.rename(self.caller, [self.instance.name], name)
            self.instance = Tag.objects.get(name=name.lower())
