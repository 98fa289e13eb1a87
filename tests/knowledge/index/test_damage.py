import contextlib
import re
import sqlite3

import pytest

from knowledge import operations
from knowledge.index import damage as checks
from knowledge.index import sources
from knowledge.index.sources import DamagedIndexError
from knowledge.models import Entry
from knowledge.searching import search
from memories import database
from memories.errors import StoreError
from tests.knowledge.damaging import DAMAGES, damage


@pytest.fixture(autouse=True)
def without_model(settings):
    settings.EMBEDDINGS = "none"


def test_no_damage_gives_a_wrong_answer_and_an_analysis_mends_it(shop):
    caller = shop.here.caller
    before = search(caller, "receipt")
    for how in DAMAGES:
        damage(sources.project(caller).file, how)
        try:
            answer = search(caller, "receipt")
        except StoreError as error:
            answer = str(error)
        # Damage that a search does not depend on may leave its answer right.
        named = re.search("(is damaged|not analysed).*project analyze", str(answer))
        assert named or answer == before, how
        assert operations.keep_up(caller) is False
        reply = shop.analyze()
        assert ("is damaged" in reply.get("notice", "")) == (how != "cut to nothing"), how
        assert search(caller, "receipt") == before, how


def test_damaged_notes_are_listed_and_indexed_again(project):
    caller = project.here.caller
    folder = project.write({"notes/Tea.md": "Steep it."}).root / "notes"
    operations.index_notes(caller, folder)
    damage(sources.notes(caller, folder).file, "header")
    [listed] = operations.list_notes(caller)
    assert (listed["root"], "is damaged" in listed["notice"]) == (str(folder), True)
    with pytest.raises(DamagedIndexError, match="notes index"):
        search(caller, "steep")
    operations.index_notes(caller, folder)
    assert search(caller, "steep")["hits"][0]["text"] == "Steep it."


def test_a_lock_is_not_damage(shop, monkeypatch):
    monkeypatch.setattr(checks, "LOCK_SECONDS", 0)
    source = sources.project(shop.here.caller)
    with source.opened():
        database.execute("PRAGMA busy_timeout = 0")
    with contextlib.closing(sqlite3.connect(source.file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert checks.find(source.file) is None
        with pytest.raises(StoreError, match="locked"):
            shop.analyze()
    assert "notice" not in shop.analyze()


def test_a_full_disk_is_not_damage(shop):
    source = sources.project(shop.here.caller)
    with source.opened():
        Entry.objects.update(useful=1)
        database.execute("PRAGMA max_page_count = 1")  # SQLite then fails as on a full disk.
    shop.write({"long.md": "Tea and more tea.\n" * 10_000})
    with pytest.raises(StoreError, match="full"):
        shop.analyze()
    with source.opened():
        assert Entry.objects.filter(useful=1).exists()
