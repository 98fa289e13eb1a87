"""A store that cannot be written, and one that is replaced while it is open."""

import ctypes
import gzip
import os
import resource
import shutil
from pathlib import Path

import pytest
from django.db import connection

from memories import database
from memories.database import backups
from memories.errors import StoreError
from tests.support import assert_sound

DATA = Path(__file__).parents[2] / "data"


def no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def obey_permissions():
    """Root gives up its right to ignore them, which is capability 1."""
    if os.geteuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


@pytest.mark.parametrize("trouble", ["full", "read-only"])
@pytest.mark.parametrize("state", ["closed", "killed", "not upgraded"])
def test_a_store_that_cannot_be_written_is_still_read(here, cli, trouble, state):
    store = here.folder / "mount/store.db"
    store.parent.mkdir()
    if state == "not upgraded":
        store.write_bytes(gzip.decompress((DATA / "release-0.4.db.gz").read_bytes()))
    else:
        here.set("We release on Tuesdays")
        here.set("We release with a one-time code", expires=("usage", "1"))
        if state == "closed":
            connection.close()
        for file in here.folder.glob(".mii-memory.db*"):
            cli_copy = f"{store}{file.name.removeprefix('.mii-memory.db')}"
            shutil.copy(file, cli_copy)
    if trouble == "read-only":
        for each in (*store.parent.iterdir(), store.parent):
            each.chmod(0o500)
    options = {
        "env": {"MII_MEMORY_DB": store},
        "preexec_fn": no_room if trouble == "full" else obey_permissions,
    }
    before = store.read_bytes()

    found = cli.run("get", "when do we release?", **options)
    assert (found.returncode, found.stdout[:8]) == (0, '{"id":1,'), found.stderr
    assert "one-time" not in found.stdout
    assert "No use was counted" in found.stderr
    assert [each for each in cli("export", "-", **options) if each.get("id") == 1]
    refusal = cli.run("set", "New", "-t", "a", **options)
    assert refusal.returncode == 1
    assert ("disk" if trouble == "full" else "permissions") in refusal.stderr
    hook = cli.run("hook", "session-start", stdin=b"{}", **options).stdout
    assert "[memory 1," in hook
    assert "one-time" not in hook
    if trouble == "read-only":
        cli("backup", "copy.db", **options)
        cli("--db", "imported.db", "import", str(store), preexec_fn=obey_permissions)
        for copy in ("copy.db", "imported.db"):
            assert cli("--db", copy, "get", "when do we release?")
    assert store.read_bytes() == before


def test_a_purge_that_ran_out_of_room_can_be_repeated(here, cli, settings):
    settings.EMBEDDINGS = "none"
    here.edit(here.set("The code word is zanzibar"), content="The code word is still zanzibar")
    here.load([{"content": f"Filler {n}", "metadata": "x" * 60_000} for n in range(30)])
    connection.close()

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    for _ in range(2):
        error = cli.error("memory", "purge", "1", "--yes", preexec_fn=little_room)
        assert "not yet wiped" in error
    assert "--yes" in cli.error("memory", "purge", "1")
    assert cli("memory", "purge", "1", "--yes") == [{"id": 1, "state": "purged"}]
    assert not any(b"zanzibar" in each.read_bytes() for each in here.folder.glob(".mii-memory.db*"))
    assert "no memory 1" in cli.error("memory", "purge", "1", "--yes")
    assert_sound()


def delete(store, backup):
    store.unlink()


def delete_all(store, backup):
    for each in store.parent.glob(f"{store.name}*"):
        each.unlink()


def move_over(store, backup):
    backup.replace(store)


def copy_over(store, backup):
    shutil.copyfile(backup, store)


def clear_and_copy_over(store, backup):
    for each in store.parent.glob(f"{store.name}-*"):
        each.unlink()
    shutil.copyfile(backup, store)


@pytest.mark.parametrize("idle", [lambda: None, database.stand_by, database.rest])
@pytest.mark.parametrize("swap", [delete, delete_all, move_over, copy_over, clear_and_copy_over])
def test_a_process_that_resumes_goes_on_with_the_file_that_is_there(here, cli, swap, idle):
    here.set("Apples are in the backup")
    backups.copy(here.path, backup := here.folder / "backup.db")
    here.set("Apples came later")
    assert len(here.ids("apples")) == 2
    idle()
    swap(here.path, backup)
    database.resume()
    here.set("Pears")
    here.set("Plums")

    restored = ["Apples are in the backup"] * (swap not in (delete, delete_all))
    assert [each["content"] for each in cli("get", "")] == ["Plums", "Pears", *restored]
    found = [hit.record.body.content for hit in here.search("apples").hits]
    assert [each for each in found if "Apples" in each] == restored
    assert here.search("pears").hits[0].record.body.content == "Pears"
    assert_sound()


def test_a_store_that_is_moved_away_keeps_what_was_acknowledged(here, cli):
    here.set("Written just before")
    here.path.rename(here.folder / "moved.db")
    database.resume()
    assert [each["content"] for each in cli("--db", "moved.db", "get", "")] == [
        "Written just before"
    ]


@pytest.mark.parametrize("swap", [delete, move_over])
def test_a_process_that_does_not_resume_refuses_to_write(here, swap):
    here.set("One")
    backups.copy(here.path, backup := here.folder / "backup.db")
    swap(here.path, backup)
    with pytest.raises(StoreError, match="deleted or replaced"):
        here.set("Two")


def test_a_process_keeps_its_connection_through_its_own_checkpoints(here, settings):
    settings.EMBEDDINGS = "none"
    database.execute("PRAGMA wal_autocheckpoint = 1")
    opened = connection.connection
    for text in ("One", "Two"):
        here.set(text)
        database.resume()
        assert database.stand_by()
    assert connection.connection is opened
