"""The forms of the Team page. One that is refused says why, and keeps what was typed."""

from typing import Any

from django import forms

from memories.callers.caller import Caller
from memories.errors import InvalidError
from teams import members, tokens
from teams.models import Member, Role, Token


class TeamForm(forms.Form):
    """A form of the page. It checks little itself, since the operation that it calls does."""

    def __init__(self, posted: Any = None, initial: Any = None) -> None:
        # The forms share a page and the field `name`, so each has ids of its own.
        ids = f"{type(self).__name__}-%s"
        super().__init__(posted, initial=initial, auto_id=ids, label_suffix="")


class TokenForm(TeamForm):
    """Makes a token. Unless told otherwise it is a person's, with which one can sign in."""

    name = forms.CharField(label="Member", widget=forms.Select)
    expires = forms.CharField(
        required=False, initial="90d", help_text="A duration or a date. If empty, never."
    )
    workspace = forms.CharField(
        label="Only this workspace", required=False, help_text="A git remote or a name."
    )
    read_only = forms.BooleanField(label="Read-only", required=False)
    propose_only = forms.BooleanField(
        label="Propose-only",
        required=False,
        help_text="For another system. It adds candidates for review, and reads nothing.",
    )
    agent = forms.BooleanField(
        label="For an agent",
        required=False,
        help_text="Tick it for every agent. Such a token cannot review, anchor or set a password.",
    )

    def offer(self, names: list[str]) -> None:
        """Name the members that can be chosen."""
        self.fields["name"].widget.choices = [(each, each) for each in names]

    def perform(self, caller: Caller) -> tuple[Token, str]:
        """Make the token, and return it with its secret."""
        given = self.cleaned_data
        terms = tokens.Terms(
            given["agent"],
            given["read_only"],
            given["workspace"] or None,
            given["expires"] or None,
            given["propose_only"],
        )
        return tokens.create(caller, given["name"], terms)


class MemberForm(TeamForm):
    """Adds a member, or gives one another role."""

    name = forms.CharField(
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="They sign in with a token that you create for them.",
    )
    role = forms.CharField(
        initial=Role.WRITER.value,
        widget=forms.Select(choices=[(each.value, each.value) for each in Role]),
    )

    def perform(self, caller: Caller) -> Member:
        return members.add(caller, self.cleaned_data["name"], self.cleaned_data["role"])


class PasswordForm(TeamForm):
    """Sets the visitor's own password, which is typed twice."""

    password = forms.CharField(
        label="New password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=f"At least {members.SHORTEST_PASSWORD} characters."
        " It signs you out of every other browser.",
    )
    # Only the browser insists on it, since a script that posts the form makes no typing mistake.
    again = forms.CharField(
        label="The same again",
        strip=False,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "required": True}),
    )

    def perform(self, caller: Caller) -> None:
        password = self.cleaned_data["password"]
        if "again" in self.data and self.cleaned_data["again"] != password:
            raise InvalidError("The two passwords differ; type both again.")
        members.set_password(caller, password)
