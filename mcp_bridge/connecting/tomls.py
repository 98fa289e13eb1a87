"""Changing one table of a TOML text, with every other line left where it is."""

import re
from collections.abc import Mapping, MutableMapping
from typing import Any

import tomlkit


def changed(text: str, key: str, name: str, wanted: Mapping[str, Any] | None) -> str:
    """A new table goes at the end. The comments after a table belong to the next one."""
    header = rf"""[ \t]*\[\s*{re.escape(key)}\s*\.\s*["']?{re.escape(name)}["']?\s*[.\]].*\n"""
    lines, notes = r"(?:(?![ \t]*\[).*\n)*?", r"(?:[ \t]*(?:#.*)?\n)*"
    text = f"{text.rstrip()}\n" if text.strip() else ""
    table = rf"(?m)^(?:{header}{lines})+(?={notes}(?:(?!{header})[ \t]*\[|\Z))"
    if not (found := re.search(table, text)):
        added = tomlkit.dumps({key: {name: wanted}}) if wanted else ""
        return f"{text}\n{added}".strip("\n") + "\n"
    before, after = text[: found.start()], text[found.end() :]
    if not wanted:
        return before.removesuffix("\n") + after if before.endswith("\n\n") else before + after
    document: Any = tomlkit.parse(found[0])
    _update(document[key][name], wanted)
    return before + tomlkit.dumps(document) + after


def _update(table: MutableMapping[str, Any], wanted: Mapping[str, Any]) -> None:
    for key, each in wanted.items():
        if isinstance(each, Mapping) and key in table:
            _update(table[key], each)
        elif table.get(key) != each:
            table[key] = each
