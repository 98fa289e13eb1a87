from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.errors import ForbiddenError, InvalidError, NotFoundError
from memories.models import Memory
from memories.operations import actions, browse, show, tags, totals
from memories.output.serializers import state_of
from memories.records import STANDINGS
from memories.reports import Selection
from tests.support import DATABASES, assert_sound

pytestmark = DATABASES


def listed(here, text="", **fields):
    return [hit.record.id for hit in browse.browse(here.caller, Selection(text, **fields)).hits]


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["set", "set", "edit", "forget", "restore", "purge", "search", "touch"]),
        st.integers(1, 4),
        st.sets(st.sampled_from("abc"), min_size=1),
        st.sampled_from(
            [(None, None), ("usage", "1"), ("time", "2020-01-01"), ("file_exist", "watched")]
        ),
    ),
    max_size=14,
)


@settings(max_examples=25)
@given(steps=STEPS)
def test_lists_and_counts_agree_with_each_memory_after_every_change(here, steps):
    here.start_again()
    watched = here.folder / "watched"
    watched.unlink(missing_ok=True)
    for at, (action, number, names, expires) in enumerate(steps):
        if action == "set":
            here.set(f"Fact {at}", *names, expires=expires, mode="session", mode_ref=f"s{number}")
        elif action == "search":
            here.search("")
        elif action == "touch":
            watched.unlink() if watched.exists() else watched.touch()
        elif action == "edit" and Memory.objects.filter(id=number):
            here.edit(number, tags=sorted(names), mode="global")
        elif Memory.objects.filter(id=number):
            getattr(here, action)(number)

        records = [here.show(each.id) for each in Memory.objects.order_by("-id")]
        for state in STANDINGS:
            those = [each for each in records if state_of(each) == state]
            facets = browse.filter_counts(here.caller, Selection(state=state))
            assert listed(here, state=state) == [each.id for each in those]
            assert facets.tags == Counter(tag for each in those for tag in each.body.tags)
            assert facets.sessions == Counter(filter(None, (each.body.mode_ref for each in those)))


def test_a_search_ranks_as_an_agents_does_and_reaches_hidden_memories(here):
    for text in ("We use npm", "We moved from npm to pnpm", "Bees fly", "npm audit runs nightly"):
        here.set(text)
    assert listed(here, "npm package manager") == here.ids("npm package manager")
    here.forget(3)
    assert (listed(here, "honey insects"), listed(here, "honey insects", state="all")) == ([], [3])
    assert listed(here, "zebra crossing", tags=["note"]) == []


@pytest.mark.parametrize("typed", ["mi", "migr", "migratio", "the Migrati"])
def test_a_half_typed_word_is_completed(here, typed):
    here.set("Bees fly")
    here.set("Migrations must be reversible")
    page = browse.browse(here.caller, Selection(typed))
    assert (page.searched, page.hits[0].record.id) == (f"{typed} migrations", 2)


def test_another_members_private_memories_leave_no_trace(here):
    here.move(member="ana")
    here.set("Migrations must be reversible", "secret", mode="workspace", mode_ref="hidden")
    here.search("migrations")
    here.move(member="ben")
    here.set("Schema changes can be undone")
    facets = browse.filter_counts(here.caller, Selection(state="all"))
    assert (facets.tags, facets.workspaces, facets.states["live"]) == ({"note": 1}, {}, 1)
    assert browse.browse(here.caller, Selection("migr")).searched == "migr"
    assert here.ids(related_to=2) == []
    assert (totals.most_used(here.caller, 5), totals.growth(here.caller)[-1].total) == ([], 1)


def test_a_session_filter_takes_those_below_it(here):
    for session in ("a", "a/b", "a/b/c", "a/bc"):
        here.set(f"In {session}", mode="session", mode_ref=session)
    assert listed(here, session="a/b") == [3, 2]


def test_growth_counts_memories_of_any_date(here):
    dates = ["0001-01-01", "2020-05-05", "9999-01-01"]
    here.load([{"content": each, "created_at": each} for each in dates])
    steps = totals.growth(here.caller)
    assert (steps[0].total, steps[1].total, steps[-1].total) == (0, 1, 3)
    assert listed(here) == [3, 2, 1]


def test_merging_tags_reaches_every_memory_and_keeps_versions(here):
    here.load([{"content": f"Note {n}", "tags": ["db", "x", "database"]} for n in range(150)])
    here.forget(1)
    assert tags.rename(here.caller, ["DB"], " Database") == 150
    assert here.tags() == {"database": 149, "x": 149}
    assert [list(each.body.tags) for each in show.revisions(here.caller, 2)] == [
        ["db", "x", "database"],
        ["database", "x"],
    ]
    assert not here.search("note", tags=["database"]).notices
    with pytest.raises(NotFoundError):
        tags.rename(here.caller, ["db"], "other")
    assert_sound()


def test_a_refused_bulk_change_changes_none(here):
    here.load([{"content": f"Note {n}", "tags": ["a", "b"][: 1 + (n < 140)]} for n in range(141)])
    with pytest.raises(InvalidError, match="Memory 141 would be left with no tag"):
        tags.remove(here.caller, ["a"])
    assert here.tags()["a"] == 141


def test_a_read_only_caller_changes_nothing(here):
    here.set("One", expires=("usage", "1"))
    here.caller = replace(here.caller, read_only=True)
    for change in (
        lambda: here.set("One", expires=("usage", "1")),
        lambda: here.edit(1, content="Two"),
        lambda: actions.act_on_each(here.caller, [1], "forget"),
        lambda: here.store.purge(here.caller, 1),
        lambda: tags.rename(here.caller, ["note"], "other"),
        lambda: here.store.set_alert(here.caller, "s", "Look"),
        lambda: here.store.take_alerts(here.caller, "s"),
    ):
        with pytest.raises(ForbiddenError):
            change()
    assert here.ids("one") == here.ids("one") == [1]
