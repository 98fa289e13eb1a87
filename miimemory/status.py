"""What an installation holds, and whether it is in good health."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Count

from alerts.models import Alert
from memories import browsing, database, model
from memories.models import IndexState, Ledger, Memory, Passage, Tag
from memories.records import Scope, State
from memories.store import Caller
from miimemory.location import locate
from weights import ModelError


@dataclass(frozen=True)
class Status:
    version: str
    store: str
    chosen: str
    uuid: str
    size_bytes: int
    workspace: str
    session: str
    memories: Mapping[str, int]
    tags: int
    alerts: int
    events: int
    model: str | None
    """The one that made the store's vectors."""
    model_problem: str | None
    awaiting_vectors: int


def status(caller: Caller) -> Status:
    with database.reading():
        ledger, index = Ledger.objects.get(), IndexState.objects.get()
        memories = Memory.objects.visible_to(caller)
        states = dict(memories.values_list("state").annotate(Count("id")))
        live = browsing.live(caller, Scope())
        showing = live.count()
        return Status(
            version=settings.VERSION,
            store=str(database.path()),
            chosen=locate(caller).reason,
            uuid=str(ledger.uuid),
            size_bytes=database.size(),
            workspace=caller.workspace.reference,
            session=caller.session_for(None),
            memories={
                **{state.value: states.get(state, 0) for state in State},
                State.LIVE.value: showing,
                "expired": states.get(State.LIVE, 0) - showing,
            },
            tags=Tag.objects.filter(memories__in=live).distinct().count(),
            alerts=Alert.objects.visible_to(caller).count(),
            events=ledger.events,
            model=index.model_name or None,
            model_problem=_model_problem(index),
            awaiting_vectors=Passage.objects.awaiting_vectors().count(),
        )


def _model_problem(index: IndexState) -> str | None:
    try:
        if index.model in {"", model.provider().identity()}:
            return None
    except ModelError as error:
        return str(error)
    return "the vectors were made by another model; `mii-memory reindex` switches to this one"
