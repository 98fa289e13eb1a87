"""Which of two copies of a memory wins is decided by their versions, whatever the clocks say."""

import os
from datetime import timedelta

import pytest

from memories.models import Memory
from memories.text import times
from tests.support import assert_sound

FORMATS = pytest.mark.parametrize("form", ["jsonl", "vault", "okf"])


@pytest.fixture
def set_clock(monkeypatch):
    real = times.now
    return lambda days: monkeypatch.setattr(times, "now", lambda: real() + timedelta(days))


def held():
    return list(Memory.objects.order_by("id").values_list("content", "state"))


def changes(report):
    assert not report.problems
    return report.added, report.updated


@FORMATS
def test_an_earlier_export_undoes_no_edit(use, export, set_clock, form):
    store = use("a")
    store.set("Port 1")
    earlier = export(form)
    set_clock(-30)
    store.edit(1, content="Port 2")
    assert changes(store.load(earlier)) == (0, 0)
    assert held() == [("Port 2", "live")]


@FORMATS
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2), (3, 2, 1, 0), (1, 0, 3, 2)])
def test_the_last_version_wins_in_any_order(use, export, set_clock, form, order):
    store = use("a")
    store.set("Port 1")
    exports = [export(form)]
    for days, text in [(-1, "Port 2"), (-2, "Port 3"), (-3, "Port 2")]:
        set_clock(days)
        store.edit(1, content=text)
        exports.append(export(form))
    use("b").set("Other")
    for number in order:
        store.load(exports[number])
    assert held() == [("Other", "live"), ("Port 2", "live")]
    assert_sound()


@FORMATS
@pytest.mark.parametrize("days", [-5, 5])
def test_two_stores_that_both_edited_lose_neither_text(use, export, set_clock, form, days):
    store = use("a")
    store.set("Port 1")
    first = export(form)
    use("b").load(first)
    store.edit(1, content="Port B")
    set_clock(days)
    use("a").edit(1, content="Port A")
    from_a = export(form)

    assert changes(use("b").load(from_a, dry_run=True)) == (1, 0)
    assert "review" in store.load(from_a).notices[-1]
    assert held() == [("Port B", "live"), ("Port A", "candidate")]
    assert changes(store.load(from_a)) == (0, 0)
    assert store.accept(2).body.content == "Port A"
    assert changes(store.load(from_a)) == (0, 0)
    assert_sound()


def test_stores_that_met_through_a_vault_know_each_others_versions(use, export):
    store = use("a")
    store.set("Port 1")
    store.vault()
    earlier = export("jsonl")
    use("b").sync()
    use("a").edit(1, content="Port 2")
    later = export("jsonl")
    assert [changes(use("b").load(each)) for each in (later, earlier)] == [(0, 1), (0, 0)]


def test_a_note_follows_its_text_and_not_its_date(use):
    store = use("a")
    note = store.folder / "note.md"

    def load(text):
        note.write_text(text)
        os.utime(note, (1e9, 1e9))
        return changes(store.load(note))

    assert [load("Port 1"), load("Port 2")] == [(1, 0), (0, 1)]
    store.edit(1, tags=["mine"])
    assert (load("Port 3"), store.show(1).body.tags) == ((0, 1), ("mine",))
    store.edit(1, content="Port here")
    assert [load("Port 3"), load("Port 4"), load("Port 4")] == [(0, 0), (1, 0), (0, 0)]
    assert held() == [("Port here", "live"), ("Port 4", "candidate")]
    store.accept(2)
    assert (load("Port 5"), held()[0]) == ((0, 1), ("Port 5", "live"))


def test_a_file_that_comes_back_restores_its_memory(use, set_clock):
    store = use("a")
    store.set("Ants dig")
    store.set("Bees fly")
    [path] = store.vault().glob("memories/ants*")
    text = path.read_text()
    set_clock(5)
    store.forget(1)
    set_clock(-5)
    store.sync()
    path.write_text(text)
    store.sync()
    assert store.show(1).body.state == "live"


def test_a_vault_is_read_with_the_store_that_agrees_with_its_files(use, set_clock):
    store = use("a")
    store.set("Ants dig")
    store.set("Bees fly")
    folder = store.vault()
    use("b").sync()
    set_clock(-5)
    store.forget(1)
    store.sync()
    use("c").set("Other")
    store.load(folder)
    assert sorted(held()) == [("Ants dig", "forgotten"), ("Bees fly", "live"), ("Other", "live")]
