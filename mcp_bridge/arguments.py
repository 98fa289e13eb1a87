"""A tool's arguments: a flat schema to show, and lenient reading of what agents really send."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from memories.errors import InvalidError
from memories.operations.tool_arguments import as_list, as_text, unwrapped
from memories.text.credentials import find_credential

Type = Literal["string", "integer", "boolean", "strings", "integers"]


@dataclass(frozen=True)
class Argument:
    type: Type
    description: str = ""
    choices: Sequence[str] = ()
    required: bool = False

    def schema(self) -> dict[str, Any]:
        listed = self.type.endswith("s")
        shape = (
            {"type": "array", "items": {"type": self.type[:-1]}} if listed else {"type": self.type}
        )
        extras = {"enum": [str(each) for each in self.choices], "description": self.description}
        return shape | {key: value for key, value in extras.items() if value}


def schema(arguments: Mapping[str, Argument]) -> dict[str, Any]:
    shape = {
        "type": "object",
        "properties": {name: each.schema() for name, each in arguments.items()},
    }
    required = [name for name, each in arguments.items() if each.required]
    return shape | ({"required": required} if required else {})


def read(arguments: Mapping[str, Argument], given: object) -> dict[str, Any]:
    """The given arguments in their declared types. A null is as good as leaving one out."""
    given = {} if given is None else unwrapped(given)
    if not isinstance(given, dict):
        raise InvalidError("The arguments must be a JSON object.")
    values = {name: value for name, value in given.items() if value is not None}
    unknown = ", ".join(name[:60] for name in given if name not in arguments)
    missing = ", ".join(
        name for name, each in arguments.items() if each.required and name not in values
    )
    if unknown or missing:
        faults = {
            "Unknown argument": "(hidden)" if find_credential(name=unknown) else unknown,
            "Missing argument": missing,
        }
        said = "".join(f"{fault}: {names}. " for fault, names in faults.items() if names)
        raise InvalidError(f"{said}This tool takes: {', '.join(arguments) or 'no arguments'}.")
    return {
        name: _convert(name, arguments[name].type, value)
        for name, value in values.items()
        if value != "" or arguments[name].type == "string"
    }


def _convert(name: str, kind: str, value: object) -> object:
    if kind.endswith("s"):
        items = as_list(value)
        if any(isinstance(item, list | dict) for item in items):
            raise InvalidError(f"The {name} must be a list of {kind}.")
        return [_convert(name, kind[:-1], item) for item in items]
    if kind == "string":
        return as_text(value)

    value = unwrapped(value.lower() if isinstance(value, str) else value)
    if kind == "boolean":
        if value in (True, False):
            return bool(value)
        raise InvalidError(f"The {name} must be true or false.")
    if type(value) is int or (isinstance(value, float) and value.is_integer()):
        return int(value)
    raise InvalidError(f"The {name} must be a whole number.")
