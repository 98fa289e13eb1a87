from dataclasses import asdict
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status
from pydantic import BaseModel

from alerts import operations
from memories.text.times import format_instant
from memories.web.schemas import Input, Paging, optional, replies
from memories.web.visits import caller_of, store_of

Json = dict[str, Any]

router = Router(tags=["alerts"])


class Session(Input):
    session_ref: str = optional(description="By default the caller's")


class NewAlert(Session):
    content: str


class AlertId(BaseModel):
    id: int


class Taken(BaseModel):
    session_ref: str
    content: str


class TakenAlerts(BaseModel):
    alerts: list[Taken]


class Waiting(Taken, AlertId):
    created_at: str


class WaitingAlerts(BaseModel):
    alerts: list[Waiting]


@router.get("/alerts", response=replies(WaitingAlerts))
def list_alerts(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Json:
    """The alerts of every session, newest first. None is cleared."""
    alerts, total = operations.waiting(caller_of(request), paging.limit, paging.offset)
    response["X-Total-Count"] = total
    listed = [
        {
            "id": each.id,
            "session_ref": each.session,
            "content": each.content,
            "created_at": format_instant(each.created_at),
        }
        for each in alerts
    ]
    return {"alerts": listed}


@router.post("/alerts", response=replies(AlertId, 201))
def set_alert(request: HttpRequest, body: NewAlert) -> Status[Json]:
    """Leave a one-shot reminder for a session."""
    caller = caller_of(request)
    session = body.given().get("session_ref", caller.session)
    return Status(201, {"id": store_of(request).set_alert(caller, session, body.content)})


@router.post("/alerts/take", response=replies(TakenAlerts))
def take_alerts(request: HttpRequest, body: Session) -> Json:
    """Return and clear the alerts of a session's lineage, oldest first."""
    caller = caller_of(request)
    taken = store_of(request).take_alerts(caller, body.given().get("session_ref", caller.session))
    return {"alerts": [asdict(each) for each in taken]}
