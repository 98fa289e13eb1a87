"""Opening the store that the settings name: a file, PostgreSQL, or a team server."""

from pathlib import Path
from typing import cast

from django.conf import settings

from exchange.adoption import adopt
from memories import database
from memories.errors import StoreError
from memories.store import Caller, Store
from miimemory.local import LocalStore
from miimemory.location import locate


def open_store(caller: Caller) -> Store:
    if settings.SERVER:
        from teams.remote import RemoteStore

        remote = RemoteStore(settings.SERVER, settings.TOKEN, plain_http=settings.ALLOW_HTTP)
        return cast(Store, remote)
    open_database(caller)
    return LocalStore()


def name_of(caller: Caller) -> str:
    """What tells this store from others, without opening it."""
    return str(settings.SERVER.rstrip("/") or locate(caller).target)


def open_database(caller: Caller, *, pooled: int = 0) -> None:
    if settings.SERVER and not settings.STORE:
        raise StoreError(
            "This command works on the store's own database, and not through a team server;"
            " run it on the server, or name a store with --db."
        )
    if isinstance(target := locate(caller).target, Path):
        database.open_file(target)
        adopt(caller, target.resolve().parent)
    else:
        database.open_url(target, pooled=pooled)
