"""Finding out who sent a request, and refusing those who may not.

A personal store knows its owner by the launch token. A team's store knows its members by their
tokens and logins.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.encoding import escape_uri_path
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from memories.callers.caller import Caller, person_at
from memories.database import explained
from memories.errors import NotFoundError, StoreError, UnknownCallerError
from memories.web import visits
from miimemory.stores.local import LocalStore
from miimemory.web import errors, membership, retries
from miimemory.web.guards import SAFE_METHODS
from teams import members

OPEN = {"sign-in", "health"}
"""The names of the routes that never need a login."""
READING = {"search"}
"""Those that only read, although they are posted to."""
FOR_READERS = {*READING, "sign-out", "team", "rpc", "mcp"}
"""Those that a member who may only read can post to. Their operations check the rest."""
FOR_PROPOSERS = {"create", "rpc", "mcp"}
"""Those that a token which can only propose may post to. It reaches no other, and gets no page."""
WRONG_TOKEN = "That is not the launch token; use the one in the link that the explorer printed."


class Access:
    """Middleware that records the caller of each request before its view runs, or refuses it."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self.get_response(request)

    def process_view(
        self, request: HttpRequest, view: Any, arguments: Any, options: Any
    ) -> HttpResponse | None:
        name = (request.resolver_match.url_name or "") if request.resolver_match else ""
        try:
            with explained():
                if is_team():
                    _admit_member(request, name)
                elif refusal := _admit_launcher(request, name):
                    return refusal
                if retries.applies(request):
                    return retries.once(request, partial(view, request, *arguments, **options))
        except UnknownCallerError as error:
            return ask_to_sign_in(request, str(error))
        except StoreError as error:
            return errors.store_error(request, error)
        return None


def is_team() -> bool:
    """Whether requests must come from members. The explorer can serve a team's store too."""
    return bool(settings.TEAM_SERVER) or members.exist()


def _admit_member(request: HttpRequest, name: str) -> None:
    """Record the member behind a request to the route `name`, or raise."""
    if name not in OPEN:
        remote = _decoded_header(request, "X-Mii-Remote")
        visit = membership.visit(
            request, *named_place(request), remote, cookies=_cookies_count(request)
        )
        # Before the visit is recorded, since even an error's page shows a visitor some counts.
        if request.method != "POST" or name not in FOR_PROPOSERS:
            visit.caller.require_more_than_proposing()
        request.META[visits.KEY] = visit
        if request.method not in SAFE_METHODS and name not in FOR_READERS:
            visit.caller.require_write()


def _admit_launcher(request: HttpRequest, name: str) -> HttpResponse | None:
    """Record the caller on a personal store, or return the response that takes the view's place.

    Without the launch token the caller may only read.
    """
    if "token" in request.GET and request.method == "GET" and not errors.is_api(request):
        return _sign_in(request, request.GET["token"], _address_without_token(request))

    trusted = _holds_launch_token(request)
    if not trusted and name not in OPEN:
        if settings.REQUIRE_LOGIN:
            raise UnknownCallerError("This server needs its launch token.")
        if request.method not in SAFE_METHODS and name not in READING:
            return ask_to_sign_in(request)

    caller = replace(launcher(), read_only=not trusted, stranger=not trusted)
    workspace, session = named_place(request)
    if workspace or session:
        place = caller.workspace_for(workspace)
        folder = place.root if workspace and place.root else caller.folder
        caller = replace(
            caller, folder=folder, workspace=place, session=caller.session_for(session)
        )
    request.META[visits.KEY] = visits.Visit(caller, LocalStore(), launched=trusted)
    return None


def for_launcher_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Keep a view for the user who started the explorer, as it shows what is not in the store.

    A team's store does not have it, whatever the member's role. On a personal store even reading
    needs the launch token, because every user of the machine can reach the port.
    """

    @wraps(view)
    def guarded(request: HttpRequest, **options: Any) -> HttpResponse:
        visit = visits.visit_of(request)
        if visit.caller.client:
            raise NotFoundError("A team's store does not have this page.")
        if not visit.launched:
            return ask_to_sign_in(request, "This page needs the launch token.")
        return view(request, **options)

    return guarded


def _holds_launch_token(request: HttpRequest) -> bool:
    """Whether the request has the token, or the cookie of a sign-in. A wrong token is an error."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if not scheme:
        proof = request.session.get("launch", "")
        return _cookies_count(request) and constant_time_compare(proof, _proof())
    if scheme.lower() == "bearer" and _is_launch_token(token.strip()):
        return True
    raise UnknownCallerError(WRONG_TOKEN)


def ask_to_sign_in(
    request: HttpRequest, message: str = "Changes need the launch token.", target: str = ""
) -> HttpResponse:
    """A 401: JSON for the API, and otherwise the sign-in page, which leads on to `target`."""
    if errors.is_api(request):
        hint = "" if "Authorization" in request.headers else " Send `Authorization: Bearer TOKEN`."
        response = errors.refusal(request, 401, f"{message}{hint}")
    else:
        target = target or (_address_without_token(request) if request.method == "GET" else "/")
        if request.method == "POST" and request.path != "/sign-in":
            message += " To keep what you typed, sign in in another tab and then reload this one."
        name = request.POST.get("name", "") if request.path == "/sign-in" else ""
        context = {"message": message, "next": target, "team": is_team(), "name": name}
        response = render(request, "explorer/sign_in.html", context, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def sign_in(request: HttpRequest) -> HttpResponse:
    """The sign-in page, and what its form posts to."""
    if request.method != "POST":
        context = {"next": request.GET.get("next", "/"), "team": is_team()}
        return render(request, "explorer/sign_in.html", context)
    target = request.POST.get("next", "/")
    if not is_team():
        return _sign_in(request, request.POST.get("token", ""), target)
    try:
        return membership.sign_in(request, back_to(target))
    except UnknownCallerError as error:
        return ask_to_sign_in(request, str(error), target)


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    request.session.flush()
    return membership.sign_out(request, redirect("sign-in")) if is_team() else redirect("/")


def back_to(target: str) -> HttpResponse:
    """Redirect to `target` if it is a page of this server, and otherwise to the front page."""
    own = target.startswith("/") and url_has_allowed_host_and_scheme(target, allowed_hosts=None)
    return HttpResponseRedirect(target if own else "/")


def _address_without_token(request: HttpRequest) -> str:
    query = request.GET.copy()
    query.pop("token", None)
    return f"{escape_uri_path(request.path)}?{query.urlencode()}".rstrip("?")


def _sign_in(request: HttpRequest, token: str, target: str) -> HttpResponse:
    """Sign a browser in with the launch token, and send it on to `target`."""
    if settings.OPENING_TOKEN and constant_time_compare(token, settings.OPENING_TOKEN):
        settings.OPENING_TOKEN = ""
    elif not _is_launch_token(token.strip()):
        return ask_to_sign_in(request, WRONG_TOKEN, target)
    request.session["launch"] = _proof()
    return back_to(target)


def _is_launch_token(token: str) -> bool:
    """Whether it is the token of the sign-in link, or the one in MII_MEMORY_TOKEN."""
    known = filter(None, (settings.LINK_TOKEN, settings.TOKEN))
    return any(constant_time_compare(token, each) for each in known)


def _proof() -> str:
    """The value in a signed-in browser's cookie. It hides the token, and ends when that changes."""
    return salted_hmac(
        "launch", settings.TOKEN or settings.LINK_TOKEN, algorithm="sha256"
    ).hexdigest()


def _cookies_count(request: HttpRequest) -> bool:
    """Whether a cookie may identify this request.

    The API has no CSRF token. So a change through it counts a cookie only if a browser sent an
    Origin, which `Perimeter` has checked.
    """
    changes_by_api = errors.is_api(request) and request.method not in SAFE_METHODS
    return not changes_by_api or "Origin" in request.headers


@cache
def launcher() -> Caller:
    """The person who started the server."""
    return person_at(Path.cwd())


def named_place(request: HttpRequest) -> tuple[str, str]:
    """The workspace and the session that the headers name, in percent-encoded UTF-8."""
    return _decoded_header(request, "X-Mii-Workspace"), _decoded_header(request, "X-Mii-Session")


def _decoded_header(request: HttpRequest, name: str) -> str:
    # Django decodes a header's bytes as Latin-1. Bad UTF-8 is kept, for the operation to refuse.
    raw = request.headers.get(name, "").encode("latin-1")
    return unquote_to_bytes(raw).decode(errors="surrogateescape")
