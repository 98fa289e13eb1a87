"""A smoke test of each door: what one door saves is found through another. Part of `make quick`."""

import contextlib
import json

import pytest

from benchmarks.serving import Serving
from memories.errors import StoreError
from memories.records import Draft, Query
from teams import members, tokens
from teams.rpc_client import RemoteStore
from tests.serving import Explorer
from tests.support import rpc

OLD = "Deploys go out on Tuesdays"
NEW = "The user prefers tabs over spaces"
QUESTION = "when do we release?"
"""It has no word of the memory, so only the model can find the answer."""


@pytest.fixture(autouse=True)
def first_memory(here, monkeypatch):
    """Each door starts in a new interpreter here, exactly as it does for a user."""
    monkeypatch.setenv("FRESH_PROCESSES", "1")
    here.set(OLD, "deploy", kind="rule")


def test_the_command_line(here, cli):
    assert cli("set", NEW, "-t", "style") == [{"id": 2}]
    assert cli("get", QUESTION)[0]["content"] == OLD
    assert here.show(2).body.content == NEW


def test_the_mcp_server(here, cli):
    saved, found = cli.pipe(
        rpc(1, "tools/call", name="memory_set", arguments={"content": NEW, "tags": ["style"]}),
        rpc(2, "tools/call", name="memory_get", arguments={"query": QUESTION}),
    )
    assert json.loads(saved["result"]["content"][0]["text"])["id"] == 2
    assert json.loads(found["result"]["content"][0]["text"])["memories"][0]["content"] == OLD
    assert here.show(2).body.content == NEW


def test_a_hook(cli):
    event = {"session_id": "one", "cwd": str(cli.folder), "source": "startup"}
    [reply] = cli("hook", "session-start", stdin=json.dumps(event).encode())
    assert OLD in reply["hookSpecificOutput"]["additionalContext"]


def test_the_api_the_explorer_and_the_admin(here, cli):
    explorer = Explorer(cli, "--no-browser")
    assert explorer.api.post("/api/memories", json={"content": NEW, "tags": "style"}).is_success
    assert here.show(2).body.content == NEW
    assert OLD in explorer.api.get("/api/memories", params={"text": QUESTION}).text
    assert OLD in explorer.person.get(explorer.link).text
    assert NEW in explorer.person.get("/admin/memories/memory/").text
    assert explorer.stop() == ""


def test_a_team_server(here):
    members.add(here.caller, "ana", "admin")
    _, token = tokens.create(here.caller, "ana", tokens.Terms())
    log = here.folder / "server.log"
    with contextlib.closing(Serving(here.path, log, "--workers=1")) as server:
        store = RemoteStore(server.url, token)
        assert store.save(here.caller, Draft(NEW, ["style"])).record.id == 2
        assert store.search(here.caller, Query(QUESTION)).hits[0].record.body.content == OLD
        with pytest.raises(StoreError, match="token"):
            RemoteStore(server.url, "wrong").show(here.caller, 1)
    assert here.show(2).body.content == NEW
    assert "Traceback" not in log.read_text()
