"""Records drawn for a person."""

import re
from collections.abc import Mapping
from typing import Any

_IN_HEADING = ("id", "content", "passage", "mode", "mode_ref", "tags", "score", "created_at")
_COUNTERS = ("positive_score", "negative_score", "usage_count", "stale")


def printable(text: str) -> str:
    """One line that cannot give the terminal orders."""
    return re.sub(
        "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]", lambda found: ascii(found[0])[1:-1], text
    )


def draw(record: Mapping[str, Any]) -> str:
    if "hash" in record and "number" in record:
        return _event(record)
    if "tags" not in record or "content" not in record:
        return "\n".join(_fields(record))
    heading = [
        f"#{record['id']}",
        f"score {record['score']:.2f}" if record.get("score") else "",
        " ".join(filter(None, [record["mode"], record.get("mode_ref")])),
        f"[{', '.join(record['tags'])}]",
        record["created_at"][:10],
    ]
    text = f"… {record['passage']} …" if "passage" in record else record["content"]
    # A hit is a line of a list, so it keeps only what explains it.
    wanted = record.keys() - {*_IN_HEADING, *(_COUNTERS if "score" in record else ())}
    details = _fields({key: value for key, value in record.items() if key in wanted})
    lines = [f"    {line}" for line in (*map(printable, text.splitlines()), *details)]
    return "\n".join([printable("  ".join(filter(None, heading))), *lines, "", ""])


def _event(event: Mapping[str, Any]) -> str:
    memory = "a purged memory" if event["id"] is None else f"#{event['id']}"
    who = f"{event['actor']} ({event['actor_kind']})" if event["actor"] else event["actor_kind"]
    when = event["at"][:19].replace("T", " ")
    return printable(f"{event['number']:>6}  {when}  {event['action']:<10}  {memory}, by {who}")


def _fields(record: Mapping[str, Any]) -> list[str]:
    lines = []
    for key, value in record.items():
        label = key.replace("_", " ")
        if isinstance(value, list) and value and isinstance(value[0], Mapping):
            lines += [f"{label}:", *(f"  {_value(each)}" for each in value)]
        elif value not in (None, "", []):
            lines.append(f"{label}: {_value(value)}")
    return [printable(line) for line in lines]


def _value(value: object) -> str:
    if isinstance(value, Mapping) and value.keys() >= {"id", "content"}:
        return f"{value.get('relation', '')} #{value['id']}: {value['content']}".lstrip()
    if isinstance(value, Mapping) and value.keys() >= {"id", "action", "reason"}:
        return f"{value['action']} #{value['id']}: {value['reason']}"
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {each}" for key, each in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
