"""Keeping each reply within a budget, and saying what was left out and how to get it."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from alerts.serializers import alert_json
from knowledge.replies import fitting, size
from memories.callers.alert_records import AlertPage, Receipt, WaitingAlert
from memories.operations.tool_arguments import CHARACTERS_PER_TOKEN, DEFAULT_TOKENS

Json = dict[str, Any]

ROOM = DEFAULT_TOKENS * CHARACTERS_PER_TOKEN
"""The characters of a reply, unless its tool or its caller says otherwise."""
READING_ROOM = 100_000
"""For what was asked for in full. At 25,000 tokens, it is the most that clients commonly take."""
ERROR_ROOM = 1000
"""An error is a sentence or two, unless it repeats a very long input."""
ADVICE_ROOM = 200
"""Kept free for the count of what was left out, and the notice that says how to get it."""
LEAST_PART = 1000
"""The fewest characters of a long alert in one reply, so that every call gets further."""


def error_text(error: object) -> str:
    """An error's message, without its middle if it is too long. Its end says what to do."""
    text, half = str(error), ERROR_ROOM // 2
    if len(text) <= ERROR_ROOM:
        return text
    return f"{text[:half]}… ({len(text) - 2 * half:,} characters left out) …{text[-half:]}"


def with_notice(reply: Json, notice: str) -> Json:
    """The reply, with one more sentence in its `notice`."""
    return reply | {"notice": f"{reply.get('notice', '')} {notice}".strip()}


def within(reply: Json, room: int, advice: str) -> Json:
    """The reply, cut to `room` characters. If it lacks anything, `advice` says how to get that.

    The largest value gives way first. Items that a list loses are counted in `omitted`, and any
    other cut is marked as `truncated`.
    """
    if size(reply) <= room and not reply.get("omitted") and not reply.get("truncated"):
        return reply

    reply = dict(reply)
    while (excess := size(with_notice(reply, advice)) - room) > 0:
        key = max(reply, key=lambda each: size(reply[each]))
        value = reply[key]
        if isinstance(value, list) and value:
            reply[key] = fitting(value[:-1], size(value) - excess)
            reply["omitted"] = reply.get("omitted", 0) + len(value) - len(reply[key])
        elif isinstance(value, str) and value:
            reply[key] = _start_of(value, size(value) - excess)
            reply["truncated"] = True
        else:
            del reply[key]
            reply["truncated"] = True
    return with_notice(reply, advice)


def alerts_that_fit(page: AlertPage) -> list[Receipt]:
    """A receipt for each of the oldest alerts that fit a reply.

    If not even the first fits, the receipt is for the start of it, and the rest stays waiting.
    """
    room = ROOM - ADVICE_ROOM
    count = len(fitting([alert_json(each) for each in page.alerts], room))
    if count or not page.alerts:
        return [Receipt(each.uuid) for each in page.alerts[:count]]
    first = page.alerts[0]
    part = _start_of(first.content, max(room - size(first.session_ref), LEAST_PART))
    return [Receipt(first.uuid, left=len(first.content) - len(part))]


def alerts_reply(page: AlertPage, receipts: Sequence[Receipt]) -> Json:
    """The reply of `alerts_get`, which holds exactly what the receipts stand for."""
    left = {each.uuid: each.left for each in receipts}
    shown = [_alert_part(each, left[each.uuid]) for each in page.alerts if each.uuid in left]
    reply: Json = {"alerts": shown}
    if omitted := page.total - len(shown):
        reply["omitted"] = omitted
    if omitted or any(left.values()):
        return with_notice(reply, "Call alerts_get again for the rest.")
    return reply


def _alert_part(alert: WaitingAlert, left: int) -> Json:
    if not left:
        return alert_json(alert)
    return alert_json(alert) | {"content": alert.content[:-left], "truncated": True}


def _start_of(text: str, room: int) -> str:
    """The longest start of `text` that takes at most `room` characters as JSON."""
    lengths = range(1, min(len(text), room) + 1)
    return text[: bisect_right(lengths, room, key=lambda length: size(text[:length]))]
