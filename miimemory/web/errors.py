"""Refusals and faults as responses: JSON for the API, and a page for a person."""

import logging
import sqlite3

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from memories import errors

STATUSES = {
    errors.TooLargeError: 413,
    errors.InvalidError: 400,
    errors.UnknownCallerError: 401,
    errors.BusyError: 429,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StoreError: 503,
}
"""The HTTP status of each error. The first match counts, so a subclass stands before its base."""


def is_api(request: HttpRequest) -> bool:
    """Whether the request is from a program, and so gets JSON and not a page."""
    return request.path.startswith(("/api/", "/rpc/")) or request.path in {
        "/api",
        "/healthz",
        "/mcp",
    }


def refusal(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """An error response in the form that the sender can read."""
    if is_api(request):
        return JsonResponse({"error": message}, status=status)
    return render(request, "explorer/error.html", {"message": message}, status=status)


def store_error(request: HttpRequest, error: errors.StoreError) -> HttpResponse:
    """The response for an error that an operation raised."""
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    message = str(error)
    if settings.TEAM_SERVER and isinstance(error.__cause__, DatabaseError | sqlite3.Error):
        # Where the database is, and what it said, is for the operator alone.
        logging.getLogger(__name__).warning("error: %s", message)
        if status == 503:
            message = "The server's database is not at hand; try again."
    response = refusal(request, status, message)
    if isinstance(error, errors.BusyError):
        response["Retry-After"] = error.seconds
    return response


# Django calls the rest for its own errors. urls.py and CSRF_FAILURE_VIEW name them.


def malformed(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 400, "The request is malformed or has too many fields; check it.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 403, "That is not allowed here.")


def forged(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal(request, 403, "The form is too old, or not from here; load its page again.")


def missing(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal(request, 404, "There is nothing at this address; /api/docs lists the routes.")


def fault(request: HttpRequest) -> HttpResponse:
    return refusal(request, 500, "The server failed unexpectedly; see its log.")
