"""Changing JSON that may have comments and trailing commas, and leaving the rest as it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(
    r"""
    \s+ | //[^\n]* | /\*.*?\*/      # Space and comments, which are skipped.
    | ( "(?:[^"\\\n]|\\.)*"         # A string,
      | [\w.+-]+                    # a number or a word such as true,
      | . )                         # or a sign.
    """,
    re.DOTALL | re.VERBOSE,
)
_CLOSING = {"{": "}", "[": "]"}
DEEPEST = 100
"""Far more levels than a config has, and few enough for the functions that call themselves."""

Token = re.Match[str]


@dataclass
class Node:
    """A JSON value, and where it stands in the text."""

    value: Any
    start: int
    end: int
    items: list["Item"] = field(default_factory=list)


@dataclass
class Item:
    """A member of an object, or an element of a list, which has no key."""

    key: str | None
    start: int
    node: Node
    comma: int | None = None
    """Where the comma after it stands, if there is one."""


def parse(text: str) -> Node:
    """The tree of a text. A ValueError says where the text is wrong."""
    tokens = (each for each in _TOKEN.finditer(text) if each[1])
    try:
        root = _parse_value(next(tokens), tokens, depth=0)
    except StopIteration:
        raise ValueError("it ends too early") from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    return root


def changed(text: str, wanted: Any) -> str:
    """`text`, with the fewest changes that make it say `wanted`."""
    while (root := parse(text)).value != wanted:
        text = _one_change(text, root, wanted)
    return text


def _parse_value(first: Token, tokens: Iterator[Token], depth: int) -> Node:
    if first[1] not in _CLOSING:
        try:
            # NaN and Infinity are not JSON, and `int` refuses them.
            return Node(json.loads(first[1], parse_constant=int), *first.span())
        except ValueError:
            raise _unexpected(first) from None
    if depth == DEEPEST:
        raise ValueError("it is nested too deeply")

    is_object, items = first[1] == "{", list[Item]()
    token = next(tokens)
    while token[1] != _CLOSING[first[1]]:
        if items and items[-1].comma is None:
            raise _unexpected(token)
        key, start = None, token.start()
        if is_object:
            if not token[1].startswith('"') or next(tokens)[1] != ":":
                raise _unexpected(token)
            key = _parse_value(token, tokens, depth).value
            token = next(tokens)
        items.append(Item(key, start, _parse_value(token, tokens, depth + 1)))
        token = next(tokens)
        if token[1] == ",":
            items[-1].comma = token.start()
            token = next(tokens)
    values = [each.node.value for each in items]
    keys = [each.key for each in items]
    value = dict(zip(keys, values, strict=True)) if is_object else values
    return Node(value, first.start(), token.end(), items)


def _unexpected(token: Token) -> ValueError:
    line = token.string.count("\n", 0, token.start()) + 1
    return ValueError(f"see line {line}")


def _one_change(text: str, node: Node, wanted: Any) -> str:
    """`text` with the first difference between `node` and `wanted` mended."""
    if isinstance(wanted, dict) and isinstance(node.value, dict):
        return _change_object(text, node, wanted)
    if isinstance(wanted, list) and isinstance(node.value, list):
        return _change_list(text, node, wanted)
    written = _written(text, wanted, _indent_at(text, node.start))
    return text[: node.start] + written + text[node.end :]


def _change_object(text: str, node: Node, wanted: dict[str, Any]) -> str:
    # Of members with the same key, the last one counts.
    for key, item in {each.key: each for each in node.items}.items():
        if key not in wanted:
            return _removed(text, node, item)
        if item.node.value != wanted[key]:
            return _one_change(text, item.node, wanted[key])
    missing = next(each for each in wanted if each not in node.value)
    return _appended(text, node, f"{json.dumps(missing)}: ", wanted[missing])


def _change_list(text: str, node: Node, wanted: list[Any]) -> str:
    for at, item in enumerate(node.items):
        if at == len(wanted):
            return _removed(text, node, item)
        if item.node.value != wanted[at]:
            if wanted[at] in node.value[at + 1 :]:
                return _removed(text, node, item)
            # Removing this one would put every later one out of place, to be written anew.
            return _one_change(text, item.node, wanted[at])
    return _appended(text, node, "", wanted[len(node.items)])


def _appended(text: str, node: Node, label: str, value: Any) -> str:
    """`text` with a last item in `node`, indented and punctuated as its neighbours are."""
    outer = _indent_at(text, node.start)
    last = node.items[-1] if node.items else None
    if last and "\n" in text[node.start : last.start]:
        inner = _indent_at(text, last.start)
    else:
        inner = outer + _indent_unit(text)
    trailing_comma = "," if last and last.comma is not None else ""
    added = f"\n{inner}{label}{_written(text, value, inner)}{trailing_comma}"

    # It goes after any comment that stands before the closing bracket.
    end = len(text[: node.end - 1].rstrip())
    if "\n" not in text[end : node.end]:
        added += f"\n{outer}"
    text = text[:end] + added + text[end:]
    if last and not trailing_comma:
        text = f"{text[: last.node.end]},{text[last.node.end :]}"
    return text


def _removed(text: str, node: Node, item: Item) -> str:
    """`text` without an item of `node` and its comma."""
    end = item.node.end
    rest = text[end:] if item.comma is None else text[end : item.comma] + text[item.comma + 1 :]
    before = text[: item.start]
    # Its line goes too, unless what follows it there would end up in a comment on the line before.
    if re.match(r"[ \t]*\n", rest):
        before = before.rstrip()
    text = before + rest
    if item.comma is None and len(node.items) > 1 and (comma := node.items[-2].comma):
        text = text[:comma] + text[comma + 1 :]
    return text


def _written(text: str, value: Any, indent: str) -> str:
    written = json.dumps(value, indent=_indent_unit(text), ensure_ascii=False)
    return written.replace("\n", f"\n{indent}")


def _indent_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _indent_unit(text: str) -> str:
    """One level of indentation as this text has it, or else two spaces."""
    first_indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first_indented[1] if first_indented else "  "
