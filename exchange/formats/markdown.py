"""Reading the notes that people write: CLAUDE.md, AGENTS.md, basic-memory's and Obsidian's."""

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
"""The fields that change when a note does."""
# As basic-memory writes one: `- [decision] Use Redis #infra`.
_OBSERVATION = re.compile(r"^[^\S\n]*[-*] \[[^\]\n]{2,}\] .*", re.MULTILINE)

Reader = Callable[[Caller, Path, str], Iterable[Item]]


def each_file(caller: Caller, root: Path, paths: Iterable[str], read: Reader) -> Iterator[Item]:
    """Read each file with `read`. One that cannot be read is named, and the others go on."""
    for path in paths:
        try:
            yield from list(read(caller, root, path))
        except InvalidError as error:
            yield Problem(path, str(error))


def skipped_notice(skipped: list[str]) -> Iterator[Notice]:
    """A notice that names the first few files that were passed over, if there are any."""
    if skipped:
        named = ", ".join(sorted(skipped)[:5]) + (", …" if len(skipped) > 5 else "")
        yield Notice(f"Skipped as links or as not Markdown: {len(skipped):,} ({named}).")


def read(caller: Caller, root: Path, path: str) -> Iterator[Item]:
    """Read one file. A note with frontmatter is one memory, and any other has one a section."""
    file = root / path
    text = folders.read(file)
    keys, content = frontmatter.split(text)
    blank = _blank(caller, file, path)
    if keys and keys.keys() >= {"uuid", "checksum"}:  # a file out of a vault
        found = note.parse(caller, text, blank)
        row = Memory(uuid=found.uuid or uuid5(NAMESPACE, text))
        yield Incoming(path, found.body, row, based_on=[found.stated])
        return

    if keys:
        bodies = [_note(caller, keys, content, blank)]
    else:
        bodies = [replace(blank, content=part, title=title) for title, part in _sections(content)]
    bodies = [each for each in bodies if each.content]
    if not bodies:
        yield Notice(f"{path} has no text, so it is skipped.")
    # A section is known again by its file, its headings, and how many before it had the same.
    occurrences: Counter[str] = Counter()
    for body in bodies:
        section = "" if keys else body.title
        occurrences[section] += 1
        row = Memory(uuid=uuid5(NAMESPACE, ascii([str(file), section, occurrences[section]])))
        yield Incoming(
            path,
            body,
            row,
            blank.created_at,
            dated=False,
            speaks_for=SPOKEN_FOR,
            number=links.as_id(file.stem),
        )


def _blank(caller: Caller, file: Path, path: str) -> Body:
    """What a file's memories have unless it says otherwise. Only instructions are not global."""
    blank = Body("", (file.stem.lower().strip() or "note",), folders.modified(file), source=path)
    place = caller.workspace
    is_for_agents = file.name.lower() in INSTRUCTIONS
    if is_for_agents and place.git_folder and place.root and file.is_relative_to(place.root):
        return replace(blank, mode=Mode.WORKSPACE, mode_ref=place.reference)
    return blank


def _note(caller: Caller, keys: dict[str, Any], content: str, blank: Body) -> Body:
    """The memory of a note with frontmatter. Keys that mean nothing here go into `extra`."""
    values = Values(keys, "frontmatter")
    tags = [*values.hashtags("tags"), *values.hashtags("tag")]
    for observation in _OBSERVATION.findall(content):
        tags += re.findall(r" #([\w/-]+)", observation)
    dates = (values.instant(key) for key in ("created_at", "created", "date"))
    title, mode = values.text("title") or "", values.text("mode")
    body = replace(
        blank,
        content=content or title,
        title=title,
        tags=limits.clean_tags(tags, limited=False) or blank.tags,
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
    trail: dict[int, str] = {}  # the heading that is open at each level
    marks = [(-1, 0, ""), *headings, (len(lines), 0, "")]
    for (start, level, heading), (end, following, _) in pairwise(marks):
        trail = {each: name for each, name in trail.items() if each < level} | {level: heading}
        content = "\n".join(lines[start + 1 : end]).strip()
        # A heading with nothing under it, not even other headings, is itself the statement.
        if content or (heading and following <= level):
            yield " › ".join(filter(None, trail.values())), content or heading
