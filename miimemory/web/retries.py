"""Making a request happen once. Its reply is kept in the transaction that makes its change."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse

from memories import database
from memories.errors import ConflictError
from memories.text import times
from memories.web.visits import KEY, caller_of
from miimemory.web import errors
from miimemory.web.guards import SAFE_METHODS

KEPT_FOR = timedelta(hours=1)


class Kept(NamedTuple):
    request: str
    status: int
    body: bytes | None


def applies(request: HttpRequest) -> bool:
    changes = errors.is_api(request) and request.method not in SAFE_METHODS and KEY in request.META
    keyed = "Idempotency-Key" in request.headers and request.path != "/mcp"
    return changes and (keyed or request.path.startswith("/rpc/"))


def once(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """A reply that is not a success undoes what the view did."""
    caller, given = caller_of(request), request.headers.get("Idempotency-Key")
    key = _digest(caller.member, caller.confined and caller.session_parent, given) if given else ""
    upload = request.content_type == "multipart/form-data"
    place = caller.workspace.reference, caller.session
    asked = _digest(request.method, request.get_full_path(), place, upload or request.body)
    if earlier := _earlier(key):
        return _again(earlier, asked)

    with database.as_one() as held:
        response = view()
        if response.status_code < 400 and not (earlier := _earlier(key)):
            if key and held.wrote:
                _keep(key, Kept(asked, response.status_code, response.content))
        elif connection.in_atomic_block:
            transaction.set_rollback(True)
    # A first attempt that was still running may have got there meanwhile.
    if earlier := earlier or (response.status_code >= 400 and _earlier(key)) or None:
        return _again(earlier, asked)
    return response


def _earlier(key: str) -> Kept | None:
    query = "SELECT request, status, body FROM memories_reply WHERE key = ?"
    return next((Kept(*row) for row in database.execute(query, key)), None) if key else None


def _again(reply: Kept, asked: str) -> HttpResponse:
    if reply.request != asked:
        raise ConflictError("That Idempotency-Key was used for another request; make a new one.")
    if reply.body is None:
        raise ConflictError("That request was carried out, but a purge has erased its reply.")
    return HttpResponse(bytes(reply.body), "application/json", reply.status)


def _keep(key: str, reply: Kept) -> None:
    now, oldest = (database.stored(times.now() - age) for age in (timedelta(), KEPT_FOR))
    with database.writing():
        database.execute("DELETE FROM memories_reply WHERE created_at < ?", oldest)
        database.execute(
            "INSERT INTO memories_reply (key, request, status, body, created_at)"
            " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            key,
            *reply,
            now,
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
