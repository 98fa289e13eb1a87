"""Writing the store out as JSON lines, an OKF bundle or an archive. Vaults are in `syncing`."""

import codecs
import contextlib
import os
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from exchange import folders
from exchange.formats import jsonl, okf, vault
from exchange.items import Part, Progress
from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.text import frontmatter

FORMATS = ("jsonl", "vault", "okf")


def to_lines(caller: Caller, path: Path, part: Part) -> dict[str, int]:
    """Write JSON lines to `path`. Returns how many records of each type it wrote."""
    refuse_overwriting(path)
    with replacing(path) as file:
        return jsonl.write(caller, codecs.getwriter("utf-8")(file), part)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a private file that takes the place of `path` only once it is whole."""
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            yield stream
        return

    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)


def to_okf(caller: Caller, folder: Path, part: Part, progress: Progress) -> int:
    """Write an OKF bundle, and return how many concepts it has.

    The folder is new or an earlier export, whose other concepts are then removed.
    """
    root = Path(os.path.realpath(folder))
    if not folders.is_vacant(root) and okf.SIGNATURE not in _opening(root / "index.md"):
        raise InvalidError(f"{folder} holds other files; name a new folder, or an earlier export.")
    refuse_nesting(root)
    root.mkdir(parents=True, exist_ok=True)
    # Hashes of the names, which take far less memory than the names of a million files.
    written, total = set[int](), part.of(caller).count()
    with database.reading():
        for name, pieces in okf.all_files(caller, part):
            if name != "index.md" and os.path.lexists(root / name) and not _is_ours(root / name):
                raise InvalidError(f"{root / name} was not written by an export; move it away.")
            folders.write(root, name, pieces)
            written.add(hash(name))
            progress(len(written) - 1, total)
    for name in folders.walk(root):
        if hash(name) not in written and _is_ours(root / name):
            (root / name).unlink()
    return len(written) - 1  # without index.md


def to_download(caller: Caller, file: IO[bytes], kind: str, part: Part) -> str:
    """Write JSON lines, or a folder as a zip archive, to `file`. Returns a name for it."""
    if kind not in FORMATS:
        raise InvalidError(f"The format must be one of {', '.join(FORMATS)}.")
    if kind == "jsonl":
        jsonl.write(caller, codecs.getwriter("utf-8")(file), part)
        return "memories.jsonl"
    with database.reading(), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, pieces in (vault if kind == "vault" else okf).all_files(caller, part):
            with archive.open(f"{kind}/{name}", "w") as member:
                member.writelines(each.encode() for each in pieces)
    return f"{kind}.zip"


def refuse_overwriting(path: Path) -> None:
    """Raise an error if an export to this file would destroy a database, or it is a folder."""
    if path.is_dir():
        raise InvalidError(f"{path} is a folder; name a file, or give --format vault or okf.")
    if database.is_own_file(path) or (path.is_file() and is_sqlite(path)):
        raise InvalidError(
            f"{path} is a database, which an export would destroy; name another file."
        )


def refuse_nesting(root: Path) -> None:
    """Raise an error if the folder is inside an export, which would take its files for its own."""
    for outer in root.parents:
        if (outer / vault.MARKER).exists() or okf.SIGNATURE in _opening(outer / "index.md"):
            raise InvalidError(f"{outer} is an export itself; name a folder outside it.")


def is_sqlite(path: Path) -> bool:
    """Whether the file starts as an SQLite database does."""
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _opening(path: Path) -> str:
    """The start of a file, which is enough to find a signature in. Empty if there is no file."""
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(200)


def _is_ours(path: Path) -> bool:
    """Whether an OKF export wrote the file, which may then be replaced."""
    with contextlib.suppress(InvalidError):
        return okf.OURS in (frontmatter.split(folders.read(path))[0] or {})
    return False
