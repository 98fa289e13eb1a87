"""JSON lines: the typed records of an export, and plain memories."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from exchange.formats import plain, typed
from exchange.items import Item, Problem
from exchange.values import Values
from memories import textfiles
from memories.database import reading
from memories.errors import InvalidError
from memories.shapes import compact
from memories.store import Caller


def write(caller: Caller, file: TextIO) -> dict[str, int]:
    """Returns how many records of each type it wrote."""
    counts = dict.fromkeys(typed.READERS, 0)
    with reading():
        for record in typed.write(caller):
            counts[record["type"]] += 1
            file.write(f"{compact(record)}\n")
    return counts


def read(caller: Caller, path: Path) -> Iterator[Item]:
    with path.open("rb") as raw, textfiles.reader(raw) as file:
        try:
            for where, value in _values(file):
                yield value if isinstance(value, Problem) else _item(caller, where, value)
        except UnicodeError:
            yield Problem("the end of the file", "It is not valid UTF-16; save it as UTF-8.")


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _item(caller: Caller, where: str, value: object) -> Item:
    try:
        kind = value.get("type") if isinstance(value, dict) else None
        values = Values(value)
        if isinstance(kind, str) and kind in typed.READERS and not _is_plain(kind, values):
            values.take("type")
            return typed.READERS[kind](where, values)
        return plain.read(caller, where, values)
    except InvalidError as error:
        return Problem(where, str(error))


def _is_plain(kind: str, values: Values) -> bool:
    """Other tools have a `type` of their own, which may happen to be one of ours."""
    return "tags" in values.rest() and (kind != "memory" or "uuid" not in values.rest())


def _values(file: TextIO) -> Iterator[tuple[str, object]]:
    # A file may also be one JSON array, or one object over several lines.
    first = next((line.strip() for line in iter(file.readline, "") if line.strip()), "")
    file.seek(0)
    if first.startswith("[") or first == "{":
        with contextlib.suppress(ValueError, RecursionError):
            whole = json.load(file)
            items = whole if isinstance(whole, list) else [whole]
            yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
            return
        file.seek(0)

    for number, line in enumerate(file, 1):
        # Files that were joined end to end have a byte order mark in the middle.
        if text := line.strip().lstrip("\ufeff"):
            yield f"line {number}", _parse(f"line {number}", text)


def _parse(where: str, text: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        return Problem(where, f"It is not valid JSON ({error.msg}, column {error.colno}).")
    except (ValueError, RecursionError):
        return Problem(where, "It is nested too deeply, or holds a number that is too long.")
