"""Editing a memory that someone else may be editing too.

A form remembers the version that it was filled from. Saving compares three values of each field:
that version's, the one that was posted, and the present one.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms
from django.http import HttpRequest

from memories.errors import ConflictError
from memories.models import Memory
from memories.records import Body
from memories.storage import hashes
from memories.web.forms import OperationForm, Row


class VersionedForm(OperationForm[Row]):
    """A form that saves only the fields that its user changed, and overwrites nothing unseen."""

    together: ClassVar[tuple[set[str], ...]] = ()
    """Groups of fields that mean nothing apart, so a change to one is a change to all."""

    version = forms.IntegerField(required=False, widget=forms.HiddenInput)

    @property
    def memory(self) -> Memory:
        """The memory that the form changes, as it is now."""
        raise NotImplementedError

    def values_of(self, body: Body) -> dict[str, Any]:
        """What the form's fields show for one version of the memory."""
        raise NotImplementedError

    def shown(self) -> dict[str, Any]:
        """The values of the version that the posted data or the page's address names."""
        named = (self.data if self.is_bound else self.initial).get("version")
        self.base = self._body_at(str(named or self.memory.version))
        if self.base is None or not named:
            return {**self.values_of(self.memory.body), "version": self.memory.version}
        return {**self.values_of(self.base), "version": named}

    def pinned_address(self, request: HttpRequest) -> str | None:
        """Where to send a browser whose address does not name the form's version yet.

        On Back, a browser loads the form again and then puts the old inputs into it, but not the
        hidden version. Unless the address names that, old values pass for edits of the new version.
        """
        if self.adding or self.is_bound or "text/html" not in request.headers.get("Accept", ""):
            return None
        version = str(self.initial["version"])
        if request.GET.get("version") == version:
            return None
        query = request.GET.copy()
        query["version"] = version
        return f"{request.path}?{query.urlencode()}"

    def fields_to_save(self) -> set[str]:
        """The fields that this person changed. Raises if someone else changed one of them too."""
        present = self.values_of(self.memory.body)
        mine: set[str] = set()
        conflicts: set[str] = set()
        for name in present:
            group = next((each for each in self.together if name in each), {name})
            if not (self._differs(group, self.initial) and self._differs(group, present)):
                continue
            mine.add(name)
            # Without the version that the form came from, any difference may be another's edit.
            if self.base is None or any(present[each] != self.initial[each] for each in group):
                conflicts.add(name)
        if conflicts:
            message = self._describe(conflicts, present)
            self._move_to_present(mine, present)
            raise ConflictError(message)
        return mine

    def _body_at(self, version: str) -> Body | None:
        if version == str(self.memory.version):
            return self.memory.body
        # Nine digits fit the column on every database.
        if not (version.isascii() and version.isdigit() and len(version) <= 9):
            return None
        earlier = self.memory.versions.filter(number=int(version)).first()
        return hashes.from_json(earlier.body) if earlier else None

    def _differs(self, names: set[str], values: Mapping[str, Any]) -> bool:
        """Whether what was posted for any of these fields is not what `values` has."""
        return any(self.fields[name].has_changed(values[name], self[name].data) for name in names)

    def _describe(self, conflicts: set[str], present: dict[str, Any]) -> str:
        lines = ["Someone changed this while you were editing, and nothing is saved yet."]
        for name in self.fields:
            if name in conflicts and self._differs({name}, present):
                lines.append(f"{self[name].label} now reads “{present[name] or ''}”.")
                lines.append(f"Yours reads “{self.cleaned_data[name]}”.")
        lines.append("Change yours to keep both, or save again to put yours in its place.")
        return "\n".join(lines)

    def _move_to_present(self, mine: set[str], present: dict[str, Any]) -> None:
        """Show the present version with this person's changes, since they have now seen it."""
        data = dict(self.data.items())
        for name in present.keys() - mine:
            data[name] = present[name] or ""
        self.data = data | {"version": self.memory.version}
