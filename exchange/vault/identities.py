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


@dataclass(frozen=True)
class File:
    path: str
    uuid: UUID
    notes: Sequence[Note]
    """Two, if git left conflict markers in it."""
    stamp: str
    digest: str
    relinked: bool = False
    """Whether its notes have other links than its text, which is then due to be rewritten."""


def identified(run: Run, paths: list[str]) -> Iterator[File]:
    """An edited file at a new path may be a copy, so the others claim their UUIDs first."""
    later: list[str] = []
    other_stores = OtherStores(run.caller, run.root)
    for queue, put_off in ((paths, later), (later, None)):
        for path in queue:
            if file := _read(run, path, put_off):
                notes = [other_stores.relinked(each) for each in file.notes]
                yield replace(file, notes=notes, relinked=notes != file.notes)


def _read(run: Run, path: str, later: list[str] | None) -> File | None:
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
        # It may have been renamed too.
        named = re.findall(
            r"^uuid: \W?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
            _text(run.root / path),
            re.MULTILINE,
        )
        run.held |= {*map(UUID, named), *([link.memory] if link else [])}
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
    try:
        return folders.read(path)
    except InvalidError:
        return ""
