"""Finding out what a path holds, and taking it in."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from exchange import adoption, exporting, folders, restoring
from exchange.formats import jsonl, markdown, memfw, okf, rust, vault
from exchange.items import Header, Item, Notice, Options, Part, Progress, Report, abridged
from exchange.merging import Source, merge
from exchange.models import Unfinished
from exchange.vault import syncing
from memories import database, limits
from memories.callers.caller import Caller
from memories.database import sqlite
from memories.errors import ForbiddenError, InvalidError
from memories.index import embedder, indexing
from memories.models import Ledger
from memories.records import Mode, Writer
from memories.rules import drafts
from memories.search import writer
from memories.text.credentials import refuse_credentials

AS_IT_IS = Options()


def import_from(
    caller: Caller, source: Path | BinaryIO, progress: Progress, options: Options = AS_IT_IS
) -> Report:
    caller.require_write()
    if caller.confined:
        raise ForbiddenError("A token that is limited to a workspace cannot import; use another.")
    if isinstance(source, Path) and database.is_own_file(source):
        raise InvalidError(
            f"{source} is the store itself; name another with --db to copy it there."
        )
    with tempfile.TemporaryDirectory() as scratch:
        job = _Import(caller, _checked(caller, options), progress, Path(os.path.realpath(scratch)))
        stays = isinstance(source, Path) and (source.is_file() or source.is_dir())
        report = job.take(
            source if stays and isinstance(source, Path) else _spool(source, job.scratch)
        )
    if not options.dry_run and writer.vectors_are_missing():
        with embedder.optional(report.notices):
            indexing.fill(embedder.encoder(), progress=progress)
    return replace(
        report,
        failed=len(report.problems),
        problems=abridged(report.problems),
        notices=abridged(report.notices),
    )


def _checked(caller: Caller, options: Options) -> Options:
    refuse_credentials(tag=" ".join(options.tags))
    if options.mode_ref and not options.mode:
        raise InvalidError("A mode_ref needs a mode; give workspace or session.")
    mode = Mode.parse("mode", options.mode) if options.mode else None
    reference = drafts.reference_for(caller, mode, options.mode_ref) if mode else None
    return replace(options, tags=limits.clean_tags(options.tags), mode=mode, mode_ref=reference)


def _spool(source: Path | BinaryIO, scratch: Path) -> Path:
    """A pipe's content as a file, which can be read more than once."""
    path = scratch / "piped"
    with (
        source.open("rb") if isinstance(source, Path) else source as stream,
        path.open("wb") as copy,
    ):
        shutil.copyfileobj(stream, copy)
    return path


@dataclass(frozen=True)
class _Import:
    caller: Caller
    options: Options
    progress: Progress
    scratch: Path

    def take(self, path: Path) -> Report:
        if path.is_dir():
            return self._folder(Path(os.path.realpath(path)))
        if exporting.is_sqlite(path):
            return self._database(path)
        with path.open("rb") as file:
            if file.read(4) == b"PK\3\4":
                return self._folder(folders.unzip(path, self.scratch))
        if path.name.lower().endswith(folders.MARKDOWN):
            root = Path(os.path.realpath(path.parent))
            read = partial(markdown.each_file, self.caller, root, [path.name], markdown.read)
            return self._merge(read, 1)
        if next(jsonl.values(path), None) is None:
            return Report(notices=["There was nothing to import: the file is empty."])
        lines = [("", lambda: jsonl.read(self.caller, path, self.options.tags))]
        return self._export(lines, jsonl.count_lines(path))

    def _folder(self, root: Path) -> Report:
        if (root / vault.MARKER).exists():
            names = vault.stores_by_agreement(root) or [""]
            readers = [(name, partial(vault.read, self.caller, root, name)) for name in names]
            report = self._export(readers, 2 * sum(1 for _ in vault.paths(root)))
            if self.options == AS_IT_IS and not root.is_relative_to(self.scratch):
                syncing.remember(self.caller, root, self.progress)
            return report
        if memfw.is_vault(root):
            return self._merge(partial(memfw.read, self.caller, root), len(memfw.paths(root)))

        skipped, said = list[str](), list[Notice]()
        paths, reader = sorted(folders.walk(root, skipped)), markdown.read
        if not paths:
            raise InvalidError(
                f"{root} holds no Markdown file; name a file in it, or another folder."
            )
        if okf.is_bundle(root, paths):
            paths, reader = okf.concepts(paths), okf.read
            said = [Notice("This is read as an OKF bundle, so index.md and log.md are skipped.")]
        said += markdown.skipped_notice(skipped)
        files = partial(markdown.each_file, self.caller, root, paths, reader)
        return self._merge(lambda: chain(said, files()), len(paths))

    def _export(
        self, readers: Sequence[tuple[str, Callable[[], Iterator[Item]]]], total: int
    ) -> Report:
        """Into an empty store, the first of `readers` that is whole is restored with its chain."""
        header = next(readers[0][1](), None)
        if not isinstance(header, Header):
            return self._merge(readers[0][1], total)
        unchanged = self.options == AS_IT_IS and self.caller.kind == Writer.PERSON
        direct = unchanged and not self.caller.client
        restorable = direct and not header.partial and restoring.is_empty()
        for name, read in readers if restorable else ():
            with contextlib.suppress(restoring.NotWholeError):
                return restoring.restore(self.caller, self._counted(read(), total), name)
        job = self
        if header.team and not self.caller.client:
            job = self._for_team(header)
        report = job._merge(readers[0][1], total, numbered_by=str(header.store))
        if restorable:
            report.notices.append(
                "The export was edited or cut short, so its memories start a new log here."
            )
        return report

    def _for_team(self, header: Header) -> "_Import":
        """Each memory keeps its owner, so that nobody inherits what is private to another."""
        if header.team.get("founder") != Ledger.first_admin():
            raise InvalidError(
                "The export holds a whole team's store; import it, unchanged, into an empty one."
            )
        return replace(self, caller=replace(self.caller, everyone=True))

    def _database(self, path: Path) -> Report:
        """Works on a copy, since reading a store of an earlier release means migrating it."""
        if self.caller.client:
            raise InvalidError("A team server takes no database file; `export` it, and send that.")
        copy, folder = self.scratch / "copy.db", path.resolve().parent
        try:
            with (
                _connect(f"{path.resolve().as_uri()}?mode=ro") as original,
                _connect(copy.as_uri()) as raw,
            ):
                original.backup(raw)
                ours = raw.execute(
                    "SELECT 1 FROM sqlite_master WHERE name = 'memories_ledger'"
                ).fetchone()
                if not ours and sqlite.is_rust_store(raw):
                    sqlite.refuse_newer_rust_store(raw, path)
                    [total] = raw.execute("SELECT count(*) FROM memories").fetchone()
                    read = partial(rust.read, self.caller, raw, folder)
                    return self._merge(read, total, numbered_by=ascii(str(path.resolve())))
        except sqlite3.Error as error:
            raise InvalidError(
                f"{path} cannot be read ({error}); check that it is whole."
            ) from error
        if not ours:
            raise InvalidError(f"{path} belongs to another program; name a mii-memory store.")

        with database.borrowed(copy, path):
            adoption.adopt(self.caller, folder)
            exporting.to_lines(self.caller, self.scratch / "export.jsonl", Part())
        return self.take(self.scratch / "export.jsonl")

    def _merge(self, read: Source, total: int, numbered_by: str = "") -> Report:
        """An empty store keeps the ids of a source that has them, also across an interruption."""
        unfinished = Unfinished.objects.filter(source=numbered_by)
        if numbered_by and not self.options.dry_run and restoring.is_empty():
            Unfinished.objects.get_or_create(source=numbered_by)
        keep_ids = unfinished.exists()
        report = merge(
            self.caller, lambda: self._counted(read(), total), self.options, keep_ids=keep_ids
        )
        if keep_ids and not self.options.dry_run:
            unfinished.delete()
        return report

    def _counted(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        for done, item in enumerate(items):
            self.progress(done, max(total, done))
            yield item


def _connect(uri: str) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=60))
