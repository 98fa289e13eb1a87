"""The lines of the official MCP memory server: entities with observations, and relations."""

from collections.abc import Iterator
from typing import Any

from exchange.values import Values
from memories import limits
from memories.operations.tool_arguments import as_list, as_text

TYPES = ("entity", "relation")


def plain_lines(kind: str, values: Values) -> Iterator[dict[str, Any]]:
    """A memory for each observation and each relation, which says whom it is about."""
    if kind == "relation":
        first, link, second = (
            limits.required(k, values.text(k)) for k in ("from", "relation_type", "to")
        )
        texts, tags = [f"{first} {link.replace('_', ' ')} {second}"], ["relation", first, second]
    else:
        name, sort = (
            limits.required("name", values.text("name")),
            values.text("entity_type") or "entity",
        )
        said = [as_text(each).strip() for each in as_list(values.take("observations"))]
        texts, tags = (
            [f"{name}: {each}" for each in said if each] or [f"{name} ({sort})"],
            [sort, name],
        )
    return ({"content": text, "tags": tags, "written_by": "agent"} for text in texts)
