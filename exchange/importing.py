"""Finding out what a path holds, and taking it in."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from exchange import adoption, exporting, folders, homes, reimporting, restoring
from exchange.formats import jsonl, markdown, memfw, okf, properties, rule_files, rust, vault
from exchange.homes import Home
from exchange.items import Header, Item, Notice, Options, Part, Progress, Report, abridged
from exchange.merging import Source, merge
from exchange.models import Unfinished
from exchange.vault import syncing
from memories import database, limits
from memories.callers.caller import Caller
from memories.database import sqlite
from memories.database.sqlite_files import open_to_read
from memories.errors import ForbiddenError, InvalidError
from memories.index import embedder, indexing
from memories.models import Ledger
from memories.records import Mode, Writer
from memories.rules import drafts
from memories.search import writer
from memories.text.credentials import refuse_credentials

AS_IT_IS = Options()
ZIP_SIGNATURE = b"PK\3\4"


def import_from(
    caller: Caller,
    source: Path | BinaryIO,
    progress: Progress,
    options: Options = AS_IT_IS,
    *,
    sent_from: str | None = None,
) -> Report:
    """Import a file, a folder or a stream, whichever format it is in.

    For an upload, `sent_from` is where its sender keeps it, or empty if that is not known.
    """
    caller.require_write()
    if caller.confined:
        raise ForbiddenError("A token that is limited to a workspace cannot import; use another.")
    if isinstance(source, Path) and database.is_own_file(source):
        raise InvalidError(
            f"{source} is the store itself; name another with --db to copy it there."
        )
    with tempfile.TemporaryDirectory() as scratch:
        job = _Import(
            caller, _checked(caller, options), progress, Path(os.path.realpath(scratch)), sent_from
        )
        report = job.take(_rereadable(source, job.scratch))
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
    """The options, validated, with their tags cleaned and their scope resolved."""
    refuse_credentials(tag=" ".join(options.tags))
    if options.mode_ref and not options.mode:
        raise InvalidError("A mode_ref needs a mode; give workspace or session.")
    mode = Mode.parse("mode", options.mode) if options.mode else None
    reference = drafts.reference_for(caller, mode, options.mode_ref) if mode else None
    return replace(options, tags=limits.clean_tags(options.tags), mode=mode, mode_ref=reference)


def _rereadable(source: Path | BinaryIO, scratch: Path) -> Path:
    """The source as a path that can be read more than once. A pipe is copied to a file."""
    if isinstance(source, Path) and (source.is_file() or source.is_dir()):
        return source
    path = scratch / "piped"
    with (
        source.open("rb") if isinstance(source, Path) else source as stream,
        path.open("wb") as copy,
    ):
        shutil.copyfileobj(stream, copy)
    return path


@dataclass(frozen=True)
class _Import:
    """One import, which finds out the source's format and hands it to that reader."""

    caller: Caller
    options: Options
    progress: Progress
    scratch: Path
    sent_from: str | None

    def take(self, path: Path) -> Report:
        """Import whatever is at the path."""
        if path.is_dir():
            root = Path(os.path.realpath(path))
            return self._folder(root, homes.on_disk(self.caller, root))
        if exporting.is_sqlite(path):
            return self._database(path)
        with path.open("rb") as file:
            if file.read(4) == ZIP_SIGNATURE:
                root = folders.unzip(path, self.scratch)
                return self._folder(root, self._home_of_archive(path, root))
        home = self._home_of_file(path)
        if path.name.lower().endswith(folders.MARKDOWN) or rule_files.is_rule_file(home.path):
            return self._note(path, self._with_workspace(home))
        if next(jsonl.values(path), None) is None:
            return Report(notices=["There was nothing to import: the file is empty."])
        read_lines = partial(jsonl.read, self.caller, path, self.options.tags)
        return self._export({"": read_lines}, jsonl.count_lines(path))

    def _home_of_file(self, path: Path) -> Home:
        """Of uploads that come with only a name, rule files alone are known again by that.

        Two notes that are both called README.md are more often two notes than one.
        """
        if self.sent_from:
            return homes.of_upload(self.caller, self.sent_from)
        if self.sent_from is None:
            return homes.of_file(self.caller, path)
        is_rule = rule_files.has_rule_form(Path(path.name))
        return homes.by_name(self.caller, path.name) if is_rule else Home(path)

    def _home_of_archive(self, path: Path, root: Path) -> Home:
        """The home of the folder `root`, which came out of the archive at `path`."""
        if self.sent_from:
            return homes.of_upload(self.caller, self.sent_from)
        if self.sent_from is None:
            return Home(path.resolve())
        return homes.by_name(self.caller, path.name if root.parent == self.scratch else root.name)

    def _with_workspace(self, home: Home) -> Home:
        """The home of Markdown notes, with the workspace that the options have for them."""
        if self.options.mode or self.options.notes_workspace is None:
            return home
        if not self.options.notes_workspace:
            raise InvalidError("Markdown needs a scope; name its workspace, or choose global.")
        return replace(home, workspace=self.options.notes_workspace)

    def _note(self, file: Path, home: Home) -> Report:
        def read(caller: Caller, root: Path, name: str) -> Iterator[Item]:
            return markdown.read_file(caller, root / name, name, home)

        files = partial(markdown.each_file, self.caller, file.parent, [file.name], read)
        follower = reimporting.Follower(self.caller, self.options)
        return self._merge(lambda: follower.items(files()), 1)

    def _folder(self, root: Path, home: Home) -> Report:
        """Import a vault of ours or of memfw, an OKF bundle, or a folder of notes."""
        if (root / vault.MARKER).exists():
            names = vault.stores_by_agreement(root) or [""]
            readers = {name: partial(vault.read, self.caller, root, name) for name in names}
            # For the progress bar: each file has a record and about one event.
            report = self._export(readers, 2 * sum(1 for _ in vault.paths(root)))
            if self.options == AS_IT_IS and not root.is_relative_to(self.scratch):
                syncing.remember(self.caller, root, self.progress)
            return report
        if memfw.is_vault(root):
            return self._merge(partial(memfw.read, self.caller, root), len(memfw.paths(root)))

        return self._notes(root, home)

    def _notes(self, root: Path, home: Home) -> Report:
        """Import an OKF bundle, or a folder of notes and rule files."""
        skipped = list[str]()
        paths = sorted(rule_files.with_notes(root, home.path, skipped))
        said = list(markdown.skipped_notice(skipped))
        visible = [each for each in paths if "/." not in f"/{each}"]
        if paths and okf.is_bundle(root, visible):
            paths = okf.concepts(visible)
            said.insert(
                0, Notice("This is read as an OKF bundle, so index.md and log.md are skipped.")
            )
            concepts = partial(markdown.each_file, self.caller, root, paths, okf.read)
            return self._merge(lambda: chain(said, concepts()), len(paths))

        home = self._with_workspace(home)
        if templates := properties.templates(root, paths):
            paths = [each for each in paths if each not in templates]
            said.append(Notice(f"Skipped as Obsidian's templates: {len(templates):,}."))
        files = partial(markdown.each_file, self.caller, root, paths, partial(markdown.read, home))
        follower = reimporting.Follower(self.caller, self.options)
        absent = follower.deleted_rule_files(home, paths)
        deleted = [each for each in absent if not _links_elsewhere(root, each.where, paths)]
        report = self._merge(lambda: follower.items(chain(said, files(), deleted)), len(paths))
        if not (paths or templates or report.closed or report.problems):
            raise InvalidError(
                f"{root} holds no Markdown file; name a file in it, or another folder."
            )
        return report

    def _export(self, readers: Mapping[str, Callable[[], Iterator[Item]]], total: int) -> Report:
        """Import what may be one of our exports. A vault has a reader for each store, by name.

        An empty store is restored from the first that is whole. Otherwise the first is merged.
        """
        read_first = next(iter(readers.values()))
        header = next(read_first(), None)
        if not isinstance(header, Header):
            return self._merge(read_first, total)
        restorable = self._may_restore(header)
        if restorable:
            for name, read in readers.items():
                with contextlib.suppress(restoring.NotWholeError):
                    return restoring.restore(self.caller, self._counted(read(), total), name)
        job = self._for_team(header) if header.team and not self.caller.client else self
        report = job._merge(read_first, total, numbered_by=str(header.store))
        if restorable:
            report.notices.append(
                "The export was edited or cut short, so its memories start a new log here."
            )
        return report

    def _may_restore(self, header: Header) -> bool:
        """Only a person at the database itself restores, and only a whole store, unchanged."""
        if self.caller.kind != Writer.PERSON or self.caller.client:
            return False
        return self.options == AS_IT_IS and not header.partial and restoring.is_empty()

    def _for_team(self, header: Header) -> "_Import":
        """This import with the right to keep each memory's owner, for a whole team's export.

        Otherwise the importer would inherit what is private to the other members.
        """
        if header.team.get("founder") != Ledger.first_admin():
            raise InvalidError(
                "The export holds a whole team's store; import it, unchanged, into an empty one."
            )
        return replace(self, caller=replace(self.caller, everyone=True))

    def _database(self, path: Path) -> Report:
        """Import another store's file, or the Rust tool's.

        It works on a copy, since reading a store of an earlier release means migrating it.
        """
        if self.caller.client:
            raise InvalidError("A team server takes no database file; `export` it, and send that.")
        copy, folder = self.scratch / "copy.db", path.resolve().parent
        try:
            with (
                open_to_read(path) as original,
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
        """Merge a source into the store. `numbered_by` names a source whose memories have ids.

        An empty store keeps those ids, also when an interrupted import is run again.
        """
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
        """The items, with each one reported to the progress bar."""
        for done, item in enumerate(items):
            self.progress(done, max(total, done))
            yield item


def _links_elsewhere(root: Path, path: str, read: list[str]) -> bool:
    """Whether a path of the folder is a link to a file that is not among those `read`."""
    target = Path(os.path.realpath(root / path))
    return os.path.isfile(target) and target not in {root / each for each in read}


def _connect(uri: str) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(uri, uri=True, timeout=60))
