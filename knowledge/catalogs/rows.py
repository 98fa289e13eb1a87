"""What the catalogs share: a row, and reading config files that may be wrong in any way."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

Row = dict[str, Any]
Rows = Iterator[Row]

LONGEST = 200


def row(name: object, file: str, line: int = 1, **details: object) -> Row:
    said = {
        key: _short(value) if isinstance(value, str) else value
        for key, value in details.items()
        if value not in (None, "", [], {})
    }
    return {"name": _short(str(name)), **said, "file": file, "line": line}


def _short(text: str) -> str:
    line = " ".join(text[: 4 * LONGEST].split()).encode(errors="replace").decode()
    return line if len(line) <= LONGEST else f"{line[: LONGEST - 1]}…"


def line_of(text: str, *needles: object) -> int:
    """Where the last of `needles` stands, each being looked for after the one before."""
    at = 0
    for needle in needles:
        found = re.compile(rf"(?<![\w-]){re.escape(str(needle))}(?![\w-])").search(text, at)
        at = found.start() if found else at
    return line_at(text, at)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def matches(pattern: str, text: str) -> Iterator[tuple[re.Match[str], int]]:
    return (
        (each, line_at(text, each.start())) for each in re.finditer(pattern, text, re.MULTILINE)
    )


def parsed(path: str, text: str) -> dict[str, Any]:
    """JSON, TOML or YAML. Empty if it is not a mapping."""
    if not path.endswith((".json", ".toml")):
        import yaml

        with contextlib.suppress(yaml.YAMLError, RecursionError, TypeError):
            return table(yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
        return {}
    with contextlib.suppress(ValueError, RecursionError):
        if path.endswith(".toml"):
            return tomllib.loads(text)
        plain = re.sub(r'("(?:[^"\\]|\\.)*")|//.*|/\*(?s:.*?)\*/', lambda e: e[1] or "", text)
        return table(
            json.loads(re.sub(r'("(?:[^"\\]|\\.)*")|,(?=\s*[}\]])', lambda e: e[1] or "", plain))
        )
    return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def texts(value: object) -> list[str]:
    """A list's plain items, a mapping's keys, or a lone value."""
    listed = value if isinstance(value, list | dict) else [value]
    return [_short(str(each)) for each in listed if isinstance(each, str | int | float)][:50]


def plain(value: object) -> str:
    return " ".join(texts(value))
