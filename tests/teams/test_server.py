import asyncio
import contextlib
import json
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from benchmarks.serving import reaching
from memories import database
from memories.search import lookups
from teams import members, tokens
from tests.support import DATABASES, assert_sound

PASSWORD = "correct horse battery"


def test_members_and_tokens_from_the_command_line(cli):
    assert cli("member", "add", " Ana ", "--role", "admin")[0]["name"] == "ana"
    assert "too short" in cli.error("member", "add", "b", "--role=reader", "--password", stdin=b"a")
    assert "no member" in cli.error("token", "create", "ben")
    assert "90d" in cli.error("token", "create", "ana", "--expires", "2001-01-01")
    terms = ("--agent", "--workspace", "git@git.test:acme/shop.git", "--expires", "90d")
    [made] = cli("token", "create", "ana", *terms)
    assert made.keys() == {"token"}
    assert made["token"].encode() not in cli.path.read_bytes()
    assert "mii-memory token" in cli.error("set", made["token"], "-t", "a")
    cli("token", "create", "ana", env={"MII_MEMORY_WORKSPACE": "by-accident"})
    assert [each["workspace"] for each in cli("token", "list")] == ["git.test/acme/shop", None]
    assert cli("token", "revoke", "1")[0]["state"] == "revoked"
    cli("member", "remove", "ana")
    assert cli("member", "list") == []
    cli("member", "add", "ana", "--role", "admin")
    assert [each["state"] for each in cli("token", "list")] == ["revoked", "revoked"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_works_over_http_on_two_workers(team, mode):
    headers = {"Authorization": f"Bearer {team.token('ben')}", "X-Mii-Workspace": "shop"}
    team.serve("--workers=2")

    async def story():
        async with (
            httpx2.AsyncClient(headers=headers, **reaching(team.server.url)) as http,
            Client(
                streamable_http_client(f"{team.server.url}/mcp", http_client=http), mode=mode
            ) as client,
        ):
            assert len((await client.list_tools()).tools) == 8
            await client.call_tool(
                "memory_set", {"content": "Use pnpm", "tags": "a", "mode": "workspace"}
            )
            asked = [client.call_tool("memory_get", {"query": "pnpm"}) for _ in range(20)]
            return [json.loads(each.content[0].text) for each in await asyncio.gather(*asked)]

    hits = [each["memories"][0] for each in asyncio.run(story())]
    assert {(hit["author"], hit["written_by"]) for hit in hits} == {("ben", "agent")}


def test_a_login_lasts_until_it_is_ended_and_failures_are_limited(team):
    members.add(team.operator, "ben", "writer", PASSWORD)
    browser, token = team.serve().http(), team.token("cy")
    assert team.post(browser, "/sign-in", name="BEN", password=PASSWORD).status_code == 302
    cookies = dict(browser.cookies)
    made = team.post(browser, "/team", action="create", name="ben", agent="on").text
    assert team.http(re.search(r"mii_\w+", made)[0]).get("/api/status").status_code == 200
    assert "used just now" in re.sub("<.*?>", "", browser.get("/team").text)
    browser.post(
        "/sign-out", headers={"X-CSRFToken": cookies["csrftoken"], "Origin": team.server.url}
    )
    browser.cookies = cookies
    assert browser.get("/").status_code == 401

    browser = team.http()
    team.post(browser, "/sign-in", password=token)
    assert browser.get("/").status_code == 200
    tokens.revoke(team.operator, token)
    assert browser.get("/").status_code == 401
    tries = [team.post(browser, "/sign-in", name="ben", password="wrong") for _ in range(11)]
    assert [each.status_code for each in tries] == [401] * 10 + [429]
    assert 0 < int(tries[-1].headers["Retry-After"]) <= 301


@pytest.mark.direct("the proxy would refuse them itself")
def test_headers_without_an_end_are_refused(team):
    client = team.serve(MII_MEMORY_EMBEDDINGS="none").http()
    # The server may hang up before all is sent.
    with contextlib.suppress(httpx2.TransportError):
        assert client.get("/healthz", headers={"Padding": "a" * (4 << 20)}).status_code == 400
    assert "Invalid HTTP request" in team.server.log.read_text()


def test_one_tokens_limit_holds_up_no_other(team):
    team.serve(MII_MEMORY_RATE_LIMIT=3)
    eager, other = team.http(team.token("ben")), team.http(team.token("ben"))
    replies = [eager.get("/api/tags") for _ in range(4)]
    assert [each.status_code for each in replies] == [200, 200, 200, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 61
    assert other.get("/api/tags").status_code == 200


@DATABASES
def test_a_stream_tells_only_of_what_its_member_sees_and_ends_with_the_token(team):
    client = team.serve().http(team.token("cy"))
    with client.stream("GET", "/api/events") as response:
        events = (line for line in response.iter_lines() if line.startswith("data: "))
        next(events)
        team.become("ben").set("Private")
        team.http(team.token("ben")).get("/api/memories?text=time+for+a+poll")
        shared = team.here.set("Shared", mode="workspace")
        told = json.loads(next(events)[6:])
        assert (told["memory_count"], told["max_memory_id"]) == (1, shared)
        members.remove(team.operator, "cy")
        assert list(events) == []
    assert client.get("/api/status").status_code == 401


@pytest.mark.direct("it plays the proxy itself")
def test_it_works_behind_a_proxy_logs_no_secrets_and_stops_gracefully(team, cli):
    public, token = {"MII_MEMORY_URL": "https://memory.test"}, team.token("ben")
    assert "no issues" in cli.run("check", "--deploy", "--fail-level=WARNING", env=public).stdout
    proxied = {"Host": "memory.test", "X-Forwarded-Proto": "https", "Origin": "https://memory.test"}
    client = team.serve(**public).http(token, **proxied)
    assert (
        client.post("/api/memories", json={"content": "Zanzibar", "tags": "a"}).status_code == 201
    )
    assert "Strict-Transport-Security" in client.get("/api/memories?text=Zanzibar").headers
    assert client.get(f"/Zanzibar/{token}").status_code == 404
    assert "Secure" in client.get("/sign-in").headers["Set-Cookie"]
    assert client.get("/", headers={"Host": "other.test"}).status_code == 400
    assert team.http().get("/").headers["Location"] == "https://memory.test/"
    assert team.http(**proxied).post("/api/import", content=bytes(5 << 20)).status_code == 413

    with client.stream("GET", "/api/events") as response:
        next(lines := response.iter_lines())
        team.server.process.send_signal(signal.SIGTERM)
        list(lines)
    assert team.server.process.wait(15) == 0
    log = team.server.log.read_text()
    assert "ben POST /api/memories 201" in log
    assert not re.search("Zanzibar|mii_", log)


def test_the_explorer_of_a_store_with_members_needs_a_login(team, cli):
    process = cli.start("explorer", "--port=0", "--no-browser", env={"MII_MEMORY_TOKEN": "launch"})
    team.server = SimpleNamespace(url=process.stderr.readline().decode().split()[-1])
    for token, status in ((None, 401), ("launch", 401), (team.token("cy"), 200)):
        assert team.http(token).get("/api/memories").status_code == status


@pytest.mark.stores("postgres")
def test_service_resumes_after_a_worker_and_postgresql_have_crashed(team, postgres):
    client = team.serve().http(team.token("ben"), Connection="close")
    assert client.post("/api/memories", json={"content": "Kept", "tags": "a"}).status_code == 201
    postgres.stop()
    try:
        failed = client.get("/api/memories")
        os.kill(team.server.workers()[0], signal.SIGKILL)
    finally:
        postgres.start()
    assert (failed.status_code, "127.0.0.1" in failed.text) == (503, False)
    assert client.get("/api/memories").json()["memories"][0]["content"] == "Kept"


@pytest.mark.stores("sqlite")
def test_a_worker_that_dies_during_a_health_check_is_replaced_before_that_times_out(team):
    client = team.serve(MII_MEMORY_EMBEDDINGS="none").http(team.token("ben"), Connection="close")
    [worker] = team.server.workers()
    os.kill(worker, signal.SIGSTOP)
    time.sleep(1)  # A check begins every half second, and may take a minute.
    os.kill(worker, signal.SIGKILL)
    assert client.get("/api/status", timeout=45).status_code == 200


@pytest.mark.stores("postgres")
@pytest.mark.direct("a pooler would keep connections that the test has to end")
def test_a_request_waits_for_a_database_that_takes_no_connections_for_a_moment(team, postgres):
    client = team.serve(MII_MEMORY_EMBEDDINGS="none").http(team.token("ben"))
    [(name, own)] = database.execute("SELECT current_database(), pg_backend_pid()")
    with ThreadPoolExecutor(1) as pool:
        postgres.sql("postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        try:
            postgres.sql(
                "postgres",
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                f" WHERE datname = '{name}' AND pid != {own}",
            )
            asking = pool.submit(client.get, "/api/status")
            assert not wait([asking], timeout=0.5).done
        finally:
            postgres.sql("postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert asking.result().status_code == 200


def test_processes_that_start_together_on_postgresql_migrate_once_and_keep_one_chain(postgres, cli):
    url = postgres.create("together")
    options = ("--db", url, "--embeddings", "none")
    with ThreadPoolExecutor(6) as pool:
        made = pool.map(lambda n: cli("set", f"Fact {n}", "-t", "a", *options)[0]["id"], range(6))
        assert sorted(made) == [1, 2, 3, 4, 5, 6]
    assert cli("log", "verify", *options)[0]["events"] == 6

    other = postgres.create("foreign_tables")
    postgres.sql("foreign_tables", "CREATE TABLE orders (id int)")
    assert "another program" in cli.error("status", "--db", other)
    said = cli.error("status", "--db", postgres.url("missing").replace("mii@", "mii:hunter2@"))
    assert ("does not exist" in said, "hunter2" in said) == (True, False)
    assert "pg_dump" in cli.error("backup", "copy.db", *options)


@pytest.mark.stores("postgres")
@pytest.mark.direct("it is slow, and meets no server")
def test_the_graph_finds_candidates_and_a_filter_that_hides_them_falls_back(here, monkeypatch):
    lines = [{"content": f"Invoice {n} was paid"} for n in range(1200)]
    here.load([*lines, *({"content": f"The cat sleeps {n}", "tags": ["x"]} for n in range(500))])
    wanted = here.set("Feline naps are long")
    here.load([{"content": "Dogs bark at night"}])
    for each in range(1201, 1701):
        here.forget(each)
    monkeypatch.setattr(lookups.Postgres, "graph_from", 0)
    scans = "SELECT pg_stat_get_xact_numscans('memories_signs_graph'::regclass)"
    with database.reading():
        database.execute("SET LOCAL enable_seqscan = off")  # which a table this small would get
        here.move(read_only=True)
        assert here.ids("puppies making noise")[0] == wanted + 1
        assert here.ids("the cat sleeps")[0] == wanted
        assert database.execute(scans)[0][0] >= 2
    assert_sound()
