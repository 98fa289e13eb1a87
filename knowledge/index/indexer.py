"""Bringing a source's database up to date. Each batch is a transaction, so it can stop anywhere."""

import json
import math
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from knowledge.files import file_text, git, walking
from knowledge.index import entries
from knowledge.index.sources import Source
from knowledge.models import Entry, File, Origin
from knowledge.parsing import sections
from knowledge.parsing.languages import name_of
from knowledge.parsing.outline import outline
from memories import database
from memories.callers.workspaces import place_of
from memories.errors import InvalidError
from memories.text.credentials import find_credential

BATCH = 40
MOST_TOUCHED = 30
"""A commit that changes more files says little about any of them."""

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Seen:
    """What this process saw when the database was last up to date."""

    stamps: dict[str, str]
    head: str
    edition: int


_seen: dict[Source, Seen] = {}


def begin(source: Source) -> None:
    if not source.root.is_dir():
        raise InvalidError(f"{source.root} is not a folder; name one.")
    if source.root in {Path.home(), Path(source.root.anchor)}:
        raise InvalidError(f"{source.root} is too much to read; name a project's folder.")
    if not str(source.root).isprintable():
        raise InvalidError("The folder's name has a character that cannot be printed; rename it.")
    with source.opened(), database.writing():
        repository = "" if source.is_notes else git.identity(source.root)
        Origin.objects.update_or_create(
            id=1, defaults={"root": str(source.root), "repository": repository}
        )


def refresh(source: Source, seconds: float = math.inf, progress: Progress | None = None) -> int:
    """Read what has changed, without the model. Returns how many files are still to be read."""
    deadline, root = time.monotonic() + seconds, source.root
    head = "" if source.is_notes else place_of(root).head() or ""
    if not (origin := source.origin()):
        return 0
    seen = _seen.get(source)
    if seen and seen == Seen(walking.stamps(root, seen.stamps), head, origin.edition):
        return 0

    listed = [e for e in walking.paths(root) if not source.is_notes or file_text.is_markdown(e)]
    now = walking.stamps(root, listed)
    watched = now | walking.stamps(root, [*walking.folders(root, listed), ".git/info/exclude"])
    with source.opened():
        known = dict(database.execute("SELECT path, stamp FROM knowledge_file"))
        due = [*(known.keys() - now.keys())]
        due += [
            p for p, stamp in now.items() if stamp != known.get(p) or stamp == walking.UNSETTLED
        ]
        for at in range(0, len(due), BATCH):
            if at and time.monotonic() > deadline:
                return len(due) - at
            _take(source, {path: now.get(path) for path in due[at : at + BATCH]})
            if progress:
                progress(min(at + BATCH, len(due)), len(due))
        if head != origin.head:
            _take_commits(root, head)
        if not origin.complete:
            Origin.objects.update(complete=True)
        if walking.UNSETTLED not in watched.values():
            _seen[source] = Seen(watched, head, Origin.objects.get().edition)
    return 0


def is_other_repository(source: Source, origin: Origin) -> bool:
    if not origin.repository:
        return False
    now = git.identity(source.root)
    return bool(now or not (source.root / ".git").exists()) and {*now.split()}.isdisjoint(
        origin.repository.split()
    )


def summary(source: Source) -> dict[str, Any]:
    with source.opened(), database.reading():
        files = database.execute(
            "SELECT path, skipped, broken, json_array_length(symbols) FROM knowledge_file"
        )
        read = [row for row in files if not row[1]]
        counts = {
            "root": str(source.root),
            "files": len(read),
            "sections": Entry.objects.exclude(path="").count(),
        }
        code = {
            "symbols": sum(row[3] for row in read if name_of(row[0])),
            "languages": dict(
                Counter(filter(None, (name_of(row[0]) for row in read))).most_common()
            ),
            "commits": Entry.objects.filter(path="").count(),
            "parsed_in_part": [row[0] for row in read if row[2]][:5],
        }
        skipped = dict(Counter(row[1] for row in files if row[1]).most_common())
        rest = {"skipped": skipped, "awaiting_vectors": entries.awaiting()}
    return counts | ({} if source.is_notes else code) | rest


def _take(source: Source, stamps: dict[str, str | None]) -> None:
    """A path with no stamp is gone."""
    known = {
        path: rest
        for path, *rest in File.objects.filter(path__in=stamps).values_list(
            "path", "digest", "skipped"
        )
    }
    files, pieces, touched = [], [], {}
    for path, stamp in stamps.items():
        if stamp is None:
            continue
        content = file_text.read(source.root, path)
        if known.get(path) == [content.digest, content.skipped]:
            touched[path] = stamp
            continue
        note = file_text.is_markdown(path)
        found, tags = sections.of_note(content.text) if note else (outline(path, content.text), [])
        lines = len(content.text.rstrip("\n").split("\n"))
        files.append(
            File(
                None,
                path,
                stamp,
                content.digest,
                content.skipped,
                lines,
                found.broken,
                found.symbols,
                found.imports,
                found.calls,
            )
        )
        pieces += [
            Entry(
                ref=f"{path}#{each.name}",
                path=path,
                line=each.line,
                text=each.text,
                labels=[path, *tags],
            )
            for each in sections.cut(path, content.text, found.symbols)
        ]
    changed = [each for each in stamps if each not in touched]
    with database.writing(durable=False):
        database.execute_many(
            "UPDATE knowledge_file SET stamp = ? WHERE path = ?",
            [each[::-1] for each in touched.items()],
        )
        if changed:
            database.execute(
                "DELETE FROM knowledge_file WHERE path IN (SELECT value FROM json_each(?))",
                json.dumps(changed),
            )
            database.insert(files)
            entries.replace(Entry.objects.filter(path__in=changed), pieces)
            _new_edition()


def _take_commits(root: Path, head: str) -> None:
    recent, stored = git.recent(root), Entry.objects.filter(path="")
    known = {*stored.values_list("ref", flat=True)}
    new = [
        Entry(
            ref=each.hash,
            text="A commit"
            if find_credential(text=each.subject)
            else each.subject[:300] or "A commit",
            touched=each.paths if len(each.paths) <= MOST_TOUCHED else [],
            at=each.at,
        )
        for each in git.commits(root, [each for each in recent if each not in known])
    ]
    with database.writing(durable=False):
        outdated: Sequence[str] = [*(known - {*recent}), *(each.ref for each in new)]
        entries.replace(stored.filter(ref__in=outdated), new)
        _new_edition(head=head)


def _new_edition(**fields: str) -> None:
    Origin.objects.update(edition=secrets.randbits(62), **fields)
