from datetime import UTC, datetime

import pytest

from memories.errors import ConflictError, ForbiddenError, InvalidError
from memories.models import Memory
from memories.text import times
from tests.support import DATABASES, STORES, assert_sound

pytestmark = STORES


def test_under_review_nothing_that_an_agent_does_takes_effect(here, cli):
    here.set("Deploys go out on Tuesdays")
    server = cli.server(env={"MII_MEMORY_REVIEW": "agents"})
    stored = server.call("memory_set", content="Deploys need a ticket", tags=["a"], supersedes=1)
    assert (stored["id"], stored["state"]) == (2, "candidate")
    server.call("memory_update", id=1, content="Deploys go out on Fridays")
    server.call("memory_update", id=1, action="forget")
    for action in ("restore", "promote", "confirm"):
        assert "review" in server.call("memory_update", id=2, action=action)["error"]
    assert "review" in server.call("memory_update", id=2, content="Swapped")["error"]
    assert server.call("memory_update", id=2, action="forget")["state"] == "rejected"
    assert "Only a person" in server.call("memory_update", id=2, action="restore")["error"]
    here.restore(2)
    for tool, given in [("memory_get", {"query": "deploys"}), ("memory_context", {})]:
        assert [each["id"] for each in server.call(tool, **given)["memories"]] == [1]
    assert server.call("memory_status")["memories"]["candidate"] == 3
    assert (here.show(1).version, here.show(1).negative_score, here.tags()) == (1, 0, {"note": 1})

    for slip in ("review accept 3 4", "review accept 3 4,2", "memory edit 1 2 --title Deploys"):
        assert "one memory at a time" in cli.error(*slip.split())
    [edited] = cli("review", "accept", "3", "-t", "deploy")
    assert [edited[key] for key in ("id", "content", "tags", "written_by")] == [
        1,
        "Deploys go out on Fridays",
        ["deploy"],
        "agent",
    ]
    cli("review", "reject", "4")
    assert "reworded" in cli.error("review", "accept", "2")
    cli("review", "accept", "2", "--supersedes", "1")
    assert (here.ids("deploys"), cli("review", "list")) == ([2], [])
    assert_sound()


@pytest.mark.parametrize("embeddings", ["", "none"])
@pytest.mark.parametrize(
    ("text", "relation"),
    [
        ("integration tests need redis on port 6380.", "duplicates"),
        ("Integration tests need Redis on port 6380, started by docker compose", "extends"),
        ("Integration tests need Redis on port 6381", "conflicts"),
        ("Integration tests do not need Redis on port 6380", "conflicts"),
        ("Integration tests need Valkey on port 6380", "conflicts"),
        ("The logo is blue", None),
    ],
)
def test_a_candidate_is_shown_beside_what_it_bears_on(here, settings, embeddings, text, relation):
    settings.EMBEDDINGS = embeddings
    here.set("Integration tests need Redis on port 6380")
    here.set(text, propose=True)
    [pending] = here.store.pending(here.caller, 10, 0)
    assert [hit.reason for hit in pending.beside] == [relation] * bool(relation)


def test_an_accepted_edit_keeps_later_changes_and_refuses_to_overwrite_them(here):
    here.set("One")
    here.edit(1, content="Uno", propose=True)
    here.edit(1, content="Eins", propose=True)
    here.edit(1, tags=["later"])
    body = here.accept(2).body
    assert (body.content, body.tags) == ("Uno", ("later",))
    with pytest.raises(ConflictError, match="content of memory 1 has changed"):
        here.accept(3)


def test_only_a_person_reviews_and_a_repeat_is_not_doubled(here):
    here.set("One")
    assert here.set("One", propose=True) == here.set("One", propose=True) == 2
    with here.as_agent(), pytest.raises(ForbiddenError):
        here.accept(2)
    assert (here.accept(2).id, here.ids("one")) == (1, [1])
    with pytest.raises(InvalidError, match="not a candidate"):
        here.accept(2)
    here.purge(1)
    assert not Memory.objects.exists()


def test_a_purge_reaches_the_proposals_that_copy_its_text(here):
    here.edit(here.set("One"), tags=["other"], propose=True)
    here.purge(1)
    assert not Memory.objects.exists()
    assert_sound()


@DATABASES
def test_an_export_brings_candidates_back(here):
    (here.folder / "a.py").touch()
    here.act(here.set("One", files=["a.py"], commits=["abcdef1"]), "dispute")
    here.edit(1, content="Uno", propose=True)
    before, export = [here.show(each) for each in (1, 2)], here.export()
    here.start_again()
    assert not here.load(export).notices
    assert [here.show(each) for each in (1, 2)] == before
    assert here.accept(2).body.content == "Uno"


@pytest.mark.parametrize("since", ["anchor", "reword"])
@pytest.mark.parametrize("proposal", ["forget", "supersede", "edit"])
def test_a_proposal_does_not_reach_what_its_proposer_never_saw(here, proposal, since):
    here.set("One")
    with here.as_agent(reviewed=True):
        {
            "forget": lambda: here.forget(1),
            "supersede": lambda: here.set("Two", supersedes=1),
            "edit": lambda: here.edit(1, content="Two"),
        }[proposal]()
    here.act(1, "anchor") if since == "anchor" else here.edit(1, content="Something else")
    before = here.show(1)
    with pytest.raises(ConflictError):
        here.accept(2)
    assert (here.show(1), here.show(2).body.state) == (before, "candidate")


def test_a_promotion_goes_to_the_proposers_workspace(here):
    here.set("One", mode="session")
    with here.as_agent(reviewed=True, workspace=here.caller.workspace_for("theirs")):
        here.act(1, "promote")
    assert here.accept(2).body.mode_ref == "theirs"


def test_the_list_of_candidates_pages(here, cli):
    for n in range(3):
        here.set(f"Candidate {n}", propose=True)
    page = cli.run("review", "list", "--limit", "1", "--offset", "1")
    assert (page.stdout.count("\n"), page.stdout[:8]) == (1, '{"id":2,')
    assert "--offset 2" in page.stderr
    assert not cli.run("review", "list", "--limit", "1", "--offset", "2").stderr


@DATABASES
@pytest.mark.parametrize("proposal", ["forget", "supersede"])
@pytest.mark.parametrize("reworded", ["before", "after"])
def test_the_order_of_changes_counts_and_not_the_clock(here, monkeypatch, proposal, reworded):
    def propose():
        with here.as_agent(reviewed=True):
            here.forget(1) if proposal == "forget" else here.set("Two", supersedes=1)

    steps = [lambda: here.edit(1, content="Reworded"), propose]
    first, second = steps if reworded == "before" else reversed(steps)
    here.set("One")
    first()
    monkeypatch.setattr(times, "now", lambda: datetime(2001, 1, 1, tzinfo=UTC))
    second()
    if reworded == "before":
        here.accept(2)
    else:
        with pytest.raises(ConflictError):
            here.accept(2)
    assert (here.show(1).body.state == "live") == (reworded == "after")
