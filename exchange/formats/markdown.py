"""Notes that people write: CLAUDE.md, AGENTS.md, basic-memory's and Obsidian's."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from uuid import UUID, uuid5

from exchange import folders, links
from exchange.formats import note, plain
from exchange.items import Incoming, Item, Notice, Problem
from exchange.values import Values, storable
from memories import limits
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.models import Memory
from memories.records import Body, Mode
from memories.rules import drafts
from memories.text import frontmatter

NAMESPACE = UUID("6d69692d-6d65-4d6f-b279-6e6f74657331")
INSTRUCTIONS = {"claude.md", "claude.local.md", "agents.md", "gemini.md"}
SPOKEN_FOR = ("content", "title", "tags", "extra")
_OBSERVATION = re.compile(r"^[^\S\n]*[-*] \[[^\]\n]{2,}\] .*", re.MULTILINE)

Reader = Callable[[Caller, Path, str], Iterable[Item]]


def each_file(caller: Caller, root: Path, paths: Iterable[str], read: Reader) -> Iterator[Item]:
    """A file that cannot be read is named, and the others go on."""
    for path in paths:
        try:
            yield from list(read(caller, root, path))
        except InvalidError as error:
            yield Problem(path, str(error))


def skipped_notice(skipped: list[str]) -> Iterator[Notice]:
    if skipped:
        named = ", ".join(sorted(skipped)[:5]) + (", …" if len(skipped) > 5 else "")
        yield Notice(f"Skipped as links or as not Markdown: {len(skipped):,} ({named}).")


def read(caller: Caller, root: Path, path: str) -> Iterator[Item]:
    """A note with frontmatter is one memory. Any other file gives one for each section."""
    file = root / path
    text = folders.read(file)
    keys, content = frontmatter.split(text)
    instructs = file.name.lower() in INSTRUCTIONS and caller.workspace.git_folder
    local = instructs and caller.workspace.root and file.is_relative_to(caller.workspace.root)
    blank = Body(
        "",
        (file.stem.lower().strip() or "note",),
        folders.modified(file),
        mode=Mode.WORKSPACE if local else Mode.GLOBAL,
        mode_ref=caller.workspace.reference if local else None,
        source=path,
    )
    if keys and keys.keys() >= {"uuid", "checksum"}:
        found = note.parse(caller, text, blank)
        row = Memory(uuid=found.uuid or uuid5(NAMESPACE, text))
        yield Incoming(path, found.body, row, based_on=[found.stated])
        return

    bodies = (
        [_note(caller, keys, content, blank)]
        if keys
        else [replace(blank, content=section, title=title) for title, section in _sections(content)]
    )
    if not any(each.content for each in bodies):
        yield Notice(f"{path} has no text, so it is skipped.")
    titles: Counter[str] = Counter()
    for body in (each for each in bodies if each.content):
        titles[section := "" if keys else body.title] += 1
        identity = uuid5(NAMESPACE, ascii([str(file), section, titles[section]]))
        row = Memory(uuid=identity)
        yield Incoming(
            path,
            body,
            row,
            blank.created_at,
            dated=False,
            speaks_for=SPOKEN_FOR,
            number=links.as_id(file.stem),
        )


def _note(caller: Caller, keys: dict[str, Any], content: str, blank: Body) -> Body:
    values = Values(keys, "frontmatter")
    inline = (
        tag for line in _OBSERVATION.findall(content) for tag in re.findall(r" #([\w/-]+)", line)
    )
    tags = [*values.hashtags("tags"), *values.hashtags("tag")]
    dates = (values.instant(key) for key in ("created_at", "created", "date"))
    title, mode = values.text("title") or "", values.text("mode")
    body = replace(
        blank,
        content=content or title,
        title=title,
        tags=limits.clean_tags([*tags, *inline], limited=False) or blank.tags,
        created_at=next(filter(None, dates), blank.created_at),
    )
    if mode and mode.lower() in {*Mode}:
        reference = drafts.reference_for(caller, mode.lower(), values.text("mode_ref"))
        body, mode = replace(body, mode=mode.lower(), mode_ref=reference), None
    extra = storable("frontmatter", values.rest() | ({"mode": mode} if mode else {}))
    return plain.described(caller, replace(body, extra=extra))


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """The text under each `#` heading, with the headings that lead to it."""
    from markdown_it import MarkdownIt

    lines, tokens = text.split("\n"), MarkdownIt().disable("inline").parse(text)
    headings = [
        (token.map[0], len(token.markup), inline.content)
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.markup[0] == "#" and not token.level and token.map
    ]
    trail: dict[int, str] = {}
    marks = [(-1, 0, ""), *headings, (len(lines), 0, "")]
    for (start, level, heading), (end, following, _) in pairwise(marks):
        trail = {each: name for each, name in trail.items() if each < level} | {level: heading}
        content = "\n".join(lines[start + 1 : end]).strip()
        # A heading with nothing under it, not even other headings, is itself the statement.
        if content or (heading and following <= level):
            yield " › ".join(filter(None, trail.values())), content or heading
