"""Changing one table of a TOML text, with every other line left where it is."""

import re
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit


def changed(text: str, key: str, name: str, wanted: Mapping[str, Any] | None) -> str:
    """`text` with the table `[key.name]` set to `wanted`, or removed. A new one goes at the end."""
    text = f"{text.rstrip()}\n" if text.strip() else ""
    span = _table_span(text, key, name)
    if not span:
        added = tomlkit.dumps({key: {name: wanted}}) if wanted else ""
        return f"{text}\n{added}".strip("\n") + "\n"

    start, end = span
    before, after = text[:start], text[end:]
    if not wanted:
        # The blank line before the table goes with it.
        return before.removesuffix("\n") + after if before.endswith("\n\n") else before + after
    document: Any = tomlkit.parse(text[start:end])
    _update(document[key][name], wanted)
    return before + tomlkit.dumps(document) + after


def _table_span(text: str, key: str, name: str) -> tuple[int, int] | None:
    """Where the table and its sub-tables start and end.

    The comments and blank lines after it belong to the next table.
    """
    header = re.compile(rf"""\[\s*{re.escape(key)}\s*\.\s*["']?{re.escape(name)}["']?\s*[.\]]""")
    start, end, position = None, 0, 0
    for line in text.split("\n"):
        line_start, position = position, position + len(line) + len("\n")
        said = line.lstrip(" \t")
        if header.match(said):
            start = line_start if start is None else start
        elif start is not None and said.startswith("["):
            break
        if said and not said.startswith("#"):
            end = position
    return None if start is None else (start, end)


def _update(table: MutableMapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Set the wanted values one by one, so that the table keeps its comments and other keys."""
    for key, each in wanted.items():
        if isinstance(each, Mapping) and key in table:
            _update(table[key], each)
        elif table.get(key) != each:
            table[key] = each
