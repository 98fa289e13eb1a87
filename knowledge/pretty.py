"""Laying out the replies of `project` for a person, as --pretty prints them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knowledge.replies import Json
from memories.cli.pretty import printable

INDENT = "    "
WIDEST_COLUMN = 48
"""A longer value pushes its own line to the right, and not the whole table."""

Lines = Iterator[str]


@dataclass(frozen=True)
class Page:
    """Draws replies about the project at `root` for someone whose terminal is in `folder`.

    Each method takes the keys that it draws out of the reply. What is left is printed as fields,
    so that nothing in a reply is lost.
    """

    root: Path
    folder: Path

    def draw(self, action: str, reply: Json) -> str:
        """Lay out the reply of an action. No text in it can give the terminal orders."""
        rest = dict(reply)
        layouts = {
            "search": self._search if "hits" in reply else self._entry,
            "query": self._catalogs,
            "context": self._pack,
            "gate": self._gate,
            "enrich": self._enrichment,
        }
        lines = list(layouts[action](rest)) if action in layouts else []
        if lines and lines[-1]:
            lines.append("")
        lines += self._fields(rest)
        return "\n".join(printable(line).rstrip() for line in lines).strip("\n")

    def _place(self, path: str, line: int | None = None) -> str:
        """Write `path:line` so that an editor opens it from the terminal's folder."""
        if not os.path.isabs(path):
            path = os.path.relpath(self.root / path, os.path.realpath(self.folder))
        return f"{path}:{line}" if line else path

    def _search(self, reply: Json) -> Lines:
        if not reply["hits"] and not reply.get("commits"):
            yield "Nothing new was found." if reply.get("already_given") else "Nothing was found."
        # The reply's order says whether the commits or the code answer the query better.
        for key in [key for key in reply if key in {"hits", "commits"}]:
            for hit in reply.pop(key):
                yield from self._hit(dict(hit))
        if more := reply.pop("more_lines", 0):
            yield f"{more:,} more {'line matches' if more == 1 else 'lines match'}."

    def _hit(self, hit: Json) -> Lines:
        ref, score = hit.pop("ref"), f"score {hit.pop('score'):.2f}"
        if "subject" in hit:
            yield f"{ref}  {hit.pop('date')}  {hit.pop('subject')}"
        else:
            yield f"{self._place(hit.pop('path'), hit.pop('line'))}  {score}  ref {ref}"
        if text := hit.pop("text", ""):
            yield INDENT + text
        if also := hit.pop("also", []):
            yield f"{INDENT}also on {'line' if len(also) == 1 else 'lines'} {_plain(also)}"
        yield from _indented(self._fields(hit))
        yield ""

    def _entry(self, reply: Json) -> Lines:
        """Draw an entry with the numbers of its lines, or a commit's message."""
        if "text" not in reply:
            return
        lines = [line.removesuffix("\r") for line in reply.pop("text").rstrip().split("\n")]
        if "commit" in reply:
            yield f"commit {reply.pop('commit')}  {reply.pop('date')}"
            yield from _indented(lines)
        else:
            first = reply.pop("line")
            yield self._place(reply.pop("path"), first)
            for number, line in enumerate(lines, first):
                yield f"{number:>6}  {line}"
        del reply["ref"]
        yield from _section("Sections", reply.pop("sections", []))
        related = [[each["ref"], each["why"]] for each in reply.pop("related", [])]
        yield from _section("Related", _table(related))

    def _catalogs(self, reply: Json) -> Lines:
        """Draw one catalog, all of them, or the list of their topics."""
        if "rows" in reply:
            topic = reply.pop("topic")
            yield from self._rows(reply.pop("rows")) or [f"No rows were found for {topic}."]
            yield from _memories(reply)
            return
        topics = [topic for topic, rows in reply.items() if _are_rows(rows)]
        for topic in topics:
            yield from _section(topic, self._rows(reply.pop(topic)) or ["No rows were found."])
        if not topics:
            yield from _table([[topic, _plain(reply.pop(topic))] for topic in list(reply)])

    def _rows(self, rows: list[Json]) -> list[str]:
        table = []
        for row in map(dict, rows):
            place = self._place(row.pop("file"), row.pop("line", None))
            table.append([place, row.pop("name"), _plain(row.pop("kind", "")), _plain(row)])
        return _table(table)

    def _pack(self, reply: Json) -> Lines:
        yield from _memories(reply)
        files = [line for file in reply.pop("files") for line in self._file(dict(file))]
        yield from _section("Files", files or ["None were found."])
        for key in ("tests", "docs", "dependants"):
            yield from self._paths(reply, key)
        reply.pop("weak", None)  # The notice says so in words.
        for key in [key for key, value in reply.items() if isinstance(value, list)]:
            yield from _section(key.capitalize(), [_plain(each) for each in reply.pop(key)])

    def _file(self, file: Json) -> Lines:
        """Draw a file of a pack, and under it each `SYMBOL FIRST-LAST` that is worth reading."""
        path = file.pop("path")
        yield f"{self._place(path, file.pop('line', 1))}  {file.pop('why', '')}"
        table = []
        for part in file.pop("read", []):
            symbol, _, span = part.rpartition(" ")
            table.append([f"{self._place(path)}:{span.partition('-')[0]}", symbol, f"lines {span}"])
        yield from _indented([*_table(table), *self._fields(file)])

    def _gate(self, reply: Json) -> Lines:
        yield reply.pop("verdict")
        for reason in reply.pop("reasons"):
            yield f"{INDENT}- {reason}"
        yield from _section("Next", [reply.pop("next")])
        yield from self._paths(reply, "tests")
        yield from _memories(reply)

    def _enrichment(self, reply: Json) -> Lines:
        """Draw the requests of a dry run in full, or else the candidates."""
        for request in reply.pop("requests", []):
            lines = [request["instructions"], "", *request["text"].split("\n")]
            yield from _section(f"Request: {request['about']}", lines)
        for candidate in map(dict, reply.pop("candidates", [])):
            title = f"#{candidate.pop('id')} {candidate.pop('about')}"
            yield from _section(title, [candidate.pop("content"), *self._fields(candidate)])

    def _paths(self, reply: Json, key: str) -> Lines:
        return _section(key.capitalize(), [self._place(path) for path in reply.pop(key, [])])

    def _fields(self, reply: Mapping[str, Any]) -> Lines:
        """Yield `label: value` for each field that is set, and a line for each object of a list."""
        for key, value in reply.items():
            label = key.replace("_", " ")
            if value in (None, "", [], {}):
                continue
            if _are_rows(value):
                yield from [f"{label}:", *_indented(self._rows(value))]
            elif isinstance(value, list) and isinstance(value[0], Mapping):
                yield from [f"{label}:", *_indented(map(_plain, value))]
            elif isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
                yield from [f"{label}:", *_indented(self._fields(value))]
            else:
                yield f"{label}: {_plain(value)}"


def _are_rows(value: object) -> bool:
    """Say whether a value is a list of a catalog's rows."""
    return isinstance(value, list) and all(
        isinstance(row, Mapping) and row.keys() >= {"name", "file"} for row in value
    )


def _memories(reply: Json) -> Lines:
    """Draw the reply's memories, each with the marks that say how far to trust it."""
    lines = []
    for memory in map(dict, reply.pop("memories", [])):
        lines.append(f"#{memory.pop('id')} {memory.pop('kind')}: {memory.pop('content')}")
        if memory:
            lines.append(f"{INDENT}({_plain(memory)})")
    return _section("Memories", lines)


def _section(title: str, lines: list[str]) -> Lines:
    if lines:
        yield from ["", title, *_indented(lines)]


def _indented(lines: Iterable[str]) -> Lines:
    return (INDENT + line for line in lines)


def _table(rows: list[list[str]]) -> list[str]:
    """Line the cells up in columns, and leave out a column that is empty."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = zip(row, widths, strict=True)
        padded = [cell.ljust(min(width, WIDEST_COLUMN)) for cell, width in cells if width]
        lines.append("  ".join(padded))
    return lines


def _plain(value: object) -> str:
    """Write any value on one line, without brackets or quotes."""
    if isinstance(value, Mapping):
        parts = []
        for key, each in value.items():
            label = key.replace("_", " ")
            parts.append(label if each is True else f"{label}: {_plain(each)}")
        return "; ".join(parts)
    return ", ".join(map(_plain, value)) if isinstance(value, list) else str(value)
