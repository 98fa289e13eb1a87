"""Records drawn for a person."""

import re
from collections.abc import Mapping
from typing import Any

_IN_HEADING = ("id", "content", "passage", "mode", "mode_ref", "tags", "score", "created_at")


def printable(text: str) -> str:
    """One line that cannot give the terminal orders."""
    return re.sub(
        "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029]", lambda found: ascii(found[0])[1:-1], text
    )


def draw(record: Mapping[str, Any]) -> str:
    if "tags" not in record or "content" not in record:
        return "\n".join(_fields(record))
    heading = [
        f"#{record['id']}",
        f"score {record['score']:.2f}" if record.get("score") else "",
        " ".join(filter(None, [record["mode"], record["mode_ref"]])),
        f"[{', '.join(record['tags'])}]",
        record["created_at"][:10],
    ]
    text = f"… {record['passage']} …" if "passage" in record else record["content"]
    # A hit is a line of a list, so it keeps only what explains it.
    wanted = ("metadata", "explain") if "score" in record else record.keys() - {*_IN_HEADING}
    details = _fields({key: value for key, value in record.items() if key in wanted})
    lines = [f"    {line}" for line in (*map(printable, text.splitlines()), *details)]
    return "\n".join([printable("  ".join(filter(None, heading))), *lines, "", ""])


def _fields(record: Mapping[str, Any]) -> list[str]:
    return [
        printable(f"{key.replace('_', ' ')}: {_value(value)}")
        for key, value in record.items()
        if value is not None
    ]


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {each}" for key, each in value.items())
    return str(value)
