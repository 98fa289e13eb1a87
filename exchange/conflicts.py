"""When two sides have changed one memory, the store keeps its own and the other goes to review."""

from dataclasses import replace
from uuid import UUID, uuid5

from memories.records import Body, Proposal, State
from memories.storage import hashes


def candidate(target: UUID, kept: Body, other: Body) -> Body | None:
    """The candidate that would turn `kept` into `other`. None if there is nothing to decide."""
    if not says_the_same(kept, other):
        action = "edit"
    elif kept.state == State.LIVE and other.state != State.LIVE:
        action = "invalidate"
    else:
        return None
    return replace(
        other,
        state=State.CANDIDATE,
        anchored=False,
        valid_to=None,
        superseded_by=None,
        proposal=Proposal(action, target),
    )


def says_the_same(first: Body, second: Body) -> bool:
    """Whether they make one statement, though one of them may have been closed."""
    return hashes.statement(_opened(first)) == hashes.statement(_opened(second))


def imported_uuid(target: UUID, body: Body) -> UUID:
    """The UUID of the candidate by which an import proposes `body`, so that it does so once."""
    statement = replace(_opened(body), owner="", proposal=None)
    return uuid5(target, str(hashes.likeness(statement)))


def _opened(body: Body) -> Body:
    return replace(body, state=State.LIVE, valid_to=None, superseded_by=None)
