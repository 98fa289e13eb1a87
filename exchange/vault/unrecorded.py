"""Exporting a vault from a store that cannot be written to, and so cannot remember its files."""

from uuid import UUID

from exchange import folders
from exchange.formats import note, vault
from exchange.formats.note import Note
from exchange.items import Progress
from exchange.vault.links import Run
from memories import database
from memories.errors import InvalidError
from memories.models import Event, Memory
from memories.storage import hashes


def export(run: Run, progress: Progress) -> int:
    """Bring the files up to date, and return how many memories have one.

    Each file is judged by what it holds: it is replaced only if that is a version of its memory.
    """
    files = _notes_by_uuid(run)
    with database.reading():
        memories = run.part.of(run.caller).exclude(state__in=vault.FILELESS)
        total = memories.count()
        for done, memory in enumerate(memories.whole().order_by("id").iterator(500)):
            progress(done, total)
            path, found = files.pop(memory.uuid, None) or (vault.name_of(memory), None)
            if _holds_a_version(found, memory) if found else not (run.root / path).exists():
                folders.write(run.root, path, [note.render(memory.uuid, memory.body)])
            else:
                run.problems.append(f"{path}: It was edited, and is left as it is.")
        for uuid, (path, found) in files.items():
            if _is_needless(run, uuid, found):
                folders.within(run.root, path).unlink()
        _, is_own = vault.store_name()
        for name, lines in vault.store_files(run.caller, run.part):
            if is_own or not (run.root / name).exists():
                folders.write(run.root, name, lines)
    return total


def _notes_by_uuid(run: Run) -> dict[UUID, tuple[str, Note]]:
    """Each memory's file with its path. Of two with one UUID, the edited one is a copy."""
    notes: dict[UUID, tuple[str, Note]] = {}
    for path in sorted(vault.paths(run.root)):
        try:
            found = vault.read_note(run.caller, run.root, path, run.part)
        except InvalidError as error:
            run.problems.append(f"{path}: {error}")
            continue
        if found.uuid and (found.uuid not in notes or not found.edited):
            notes[found.uuid] = path, found
    return notes


def _holds_a_version(found: Note, memory: Memory) -> bool:
    if found.body == memory.body:
        return True
    return any(found.body == hashes.from_json(each.body) for each in memory.versions.all())


def _is_needless(run: Run, uuid: UUID, found: Note) -> bool:
    """Whether this is the unedited file of a memory that is purged, or no longer has a file."""
    if memory := Memory.objects.visible_to(run.caller).whole().filter(uuid=uuid).first():
        return _holds_a_version(found, memory)
    return not found.edited and Event.objects.filter(memory=uuid, action="purge").exists()
