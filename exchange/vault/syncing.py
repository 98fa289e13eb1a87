"""Keeping a vault and the store in step.

The store remembers how each file was at the last sync (`Link`), which tells who changed what. Each
batch updates memories and links in one transaction, and files are written after that, so a run
that was killed can simply be run again.
"""

import contextlib
import hashlib
import os
import tempfile
from array import array
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from django.db.models import Exists, OuterRef, QuerySet
from filelock import FileLock, Timeout

from exchange import exporting, folders, unwritable
from exchange.formats import note, vault
from exchange.items import Part, Progress, batches
from exchange.models import Link, Vault
from exchange.vault import unrecorded
from exchange.vault.links import Run, Way, digest, save_links, stamp
from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError, StoreError
from memories.models import Event, Ledger, Memory


def sync(caller: Caller, folder: Path, progress: Progress, *, dry: bool = False) -> Run:
    """Carry changes both ways between the vault and the store."""
    caller.require_person("sync a vault")
    root = Path(os.path.realpath(folder))
    if not (root / vault.MARKER).exists():
        state = "is missing or empty" if folders.is_vacant(root) else "is not a vault"
        raise InvalidError(
            f"{folder} {state}, so nothing was changed; check the path, or make a vault with"
            " `export FOLDER --format vault`."
        )
    return _run(caller, root, Way.BOTH, progress, dry=dry)


def export(caller: Caller, folder: Path, part: Part, progress: Progress) -> Run:
    """Write the store into a new vault, or bring the files of an earlier one up to date."""
    root = Path(os.path.realpath(folder))
    if folders.is_vacant(root):
        exporting.refuse_nesting(root)
        root.mkdir(parents=True, exist_ok=True)
        folders.write(root, vault.MARKER, [vault.marker(part)])
    elif not (root / vault.MARKER).exists():
        raise InvalidError(f"{folder} holds other files; name a new folder, or a vault.")
    elif part not in (Part(), vault.part_of(root)):
        raise InvalidError(f"The vault {folder} holds another selection; name a new folder.")
    with unwritable.tolerated("it has no record of this export until a sync"):
        run = _run(caller, root, Way.OUT, progress)
        run.exported = run.links.count()
        return run
    run = Run(caller, root, Way.OUT, vault.part_of(root), Vault(), dry=False)
    with _alone_in(root):
        run.exported = unrecorded.export(run, progress)
    return run


def remember(caller: Caller, root: Path, progress: Progress) -> None:
    """Note which files agree with the store after an import, so that a sync knows what is new."""
    run = _run(caller, root, Way.NEITHER, progress)
    Vault.objects.filter(id=run.saved.id).update(synced_at=_last_event_time())


def _last_event_time() -> datetime | None:
    return Event.objects.order_by("-number").values_list("at", flat=True).first()


def _run(caller: Caller, root: Path, way: Way, progress: Progress, *, dry: bool = False) -> Run:
    """Take in what has changed in the folder, and then write out what has in the store."""
    with _alone_in(root):
        key = {
            "folder": os.fsencode(root).decode(errors="backslashreplace"),
            "owner": caller.member,
        }
        saved = Vault.objects.filter(**key).first() or Vault(**key)
        run = Run(caller, root, way, vault.part_of(root), saved, dry)
        changed, unchanged = _scan(run)
        if way == Way.BOTH and not changed and not unchanged and _is_emptied(run):
            raise InvalidError(
                f"{root} has lost all its memory files, so nothing was changed;"
                " `export FOLDER --format vault` writes them again."
            )
        if not dry and not saved.id:
            saved.save()
        if changed or unchanged < run.links.count():
            from exchange.vault import intake

            intake.take_files(run, changed, progress)
            intake.take_deletions(run)
        if way != Way.NEITHER:
            _write_files(run, progress)
            _remove_files(run)
            _write_store_files(run)
        return run


@contextlib.contextmanager
def _alone_in(root: Path) -> Iterator[None]:
    """Keep other syncs out of the folder. The lock is outside it, since it may be in git."""
    name = hashlib.sha256(os.fsencode(root)).hexdigest()
    try:
        with FileLock(Path(tempfile.gettempdir(), f"mii-memory-{name[:32]}.lock"), timeout=60):
            yield
    except Timeout:
        raise StoreError(f"Another sync of {root} is running; try again after it.") from None


def _scan(run: Run) -> tuple[list[str], int]:
    """The paths of the files that may have changed, and how many others there are."""
    changed, unchanged = [], 0
    for paths in batches(vault.paths(run.root)):
        storable = [each for each in paths if each.isprintable()]
        stamps = dict(run.links.filter(path__in=storable).values_list("path", "stamp"))
        for path in paths:
            if (known := stamps.get(path)) and known == stamp(f"{run.root}/{path}"):
                unchanged += 1
            else:
                changed.append(path)
    return sorted(changed), unchanged


def _is_emptied(run: Run) -> bool:
    """Whether a vault with no memory files has lost some that no store here has forgotten."""
    linked = {*run.links.exclude(path="").values_list("memory", flat=True)}
    return bool(linked and linked - vault.fileless(run.root))


def _with_files(run: Run) -> QuerySet[Memory]:
    """The memories that should have a file."""
    return run.part.of(run.caller).exclude(state__in=vault.FILELESS)


def _write_files(run: Run, progress: Progress) -> None:
    """Write the file of each memory that lacks one, or has changed since it was written."""
    current = run.links.filter(memory=OuterRef("uuid"), version=OuterRef("version"), dirty=False)
    due = _with_files(run).exclude(Exists(current)).order_by("id")
    ids = array("q", due.values_list("id", flat=True).iterator())
    for done, batch in enumerate(batches(ids)):
        progress(done * len(batch), len(ids))
        memories = list(Memory.objects.whole().filter(id__in=batch).order_by("id"))
        links = run.links.filter(memory__in=[each.uuid for each in memories])
        by_memory = {each.memory: each for each in links}
        written = [
            _write(run, each, by_memory.get(each.uuid))
            for each in memories
            if each.uuid not in run.held
        ]
        save_links(run, [each for each in written if each])


def _write(run: Run, memory: Memory, link: Link | None) -> Link | None:
    """Write one memory's file, and return its new link. None if nothing was written."""
    path = link.path if link and link.path else vault.name_of(memory)
    if run.way == Way.BOTH and not (link and link.dirty):
        run.steps.append(("write", path, memory.id))
    if run.dry:
        return None
    if not _is_as_known(run, path, link):
        run.problems.append(
            f"{path}: It has changed or is in the way, and was not written; sync again."
        )
        return None
    text = note.render(memory.uuid, memory.body)
    folders.write(run.root, path, [text])
    return Link(
        memory=memory.uuid,
        version=memory.version,
        path=path,
        stamp=stamp(f"{run.root}/{path}"),
        digest=digest(text),
    )


def _is_as_known(run: Run, path: str, link: Link | None) -> bool:
    """Whether writing over the file loses nothing, also if someone saved it a moment ago."""
    if not os.path.lexists(run.root / path):
        return True
    with contextlib.suppress(InvalidError):
        return link is not None and link.digest == digest(folders.read(run.root / path))
    return False


def _remove_files(run: Run) -> None:
    """Remove the files of memories that are forgotten or purged, or have left the selection."""
    needless = run.links.exclude(Exists(_with_files(run).filter(uuid=OuterRef("memory"))))
    for batch in batches([each for each in needless if each.memory not in run.held]):
        gone = [each for each in batch if not each.path or _is_as_known(run, each.path, each)]
        for link in gone:
            if link.path:
                run.steps.append(("remove", link.path, None))
            if link.path and not run.dry:
                folders.within(run.root, link.path).unlink(missing_ok=True)
        if not run.dry:
            Link.objects.filter(id__in=[each.id for each in gone]).delete()


def _write_store_files(run: Run) -> None:
    """Write this store's two files of JSON lines, if anything in it has changed."""
    if run.dry:
        return
    with database.reading():
        sequence, (_, own) = Ledger.objects.get().sequence, vault.store_name()
        synced_at = _last_event_time()
        for name, lines in vault.store_files(run.caller, run.part):
            if not (run.root / name).exists() or (own and sequence != run.saved.sequence):
                folders.write(run.root, name, lines)
    if sequence != run.saved.sequence:
        Vault.objects.filter(id=run.saved.id).update(sequence=sequence, synced_at=synced_at)
    (run.root / folders.PARTIAL).unlink(missing_ok=True)
