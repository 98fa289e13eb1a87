"""Cutting a file into the entries that a search returns: definitions, or a note's sections."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from knowledge.files.file_text import is_markdown
from knowledge.parsing.outline import Import, Outline, Symbol
from memories.errors import InvalidError
from memories.operations.tool_arguments import as_list

MOST_LINES = 120
DATA = (".json", ".jsonl", ".csv", ".tsv", ".po", ".xml", ".ipynb", ".log")
DATA_CHARACTERS = 3000
"""Of a data file only the start is searched, which shows what it holds."""

_LEADS_IN = re.compile(r"\s*(?:#|//|/?\*|@)")
_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]{1,200})[^\[\]\n]{0,200}\]\]|\]\(([^():#\s]{1,200}\.md)")
_TAG = re.compile(r"(?<!\S)#([^\W\d][\w/-]{0,60})")


@dataclass(frozen=True)
class Section:
    name: str
    line: int
    text: str


def cut(path: str, text: str, symbols: Sequence[Symbol]) -> Iterator[Section]:
    """Each has a name of its own. That of the opening is empty."""
    lines = (text[:DATA_CHARACTERS] if path.lower().endswith(DATA) else text).split("\n")
    starts, functions = {0: ""}, set()
    for symbol in symbols:
        if symbol.kind == "variable" and symbol.end - symbol.line < 3:
            continue
        if symbol.name.rpartition(".")[0] not in functions:
            start = symbol.line - 1
            while not is_markdown(path) and start and _LEADS_IN.match(lines[start - 1]):
                start -= 1
            starts[start] = starts.get(start) or symbol.name
        if symbol.kind in {"function", "method"}:
            functions.add(symbol.name)
    edges, seen = sorted(starts), Counter[str]()
    for start, end in zip(edges, [*edges[1:], len(lines)], strict=True):
        for first in range(start, end, MOST_LINES):
            if (piece := "\n".join(lines[first : min(first + MOST_LINES, end)]).rstrip()).strip():
                seen[name := starts[start]] += 1
                yield Section(name if seen[name] == 1 else f"{name}~{seen[name]}", first + 1, piece)


def of_note(text: str) -> tuple[Outline, list[str]]:
    """Its headings as symbols and its links as imports, and its tags, title and aliases."""
    keys, lines = _frontmatter(text), text.split("\n")
    found, labels = Outline(), list[str]()
    for name in ("tags", "title", "aliases"):
        for value in as_list(keys.get(name)):
            labels += re.split(r"[,\s]+", str(value)) if name == "tags" else [str(value)]
    fence = "---" if lines[0].strip() == "---" and "---" in map(str.strip, lines[1:]) else ""
    for number, line in enumerate(lines[bool(fence) :], 1 + bool(fence)):
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif opened := re.match(r" {0,3}(`{3,}|~{3,})", line):
            fence = opened[1]
        else:
            _read_line(
                found,
                labels,
                re.sub("`[^`]*`", lambda code: code[0].replace("[", ""), line),
                number,
            )
            if re.fullmatch("={3,}|-{3,}", line.strip()) and re.match(r"\w", lines[number - 2]):
                found.symbols.append(
                    Symbol(lines[number - 2].strip()[:200], "heading", number - 1, number)
                )
    cleaned = (each.strip("# ").lower()[:100] for each in labels if each.isprintable())
    return found, list(dict.fromkeys(filter(None, cleaned)))[:16]


def _read_line(found: Outline, labels: list[str], line: str, number: int) -> None:
    if heading := re.match(r"#{1,6}\s+(\S.{0,200})", line):
        found.symbols.append(Symbol(heading[1].strip("# \t"), "heading", number, number))
    labels += _TAG.findall(line)
    found.imports += [Import((a or b).strip(), "", number) for a, b in _WIKILINK.findall(line)]


def _frontmatter(text: str) -> dict[str, Any]:
    if text.startswith("---"):
        from memories.text import frontmatter

        with contextlib.suppress(InvalidError):
            return {str(k).lower(): v for k, v in (frontmatter.split(text)[0] or {}).items()}
    return {}
