"""Which memory each changed file of a vault is, after renames and copies."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID

from exchange import folders
from exchange.formats import note, vault
from exchange.formats.note import Note
from exchange.models import Link
from exchange.vault.links import Run, digest, stamp
from exchange.vault.other_stores import OtherStores
from memories.errors import InvalidError
from memories.models import Memory

_UUID_LINE = re.compile(r"^uuid: \W?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.MULTILINE)


@dataclass(frozen=True)
class File:
    """A file that was read, and the memory that it stands for."""

    path: str
    uuid: UUID
    notes: Sequence[Note]
    """Two, if git left conflict markers in it."""
    stamp: str
    digest: str
    relinked: bool = False
    """Whether its notes have other links than its text, which is then due to be rewritten."""


def identified(run: Run, paths: list[str]) -> Iterator[File]:
    """Read the files, and find each one's memory.

    An edited file at a new path may be a copy, so the others claim their UUIDs first.
    """
    later: list[str] = []
    other_stores = OtherStores(run.caller, run.root)
    for queue, put_off in ((paths, later), (later, None)):
        for path in queue:
            if file := _read(run, path, put_off):
                notes = [other_stores.relinked(each) for each in file.notes]
                yield replace(file, notes=notes, relinked=notes != file.notes)


def _read(run: Run, path: str, later: list[str] | None) -> File | None:
    """Read one file. None if it has a problem, or is put on the list `later` to wait its turn."""
    link = run.links.filter(path=path).first() if path.isprintable() else None
    try:
        if not path.isprintable():
            raise InvalidError("Its name has a character that cannot be printed; rename it.")
        seen_as, text = stamp(f"{run.root}/{path}"), folders.read(run.root / path)
        blank = vault.blank(run.root, path, run.part)
        if link and (known := Memory.objects.whole().filter(uuid=link.memory).first()):
            blank = known.body
        texts = note.sides(run.caller, text, blank) or [text]
        notes = [note.parse(run.caller, each, blank) for each in texts]
    except InvalidError as error:
        run.problems.append(f"{path}: {error}")
        # Its memory must not be forgotten, also if the file has been renamed.
        run.held.update(map(UUID, _UUID_LINE.findall(_text(run.root / path))))
        if link:
            run.held.add(link.memory)
        return None

    if later is not None and not link and notes[0].uuid and notes[0].edited:
        later.append(path)
        return None
    uuid = notes[0].uuid or (link.memory if link else None)
    if uuid is None or uuid in run.seen or _is_elsewhere(run, uuid, path):
        if uuid and not notes[0].edited:
            run.problems.append(f"{path}: It is a copy of another file; edit it, or delete it.")
            return None
        # A new file, or a copy of another that someone used as a template.
        uuid, notes = vault.new_uuid(path, notes[0].body), [replace(e, stated="") for e in notes]
    run.seen.add(uuid)
    if link and link.memory != uuid and not run.dry:
        # Another memory has taken this path, so the earlier one counts as having lost its file.
        Link.objects.filter(id=link.id).update(path=f"{path}.gone", stamp="")
    return File(path, uuid, notes, seen_as, digest(text))


def _is_elsewhere(run: Run, uuid: UUID, path: str) -> bool:
    """Whether the memory's own file is another one, which is still as it was."""
    link = run.links.filter(memory=uuid).exclude(path__in=[path, ""]).first()
    if not link or not os.path.isfile(other := run.root / link.path):
        return False
    # On a disk that ignores letter case, a renamed file still answers to its old name.
    return not os.path.samefile(other, run.root / path) and str(uuid) in _text(other)


def _text(path: Path) -> str:
    """The file's text, or nothing if it cannot be read."""
    try:
        return folders.read(path)
    except InvalidError:
        return ""
