"""A client and a server of different releases.

tests/releases/test_calls.py replays the calls that released clients really made.
"""

import http.server
import json
import threading
from dataclasses import dataclass

import pytest

from memories.callers import store as declarations
from memories.callers.caller import Caller
from memories.callers.store import OPERATIONS, operation
from memories.errors import InvalidError, UnsupportedError
from memories.records import Draft, Found, Query, Record, Saved, Scope
from teams import rpc_server
from teams.rpc_client import RemoteStore
from teams.rpc_protocol import Call


@dataclass(frozen=True)
class LaterDraft(Draft):
    colour: str = ""


@dataclass(frozen=True)
class LaterScope(Scope):
    branch: str = ""


@pytest.fixture
def later(monkeypatch):
    """The client of a later release, with a new operation, and a new argument for `show`."""
    with monkeypatch.context() as patch:
        patch.setattr(declarations, "OPERATIONS", {})

        class Later(RemoteStore):
            @operation("")
            def summarise(self, caller: Caller, query: Query) -> Found: ...

            @operation("")
            def show(self, caller: Caller, memory_id: int, depth: int = 1) -> Record: ...

            @operation("")
            def save(self, caller: Caller, draft: LaterDraft) -> Saved: ...

        Later.declared = declarations.OPERATIONS
    return Later


def test_an_argument_that_an_older_client_leaves_out_takes_its_default(here, later, monkeypatch):
    class Echo(later):
        def perform(self, operation, caller, arguments):
            return arguments

    def call(**arguments):
        return rpc_server.perform(
            Echo("http://localhost", "t"), here.caller, "show", Call(arguments)
        )

    monkeypatch.setitem(OPERATIONS, "show", later.declared["show"])
    assert call(memory_id=7) == {"memory_id": 7, "depth": 1}
    assert call(depth=3, memory_id=7) == {"memory_id": 7, "depth": 3}
    with pytest.raises(InvalidError, match="show needs the argument memory_id"):
        call(depth=3)


def test_a_newer_client_works_until_it_uses_what_the_server_lacks_and_is_told_what(team, later):
    token, caller = team.token("ana"), team.operator
    store = later(team.serve(MII_MEMORY_EMBEDDINGS="none").server.url, token)
    assert store.save(caller, LaterDraft("Use pnpm", ["js"])).record.id == 1
    assert store.show(caller, 1, depth=1).body.content == "Use pnpm"

    with pytest.raises(UnsupportedError, match="the operation summarise"):
        store.summarise(caller, Query())
    with pytest.raises(UnsupportedError, match="the argument depth of show"):
        store.show(caller, 1, depth=2)
    with pytest.raises(UnsupportedError, match=r"the field draft\.colour of save"):
        store.save(caller, LaterDraft("Use yarn", ["js"], colour="red"))
    with pytest.raises(UnsupportedError, match=r"the field query\.scope\.branch of search"):
        store.search(caller, Query(scope=LaterScope(branch="main")))
    assert store.status(caller).memories["live"] == 1

    def refusal(name, body):
        reply = team.http(token).post(f"/rpc/{name}", json=body)
        return reply.status_code, reply.json().get("lacks")

    answers = [{"question": {"kind": "exists", "path": "a", "line": 1}}] * 2
    assert refusal("status", {"locale": "fi", "answers": answers}) == (
        400,
        ["the field locale of a call", "the field answers.question.line of a call"],
    )
    assert refusal("summarise", {"locale": "fi"}) == (404, ["the operation summarise"])
    status, lacks = refusal("status", {"arguments": {f"{n}{'x' * 999}": 1 for n in range(999)}})
    assert (status, len(json.dumps(lacks)) < 2000) == (400, True)
    for malformed in ([], {"arguments": []}, {"arguments": {"query": {"limit": "ten"}}}):
        assert refusal("search", malformed) == (400, None)


def test_the_refusals_of_a_server_of_release_0_4_are_understood(here, later):
    """That release names nothing. These are its statuses and its words."""
    refusals = {
        "/rpc/summarise": (404, "The server does not know this operation; upgrade it."),
        "/rpc/show": (400, "The server is of another release; upgrade the older of the two."),
    }

    class Released(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status, error = refusals[self.path]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"error": error}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Released) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        store = later(f"http://127.0.0.1:{server.server_port}", "token")
        with pytest.raises(UnsupportedError, match="the operation summarise"):
            store.summarise(here.caller, Query())
        with pytest.raises(UnsupportedError, match="the argument depth of show"):
            store.show(here.caller, 1, depth=2)
        server.shutdown()
