"""Export and import through a team server, which takes and gives whole files."""

import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

from exchange import exporting, folders, homes
from exchange.formats import memfw, properties, rule_files, vault
from exchange.items import Options, Report
from memories.callers.caller import Caller
from memories.callers.store import Remote
from memories.errors import InvalidError

BOOKKEEPING = ("*.json", "*.jsonl", "*.yaml", "events/*", "stores/*", ".archives/*", ".log/**/*")
"""The files beside the Markdown that a vault, ours or memfw's, needs."""


def download(
    store: Remote, caller: Caller, target: Path | IO[bytes], wanted: dict[str, Any]
) -> int:
    """Export from the server, and return how many memories came.

    The target is touched only once they all have.
    """
    lines = wanted["format"] == "jsonl"
    if isinstance(target, Path) and lines:
        exporting.refuse_overwriting(target)
    elif isinstance(target, Path) and not folders.is_vacant(target):
        raise InvalidError(f"{target} holds files, and a server's export needs a new folder.")

    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "export").open("w+b") as file:
        store.download(caller, file, wanted)
        file.seek(0)
        if isinstance(target, Path) and not lines:
            root = folders.unzip(Path(file.name), Path(os.path.realpath(scratch)))
            shutil.copytree(root, target, dirs_exist_ok=True)
            return sum(name not in {"index.md", "log.md"} for name in folders.walk(root))
        count = sum(line.startswith(b'{"type":"memory"') for line in file)
        file.seek(0)
        if isinstance(target, Path):
            with exporting.replacing(target) as copy:
                shutil.copyfileobj(file, copy)
        else:
            shutil.copyfileobj(file, target)
        return count


def upload(store: Remote, caller: Caller, source: Path | IO[bytes], options: Options) -> Report:
    """Send a file, a folder or a stream to the server, which imports it."""
    wanted = {
        "tag": list(options.tags),
        "mode": options.mode,
        "mode_ref": options.mode_ref,
        "dry_run": options.dry_run,
        "sent_from": _sent_from(caller, source),
    }
    with tempfile.TemporaryDirectory() as scratch:
        path = source if isinstance(source, Path) and source.is_file() else Path(scratch, "piped")
        if isinstance(source, Path) and source.is_dir():
            _zip(Path(os.path.realpath(source)), path)
        elif path is not source:
            with source.open("rb") if isinstance(source, Path) else source as stream:
                path.write_bytes(stream.read())
        reply = store.upload(caller, path, wanted)
    return Report(**{name: reply[name] for name in Report.__annotations__ if name in reply})


def _sent_from(caller: Caller, source: Path | IO[bytes]) -> str:
    """Where the source lies here, by which the server knows it again. A stream lies nowhere."""
    if not isinstance(source, Path) or not (source.is_dir() or source.is_file()):
        return ""
    if source.is_dir():
        home = homes.on_disk(caller, Path(os.path.realpath(source)))
    elif zipfile.is_zipfile(source):
        home = homes.Home(source.resolve())
    else:
        home = homes.of_file(caller, source)
    name = homes.to_send(home)
    return name if name.isprintable() else ""


def _zip(root: Path, target: Path) -> None:
    """Pack only the files that an import reads, since the folder may be a whole repository."""
    paths = {root / name for name in rule_files.with_notes(root, root, [])}
    paths.update(root / name for name in properties.TEMPLATE_SETTINGS)
    if (root / vault.MARKER).exists() or memfw.is_vault(root):
        for pattern in BOOKKEEPING:
            paths.update(root.glob(pattern))
        paths |= {*root.joinpath(memfw.CANDIDATES).glob("*.md")}
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(each for each in paths if each.is_file() and not each.is_symlink()):
            archive.write(path, Path(root.name, path.relative_to(root)))
