"""`conversations propose` with an LLM."""

import pytest

from conversations.index import forgetting, indexing
from conversations.proposing import proposals
from memories.records import Draft

SAID = "From now on, please sign each release with the zebra key, not key 7."
WORDING = "Each release is signed with the zebra key, not key 7."


@pytest.fixture
def talk(here, claude, mock_llm):
    mock_llm.answer = {"statement": WORDING}
    talk = claude.start(here.folder)
    talk.assistant("The giraffe build is green.")
    talk.user(f"Good. {SAID} Now fix the login page.")
    indexing.index(here.caller)
    return talk


def propose(here):
    return proposals.propose(here.store, here.caller)


def test_the_wording_is_proposed_once_with_the_users_words(cli, talk, mock_llm):
    [candidate] = cli("conversations", "propose", env=mock_llm.env)
    assert (candidate["content"], candidate["written_by"]) == (WORDING, "agent")
    assert SAID in candidate["source"]
    assert cli("conversations", "propose", env=mock_llm.env) == []
    assert "zebra" not in cli.run("export").stdout
    cli("review", "accept", str(candidate["id"]))
    assert cli("conversations", "propose", env=mock_llm.env) == []
    assert cli("get", "zebra")[0]["source"] == candidate["source"]
    assert mock_llm.texts == [SAID]


@pytest.mark.parametrize(("faults", "cause"), [([], "did not say the same"), ([401], "401")])
def test_the_quotation_stands_in_aloud(here, talk, mock_llm, faults, cause):
    mock_llm.answer, mock_llm.faults = {"statement": WORDING.replace("7", "8")}, faults
    proposed = propose(here)
    [body] = [each.body for each in proposed.candidates]
    assert (body.content, body.written_by) == (SAID, "person")
    assert cause in proposed.notices[0]


def test_a_persons_own_wording_leaves_no_quotation(here, talk):
    [candidate] = propose(here).candidates
    accepted = here.store.accept(here.caller, candidate.id, Draft("Sign releases.")).record
    assert talk.key in accepted.body.source
    assert "zebra" not in str(here.store.revisions(here.caller, accepted.id))


@pytest.mark.parametrize(("accepted", "told"), [(False, "are purged"), (True, "that you accepted")])
def test_forgetting_the_conversation_finds_it(here, talk, accepted, told):
    [candidate] = propose(here).candidates
    if accepted:
        here.store.accept(here.caller, candidate.id, Draft())
    assert told in " ".join(forgetting.forget(here.caller, talk.key).notices)
