"""A store in PostgreSQL. The rows of plain SQL have the same types as SQLite's."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import psycopg
from django.db import connection, connections, transaction
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.json import Jsonb
from psycopg.types.string import TextLoader

from memories.database.interface import LOCK_SECONDS, Rows, Scrubbed, lacks_migrations
from memories.errors import InvalidError, LockedError, StoreError, UnwritableError

LAST_IDS = "memories_lastid"
"""A table, since a sequence would keep the ids of a transaction that was undone."""
WRITE_LOCK = int.from_bytes(b"mii-mem")
CONNECT_SECONDS = 5

IN_LIST = "= ANY(?::bigint[])"
# The loader of instants, below, makes text of them.
AS_TEXT = "{}"

# By the start of the SQLSTATE.
_NEXT_STEPS = {
    "55P03": "is locked by another process; try again when that has finished",
    "53100": "cannot grow because the disk is full; free some space and try again",
    "42501": "refused this role ({}); make it the owner of the database",
    "25006": "is read-only; name the primary server",
}
_UNWRITABLE = {"53100", "42501", "25006"}
_cursors = itertools.count()


def configuration(url: str, pooled: int) -> dict[str, Any]:
    try:
        options: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.Error:
        raise InvalidError(
            "The store's URL cannot be read; write it as postgres://USER:PASSWORD@HOST/DATABASE,"
            " with special characters percent-encoded."
        ) from None
    if not (database := options.pop("dbname", "")) or len(database) > 63:
        raise InvalidError("The store's URL names no database; end it with /DATABASE.")
    # The server's keepalives free the write lock of a host that has vanished.
    own = f"-c lock_timeout={LOCK_SECONDS}s -c tcp_keepalives_idle=30 -c jit=off -c datestyle=ISO"
    options = {
        "connect_timeout": CONNECT_SECONDS,
        "keepalives_idle": 30,
        **options,
        "options": f"{own} {options.get('options', '')}",
        "prepare_threshold": 2,
    }
    if pooled:
        # After a long outage, a pool would otherwise wait minutes between its attempts.
        waits = {"timeout": CONNECT_SECONDS, "reconnect_timeout": CONNECT_SECONDS}
        options["pool"] = {"min_size": 1, "max_size": pooled, **waits}
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": database,
        "CONN_MAX_AGE": 0 if pooled else None,
        "CONN_HEALTH_CHECKS": bool(pooled),
        "OPTIONS": options,
    }


def prepare() -> None:
    """Migrate if that is due, in one transaction under the write lock."""
    if not _migrations_are_due():
        return
    from django.db.migrations.executor import MigrationExecutor

    with writing(durable=True, wait=True):
        if _migrations_are_due():
            _require_pgvector()
            executor = MigrationExecutor(connection)
            executor.migrate(executor.loader.graph.leaf_nodes())


def _migrations_are_due() -> bool:
    present = execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
    if ("memories_ledger",) in present:
        return lacks_migrations(execute("SELECT app, name FROM django_migrations"), name())
    if present:
        raise StoreError(f"{name()} belongs to another program; name an empty database.")
    if execute("SHOW server_encoding") != [("UTF8",)]:
        raise StoreError(f"{name()} is not in UTF-8; create it with ENCODING 'UTF8'.")
    return True


def _require_pgvector() -> None:
    [(known, installed)] = execute(
        "SELECT count(*), count(installed_version) FROM pg_available_extensions"
        " WHERE name = 'vector'"
    )
    if not known:
        raise StoreError(f"The server of {name()} lacks pgvector; install 0.8 or later.")
    if not installed and execute("SHOW is_superuser") != [("on",)]:
        raise StoreError(f"{name()} lacks pgvector; have a superuser run CREATE EXTENSION vector.")


def name() -> str:
    """Without the user and the password."""
    given = connection.settings_dict
    address = ":".join(filter(None, map(given["OPTIONS"].get, ("host", "port"))))
    return f"postgres://{address}/{given['NAME']}"


def size() -> int:
    return int(execute("SELECT pg_database_size(current_database())")[0][0])


@contextlib.contextmanager
def writing(*, durable: bool, wait: bool) -> Iterator[None]:
    outermost = not connection.in_atomic_block
    lock = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    settings = "" if durable else ", set_config('synchronous_commit', 'off', true)"
    _raw()
    with transaction.atomic(savepoint=False):
        if outermost:
            [(taken, *_)] = execute(f"SELECT {lock}({WRITE_LOCK}){settings}")
            if taken is False:
                raise LockedError(f"The store {name()} is locked by another process.")
        yield


@contextlib.contextmanager
def reading() -> Iterator[None]:
    raw = _raw()
    if connection.in_atomic_block or raw.info.transaction_status != TransactionStatus.IDLE:
        yield
        return
    execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    try:
        yield
    finally:
        if not raw.closed:
            execute("COMMIT")


def scrub() -> Scrubbed:
    execute("VACUUM memories_memory, memories_version, memories_passage, memories_keywords")
    notice = "So may PostgreSQL's write-ahead log, free pages, statistics and replicas."
    return Scrubbed(finished=True, notices=[notice])


def checkpoint() -> None:
    """PostgreSQL sees to that itself."""


def execute(sql: str, parameters: Sequence[Any] = ()) -> Rows:
    with connection.wrap_database_errors:
        cursor = _shared_cursor().execute(_numbered(sql), parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    if len(listed := list(rows)) == 1:
        execute(sql, listed[0])
    elif listed:
        with connection.wrap_database_errors, _cursor() as cursor:
            cursor.executemany(_numbered(sql), listed)


def as_list(ids: Iterable[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def batches(size: int, sql: str, parameters: Sequence[Any]) -> Iterator[Rows]:
    cursor = f"batches_{next(_cursors)}"
    with reading(), connection.wrap_database_errors, _cursor() as plain:
        plain.execute(f"DECLARE {cursor} CURSOR FOR {_numbered(sql)}", parameters, prepare=False)
        while found := plain.execute(f"FETCH {size} {cursor}", prepare=False).fetchall():
            yield found
            if len(found) < size:
                break


def explanation(error: BaseException) -> StoreError:
    """The error in words that a user can act on, without its details, which quote rows."""
    cause = error.__cause__ if isinstance(error.__cause__, psycopg.Error) else error
    state = getattr(cause, "sqlstate", None) or "08"
    said = str(cause).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip()
    if state.startswith("54"):
        return InvalidError(
            "The name of a session, workspace or tag is over the 2,600 bytes that PostgreSQL"
            " can index; shorten it."
        )
    if state.startswith("22"):
        return InvalidError("A value is too long or too large for PostgreSQL; shorten it.")
    step = _NEXT_STEPS.get(state, "failed ({}); try again")
    if state.startswith(("08", "57")):
        step = "cannot be reached ({}); check its URL and that it is running"
        # The others have most likely gone too, and a pool pauses after each that it stumbles on.
        if pool := getattr(connection, "pool", None):
            pool.check()
    kind = UnwritableError if state in _UNWRITABLE else StoreError
    return kind(f"The store {name()} {step.format(said)}.")


@cache
def _numbered(sql: str) -> str:
    """With the placeholders that the server takes: $1 for the first ?, and so on."""
    first, *others = sql.split("?")
    return first + "".join(f"${number}{piece}" for number, piece in enumerate(others, 1))


def _raw() -> psycopg.Connection[Any]:
    wrapper = connections["default"]
    if wrapper.connection is not None and wrapper.connection.closed and not wrapper.in_atomic_block:
        wrapper.close()
    wrapper.ensure_connection()
    found: psycopg.Connection[Any] = wrapper.connection
    return found


class _Instant(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "ascii").removesuffix("+00")


class _JsonText(Dumper):
    """Untyped, so that a text column keeps it as it is."""

    def dump(self, obj: Jsonb) -> bytes:
        return json.dumps(obj.obj).encode()


def _shared_cursor() -> psycopg.RawCursor[Any]:
    """One for each connection, since setting one up takes as long as a statement."""
    raw: Any = _raw()
    if not hasattr(raw, "plain_cursor"):
        raw.plain_cursor = _cursor()
    cursor: psycopg.RawCursor[Any] = raw.plain_cursor
    return cursor


def _cursor() -> psycopg.RawCursor[Any]:
    cursor = psycopg.RawCursor(_raw())
    cursor.adapters.register_loader("timestamptz", _Instant)
    cursor.adapters.register_loader("uuid", TextLoader)
    cursor.adapters.register_dumper(Jsonb, _JsonText)
    return cursor
