"""JSON lines: the typed records of an export, and plain memories."""

import codecs
import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from exchange.formats import graph, plain, typed
from exchange.items import Item, Part, Problem
from exchange.values import Values
from memories.callers.caller import Caller
from memories.database import reading
from memories.errors import InvalidError
from memories.output.serializers import compact
from memories.text import textfiles


def write(caller: Caller, file: TextIO | codecs.StreamWriter, part: Part) -> dict[str, int]:
    """Returns how many records of each type it wrote."""
    counts = dict.fromkeys(typed.READERS, 0)
    # Whoever has the database itself can move all of it.
    caller = replace(caller, everyone=not caller.client and part == Part())
    with reading():
        for record in typed.write(caller, part):
            counts[record["type"]] += 1
            file.write(f"{compact(record)}\n")
    return counts


def read(caller: Caller, path: Path, tags: Sequence[str] = ()) -> Iterator[Item]:
    """`tags` stand in for those that a plain line lacks."""
    for where, value in values(path):
        kind = value.get("type") if isinstance(value, dict) and "content" not in value else None
        kind = kind.strip().lower() if isinstance(kind, str) else None
        try:
            lines = (
                list(graph.plain_lines(kind, Values(value)))
                if kind in graph.TYPES and kind
                else [value]
            )
        except InvalidError as error:
            lines = [Problem(where, str(error))]
        yield from (item(caller, where, line, tags) for line in lines)


def values(path: Path) -> Iterator[tuple[str, Any]]:
    """Each JSON value with its place, or a Problem."""
    with path.open("rb") as raw, textfiles.reader(raw) as file:
        yield from _values(file)


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def item(caller: Caller, where: str, value: object, tags: Sequence[str] = ()) -> Item:
    if isinstance(value, Problem):
        return replace(value, where=where)
    try:
        kind = value.get("type") if isinstance(value, dict) else None
        given = Values(value)
        if isinstance(kind, str) and kind in typed.READERS and not _is_plain(kind, given):
            given.take("type")
            return typed.READERS[kind](where, given)
        return plain.read(caller, where, given, tags)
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
        if "\udc00" <= text[error.pos : error.pos + 1] <= "\udcff":
            return Problem(where, "It has bytes that are not valid text; save it as UTF-8.")
        return Problem(where, f"It is not valid JSON ({error.msg}, column {error.colno}).")
    except (ValueError, RecursionError):
        return Problem(where, "It is nested too deeply, or holds a number that is too long.")
