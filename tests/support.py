"""Two ways to use the product in a test: in this process, and as the installed command."""

import contextlib
import json
import os
import secrets
import sqlite3
import subprocess
import sys
import time
import uuid
from dataclasses import replace
from pathlib import Path

import pytest
from django.db import connection

from exchange.exporting import to_lines
from exchange.importing import import_from
from exchange.items import Options, Part
from exchange.vault import syncing
from memories import database
from memories.callers.caller import person_at
from memories.index import indexing
from memories.models import IndexState, Ledger
from memories.models.history import GENESIS
from memories.operations import log
from memories.records import Draft, Query, Scope, Writer
from memories.reports import Budget
from miimemory.stores.local import LocalStore
from tests.processes.launcher import Launcher

COMMAND = str(Path(sys.executable).with_name("mii-memory"))
LAUNCHER = Launcher()
TIMEOUT = 300
DATABASES = pytest.mark.stores("sqlite", "postgres")
STORES = pytest.mark.stores("sqlite", "postgres", "remote")
SQLITE = pytest.mark.stores("sqlite")


def quiet(done, total):
    pass


def tree(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and ".git" not in each.parts)
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


def wait_until(holds):
    """Wait for what a server does a moment later. The caller asserts it afterwards."""
    deadline = time.monotonic() + TIMEOUT
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.1)


def empty_postgres(*, keep_members):
    """Far quicker than a new database, and a server's connections to it last."""
    tables = database.execute(
        "SELECT tablename FROM pg_tables"
        " WHERE tablename ~ '^(memories_|alerts_|exchange_|teams_rate)'"
        " AND tablename !~ 'ledger|indexstate'"
    )
    with database.writing():
        for (table,) in tables:
            database.execute(f"DELETE FROM {table}")
        if not keep_members:
            database.execute("TRUNCATE teams_member, teams_token, teams_failure RESTART IDENTITY")
            Ledger.objects.update(founder="")
        database.execute("SELECT setval('memories_plan_id_seq', 1, false)")
        Ledger.objects.update(uuid=uuid.uuid4(), head=GENESIS, events=0, sequence=0)
        IndexState(id=1, generation=secrets.randbits(62)).save()


class Here:
    def __init__(self, folder, new_database):
        self.folder = folder
        self.path = folder / ".mii-memory.db"
        self.caller = person_at(folder)
        self.store = LocalStore()
        self._new_database = new_database
        self.start_again()

    def start_again(self):
        connection.close()
        self._new_database()
        database.execute("UPDATE memories_indexstate SET generation = ?", secrets.randbits(62))

    def move(self, folder=None, **changes):
        self.caller = replace(person_at(folder or self.folder), **changes)

    def save(self, content, *tags, expires=(None, None), **fields):
        condition, value = expires
        draft = Draft(
            content,
            tags or ["note"],
            expiration_condition=condition,
            expiration_value=value,
            **fields,
        )
        return self.store.save(self.caller, draft)

    def set(self, content, *tags, **fields):
        return self.save(content, *tags, **fields).record.id

    def search(self, text="", mode=None, reference=None, here=False, **fields):
        return self.store.search(
            self.caller, Query(text, scope=Scope(mode, reference, here), **fields)
        )

    def ids(self, text="", **fields):
        return [hit.record.id for hit in self.search(text, **fields).hits]

    def show(self, memory_id):
        return self.store.show(self.caller, memory_id)

    def edit(self, memory_id, **fields):
        return self.store.edit(self.caller, memory_id, Draft(**fields)).record

    def forget(self, memory_id):
        return self.act(memory_id, "forget")

    def restore(self, memory_id):
        return self.act(memory_id, "restore")

    def act(self, memory_id, action):
        return self.store.act(self.caller, memory_id, action)

    def purge(self, memory_id):
        return self.store.purge(self.caller, memory_id)

    def accept(self, memory_id, **fields):
        return self.store.accept(self.caller, memory_id, Draft(**fields)).record

    def plan(self, policy, **budget):
        return self.store.plan(self.caller, Budget(policy, **budget))

    @contextlib.contextmanager
    def as_agent(self, **changes):
        person, self.caller = self.caller, replace(self.caller, kind=Writer.AGENT, **changes)
        try:
            yield
        finally:
            self.caller = person

    def tags(self, text=None, **scope):
        return self.store.tags(self.caller, Scope(**scope), text).counts

    def load(self, source, **options):
        """Import a file, or a list of plain memories."""
        if isinstance(source, list):
            source = write_lines(
                self.folder / "lines.jsonl", [{"tags": ["note"], **line} for line in source]
            )
        return import_from(self.caller, source, quiet, Options(**options))

    def vault(self, name="vault", **part):
        """Export a vault, and return its folder."""
        assert not syncing.export(self.caller, self.folder / name, Part(**part), quiet).problems
        return self.folder / name

    def sync(self, name="vault", **options):
        return syncing.sync(self.caller, self.folder / name, quiet, **options)

    def export(self, name="export.jsonl"):
        to_lines(self.caller, self.folder / name, Part())
        return self.folder / name


class Cli(contextlib.ExitStack):
    """Runs the installed command in a folder, and ends what it started when the test ends."""

    fresh = False
    """Whether each command gets a new interpreter, and not a fork (see tests/processes)."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.path = folder / ".mii-memory.db"

    def environment(self, variables=None):
        kept = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
        return kept | {key: str(value) for key, value in (variables or {}).items()}

    def run(self, *arguments, env=None, cwd=None, stdin=b"", **options):
        with self._popen(arguments, env, cwd, **options) as process:
            try:
                stdout, stderr = process.communicate(stdin, TIMEOUT)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(
            process.args, process.returncode, stdout.decode(), stderr.decode()
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def __call__(self, *arguments, **options):
        """The records that a successful command prints."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def error(self, *arguments, status=1, **options):
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        assert done.stderr.startswith("error: ")
        assert done.stderr.count("\n") == 1
        return done.stderr

    def start(self, *arguments, env=None, cwd=None):
        process = self._popen(arguments, env, cwd)
        self.callback(end, process)
        return process

    def _popen(self, arguments, env, cwd, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        popen = subprocess.Popen if self.fresh else LAUNCHER.popen
        return popen(
            [COMMAND, *arguments],
            env=self.environment(env),
            cwd=cwd or self.folder,
            **pipes,
            **options,
        )

    def server(self, *arguments, **options):
        return Server(self.start("mcp", *arguments, **options))

    def pipe(self, *lines, **options):
        """The replies of a server that is given all its input at once."""
        encoded = (line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines)
        return self("mcp", stdin=b"\n".join(encoded), **options)

    def with_startup_code(self, code):
        """Variables that make the command run `code` before its own."""
        (self.folder / "startup").mkdir()
        (self.folder / "startup/sitecustomize.py").write_text(code)
        return {"PYTHONPATH": self.folder / "startup"}


def end(process):
    """Kill a process. If coverage is measured, first send SIGTERM, on which it saves its data."""
    if "COVERAGE_PROCESS_CONFIG" in os.environ:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
    process.kill()
    process.wait()


class Server:
    def __init__(self, process):
        self.process = process

    def send(self, *messages):
        self.process.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def call(self, command, **arguments):
        self.send(bare(command, **arguments))
        return self.read()


def bare(command, **arguments):
    return {"command": command, "arguments": arguments}


def rpc(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def sql(path, statement, *parameters):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as raw, raw:
        return raw.execute(statement, parameters).fetchall()


def git(folder, *arguments):
    folder.mkdir(parents=True, exist_ok=True)
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True
    )


def repository(folder):
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    return folder


def sqlite_steps(job):
    """How many hundred instructions SQLite runs for a job, which is the same on any machine."""
    steps = []
    database.sqlite.raw().set_progress_handler(lambda: steps.append(1), 100)
    job()
    database.sqlite.raw().set_progress_handler(None, 0)
    return len(steps)


def assert_sound():
    """The file is whole, the chain links up, and rows, events and indexes agree."""
    assert database.is_postgres() or database.execute("PRAGMA integrity_check") == [("ok",)]
    assert indexing.fault() is None
    assert log.verify(person_at(Path.cwd()), None).fault is None


def assert_second_import_changes_nothing(here, source):
    """Import a source twice. Only the first time may add to the store's log."""
    first = here.load(source)
    assert (first.problems, first.added > 0) == ([], True), source
    sequence = Ledger.objects.get().sequence
    again = here.load(source)
    assert (again.added, again.updated, again.closed, again.problems) == (0, 0, 0, []), source
    assert Ledger.objects.get().sequence == sequence, source
