"""A member's tokens and password, and for an admin the members."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from memories.errors import InvalidError, NotFoundError
from memories.web.visits import caller_of
from miimemory.explorer.links import reported
from teams import members, tokens
from teams.models import Role


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest) -> HttpResponse:
    """The Team page. A new token is shown in the reply to its post, and never again."""
    caller, secret = caller_of(request), ""
    if not caller.client:
        raise NotFoundError(
            "This store has no members; `mii-memory member add` makes a team of it."
        )
    listed = tokens.listed(caller)
    if request.method == "POST":
        with reported(request):
            secret = _change(request)
        if not secret:
            return redirect("team")
    context = {
        "secret": secret,
        "tokens": tokens.listed(caller) if secret else listed,
        "members": members.listed(caller) if caller.admin else [],
        "roles": list(Role),
    }
    return render(request, "explorer/team.html", context)


def _change(request: HttpRequest) -> str:
    """Do what the posted form asks. Returns the secret if a token was made."""
    caller, given = caller_of(request), request.POST.get
    match given("action"):
        case "create":
            workspace = given("workspace", "").strip() or None
            expires = given("expires", "").strip() or None
            terms = tokens.Terms(bool(given("agent")), bool(given("read_only")), workspace, expires)
            return tokens.create(caller, given("name", ""), terms)[1]
        case "revoke":
            tokens.revoke(caller, given("id", ""))
            done = "The token is revoked."
        case "add":
            member = members.add(caller, given("name", ""), given("role", ""))
            done = f"{member.name} has the role {member.role}."
        case "remove":
            done = f"{members.remove(caller, given('name', '')).name} is removed."
        case "password":
            members.set_password(caller, given("password", ""))
            done = "Your password is set. Sign in with it."
        case _:
            raise InvalidError("The form names no action; load its page again.")
    messages.success(request, done)
    return ""
