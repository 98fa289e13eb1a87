"""A token that can only propose. `test_permissions.py` takes it along every route."""

import json

import pytest

from memories.database import writing
from memories.errors import ForbiddenError, InvalidError
from memories.models import Memory
from memories.operations import save
from memories.records import Draft
from memories.write.apply import Change, apply
from teams import auth, store_export, tokens
from teams.models import Member, Token

REDIS = {"content": "Tests need Redis on port 6380", "tags": ["testing"], "mode": "workspace"}


def test_what_it_sends_waits_for_any_writer_and_its_reply_tells_of_no_memory(team):
    team.serve()
    own, proposer = team.http(team.token("ana")), team.http(team.token("ana", propose_only=True))
    key = {"Idempotency-Key": "one"}
    own.post("/api/memories", json=REDIS | {"propose": True})
    own.post("/api/memories", json=REDIS | {"content": "Tests need Redis on port 6379"})
    assert own.post("/api/memories", json=REDIS, headers=key).json()["similar"]

    replies = [
        proposer.post("/api/memories", json=REDIS | {"mode": mode}, headers=headers).json()
        for mode, headers in (
            ("workspace", key),
            ("workspace", key),
            ("global", {}),
            ("session", {}),
        )
    ]
    assert [each["id"] for each in replies] == [4, 4, 5, 6]
    assert all(each.keys() == {"id", "state", "notice"} for each in replies)
    refusals = [proposer.post("/api/memories", json=REDIS | {"supersedes": n}) for n in (3, 99)]
    assert {(each.status_code, each.text) for each in refusals} == {(403, refusals[0].text)}
    private = proposer.post("/api/memories", json=REDIS | {"visibility": "private"})
    assert "none is private" in private.text

    ben = team.become("ben")
    assert [each.record.id for each in ben.store.pending(ben.caller, 9, 0)] == [1, 4, 5, 6]
    assert ben.accept(5).body.written_by == "agent"


def test_the_command_line_proposes_with_it_and_a_browser_cannot_sign_in(team):
    team.serve(MII_MEMORY_EMBEDDINGS="none")
    [made] = team.cli("token", "create", "ben", "--propose-only")
    env = {"MII_MEMORY_SERVER": team.server.url, "MII_MEMORY_TOKEN": made["token"]}
    team.cli.run("set", "Deploys go out on Tuesdays", "-t", "deploy", env=env)
    assert Memory.objects.get().state == "candidate"
    assert "can only propose" in team.cli.error("get", "deploys", env=env)
    refused = team.post(team.http(), "/sign-in", token=made["token"])
    assert (refused.status_code, "can only propose" in refused.text) == (401, True)

    admin = team.http(team.token("ana"))
    team.post(admin, "/team", action="create", name="ana", propose_only="on")
    assert admin.get("/team").text.count(", propose-only") == 2
    assert [each["propose_only"] for each in team.cli("token", "list")] == [True, False, True]
    tokens.revoke(team.operator, made["token"])
    assert team.http(made["token"]).post("/api/memories", json=REDIS).status_code == 401


def test_an_operation_that_is_called_past_the_store_finds_and_changes_nothing(team):
    team.become("ben").set("Ours", "a", mode="workspace")
    caller = auth.as_agent(team.become("ben", propose_only=True).caller)
    own = save.save(caller, Draft("Mine", ["a"])).record
    assert not Memory.objects.visible_to(caller).exists()
    with pytest.raises(ForbiddenError, match="can only propose"), writing():
        apply(caller, [Change("edit", own.body, Memory.objects.one(own.id))])


@pytest.mark.parametrize(
    ("name", "terms", "cause"), [("cy", {}, "is a reader"), ("ben", {"read_only": True}, "either")]
)
def test_one_that_could_do_nothing_is_not_made(team, name, terms, cause):
    with pytest.raises(InvalidError, match=cause):
        team.token(name, propose_only=True, **terms)


def test_it_keeps_its_limit_in_an_export_and_release_0_4_does_not_find_it(team):
    secret = team.token("ben", propose_only=True)
    held = json.loads(json.dumps(store_export.packed()))
    Member.objects.all().delete()
    store_export.unpack(held)
    assert auth.find(secret).propose_only
    assert not Token.objects.filter(digest=tokens.digest(secret)).exists()
