"""The lines of the official MCP memory server: entities with observations, and relations."""

from typing import Any

from exchange.values import Values
from memories import limits
from memories.operations.tool_arguments import as_list, as_text

TYPES = ("entity", "relation")


def plain_lines(kind: str, values: Values) -> list[dict[str, Any]]:
    """A plain line for a relation, or for each observation of an entity."""
    texts, tags = _relation(values) if kind == "relation" else _entity(values)
    return [{"content": text, "tags": tags, "written_by": "agent"} for text in texts]


def _relation(values: Values) -> tuple[list[str], list[str]]:
    first = limits.required("from", values.text("from"))
    relation = limits.required("relation_type", values.text("relation_type"))
    second = limits.required("to", values.text("to"))
    return [f"{first} {relation.replace('_', ' ')} {second}"], ["relation", first, second]


def _entity(values: Values) -> tuple[list[str], list[str]]:
    """Its texts and tags. Each text names the entity, since it is found on its own."""
    name = limits.required("name", values.text("name"))
    entity_type = values.text("entity_type") or "entity"
    observations = [as_text(each).strip() for each in as_list(values.take("observations"))]
    texts = [f"{name}: {each}" for each in observations if each]
    return texts or [f"{name} ({entity_type})"], [entity_type, name]
