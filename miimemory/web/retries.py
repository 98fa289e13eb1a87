"""Making a request happen once, however often it is sent.

A request that changes something has its reply stored under its Idempotency-Key, in the transaction
that makes the change. A repeat gets that reply. One that changes nothing stores nothing, and so
never needs the write lock.
"""

import hashlib
import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponse

from memories import database
from memories.callers.store import OPERATIONS
from memories.errors import ConflictError
from memories.models import Reply
from memories.text import times
from memories.web.visits import KEY, caller_of
from miimemory.web import errors
from miimemory.web.guards import SAFE_METHODS

KEPT_FOR = timedelta(hours=1)
"""Far longer than any client goes on retrying."""
PRUNED_AT_ONCE = 100
"""How many old replies a request deletes. A busy hour's would hold the write lock too long."""
PRUNING_PAUSE_SECONDS = 10

_pruned_until = 0.0


class Kept(NamedTuple):
    """A stored reply."""

    request: str
    """The hash of the request that it answered."""
    status: int
    body: bytes | None
    """None once a purge has erased it."""


def applies(request: HttpRequest) -> bool:
    """Whether a request must go through `once`."""
    admitted = KEY in request.META
    may_change = errors.is_api(request) and request.method not in SAFE_METHODS
    keyed = "Idempotency-Key" in request.headers and request.path != "/mcp"
    # Even without a key, a call that ends in questions about files must be undone.
    return admitted and may_change and (keyed or request.path.startswith("/rpc/"))


def once(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """Run the view, or give the reply that this request got before. A refusal undoes its work."""
    key = _key(request)
    if not _only_reads(request) and (earlier := _earlier(key)):
        return _again(earlier, request)

    # A first attempt may still be running, and store its reply first. Then this one is undone.
    with database.as_one() as held:
        response = view()
        succeeded = response.status_code < 400
        is_first = succeeded and held.wrote and (not key or _keep(key, request, response))
        if not is_first and connection.in_atomic_block:
            transaction.set_rollback(True)
    # Only now, since a transaction that has failed takes no more queries.
    earlier = None if is_first else _earlier(key)
    return _again(earlier, request) if earlier else response


def _only_reads(request: HttpRequest) -> bool:
    """Whether it changes nothing as a rule, so that one look for its key, afterwards, will do."""
    operation = OPERATIONS.get(request.path.removeprefix("/rpc/"))
    return operation is not None and operation.reads


def _key(request: HttpRequest) -> str:
    """The request's Idempotency-Key, or "" if it has none.

    It is hashed with the member and the token's limits, so nobody gets another's reply.
    """
    caller, given = caller_of(request), request.headers.get("Idempotency-Key")
    if not given:
        return ""
    confinement = caller.session_parent if caller.confined else False
    if caller.propose_only:
        return _digest(caller.member, confinement, given, "propose-only")
    return _digest(caller.member, confinement, given)


def _fingerprint(request: HttpRequest) -> str:
    """A hash that tells a repeat from another request under the same key."""
    caller = caller_of(request)
    place = caller.workspace.reference, caller.session
    return _digest(request.method, request.get_full_path(), place, _content(request))


def _earlier(key: str) -> Kept | None:
    """The reply that is stored under a key, if there is one."""
    if not key:
        return None
    # Every search runs this. It takes 0.02 ms as SQL, and 0.45 ms through the ORM.
    rows = database.execute("SELECT request, status, body FROM memories_reply WHERE key = ?", key)
    return Kept(*rows[0]) if rows else None


def _again(reply: Kept, request: HttpRequest) -> HttpResponse:
    """A stored reply as a response, if it belongs to this request."""
    if reply.request != _fingerprint(request):
        raise ConflictError("That Idempotency-Key was used for another request; make a new one.")
    if reply.body is None:
        raise ConflictError("That request was carried out, but a purge has erased its reply.")
    return HttpResponse(bytes(reply.body), "application/json", reply.status)


def _keep(key: str, request: HttpRequest, response: HttpResponse) -> bool:
    """Store a reply. Returns False if the key has one already."""
    row = key, _fingerprint(request), response.status_code, response.content
    with database.writing():
        _prune()
        return database.changes_a_row(
            "INSERT INTO memories_reply (key, request, status, body, created_at)"
            " VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            *row,
            database.stored(times.now()),
        )


def _prune() -> None:
    """Delete some replies that are too old, unless there were none left a moment ago."""
    global _pruned_until  # noqa: PLW0603 (the pause is the process's)
    if time.monotonic() < _pruned_until:
        return
    expired = Reply.objects.filter(created_at__lt=times.now() - KEPT_FOR).values("key")
    deleted, _ = Reply.objects.filter(key__in=expired[:PRUNED_AT_ONCE]).delete()
    if deleted < PRUNED_AT_ONCE:
        _pruned_until = time.monotonic() + PRUNING_PAUSE_SECONDS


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
