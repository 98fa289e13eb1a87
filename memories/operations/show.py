"""Reading one memory, or its earlier versions. Neither counts as a use."""

from collections.abc import Sequence
from uuid import UUID

from memories import limits
from memories.callers.caller import Caller
from memories.database import reading
from memories.models import Event, Ledger, Memory
from memories.records import Mode, Record, Scope, Writer
from memories.reports import Revision
from memories.rules import expirations
from memories.storage import hashes, load
from memories.text import times


def show(caller: Caller, memory_id: int) -> Record:
    """A memory in any state, checked for expiry and for changes to its files."""
    with reading():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        [record] = load.records([memory.id]).values()
    return expirations.checked(caller, record, times.now())


def several(caller: Caller, ids: Sequence[int]) -> dict[int, Record]:
    """The memories among `ids` that the caller can see, without the checks that `show` makes."""
    visible = Memory.objects.visible_to(caller).filter(id__in=ids)
    return load.records(visible.values_list("id", flat=True))


def tagged(caller: Caller, tag: str) -> list[Record]:
    """The workspace's memories with a tag, in any state and oldest first, without those checks.

    Of more than a page of them, it gives the newest.
    """
    here = Memory.objects.visible_to(caller).within(caller, Scope(Mode.WORKSPACE))
    found = here.without_quotations().tagged([limits.checked("tag", tag)]).order_by("-id")
    with reading():
        records = load.records(found.values_list("id", flat=True)[: limits.PAGE_SIZE])
    return [records[each] for each in sorted(records)]


def by_uuid(caller: Caller, uuid: UUID) -> Record | None:
    """As `show`, by UUID. Returns None if the caller can see no such memory."""
    ids = Memory.objects.visible_to(caller).filter(uuid=uuid).values_list("id", flat=True)
    return next((show(caller, each) for each in ids), None)


def revisions(caller: Caller, memory_id: int) -> list[Revision]:
    """Every version, oldest first, with the event that made it."""
    with reading():
        memory = Memory.objects.visible_to(caller).one(memory_id)
        earlier = memory.versions.order_by("number").values_list("number", "written_at", "body")
        versions = [(number, at, hashes.from_json(body)) for number, at, body in earlier]
        versions.append((memory.version, memory.updated_at, memory.body))
        events = Event.objects.filter(memory=memory.uuid).order_by("number")
        founder = Ledger.first_admin()
        made = {
            each.version: (each.action, each.actor or founder, each.actor_kind) for each in events
        }
    # An import keeps earlier versions, but their events stay in the store they came from.
    elsewhere = ("import", "", Writer.UNKNOWN.value)
    return [
        Revision(number, at, *made.get(number, elsewhere), body) for number, at, body in versions
    ]
