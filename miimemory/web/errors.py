"""Refusals and faults as responses: JSON for the API, and a page for a person."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from memories import errors

STATUSES = {
    errors.TooLargeError: 413,
    errors.InvalidError: 400,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.StoreError: 503,
}


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or request.path in {"/api", "/healthz"}


def refusal(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if is_api(request):
        return JsonResponse({"error": message}, status=status)
    return render(request, "explorer/error.html", {"message": message}, status=status)


def store_error(request: HttpRequest, error: errors.StoreError) -> HttpResponse:
    status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    return refusal(request, status, str(error))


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
