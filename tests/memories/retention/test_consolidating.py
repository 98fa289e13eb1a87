from dataclasses import replace

import pytest

from knowledge import worth_keeping
from memories.errors import ForbiddenError
from memories.models import Memory
from memories.retention import consolidating
from tests.support import DATABASES, STORES, assert_sound, git, repository

REDIS = "The tests need Redis on port 6380."


def say(here, session, text=REDIS, *tags, **fields):
    return here.set(text, *tags, mode="session", mode_ref=session, **fields)


def consolidate(here, notices=None):
    notices = [] if notices is None else notices
    return list(consolidating.consolidate(here.store, here.caller, notices))


@STORES
def test_what_recurs_becomes_one_candidate_that_cites_it(here):
    with here.as_agent():
        first = say(here, "a", REDIS, "redis", kind="lesson")
    second = say(here, "b/agent", "Tests require Redis running on port 6380", "tests")
    say(here, "c", "The tests need Redis on port 6381.")
    [proposed] = consolidate(here)
    body = proposed.body
    assert body.content == f"{REDIS}\n\nSeen in [[{first}]], [[{second}]]."
    assert (body.mode, body.state, body.kind) == ("workspace", "candidate", "lesson")
    assert (body.tags, body.written_by) == (("redis", "tests"), "agent")
    [pending] = here.store.pending(here.caller, 9, 0)
    assert {hit.record.id for hit in pending.beside if hit.reason == "cites"} == {first, second}
    assert [here.show(each).version for each in (first, second)] == [1, 1]
    assert consolidate(here) == []
    here.accept(proposed.id)
    assert {first, second} <= {*here.ids(related_to=proposed.id)}
    assert [*here.save(REDIS, mode="workspace").relations] == ["repeats"]


def test_an_assessment_does_not_propose_what_was_consolidated(here):
    say(here, "a", "We decided to keep the sessions in Redis.")
    say(here, "b", "We decided to keep the sessions in Redis.")
    sentence = "We have decided to keep sessions in Redis"
    assert worth_keeping.lines(here.store, here.caller, sentence)
    here.accept(consolidate(here)[0].id)
    assert worth_keeping.lines(here.store, here.caller, sentence) == []


def test_a_conversation_and_its_subagents_count_once(here):
    for session in ("a", "a/one", "a/two"):
        say(here, session)
    assert consolidate(here) == []
    say(here, "ab")
    assert [each.body.source for each in consolidate(here)] == ["recurs in 2 conversations"]


def test_memories_are_not_chained(here):
    plain = say(here, "a")
    container = say(here, "b", "The tests need a Redis container on port 6380.")
    say(here, "c", "The tests need a Redis service on port 6380.")
    [proposed] = consolidate(here)
    assert proposed.body.content.endswith(f"Seen in [[{plain}]], [[{container}]].")
    assert consolidate(here) == []


@DATABASES
@pytest.mark.parametrize("fate", ["rejected", "reworded", "held", "global"])
def test_what_is_settled_is_not_proposed_again(here, fate):
    say(here, "a"), say(here, "b")
    if fate == "rejected":
        here.store.reject(here.caller, consolidate(here)[0].id)
    elif fate == "reworded":
        here.accept(consolidate(here)[0].id, content="Start the cache first.")
    else:
        here.set(
            "Tests need Redis on port 6380", mode="global" if fate == "global" else "workspace"
        )
    say(here, "c")
    assert consolidate(here) == []


def test_doubtful_and_passing_memories_are_left_out(here):
    (here.folder / "a.txt").write_text("one")
    say(here, "a")
    say(here, "b", expires=("time", "1d"))
    here.act(say(here, "c"), "dispute")
    here.forget(say(here, "d"))
    say(here, "e", files=["a.txt"])
    (here.folder / "a.txt").write_text("two")
    assert consolidate(here) == []
    say(here, "f", files=["a.txt"])
    [proposed] = consolidate(here)
    assert (proposed.body.source, proposed.paths) == ("recurs in 2 conversations", ["a.txt"])
    assert_sound()


def test_only_this_workspace_counts_also_after_a_move(here):
    for name in ("shop", "blog", "store"):
        (here.folder / name).mkdir()
    for name in ("blog", "shop"):
        here.move(here.folder / name)
        say(here, name)
    assert consolidate(here) == []
    say(here, "again")
    here.set("Prices are in cents", mode="workspace")
    here.store.move_workspace(here.caller, ".", "../store")
    here.move(here.folder / "store")
    assert [each.body.source for each in consolidate(here)] == ["recurs in 2 conversations"]


def test_what_a_token_proposed_for_a_session_keeps_its_workspace(here):
    shop, blog = here.folder / "shop", here.folder / "blog"
    shop.mkdir(), blog.mkdir()
    here.move(shop, propose_only=True)
    proposed = [say(here, session) for session in "ab"]
    here.move(blog)
    for each in proposed:
        here.accept(each)
    assert consolidate(here) == []
    here.move(shop)
    assert len(consolidate(here)) == 1


def test_older_memories_are_placed_by_their_commit(here):
    shop, blog = repository(here.folder / "shop"), repository(here.folder / "blog")
    git(blog, "commit", "--allow-empty", "-m", "Blog")
    git(shop, "commit", "--allow-empty", "-m", "Shop")
    for session, folder in (("a", here.folder), ("b", blog), ("c", shop), ("d", shop)):
        here.move(folder)
        say(here, session)
    Memory.objects.update(written_in=None)
    git(shop, "commit", "--allow-empty", "-m", "Later")
    notices = []
    assert consolidate(here, notices)[0].body.content.endswith("Seen in [[3]], [[4]].")
    assert "(1) were left out" in notices[0]


def test_imported_memories_count_in_a_store_of_one_workspace(here):
    here.load([{"content": REDIS, "mode": "session", "mode_ref": each} for each in "ab"])
    notices = []
    assert len(consolidate(here, notices)) == 1
    assert "knows no other" in notices[0]


def test_a_credential_stops_only_its_own_proposal(here):
    for session in "ab":
        say(here, session, f"The token is ghp_{'a1B2c3' * 6}", allow_secrets=True)
        say(here, session)
    notices = []
    assert len(consolidate(here, notices)) == 1
    assert notices[0].startswith("Memory 1 recurs, but is not proposed")


def test_a_reader_proposes_nothing(here):
    say(here, "a"), say(here, "b")
    here.caller = replace(here.caller, read_only=True)
    with pytest.raises(ForbiddenError):
        consolidate(here)


@pytest.mark.parametrize(
    ("wording", "expected", "notice_count"),
    [
        ("Tests need Redis on port 6380.", "Tests need Redis on port 6380.", 0),
        ("Tests need Redis on port 6379.", REDIS, 1),
    ],
)
def test_an_llm_words_the_proposal_unless_it_changes_it(
    here, mock_llm, wording, expected, notice_count
):
    say(here, "a"), say(here, "b")
    mock_llm.answer, notices = {"statement": wording}, []
    [proposed] = consolidate(here, notices)
    assert proposed.body.content == f"{expected}\n\nSeen in [[1]], [[2]]."
    assert len(notices) == notice_count
    assert ("mock-model" in proposed.body.source) == (wording == expected)
    assert (consolidate(here), len(mock_llm.texts)) == ([], 1)


def test_the_command_proposes_the_plain_text_if_the_llm_fails(here, cli, mock_llm):
    say(here, "a"), say(here, "b")
    mock_llm.faults = [400] * 4
    done = cli.run("memory", "consolidate", env=mock_llm.env)
    assert (done.returncode, REDIS in done.stdout) == (0, True)
    assert "HTTP 400" in done.stderr
