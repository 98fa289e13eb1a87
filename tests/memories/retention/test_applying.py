"""A plan that is carried out in several batches."""

import pytest

from memories.errors import InvalidError
from memories.retention import applying
from tests.support import DATABASES, assert_sound

pytestmark = DATABASES


@pytest.fixture
def planned(here, settings, monkeypatch):
    """Seven memories, and plan 1, which evicts the first six in three batches."""
    settings.EMBEDDINGS = "none"
    monkeypatch.setattr(applying, "BATCH", 2)
    here.load([{"content": f"Fact {n}"} for n in range(7)])
    here.plan("fifo", max_count=1)
    return here


def stop_after_one_batch(monkeypatch, work, here):
    calls, vectors = [], applying._vectors

    def interrupted(changes):
        calls.append(changes)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return vectors(changes)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(applying, "_vectors", interrupted)
        work(here.caller, 1)


def test_an_interrupted_plan_goes_on_and_spares_what_has_changed(planned, monkeypatch):
    stop_after_one_batch(monkeypatch, applying.apply_plan, planned)
    assert planned.ids() == [7, 6, 5, 4, 3]
    assert planned.store.show_plan(planned.caller, 1).state == "applying"
    planned.edit(4, content="Edited meanwhile")
    planned.purge(5)
    report = applying.apply_plan(planned.caller, 1)
    assert (report.state, report.problem, planned.ids()) == ("applied", applying.SOME_LEFT, [7, 4])
    assert_sound()


def test_half_a_plan_can_be_undone(planned, monkeypatch):
    stop_after_one_batch(monkeypatch, applying.apply_plan, planned)
    assert applying.undo(planned.caller, 1).state == "undone"
    assert len(planned.ids()) == 7


def test_an_interrupted_undo_goes_on(planned, monkeypatch):
    applying.apply_plan(planned.caller, 1)
    stop_after_one_batch(monkeypatch, applying.undo, planned)
    assert planned.ids() == [7, 2, 1]
    with pytest.raises(InvalidError, match="half undone"):
        applying.apply_plan(planned.caller, 1)
    applying.undo(planned.caller, 1)
    assert len(planned.ids()) == 7
    assert_sound()


def test_a_survivor_takes_the_tags_of_just_those_that_were_merged(here, settings, monkeypatch):
    settings.EMBEDDINGS = "none"
    monkeypatch.setattr(applying, "BATCH", 1)
    for tag in "abc":
        here.set("The same", tag)
    here.plan("consolidate_then_forget", max_count=9)
    stop_after_one_batch(monkeypatch, applying.apply_plan, here)
    here.edit(3, title="Edited meanwhile")
    applying.apply_plan(here.caller, 1)
    assert (here.ids(), here.show(3).body.tags) == ([3, 1], ("c", "b"))
