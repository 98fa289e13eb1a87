from collections.abc import Sequence

from alerts.models import Alert
from memories import limits
from memories.callers.caller import Caller
from memories.callers.sessions import lineage, under_parent
from memories.database import insert, writing
from memories.models import Ledger
from memories.records import Reminder


def add(caller: Caller, session: str, content: str) -> int:
    from memories.text.credentials import refuse_credentials

    caller.require_write()
    session = under_parent(session, caller.session_parent)
    content = limits.required("content", content, limits.CONTENT_BYTES)
    refuse_credentials(content=content, session_reference=session)
    with writing():
        insert([alert := Alert(session=session, content=content, owner=caller.member)])
        Ledger.advance()
    return alert.id


def take(caller: Caller, session: str) -> list[Reminder]:
    """The alerts of the session's lineage, oldest first. Each reaches one reader."""
    caller.require_write()
    pending = Alert.objects.visible_to(caller).filter(
        lineage(under_parent(session, caller.session_parent))
    )
    if not pending.exists():
        return []
    with writing():
        taken = [Reminder(alert.session, alert.content) for alert in pending.order_by("id")]
        pending.delete()
        Ledger.advance()
    return taken


def waiting(caller: Caller, limit: int, offset: int) -> tuple[list[Alert], int]:
    """A page of every session's alerts, newest first, and how many there are. None is cleared."""
    limits.check_page(limit, offset)
    alerts = Alert.objects.visible_to(caller)
    return list(alerts.order_by("-id")[offset : offset + limit]), alerts.count()


def dismiss(caller: Caller, ids: Sequence[int]) -> None:
    """Clear alerts without delivering them."""
    caller.require_write()
    with writing():
        Alert.objects.visible_to(caller).filter(id__in=ids).delete()
        Ledger.advance()
