"""A store in PostgreSQL. Plain SQL is respelled for it, and its rows read as SQLite's do."""

import contextlib
import itertools
import json
import re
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

from memories.database.backend import Rows, lacks_migrations
from memories.errors import InvalidError, StoreError

LAST_IDS = "memories_lastid"
"""A table, since a sequence would keep the ids of a transaction that was undone."""
WRITE_LOCK = int.from_bytes(b"mii-mem")
CONNECT_SECONDS = 5

_SPELLINGS = {
    r"\+(?=[a-z]\.)": "",
    r" IS \?": " IS NOT DISTINCT FROM ?",
    r"IN \(SELECT value FROM json_each\(\?\)\)": "= ANY(translate(?, '[]', '{}')::bigint[])",
}
# By the start of the SQLSTATE.
_NEXT_STEPS = {
    "55P03": "is locked by another process; try again when that has finished",
    "53100": "cannot grow because the disk is full; free some space and try again",
    "42501": "refused this role ({}); make it the owner of the database",
    "25006": "is read-only; name the primary server",
}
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
    own = "-c lock_timeout=60s -c tcp_keepalives_idle=30 -c jit=off -c datestyle=ISO"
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

    with writing(durable=True):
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
def writing(*, durable: bool) -> Iterator[None]:
    outermost = not connection.in_atomic_block
    _raw()
    with transaction.atomic(savepoint=False):
        if outermost:
            execute(
                f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
                + ("" if durable else ", set_config('synchronous_commit', 'off', true)")
            )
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


def scrub() -> list[str]:
    execute("VACUUM memories_memory, memories_version, memories_passage, memories_keywords")
    return ["So may PostgreSQL's write-ahead log, free pages, statistics and replicas."]


def checkpoint() -> None:
    """PostgreSQL sees to that itself."""


def execute(sql: str, parameters: Sequence[Any] = ()) -> Rows:
    with connection.wrap_database_errors:
        cursor = _shared_cursor().execute(_respelled(sql), parameters)
        return cursor.fetchall() if cursor.rownumber is not None else []


def execute_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    if len(listed := list(rows)) == 1:
        execute(sql, listed[0])
    elif listed:
        with connection.wrap_database_errors, _cursor() as cursor:
            cursor.executemany(_respelled(sql), listed)


def batches(size: int, sql: str, parameters: Sequence[Any]) -> Iterator[Rows]:
    cursor = f"batches_{next(_cursors)}"
    with reading(), connection.wrap_database_errors, _cursor() as plain:
        plain.execute(f"DECLARE {cursor} CURSOR FOR {_respelled(sql)}", parameters, prepare=False)
        while found := plain.execute(f"FETCH {size} {cursor}", prepare=False).fetchall():
            yield found
            if len(found) < size:
                break


def explanation(error: BaseException) -> StoreError:
    """It leaves out the details of an error, which quote rows."""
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
    return StoreError(f"The store {name()} {step.format(said)}.")


@cache
def _respelled(sql: str) -> str:
    for ours, theirs in _SPELLINGS.items():
        sql = re.sub(ours, theirs, sql)
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql)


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
