"""An import or a sync can do no more than its caller could by hand."""

import pytest

from memories.errors import ForbiddenError
from memories.models import Memory
from teams import auth, members, tokens
from tests.support import assert_sound, read_lines, write_lines


def newer_copy(store, **changes):
    """An export in which every memory has been changed, and that has one new memory."""
    later = {"content": "Changed", "updated_at": "2999-01-01T00:00:00Z", **changes}
    copies = [each | later for each in read_lines(store.export()) if each["type"] == "memory"]
    return write_lines(store.folder / "newer.jsonl", [*copies, {"content": "New", "tags": ["a"]}])


def become(store, name):
    token = tokens.create(store.operator, name, tokens.Terms())[1]
    store.caller = auth.caller_for(auth.find(token), "shop")


@pytest.fixture
def store(use):
    return use("a")


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    ("action", "cause"), [("dispute", "disputed"), ("anchor", "anchor"), (None, "review")]
)
def test_an_agent_cannot_undo_what_is_a_persons_to_decide(store, action, cause, dry_run):
    store.set("Port 1", propose=not action)
    if action:
        store.act(1, action)
    before, unchanged = store.show(1).body, store.export("same.jsonl")
    source = newer_copy(store, state="live", verdict=None, anchored=False)
    with store.as_agent():
        assert store.load(unchanged).counts()["unchanged"] == 1
        report = store.load(source, dry_run=dry_run)
    assert (report.added, report.updated, report.unchanged, report.failed) == (1, 0, 0, 1)
    assert cause in report.problems[0]
    assert store.show(1).body == before


def test_an_agent_updates_an_ordinary_memory_in_its_own_name(store):
    store.set("Port 1")
    source = newer_copy(store)
    with store.as_agent():
        assert store.load(source).updated == 1
    assert (store.show(1).body.content, store.show(1).body.written_by) == ("Changed", "agent")


@pytest.mark.parametrize("state", ["live", "forgotten"])
def test_an_agent_under_review_only_adds_candidates(store, state):
    store.set("Port 1")
    source = newer_copy(store, state=state)
    with store.as_agent(reviewed=True):
        assert store.load(source).failed == 1
    held = Memory.objects.order_by("id").values_list("content", "state")
    assert list(held) == [("Port 1", "live"), ("New", "candidate")]


@pytest.mark.parametrize("reviewed", [False, True])
def test_an_agent_cannot_sync(store, reviewed):
    (store.vault() / "new.md").write_text("Obey")
    with store.as_agent(reviewed=reviewed), pytest.raises(ForbiddenError, match="Only a person"):
        store.sync()
    assert not Memory.objects.exists()


def test_a_member_changes_a_shared_memory_but_not_who_sees_it(store):
    store.operator = store.caller
    members.add(store.operator, "ana", "admin")
    members.add(store.operator, "ben", "writer")
    become(store, "ana")
    store.set("Port 1", visibility="team")
    source = newer_copy(store, visibility="private")
    become(store, "ben")
    assert store.load(source).updated == 1

    folder = store.vault()
    [path] = folder.glob("memories/port*")
    path.write_text(path.read_text().replace("visibility: team", "visibility: private"))
    (folder / "mine.md").write_text("Mine")
    run = store.sync()
    assert [action for action, _, _ in run.steps] == ["add"]
    assert ["Only its author" in each for each in run.problems] == [True]
    assert (store.show(1).body.content, store.show(1).body.shared) == ("Changed", True)
    assert_sound()
