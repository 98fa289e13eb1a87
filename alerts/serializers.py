"""An alert as the JSON that every door prints."""

from typing import Any

from memories.callers.alert_records import WaitingAlert


def alert_json(alert: WaitingAlert) -> dict[str, Any]:
    return {"session_ref": alert.session_ref, "content": alert.content}
