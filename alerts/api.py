"""The HTTP routes for alerts, and the shapes of their bodies."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Status
from pydantic import BaseModel

from alerts import operations
from alerts.serializers import alert_json
from memories.text.times import format_instant
from memories.web.schemas import Input, Paging, optional, replies
from memories.web.visits import caller_of, store_of

Json = dict[str, Any]

TAKEN_AT_ONCE = 1000
"""Far more than a session usually has, so that a script that asks once gets them all."""

router = Router(tags=["alerts"])


class Session(Input):
    session_ref: str = optional(description="By default the caller's")


class AlertsToTake(Session):
    limit: int = optional(description=f"The most to take; by default {TAKEN_AT_ONCE:,}")


class NewAlert(Session):
    content: str


class AlertId(BaseModel):
    id: int


class Taken(BaseModel):
    session_ref: str
    content: str


class TakenAlerts(BaseModel):
    alerts: list[Taken]
    omitted: int = optional(description="How many more wait for the next call")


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


@router.post("/alerts/take", response=replies(TakenAlerts), exclude_unset=True)
def take_alerts(request: HttpRequest, body: AlertsToTake) -> Json:
    """Return and clear the oldest alerts of a session's lineage. Repeat it while any is omitted."""
    caller, given = caller_of(request), body.given()
    session = given.get("session_ref", caller.session)
    page = operations.take_page(caller, session, given.get("limit", TAKEN_AT_ONCE))
    reply: Json = {"alerts": [alert_json(each) for each in page.alerts]}
    if omitted := page.total - len(page.alerts):
        reply["omitted"] = omitted
    return reply
