"""Making a request happen once. Its reply is kept in the transaction that makes its change."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse

from memories import database
from memories.errors import ConflictError
from memories.models import Reply
from memories.text import times
from memories.web.visits import KEY, caller_of
from miimemory.web import errors
from miimemory.web.guards import SAFE_METHODS

KEPT_FOR = timedelta(hours=1)
PRUNED_AT_ONCE = 100
"""How many old replies a request deletes. A busy hour's would hold the write lock too long."""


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
    place = caller.workspace.reference, caller.session
    asked = _digest(request.method, request.get_full_path(), place, _content(request))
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
    now = times.now()
    expired = Reply.objects.filter(created_at__lt=now - KEPT_FOR).values("key")
    row = Reply(key=key, created_at=now, **reply._asdict())
    with database.writing():
        Reply.objects.filter(key__in=expired[:PRUNED_AT_ONCE]).delete()
        Reply.objects.bulk_create([row], ignore_conflicts=True)


def _content(request: HttpRequest) -> object:
    """What a request carries. For an upload, a hash of each file, as its boundary may differ."""
    if request.content_type != "multipart/form-data":
        return request.body
    hashes = []
    for name, files in request.FILES.lists():
        for file in files:
            digest = hashlib.sha256()
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
            hashes.append((name, digest.hexdigest()))
    return hashes


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
