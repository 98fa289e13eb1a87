"""The write path refuses by itself, whichever operation asks."""

from dataclasses import replace

import pytest

from memories import database
from memories.errors import ForbiddenError, InvalidError
from memories.models import Memory
from memories.operations import tags
from memories.records import Body, State, Verdict, Writer
from memories.text import times
from memories.write.apply import Change, apply, erase
from tests.support import assert_sound


def write(here, memory_id, **fields):
    with database.writing():
        memory = Memory.objects.one(memory_id)
        apply(here.caller, [Change("anything", replace(memory.body, **fields), memory)])


def add(here, **fields):
    with database.writing():
        apply(here.caller, [Change("anything", replace(here.show(1).body, **fields))])


@pytest.fixture
def stocked(here, settings):
    """A person's plain memory, anchor, disputed memory and candidate, and an agent's candidate."""
    settings.EMBEDDINGS = "none"
    here.set("Plain")
    here.act(here.set("Anchor", "pinned"), "anchor")
    here.act(here.set("Disputed"), "dispute")
    here.set("A person's candidate", "waiting", propose=True)
    with here.as_agent():
        here.set("An agent's candidate", "waiting", propose=True)
    return here


@pytest.mark.parametrize(
    ("memory_id", "fields"),
    [
        (1, {"anchored": True}),
        (1, {"content": "Reworded, and still the person's"}),
        (1, {"source": "The user said so"}),
        (1, {"verdict": Verdict(True, Writer.PERSON, times.now())}),
        (1, {"state": State.CANDIDATE}),
        (2, {"anchored": False}),
        (2, {"tags": ("other",)}),
        (3, {"verdict": None}),
        (3, {"verdict": Verdict(True, Writer.AGENT, times.now())}),
        (4, {"state": State.LIVE}),
        (4, {"state": State.REJECTED}),
        (5, {"state": State.LIVE}),
        (5, {"state": State.FORGOTTEN}),
        (5, {"state": State.REJECTED, "tags": ("other",)}),
        (5, {"written_by": Writer.PERSON}),
    ],
)
def test_only_a_person_may(stocked, memory_id, fields):
    before = stocked.show(memory_id)
    with stocked.as_agent(), pytest.raises(ForbiddenError, match="Only a person"):
        write(stocked, memory_id, **fields)
    assert stocked.show(memory_id) == before
    write(stocked, memory_id, **fields)
    assert stocked.show(memory_id).version == before.version + 1


@pytest.mark.parametrize(
    ("memory_id", "fields"),
    [
        (1, {"tags": ("other",)}),
        (1, {"content": "Reworded", "written_by": Writer.AGENT}),
        (3, {"state": State.INVALIDATED}),
    ],
)
def test_an_agent_may_unless_it_is_reviewed(stocked, memory_id, fields):
    with stocked.as_agent(reviewed=True), pytest.raises(ForbiddenError, match="review"):
        write(stocked, memory_id, **fields)
    with stocked.as_agent():
        write(stocked, memory_id, **fields)
    assert_sound()


def test_under_review_an_agent_adds_and_withdraws_only_candidates(stocked):
    with stocked.as_agent(reviewed=True):
        for state in (State.LIVE, State.SUPERSEDED):
            with pytest.raises(ForbiddenError, match="review"):
                add(stocked, written_by=Writer.AGENT, state=state)
        add(stocked, written_by=Writer.AGENT, state=State.CANDIDATE)
        write(stocked, 6, state=State.REJECTED)
    assert stocked.show(6).body.state == State.REJECTED


def test_nobody_changes_a_memorys_owner_and_no_agent_erases(stocked):
    with pytest.raises(ForbiddenError, match="another member"):
        write(stocked, 1, owner="ben")
    with stocked.as_agent(), pytest.raises(ForbiddenError, match="purge"), database.writing():
        erase(stocked.caller, Memory.objects.one(1))


@pytest.mark.parametrize(
    ("reviewed", "old"),
    [(True, ["note"]), (False, ["note", "waiting"]), (False, ["note", "pinned"])],
)
def test_a_refused_renaming_of_tags_changes_nothing(stocked, monkeypatch, reviewed, old):
    monkeypatch.setattr("memories.index.indexing.BATCH", 1)
    before = [stocked.show(each) for each in range(1, 6)]
    with stocked.as_agent(reviewed=reviewed), pytest.raises(ForbiddenError):
        tags.rename(stocked.caller, old, "renamed")
    assert [stocked.show(each) for each in range(1, 6)] == before


def test_a_memory_made_private_takes_its_proposals_along(stocked):
    write(stocked, 1, visibility="team")
    copy = stocked.edit(1, tags=["other"], propose=True)
    assert copy.body.shared
    write(stocked, 1, visibility="private")
    assert not stocked.show(copy.id).body.shared
    assert_sound()


def test_an_agent_replaces_a_disputed_memory_only_with_other_words(stocked):
    with stocked.as_agent():
        with pytest.raises(ForbiddenError, match="disputed"):
            stocked.set("Disputed", "another", supersedes=3)
        stocked.set("Corrected", supersedes=3)
    assert stocked.show(3).body.state == State.SUPERSEDED


def test_a_change_of_visibility_cannot_be_proposed(stocked):
    with pytest.raises(InvalidError, match="cannot wait for review"):
        stocked.edit(1, visibility="team", propose=True)


def test_a_confined_caller_writes_only_in_its_own_sessions(stocked):
    stocked.move(confined=True, session_parent="bound")
    with database.writing():
        [memory] = apply(stocked.caller, [Change("create", in_session("bound/task"))])
    assert memory.session == "bound/task"
    with pytest.raises(ForbiddenError, match="limited"), database.writing():
        apply(stocked.caller, [Change("create", in_session("boundless"))])


def in_session(session):
    return Body("A note", ("a",), times.now(), mode="session", mode_ref=session)


def test_nothing_is_written_without_the_lock(stocked):
    with pytest.raises(RuntimeError, match="write lock"):
        apply(stocked.caller, [Change("create", in_session("s"))])
