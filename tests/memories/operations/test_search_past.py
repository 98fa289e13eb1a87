import pytest

from memories.errors import InvalidError
from memories.text import times
from tests.support import STORES

pytestmark = STORES


def moment():
    return times.format_instant(times.now())


def test_as_of_searches_and_returns_the_text_of_that_time(here):
    before = moment()
    here.set("The cache is Memcached", "old", mode="session")
    here.set("Bees fly")
    then = moment()
    here.edit(1, content="Deploys go out on Tuesdays", tags=["new"], mode="global")
    here.forget(2)
    here.set("The cache is Redis")

    [hit] = here.search("what keeps data in RAM?", as_of=then).hits
    assert (hit.record.id, hit.record.body.content) == (1, "The cache is Memcached")
    assert here.ids("tuesdays", as_of=then) == here.ids("", as_of=before) == []
    assert here.ids("memcached", as_of=then, tags=["old"], mode="session") == [1]
    assert here.ids("", as_of=then, tags=["new"]) == []
    assert here.ids("insects", as_of=then) == [2]
    assert here.show(1).usage_count == 0


def test_as_of_follows_imported_dates_and_expirations(here):
    expiring = {"expiration_condition": "time", "expiration_value": "30d"}
    here.load([{"content": "Frozen", "created_at": "2024-01-01", **expiring}])
    days = ("2023-12-31", "January 15, 2024", "2024-03-01", "1d")
    assert [here.ids("frozen", as_of=day) for day in days] == [[], [1], [], []]
    with pytest.raises(InvalidError, match="as_of"):
        here.search("frozen", as_of="lately")


def test_history_adds_closed_memories_marked_and_spends_nothing_on_them(here, cli):
    here.set("Deploys go out on Tuesdays")
    here.set("Deploys go out on Fridays", supersedes=1)
    here.act(here.set("Deploys need a ticket"), "invalidate")
    here.set("Deploys are frozen", expires=("file_exist", "freeze"))
    here.set("Deploys are fun", propose=True)
    states = {each["id"]: each.get("state") for each in cli("get", "deploys", "--include-history")}
    assert states == {1: "superseded", 2: None, 3: "invalidated", 4: "expired"}
    assert [here.show(each).usage_count for each in states if each != 2] == [0, 0, 0]
    assert here.show(2).usage_count == 1
