"""Keeping other sites out: a page in the same browser can reach a loopback port too."""

from collections.abc import Callable

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from memories.database import explained
from memories.errors import StoreError
from miimemory.web import errors

SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Objection = tuple[int, str]
"""The status and the message with which a request is refused."""


class Perimeter:
    """The outermost middleware: it refuses other sites, and adds the security headers."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response: HttpResponseBase
        if objection := objection_to(request):
            response = errors.early_refusal(request, *objection)
        else:
            response = self.get_response(request)
        if response.status_code == 405:
            allowed = response.get("Allow", "")
            response = errors.refusal(request, 405, f"This address takes only {allowed}.")
            response["Allow"] = allowed
        for name, value in HEADERS.items():
            response[name] = value
        # Caddy passes a reply of unknown length on as a stream, and now and then breaks it off.
        if isinstance(response, HttpResponse):
            response["Content-Length"] = len(response.content)
        return response

    def process_exception(
        self, request: HttpRequest, exception: Exception
    ) -> HttpResponseBase | None:
        """Turn a view's refusal or database fault into its response. Anything else is a 500."""
        try:
            with explained():
                raise exception
        except StoreError as error:
            return errors.store_error(request, error)


def objection_to(request: HttpRequest) -> Objection | None:
    """Why a request is refused, if it names another host or comes from another site's page.

    A person may still follow a link to here from anywhere.
    """
    try:
        own = f"{request.scheme}://{request.get_host()}"
    except DisallowedHost:
        return 400, "The Host header names another server; use this one's, or set MII_MEMORY_URL."

    header = request.headers.get
    followed_link = request.method in SAFE_METHODS and header("Sec-Fetch-Mode") == "navigate"
    from_elsewhere = header("Sec-Fetch-Site") in {"cross-site", "same-site"}
    if header("Origin", own) != own or (from_elsewhere and not followed_link):
        return 403, "Requests from other sites are refused."
    return None
