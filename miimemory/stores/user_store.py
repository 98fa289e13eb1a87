"""The user's one store: choosing it, and moving a project's own into it."""

import tempfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from platformdirs import user_data_path

from exchange import exporting, transfers
from exchange.importing import import_from
from exchange.items import Options, Part, Report
from memories import database
from memories.callers.caller import Caller
from memories.callers.store import Remote
from memories.errors import StoreError
from miimemory.stores import user_config
from miimemory.stores.location import FILE_NAME, Server, named
from miimemory.stores.opening import open_at
from miimemory.stores.user_config import Saved


def chosen() -> Saved:
    """Choose the user's store: the named one, the recorded one, that at home, or a new one."""
    if settings.SERVER:
        server = Server(settings.SERVER)
        return Saved(server=str(server), token=server.token())
    if settings.STORE:
        return Saved(str(named(settings.STORE)))
    if (before := user_config.read()) != Saved():
        return before
    at_home = Path.home() / FILE_NAME
    return Saved(str(at_home if at_home.is_file() else user_data_path("mii-memory") / "store.db"))


def target_of(choice: Saved) -> Path | str | Server:
    """The store that a saved choice names. A relative path starts at the config's folder."""
    if choice.server:
        return Server(choice.server)
    return named(choice.store, user_config.path().parent)


def move_in(caller: Caller, own: Path, target: Path | str | Server) -> tuple[Report, Path]:
    """Import a project's own store into `target`. Returns the report and the file's new path.

    The file is renamed afterwards, since under its old name it would stay the project's store.
    """
    kept = own.with_name(f"{own.name}.imported")
    if kept.exists():
        raise StoreError(f"{kept} is in the way; move it, and run this again.")
    with tempfile.TemporaryDirectory() as scratch:
        open_at(caller, own)
        lines = Path(scratch, "own.jsonl")
        exporting.to_lines(caller, lines, Part())
        connection.close()
        # SQLite removes its -wal and -shm files when the last connection closes.
        if any(Path(f"{own}{suffix}").exists() for suffix in database.SIDE_FILES[1:]):
            raise StoreError(f"{own} is in use; close the agents here, and run this again.")
        store = open_at(caller, target)
        if isinstance(store, Remote):
            report = transfers.upload(store, caller, lines, Options())
        else:
            report = import_from(caller, lines, lambda done, total: None)
    if report.problems:
        raise StoreError(f"{own} stays, as it was not imported whole: {report.problems[0]}")
    return report, own.rename(kept)
