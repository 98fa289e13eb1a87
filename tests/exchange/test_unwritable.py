"""Memories can be got out of a store that takes no more writes."""

import pytest

from exchange import adoption
from exchange.copies import back_up
from exchange.items import Part
from exchange.vault import syncing
from memories import database
from tests.exchange.formats.test_rust import RustStore
from tests.support import quiet, sql, tree


def read_only(on=True):
    database.execute(f"PRAGMA query_only = {on}")


@pytest.fixture
def store(use):
    store = use("a")
    store.load([{"content": each} for each in ("Ants dig", "Bees fly", "Cats nap", "Dogs bark")])
    return store


@pytest.mark.parametrize("form", ["jsonl", "vault", "okf"])
def test_an_export_is_the_same_as_from_a_writable_store(store, export, form):
    def contents(path):
        return tree(path) if path.is_dir() else path.read_bytes()

    usual = contents(export(form))
    read_only()
    assert contents(export(form)) == usual


def test_an_earlier_vault_is_brought_up_to_date_and_its_edits_are_kept(store, caplog):
    folder = store.vault()
    ants, _, cats, _ = sorted(folder.glob("memories/*"))
    moved = ants.rename(folder / "moved.md")
    cats.write_text(cats.read_text().replace("Cats nap", "Cats purr"))
    store.edit(1, content="Ants build")
    store.forget(2)
    store.purge(4)
    read_only()
    run = syncing.export(store.caller, folder, Part(), quiet)
    assert (run.exported, len(run.problems)) == (2, 1)
    assert "no record of this export" in caplog.text
    assert {*folder.rglob("*.md")} == {moved, cats}
    assert "Ants build" in moved.read_text()

    read_only(False)
    assert [each[::2] for each in store.sync().steps if each[0] != "remove"] == [("update", 3)]
    assert store.show(3).body.content == "Cats purr"


def test_a_backup_is_made_with_a_notice(store, caplog):
    read_only()
    copy = back_up(store.caller, store.folder / "copy.db")
    assert sql(copy, "SELECT count(*) FROM memories_memory") == [(4,)]
    assert "a purge will not name this backup" in caplog.text


def test_an_adopted_store_opens_without_a_write(use, caplog):
    store = use("a")
    rust = RustStore(store.folder / "rust.db")
    rust.add("First")
    use("rust")
    adoption.adopt(store.caller, store.folder)
    caplog.clear()
    read_only()
    adoption.adopt(store.caller, store.folder)
    assert caplog.text == ""
    rust.add("Second")
    adoption.adopt(store.caller, store.folder)
    assert "newest rows are left out" in caplog.text
    assert store.show(1).body.content == "First"
