"""Consolidating and calibrating on a team's store."""

from memories.reports import SampledPair
from memories.retention import consolidating
from memories.text.codec import encode
from tests.labelling import fill, labelled


def test_a_proposal_is_the_teams_only_if_all_that_it_cites_is(team):
    for name, visibility in (("ana", "team"), ("ben", "private")):
        here = team.become(name)
        here.set("Deploys go out on Thursdays", mode="session", visibility="team")
        here.set("The vault is in zanzibar", mode="session", visibility=visibility)
    assert len(team.become("ana").store.recurring(here.caller).found) == 1
    team.become("ben")
    proposed = consolidating.consolidate(here.store, here.caller, [])
    assert {each.body.content[:7]: each.body.visibility for each in proposed} == {
        "Deploys": "team",
        "The vau": "private",
    }
    assert len(team.become("ana").store.pending(here.caller, 9, 0)) == 1


def test_the_sessions_of_a_limited_token_are_conversations_of_their_own(team):
    here = team.become("ben", workspace="shop")
    for session in ("a", "a/agent", "b"):
        here.set("Deploys go out on Thursdays", mode="session", mode_ref=session)
    assert [each.conversations for each in here.store.recurring(here.caller).found] == [2]


def test_any_member_samples_what_they_see_and_only_an_admin_calibrates(team):
    here = team.become("ben")
    fill(here, visibility="team")
    here.set("The vault is in zanzibar")
    team.serve()
    reply = team.http(team.token("cy")).post("/rpc/sample_pairs", json={})
    assert "zanzibar" not in reply.text
    labels = labelled(SampledPair(**each) for each in reply.json()["result"])
    tokens = [team.token("cy"), team.token("ben"), team.token("ana", agent=True), team.token("ana")]
    call = {"arguments": {"labels": encode(labels)}}
    replies = [team.http(each).post("/rpc/calibrate", json=call) for each in tokens]
    assert [each.status_code for each in replies] == [403, 403, 403, 200]
