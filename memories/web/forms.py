"""Forms that the explorer and the admin share. None saves a row: each calls an operation."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, TypeVar

from django import forms
from django.db.models import Model

from memories.callers.caller import Caller
from memories.database import explained
from memories.errors import ConflictError, StoreError
from memories.models import Expiration, Memory, Tag
from memories.operations import save, tags
from memories.records import NO_CONDITION, Body, Condition, Draft, Kind, Mode, Visibility
from memories.rules import drafts
from memories.storage import hashes

Row = TypeVar("Row", bound=Model)

TOGETHER = ({"expiration_condition", "expiration_value"}, {"mode", "mode_ref"})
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
    kind = forms.ChoiceField(required=False, choices=Kind.choices)
    title = TextField(required=False)
    mode = forms.ChoiceField(label="Scope", choices=Mode.choices)
    mode_ref = TextField(
        label="Workspace or session",
        required=False,
        help_text="A folder or a name. If empty, the one that the explorer runs in.",
    )
    visibility = forms.ChoiceField(
        required=False,
        choices=[("", "as the scope has it"), *Visibility.choices()],
        help_text="In a team, workspace memories start shared, and the others private.",
    )
    expiration_condition = forms.ChoiceField(
        label="Expiration", required=False, choices=[("", "none"), *Condition.choices()]
    )
    expiration_value = TextField(required=False, help_text=VALUE_HELP)
    source = TextField(required=False, help_text="Where the claim comes from.")
    files = TextField(  # type: ignore[assignment]
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="A path a line. The memory is marked stale once one of them changes.",
    )
    commits = TextField(required=False, help_text="The hashes of commits that it is about.")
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
    overwrites = forms.IntegerField(required=False, widget=forms.HiddenInput)

    class Meta:
        model = Memory
        fields = ()

    def shown(self) -> dict[str, Any]:
        """A posted form is compared with the version that it was loaded from."""
        body, loaded = self.instance.body, str(self.data.get("version"))
        for earlier in (
            self.instance.versions.all()
            if loaded != str(self.instance.version) and self.is_bound
            else ()
        ):
            if str(earlier.number) == loaded:
                body = hashes.from_json(earlier.body)
        return {**_values(body), "version": self.instance.version}

    def perform(self) -> None:
        given = {
            **self.cleaned_data,
            "tags": split_tags(self.cleaned_data["tags"]),
            "files": self.cleaned_data["files"].split("\n"),
            "commits": self.cleaned_data["commits"].replace(",", " ").split(),
        }
        del given["overwrites"]
        if self.instance._state.adding:
            saved = save.save(self.caller, Draft(**given))
        elif edited := self._edited(given):
            saved = save.edit(self.caller, self.instance.id, Draft(**edited))
        else:
            return
        self.instance = Memory.objects.one(saved.record.id)
        similar = (f"Memory {other.id} is similar." for other in saved.similar)
        self.notices = [*saved.notices, *similar]

    def _edited(self, given: dict[str, Any]) -> dict[str, Any]:
        """Only what was changed, so that others' changes stay, and an expiration runs on."""
        changed = {*self.changed_data} - {"version", "overwrites", "allow_secrets"}
        for group in TOGETHER:
            changed |= group if changed & group else set()
        self._refuse_to_overwrite(changed)
        if not given["expiration_condition"] and self.instance.expiry:
            given |= {"expiration_condition": NO_CONDITION, "expiration_value": ""}
        if given["mode"] == Mode.GLOBAL and "mode_ref" not in self.changed_data:
            given["mode_ref"] = ""
        elif not given["mode_ref"]:
            given["mode_ref"] = drafts.reference_for(self.caller, given["mode"], None)
        fields = {name: given[name] for name in changed if name != "visibility" or given[name]}
        checked = {"version": self.instance.version, "allow_secrets": given["allow_secrets"]}
        return fields and fields | checked

    def _refuse_to_overwrite(self, changed: set[str]) -> None:
        present = _values(self.instance.body)
        theirs = [
            name for name in present if name in changed and present[name] != self.initial[name]
        ]
        if theirs and self.cleaned_data["overwrites"] != self.instance.version:
            self.data = {**dict(self.data.items()), "overwrites": self.instance.version}
            said = " ".join(
                f"{self[name].label} now reads “{present[name] or ''}”." for name in theirs
            )
            raise ConflictError(
                f"Someone changed this while you were editing. {said}"
                " Save again to put yours in its place."
            )


def _values(body: Body) -> dict[str, Any]:
    expiry = body.expiration
    plain = ("content", "title", "kind", "source", "mode", "mode_ref", "metadata", "visibility")
    return {name: getattr(body, name) for name in plain} | {
        "tags": join_tags(body.tags),
        "expiration_condition": expiry and expiry.condition,
        "expiration_value": expiry and expiry.value,
        "files": "\n".join(each.path for each in body.files),
        "commits": " ".join(body.commits),
    }


class ExpirationForm(OperationForm[Expiration]):
    condition = forms.ChoiceField(choices=Condition.choices, show_hidden_initial=True)
    value = TextField(help_text=VALUE_HELP, show_hidden_initial=True)

    class Meta:
        model = Expiration
        fields = ()

    def perform(self) -> None:
        if self.has_changed():
            given = {f"expiration_{name}": value for name, value in self.cleaned_data.items()}
            draft = Draft(**given)
            self.notices = save.edit(self.caller, self.instance.memory_id, draft).notices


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
