import contextlib
import json
import socket

import pytest

from memories.errors import StoreError
from memories.index import indexing
from memories.models import Passage
from tests.mock_llm import KEY, Handler, MockLlm
from weights import ModelError, endpoint, posting
from weights.loopback import is_loopback
from weights.provider import Provider


class Embeddings(Handler):
    """The real model's vectors, made longer and crowded as those of other models are."""

    def answer(self, body):
        if max(map(len, body["input"])) > self.server.longest:
            self.send_error(500, "input is too large to process")  # As llama.cpp answers.
        elif any("POISON" in text for text in body["input"]):
            self.send_error(400)
        elif (self.path, body["model"]) != (f"{self.server.base}/embeddings", "mini"):
            self.send_error(404)
        else:
            vectors = [
                [*each.vector.tolist(), *[0.5] * 16]
                for each in self.server.encoder.embed(body["input"])
            ]
            data = [{"index": at, "embedding": vector} for at, vector in enumerate(vectors)]
            self.send(200, json.dumps({"data": data[::-1]}).encode())


@pytest.fixture
def server(model_folder, settings, monkeypatch):
    monkeypatch.setattr(posting, "FIRST_DELAY_SECONDS", 0.001)
    with contextlib.closing(MockLlm(Embeddings)) as server:
        server.encoder, server.longest = Provider("").get(), 10_000
        settings.EMBEDDINGS, settings.EMBEDDINGS_MODEL = server.url, "mini"
        settings.EMBEDDINGS_KEY = KEY
        yield server


def texts_sent(server):
    return [text for request in server.requests for text in request["input"]]


def test_the_command_searches_by_meaning_through_an_endpoint(cli, server):
    env = {"MII_MEMORY_EMBEDDINGS_MODEL": "mini", "MII_MEMORY_EMBEDDINGS_KEY": KEY}
    for content in ("The user prefers tabs over spaces", "Database migrations must be reversible"):
        done = cli.run("--embeddings", server.url, "set", content, "-t", "a", env=env)
        assert done.stderr == ""
    route = ["--embeddings", f"{server.url}/embeddings/"]
    assert [hit["id"] for hit in cli(*route, "get", "indentation", env=env)] == [1]
    assert cli(*route, "get", "recipe for banana bread", env=env) == []
    assert cli(*route, "status", "--json", env=env)[0]["model"] == "mini"


def test_passing_faults_are_retried(server):
    server.faults = [429, 503, 500]
    assert Provider(server.url, "mini", KEY).get().dimensions == 400


@pytest.mark.parametrize(
    ("faults", "model", "key", "cause"),
    [
        ([503] * 4, "mini", KEY, "HTTP 503"),
        (["silence"], "mini", KEY, "timed out"),
        ([b"<html>"], "mini", KEY, "a vector for each text"),
        ([b'{"data": [{"embedding": [1]}]}'], "mini", KEY, "a vector for each text"),
        ([400], "mini", KEY, "HTTP 400"),
        ([], "mini", "the-wrong-key", "HTTP 401"),
        ([], "", KEY, "MII_MEMORY_EMBEDDINGS_MODEL"),
    ],
)
def test_a_lasting_fault_is_named_without_the_key(server, monkeypatch, faults, model, key, cause):
    if faults == ["silence"]:
        monkeypatch.setattr(endpoint, "TIMEOUT_SECONDS", 0.1)
    server.faults = list(faults)
    with pytest.raises(ModelError, match=cause) as failure:
        Provider(server.url, model, key).get()
    assert key not in str(failure.value)


def test_an_outage_loses_nothing_and_is_not_waited_for_twice(here, server):
    here.set("Deploys go out on Tuesdays")
    server.faults = [500] * 4
    assert "HTTP 500" in here.save("The user prefers tabs over spaces").notices[0]
    asked = len(texts_sent(server))
    found = here.search("tabs")
    assert ([hit.record.id for hit in found.hits], len(texts_sent(server))) == ([2], asked)
    assert "Only keywords" in found.notices[0]


def test_a_text_that_the_server_refuses_harms_no_other(here, server, caplog):
    here.load([{"content": "POISON pill"}, {"content": "The user prefers tabs over spaces"}])
    assert "refused a text" in caplog.text
    found = here.search("indentation")
    assert ([hit.record.id for hit in found.hits], found.notices) == ([2], [])
    assert here.ids("pill")[0] == 1


def test_a_switch_of_model_resumes_and_search_works_meanwhile(here, server, settings, monkeypatch):
    settings.EMBEDDINGS = ""
    here.load(
        [{"content": f"Entry number{n}x"} for n in range(29)] + [{"content": "Tabs, not spaces"}]
    )
    settings.EMBEDDINGS = server.url
    monkeypatch.setattr(indexing, "BATCH", 10)
    monkeypatch.setattr(posting, "PAUSE_SECONDS", 0)

    def break_the_server(done, total):
        server.faults = [403] * 2

    with pytest.raises(StoreError, match="HTTP 403"):
        indexing.reindex(break_the_server)
    assert Passage.objects.awaiting_vectors().count() == 20
    assert here.ids("tabs") == [30]

    server.requests, reported = [], []
    indexing.reindex(lambda done, total: reported.append((done, total)))
    assert (len(texts_sent(server)), reported) == (20, [(20, 30), (30, 30)])
    assert here.ids("indentation")[0] == 30


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_an_endpoint_on_this_machine_is_reached_without_a_proxy(
    server, monkeypatch, variable, scheme
):
    for name in ("NO_PROXY", "no_proxy", "http_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))  # It does not listen, so any use of it fails.
        monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}")
        assert Provider(server.url, "mini", KEY).get().dimensions == 400


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://LOCALHOST:8080/v1", True),
        ("http://[::1]/v1", True),
        ("http://0.0.0.0:8080", True),
        ("https://localhost.example.com/v1", False),
        ("http://192.0.2.1/v1", False),
        ("http://[broken", False),
    ],
)
def test_which_addresses_are_this_machines(url, expected):
    assert is_loopback(url) == expected


def test_a_query_that_is_too_long_for_the_server_is_cut_until_it_fits(here, server):
    here.set("The user prefers tabs over spaces")
    server.requests, server.longest = [], 600
    vector = Provider(server.url, "mini", KEY).get().embed(["indentation " * 1000])[0].vector
    assert vector.any()
    assert [len(text) for text in texts_sent(server)[-3:]] == [2000, 1000, 500]
    assert here.search("Which indentation do we use? " * 100).notices == []
    assert here.ids("indentation") == [1]
