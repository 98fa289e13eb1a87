"""What each kind of database provides, and the migrating that they share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from django.apps import apps

from memories.errors import StoreError

Rows = list[tuple[Any, ...]]

WEB_APPS = {"admin", "auth", "contenttypes"}
"""Only the web server installs these, so the other commands do not know their migrations."""


class Backend(Protocol):
    LAST_IDS: str
    """The table with the highest id of each of the others."""

    def name(self) -> str: ...
    def size(self) -> int: ...
    def execute(self, sql: str, parameters: Sequence[Any]) -> Rows: ...
    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...
    def batches(self, size: int, sql: str, parameters: Sequence[Any]) -> Iterator[Rows]: ...
    def writing(self, *, durable: bool) -> AbstractContextManager[None]: ...
    def reading(self) -> AbstractContextManager[None]: ...
    def explanation(self, error: BaseException) -> StoreError: ...

    def scrub(self) -> list[str]:
        """Drop what is left of deleted rows, and say where that could not be done."""

    def checkpoint(self) -> None:
        """Called before an exit that leaves connections open."""


def lacks_migrations(applied: Rows, store: object) -> bool:
    # Django's own loader would import every migration, which costs more than the command.
    shipped = {
        (app.label, migration.stem)
        for app in apps.get_app_configs()
        for migration in Path(app.path, "migrations").glob("[0-9]*.py")
    }
    if any(app not in WEB_APPS for app, _ in {*applied} - shipped):
        raise StoreError(f"{store} was written by a newer release; upgrade mii-memory to open it.")
    return bool(shipped - {*applied})
