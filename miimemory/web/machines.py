"""The routes of a team server that programs call: `/rpc/` for our own client, and `/mcp`."""

import json

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from memories.callers.caller import Caller
from memories.callers.store import OPERATIONS
from memories.database import explained
from memories.errors import InvalidError, NotFoundError, StoreError
from memories.text.codec import encode
from memories.web.visits import caller_of, store_of
from miimemory.web import errors
from teams import auth, rpc_protocol, rpc_server

ONLY_SERVE = "This is the explorer; a team server is started with `mii-memory serve`."


class ForMcp(HttpResponse):
    """Tells the ASGI app that a request is let in, and is for the MCP SDK to answer.

    It is never sent. Django's middleware has checked the request by the time that it is made.
    """

    def __init__(self, request: HttpRequest) -> None:
        super().__init__()
        self.request, self.asked = request, request.body
        self.visit = store_of(request), auth.as_agent(_member(request))


@csrf_exempt
@require_POST
def mcp(request: HttpRequest) -> HttpResponse:
    """Hand a member's request over to the MCP SDK."""
    if not settings.TEAM_SERVER:
        raise NotFoundError(ONLY_SERVE)
    return ForMcp(request)


@csrf_exempt
@require_POST
def rpc(request: HttpRequest, operation: str) -> HttpResponse:
    """Answer a call of `teams.rpc_protocol` with its result, its refusal, or questions."""
    try:
        body = json.loads(request.body)
    except (ValueError, RecursionError):
        raise InvalidError("The body must be a JSON object, in UTF-8.") from None
    member = _member(request)
    try:
        call = rpc_server.read_call(operation, body)
    except rpc_protocol.LackingError as error:
        # These are the statuses of release 0.4. A 5xx would have the client try again.
        status = 400 if operation in OPERATIONS else 404
        return JsonResponse({"error": str(error), "lacks": error.lacks}, status=status)
    caller = rpc_server.caller_of(member, call)
    try:
        with explained():
            result = rpc_server.perform(store_of(request), caller, operation, call)
        response: HttpResponse = JsonResponse({"result": result})
    except StoreError as error:
        response = errors.store_error(request, error)
    # With a question open, the result or the refusal rests on a guess. `retries.once` undoes it.
    if caller.client and caller.client.open:
        return JsonResponse(
            {"questions": encode([*caller.client.open])}, status=rpc_protocol.QUESTIONS
        )
    return response


def _member(request: HttpRequest) -> Caller:
    """The caller, who must be a team's member and not a personal store's owner."""
    caller = caller_of(request)
    if not caller.client:
        raise NotFoundError(ONLY_SERVE)
    return caller
