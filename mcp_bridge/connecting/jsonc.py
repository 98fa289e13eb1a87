"""Changing JSON that may have comments and trailing commas, and leaving the rest as it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(r'\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*"|[\w.+-]+|.)', re.DOTALL)
_CLOSING = {"{": "}", "[": "]"}


@dataclass
class Node:
    value: Any
    start: int
    end: int
    items: list["Item"] = field(default_factory=list)


@dataclass
class Item:
    key: str | None
    start: int
    node: Node
    comma: int | None = None


def parse(text: str) -> Node:
    """Raises a ValueError that says where it is wrong."""
    tokens = (each for each in _TOKEN.finditer(text) if each[1])
    try:
        root = _node(next(tokens), tokens)
    except (StopIteration, RecursionError):
        raise ValueError("it ends too early") from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    return root


def changed(text: str, wanted: Any) -> str:
    """`text`, with the fewest changes that make it say `wanted`."""
    while (root := parse(text)).value != wanted:
        text = _one_change(text, root, wanted)
    return text


def _node(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    if token[1] not in _CLOSING:
        try:
            return Node(json.loads(token[1], parse_constant=int), *token.span())
        except ValueError:
            raise _unexpected(token) from None
    items, ahead = list[Item](), next(tokens)
    while ahead[1] != _CLOSING[token[1]]:
        key, start = None, ahead.start()
        if items and items[-1].comma is None:
            raise _unexpected(ahead)
        if token[1] == "{":
            if ahead[1][0] != '"' or next(tokens)[1] != ":":
                raise _unexpected(ahead)
            key, ahead = _node(ahead, tokens).value, next(tokens)
        items.append(Item(key, start, _node(ahead, tokens)))
        if (ahead := next(tokens))[1] == ",":
            items[-1].comma, ahead = ahead.start(), next(tokens)
    value = (
        {e.key: e.node.value for e in items} if token[1] == "{" else [e.node.value for e in items]
    )
    return Node(value, token.start(), ahead.end(), items)


def _unexpected(token: re.Match[str]) -> ValueError:
    return ValueError(f"see line {token.string.count(chr(10), 0, token.start()) + 1}")


def _one_change(text: str, node: Node, wanted: Any) -> str:
    if isinstance(wanted, dict) and isinstance(node.value, dict):
        for key, item in {each.key: each for each in node.items}.items():
            if key not in wanted:
                return _without(text, node, item)
            if item.node.value != wanted[key]:
                return _one_change(text, item.node, wanted[key])
        key = next(each for each in wanted if each not in node.value)
        return _with(text, node, f"{json.dumps(key)}: ", wanted[key])
    if isinstance(wanted, list) and isinstance(node.value, list):
        for at, item in enumerate(node.items):
            if wanted[at : at + 1] != [item.node.value]:
                return _without(text, node, item)
        return _with(text, node, "", wanted[len(node.items)])
    return text[: node.start] + _written(text, wanted, _indent(text, node.start)) + text[node.end :]


def _with(text: str, node: Node, label: str, value: Any) -> str:
    outer, last = _indent(text, node.start), node.items[-1] if node.items else None
    on_lines = last and "\n" in text[node.start : last.start]
    inner = _indent(text, last.start) if last and on_lines else outer + _unit(text)
    end = len(text[: node.end - 1].rstrip())
    trailing = "," if last and last.comma is not None else ""
    added = f"\n{inner}{label}{_written(text, value, inner)}{trailing}"
    closing = "" if "\n" in text[end : node.end] else f"\n{outer}"
    text = text[:end] + added + closing + text[end:]
    return f"{text[: last.node.end]},{text[last.node.end :]}" if last and not trailing else text


def _without(text: str, node: Node, item: Item) -> str:
    start, end = len(text[: item.start].rstrip()), item.node.end
    rest = text[end:] if item.comma is None else text[end : item.comma] + text[item.comma + 1 :]
    # What follows must not end up inside a comment on the line before.
    keeps_line = not re.match(r"[ \t]*\n", rest)
    text = text[: item.start if keeps_line else start] + rest
    if item.comma is None and len(node.items) > 1 and (comma := node.items[-2].comma):
        text = text[:comma] + text[comma + 1 :]
    return text


def _written(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_unit(text), ensure_ascii=False).replace("\n", f"\n{indent}")


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _unit(text: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
