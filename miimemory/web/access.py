"""Who a request is from, and signing in with the launch token."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from memories.errors import StoreError
from memories.store import Caller, person_at
from memories.web import visits
from miimemory.local import LocalStore
from miimemory.web import errors
from miimemory.web.guards import SAFE_METHODS

OPEN = {"sign-in", "health"}
"""The names of the routes that never need a login."""
READING = {"search"}
"""Those that only read, although they are posted to."""
WRONG_TOKEN = "That is not the launch token; use the one in the link that the explorer printed."


class Access:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponse | None:
        name = request.resolver_match and request.resolver_match.url_name
        if "token" in request.GET and request.method == "GET" and not errors.is_api(request):
            rest = request.GET.copy()
            token = rest.pop("token")[-1]
            return _sign_in(request, token, f"{request.path}?{rest.urlencode()}".rstrip("?"))

        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme and not (scheme.lower() == "bearer" and _is_launch_token(token.strip())):
            return ask_to_sign_in(request, WRONG_TOKEN)
        trusted = bool(scheme) or _has_session(request)
        if not trusted and name not in OPEN:
            if settings.REQUIRE_LOGIN:
                return ask_to_sign_in(request, "This server needs its launch token.")
            if request.method not in SAFE_METHODS and name not in READING:
                return ask_to_sign_in(request)

        caller = replace(launcher(), read_only=not trusted)
        try:
            request.META[visits.KEY] = visits.Visit(_placed(request, caller), LocalStore())
        except StoreError as error:
            return errors.store_error(request, error)
        return None


def ask_to_sign_in(
    request: HttpRequest, message: str = "Changes need the launch token.", target: str = ""
) -> HttpResponse:
    if errors.is_api(request):
        message = f"{message} Send it as `Authorization: Bearer TOKEN`."
        response = errors.refusal(request, 401, message)
    else:
        target = target or (request.get_full_path() if request.method == "GET" else "/")
        if request.method == "POST" and request.path != "/sign-in":
            message += " To keep what you typed, sign in in another tab and then reload this one."
        context = {"message": message, "next": target}
        response = render(request, "explorer/sign_in.html", context, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _sign_in(request, request.POST.get("token", ""), request.POST.get("next", "/"))
    return render(request, "explorer/sign_in.html", {"next": request.GET.get("next", "/")})


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    request.session.flush()
    return redirect("/")


def back_to(target: str) -> HttpResponse:
    """A redirect to a page of this server, whatever `target` says."""
    own = target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return HttpResponseRedirect(target if own else "/")


def _sign_in(request: HttpRequest, token: str, target: str) -> HttpResponse:
    if not _is_launch_token(token.strip()):
        return ask_to_sign_in(request, WRONG_TOKEN, target)
    request.session["launch"] = _proof()
    return back_to(target)


def _is_launch_token(token: str) -> bool:
    return bool(settings.TOKEN) and constant_time_compare(token, settings.TOKEN)


def _proof() -> str:
    """What a signed-in browser holds. It gives no token away, and dies with the token."""
    return salted_hmac("launch", settings.TOKEN, algorithm="sha256").hexdigest()


def _has_session(request: HttpRequest) -> bool:
    # The API has no CSRF token, so there a cookie changes nothing unless a browser vouches for it.
    changes_by_api = errors.is_api(request) and request.method not in SAFE_METHODS
    if changes_by_api and "Origin" not in request.headers:
        return False
    return constant_time_compare(request.session.get("launch", ""), _proof())


@cache
def launcher() -> Caller:
    """The person who started the server."""
    return person_at(Path.cwd())


def _placed(request: HttpRequest, caller: Caller) -> Caller:
    """The caller, in the workspace and session that its headers name, in percent-encoded UTF-8."""
    workspace, session = (
        unquote_to_bytes(request.headers.get(name, "").encode("latin-1")).decode(
            errors="surrogateescape"
        )
        for name in ("X-Mii-Workspace", "X-Mii-Session")
    )
    if not (workspace or session):
        return caller
    place = caller.workspace_for(workspace)
    folder = place.root if workspace and place.root else caller.folder
    return replace(caller, folder=folder, workspace=place, session=caller.session_for(session))
