"""`get --rewrite` and the reranker."""

import json
import sqlite3
from dataclasses import replace

import pytest

from memories import limits
from memories.errors import InvalidError
from memories.operations import assisted_search, tool_arguments
from memories.output.serializers import compact, found_json
from memories.records import Query
from tests import support
from tests.mock_llm import KEY
from weights import reranker

DEPLOYS = "Deploys go out on Tuesdays"
TICKET = "Deploys need a ticket from the release manager"
BAKERY = "Sourdough rises overnight in the fridge"


@pytest.fixture
def reranking(mock_llm, settings, monkeypatch, tmp_path):
    """The mock as this process's reranker too. It likes the longest text best."""
    settings.RERANK, settings.RERANK_KEY = mock_llm.url, KEY
    monkeypatch.setattr(reranker, "cache_folder", lambda: tmp_path / "cache")
    return mock_llm


def search(here, text, rewrite=False, **fields):
    return assisted_search.search(here.store, here.caller, Query(text, **fields), rewrite=rewrite)


def ids(found):
    return [hit.record.id for hit in found.hits]


def entries(here, count):
    """Lines of a chat, of which none corrects another."""
    lines = (f"Ana: I deploy step{n}x {'z' * (n * 7 % count)}!" for n in range(count))
    here.load([{"content": line} for line in lines])


@support.STORES
def test_rewordings_find_more_and_each_returned_hit_is_used_once(here, mock_llm):
    deploys, bakery = here.set(DEPLOYS), here.set(BAKERY, expires=("usage", "2"))
    mock_llm.answer = {"queries": ["sourdough", " Sourdough\0", "", "DEPLOYS", "deploy day"]}
    assert ids(search(here, DEPLOYS, rewrite=True, limit=1)) == [deploys]

    found = search(here, "deploys", rewrite=True, explain=True)
    assert sorted(ids(found)) == [deploys, bakery]
    assert found.notices == ['Also searched for "sourdough", "deploy day".']
    assert found.hits[ids(found).index(bakery)].parts["rewording"] < 0
    assert found.hits[0].score >= found.hits[1].score
    assert here.show(bakery).usage_count == 1
    support.wait_until(lambda: here.show(deploys).usage_count >= 2)
    assert here.show(deploys).usage_count == 2


def test_rewordings_keep_to_the_filters_and_search_the_past_too(here, mock_llm):
    here.set(DEPLOYS, "ops")
    here.act(here.set(BAKERY), "invalidate")
    mock_llm.answer = {"queries": ["sourdough"]}
    assert ids(search(here, "deploys", rewrite=True)) == [1]
    assert ids(search(here, "deploys", rewrite=True, include_history=True, tags=["ops"])) == [1]
    assert sorted(ids(search(here, "deploys", rewrite=True, include_history=True))) == [1, 2]


def test_the_command_needs_an_llm_and_does_without_one_that_fails(here, cli, mock_llm):
    here.set(DEPLOYS)
    assert "MII_MEMORY_LLM" in cli.error("get", "deploys", "--rewrite")
    mock_llm.faults = [403]
    done = cli.run("get", "deploys", "--rewrite", env=mock_llm.env)
    assert (done.returncode, json.loads(done.stdout)["content"]) == (0, DEPLOYS)
    assert "Only the query itself was searched: the LLM answered HTTP 403." in done.stderr


def test_an_empty_or_refused_query_is_sent_nowhere(here, reranking):
    here.set(DEPLOYS)
    here.set(TICKET)
    assert ids(search(here, " ", rewrite=True)) == [2, 1]
    with pytest.raises(InvalidError, match="over the limit"):
        search(here, "deploys " * 3000, rewrite=True)
    with pytest.raises(InvalidError, match="as_of"):
        search(here, "deploys", as_of="whenever")
    assert reranking.requests == []


@support.STORES
def test_the_reranker_picks_the_hit_and_only_that_one_is_spent(here, reranking):
    short, long = (here.set(each, expires=("usage", "1")) for each in (DEPLOYS, TICKET))
    [hit] = search(here, DEPLOYS, limit=1, explain=True).hits
    assert (hit.record.id, hit.parts["rerank"] > 0) == (long, True)
    assert hit.score == pytest.approx(sum(hit.parts.values()))
    assert here.ids(DEPLOYS) == [short]


def test_each_door_of_a_search_is_reranked(here, cli, mock_llm):
    here.set(DEPLOYS)
    here.set(TICKET)
    env = mock_llm.rerank_env
    assert [hit["id"] for hit in cli("get", DEPLOYS, env=mock_llm.env)] == [1, 2]
    assert mock_llm.requests == []
    assert [hit["id"] for hit in cli("get", DEPLOYS, env=env)] == [2, 1]
    assert [hit["id"] for hit in cli("search", DEPLOYS, "--json", env=env)] == [2, 1]
    reply = str(cli.server(env=env).call("memory_get", query=DEPLOYS))
    assert reply.index(TICKET) < reply.index(DEPLOYS)


def test_saves_and_inner_searches_reach_no_model(here, reranking):
    here.set(DEPLOYS)
    here.set(TICKET)
    assert here.ids(DEPLOYS) == [1, 2]
    assert reranking.requests == []


@pytest.mark.parametrize("rewrite", [False, True])
def test_pages_add_up_to_the_whole_ranking(here, reranking, rewrite):
    entries(here, 75)
    here.move(read_only=True)
    reranking.answer = {"queries": ["step70x", "step3x deploy"]}
    whole = ids(search(here, "deploy", rewrite, limit=100))
    pages = [search(here, "deploy", rewrite, limit=13, offset=at) for at in range(0, 75, 13)]
    assert [each for page in pages for each in ids(page)] == whole
    assert len({*whole}) == 75
    lengths = [len(here.show(each).body.content) for each in whole[: limits.REORDERED]]
    assert lengths == sorted(lengths, reverse=True)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("rewrite", [False, True])
def test_a_correction_still_leads_what_it_corrects(here, reranking, paired, rewrite):
    old = here.set("We use npm as the package manager", mode="global")
    new = here.set(
        "We moved from npm to pnpm as the package manager", mode="global" if paired else "workspace"
    )
    assert bool(here.show(old).maybe_replaced_by) == paired
    reranking.relevance = lambda text: -len(text)
    reranking.answer = {"queries": ["We use npm as the package manager"]}
    assert ids(search(here, "moved to pnpm as package manager", rewrite)) == [new, old]


def test_a_negative_tag_still_demotes(here, reranking):
    here.set(DEPLOYS)
    here.set(TICKET, "old")
    assert ids(search(here, "deploys", negative_tags=["old"])) == [1, 2]


def test_no_credential_is_sent_and_no_lock_is_held(here, reranking):
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2] * 30)
    edge = "-----{} PRIVATE KEY-----"
    key = f"Deploys use\n{edge.format('BEGIN')}\n{body}\n{edge.format('END')}"
    here.set(key, allow_secrets=True)
    here.set(DEPLOYS, expires=("usage", "5"))

    def take_the_write_lock(text):
        other = sqlite3.connect(here.path, timeout=0)
        other.execute("BEGIN IMMEDIATE")
        other.close()
        return 0

    reranking.relevance = take_the_write_lock
    found = search(here, "deploys to postgres://app:hunter2secret@db " + body[:16].lower())
    assert (len(found.hits), found.notices) == (2, [])
    assert not any(secret in str(reranking.requests) for secret in ("hunter2", body[:16]))


def results(*pairs):
    listed = ", ".join(f'{{"index": {at}, "relevance_score": {score}}}' for at, score in pairs)
    return f'{{"results": [{listed}]}}'.encode()


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        ([429, 429], "HTTP 429"),
        ([500, 500], "HTTP 500"),
        ([b""], "a score for each text"),
        ([b"<html>"], "a score for each text"),
        ([results()], "a score for each text"),
        ([results((1, 1), (1, 0))], "a score for each text"),
        ([results((-1, 1), (0, 0))], "a score for each text"),
        ([results((1, 1), (2, 0))], "a score for each text"),
        ([results((1, "NaN"), (0, 0))], "a score for each text"),
        ([results((1, "1e999"), (0, 0))], "a score for each text"),
    ],
)
def test_search_answers_as_usual_if_the_reranker_fails(here, reranking, faults, cause):
    here.set(DEPLOYS)
    here.set(TICKET)
    reranking.faults = faults
    found = search(here, DEPLOYS)
    assert ids(found) == [1, 2]
    assert cause in found.notices[0]


@pytest.mark.parametrize("fault", ["silence", "trickle"])
def test_a_slow_failure_is_not_waited_for_by_the_next_process(here, reranking, monkeypatch, fault):
    here.set(DEPLOYS)
    here.set(TICKET)
    reranking.faults = [fault]
    with monkeypatch.context() as hurried:
        hurried.setattr(reranker, "TIMEOUT_SECONDS", 0.2)
        hurried.setattr(reranker, "SLOW_FAILURE_SECONDS", 0.1)
        assert "timed out" in search(here, DEPLOYS).notices[0]
    monkeypatch.setattr("memories.reranker._reranker_at", reranker.Reranker)  # Nothing is kept.
    reranking.requests.clear()
    assert ("timed out" in search(here, DEPLOYS).notices[0], reranking.requests) == (True, [])
    monkeypatch.setattr(reranker, "PAUSE_SECONDS", 0)
    assert ids(search(here, DEPLOYS)) == [2, 1]


def test_a_reply_with_a_notice_fits_its_budget(here, reranking):
    entries(here, 5)
    reranking.faults = [403]
    for tokens in range(150, 250, 10):
        found = tool_arguments.get(
            here.store, here.caller, {"query": "deploy", "max_tokens": tokens}
        )
        assert "HTTP 403" in found.notices[0]
        assert len(compact(found_json(found))) <= 4 * tokens


def test_a_store_takes_only_so_many_rewordings(here):
    with pytest.raises(InvalidError, match="up to 3 rewordings"):
        here.search("deploys", rewordings=["a"] * 4)


def test_a_server_that_lacks_the_fields_answers_as_usual(here, reranking, monkeypatch):
    here.set(DEPLOYS)
    here.set(TICKET)
    usual = here.store.search

    def as_release_0_4(caller, query):
        if query != replace(query, order=(), rewordings=()):
            raise InvalidError("The query is not in the form that mii-memory writes.")
        return usual(caller, query)

    monkeypatch.setattr(here.store, "search", as_release_0_4)
    found = search(here, DEPLOYS)
    assert (ids(found), found.notices) == ([1, 2], [assisted_search.OLD_SERVER])


def test_doctor_tries_both(cli, mock_llm):
    mock_llm.answer = {"ok": True}
    env = mock_llm.env | mock_llm.rerank_env | {"MII_MEMORY_RERANK_KEY": "the-wrong-key"}
    done = cli.run("doctor", env=env)
    checks = {each["check"]: each for each in map(json.loads, done.stdout.splitlines())}
    assert (checks["llm"]["ok"], checks["reranker"]["ok"]) == (True, False)
    assert "HTTP 401" in checks["reranker"]["detail"]
    assert "the-wrong-key" not in done.stdout
