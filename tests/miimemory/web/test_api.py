import json
import subprocess
import sys
from pathlib import Path

from tests.serving import TOKEN, furnish
from tests.support import assert_sound

ROW = [
    *("id", "content", "mode", "mode_ref", "tags", "positive_score", "negative_score"),
    *("usage_count", "metadata", "created_at", "expiration_condition", "expiration_value"),
]
SIGNATURE = ["memory_count", "max_memory_id", "last_updated_at", "alert_count", "max_alert_id"]


def ids(response):
    assert response.status_code == 200, response.text
    return [each["id"] for each in response.json()["memories"]]


def test_the_rust_tools_routes_keep_their_shapes(here, explorer):
    get = explorer.anyone.get
    nothing = dict(zip(SIGNATURE, [0, 0, None, 0, 0], strict=True))
    assert get("/api/memories").json() == {"memories": [], "signature": nothing}
    here.set("Deploys go out on Tuesdays", "deploy", "ci", expires=("usage", "1"))
    here.set("Tabs, not spaces", "style", mode="workspace", mode_ref="elsewhere")
    here.store.set_alert(here.caller, "s", "Look")

    page = get("/api/memories?text=&tag=&mode=&limit=100&offset=")
    assert (ids(page), page.headers["X-Total-Count"]) == ([2, 1], "2")
    assert [list(row) for row in page.json()["memories"]] == [ROW, ROW]
    [found] = get("/api/memories?text=when+do+we+release").json()["memories"]
    assert list(found) == [*ROW, "relevance"]
    assert ids(get("/api/memories?mode=workspace")) == [2]
    assert ids(get("/api/memories?tag=CI&tag=deploy")) == [1]
    assert ids(get("/api/memories?tag=ci&tag=style")) == []
    assert ids(get("/api/memories?limit=1&offset=1")) == [1]
    assert get("/api/tags?filter=sty").json() == {
        "tags": [{"tag": "style", "count": 1}],
        "signature": page.json()["signature"] | {"memory_count": 2, "alert_count": 1},
    }
    assert here.show(1).usage_count == 0


def test_events_follow_other_processes(here, explorer):
    with explorer.anyone.stream(
        "GET", "/api/events?es-meta=x&channel=y", headers={"Last-Event-ID": "?"}
    ) as response:
        assert response.headers["Content-Type"] == "text/event-stream"
        # A keep-alive counts, so that a lost event fails the test instead of hanging it.
        lines = (e for e in response.iter_lines() if e.startswith(("event", "data", ": keep")))
        assert [next(lines), next(lines)] == ["event: ready", "data: {}"]
        for change, counts in [
            (lambda: here.set("One"), (1, 0)),
            (lambda: here.search("one"), (1, 0)),
            (lambda: here.store.set_alert(here.caller, "s", "Look"), (1, 1)),
            (lambda: here.store.purge(here.caller, 1), (0, 1)),
        ]:
            change()
            assert next(lines) == "event: update"
            signature = json.loads(next(lines).removeprefix("data: "))
            assert list(signature) == SIGNATURE
            assert (signature["memory_count"], signature["alert_count"]) == counts


def test_a_memorys_life_matches_the_cli(cli, explorer):
    api = explorer.api
    created = api.post(
        "/api/memories",
        json={"content": "Đà Nẵng → 東京", "tags": "Trip", "metadata": {"a": 1}, "mode": None},
    )
    assert (created.status_code, created.json()) == (201, {"id": 1})
    assert [api.get("/api/memories/1").json()] == cli("memory", "show", "1")
    edited = api.patch("/api/memories/1", json={"tags": ["a"], "version": 1}).json()
    assert (edited["tags"], edited["metadata"], edited["version"]) == (["a"], '{"a":1}', 2)
    assert api.patch("/api/memories/1", json={"tags": ["b"], "version": 1}).status_code == 409
    assert api.post("/api/tags/rename", json={"tags": ["a"], "to": "z"}).json() == {"changed": 1}
    assert api.delete("/api/memories/1").json()["state"] == "forgotten"
    assert ids(api.get("/api/memories?state=forgotten&text=東京")) == [1]
    assert api.post("/api/memories/1/restore").json()["state"] == "live"
    assert [api.get("/api/status").json()] == cli("status", "--json")
    assert api.post("/api/memories/1/purge").json()["state"] == "purged"
    assert api.get("/api/memories/1").status_code == 404
    assert_sound()


def test_search_sees_the_callers_place_and_spends_uses_only_with_the_token(here, explorer):
    here.set("Redis listens on 6380", mode="workspace", mode_ref="café", expires=("usage", "1"))
    search = {"url": "/api/memories/search", "json": {"query": "redis"}}
    there = {"X-Mii-Workspace": "caf%C3%A9"}
    assert ids(explorer.api.post(**search)) == []
    assert ids(explorer.anyone.post(**search, headers=there)) == [1]
    assert ids(explorer.api.post(search["url"], json={"query": "redis", "mode_ref": "café"})) == [1]
    assert ids(explorer.api.post(**search, headers=there)) == []


def test_alerts_are_listed_without_clearing_and_taken_once(explorer):
    api, alert = explorer.api, {"session_ref": "a/b", "content": "Look"}
    assert api.post("/api/alerts", json=alert).json() == {"id": 1}
    assert explorer.anyone.get("/api/alerts").json()["alerts"][0]["content"] == "Look"
    assert "Look" in explorer.anyone.get("/alerts").text
    taken = [api.post("/api/alerts/take", json={"session_ref": "a"}).json() for _ in range(2)]
    assert taken == [{"alerts": [alert]}, {"alerts": []}]


def test_errors_name_their_cause(explorer):
    secret = f"ghp_{'a1B2' * 9}"
    for method, path, body, status, cause in [
        ("POST", "/api/memories", b'{"text":"x","tags":["a"]}', 400, "content. Unknown argument"),
        ("POST", "/api/memories", b'{"content":" ","tags":["a"]}', 400, "content is empty"),
        ("POST", "/api/memories", rb'{"content":"\ud800","tags":["a"]}', 400, "content"),
        ("POST", "/api/memories", f'{{"content":"{secret}","tags":["a"]}}', 400, "content"),
        ("POST", "/api/memories", f'{{"content":"{"x" * 300_000}","tags":["a"]}}', 413, "256 KiB"),
        ("POST", "/api/memories", b"x" * 5_000_000, 413, "4 MiB"),
        ("POST", "/api/memories", iter([b"x" * 1_000_000] * 5), 413, "4 MiB"),
        ("POST", "/api/memories", b"[1]", 400, "JSON object"),
        ("POST", "/api/memories", b"[" * 100_000, 400, "JSON object"),
        ("POST", "/api/memories", b"", 400, "body"),
        ("POST", "/api/memories/search", b'{"query":"x","limit":"many"}', 400, "limit"),
        ("GET", "/api/memories?limit=10001", None, 400, "10,000"),
        ("GET", "/api/memories?mode=far", None, 400, "mode"),
        ("GET", "/api/memories?text=%00", None, 400, "NUL"),
        ("GET", f"/api/memories/{10**30}", None, 404, "no memory"),
        ("GET", "/api/nothing", None, 404, "/api/docs"),
        ("PUT", "/api/memories", None, 405, "POST"),
    ]:
        response = explorer.api.request(method, path, content=body)
        assert (response.status_code, list(response.json())) == (status, ["error"]), cause
        assert cause in response.json()["error"]
        assert secret not in response.text


def test_schemathesis_finds_no_server_error(here, explorer):
    furnish(here)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run"),
        f"{explorer.address}/api/openapi.json",
        *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
        *("--header", f"Authorization: Bearer {TOKEN}", "--exclude-path", "/api/events"),
        *("--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing"),
    ]
    done = subprocess.run(command, cwd=here.folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert_sound()


def test_review_history_and_retention_match_the_cli(cli, explorer):
    api = explorer.api
    for text in ("Port 6380", "Port 6381"):
        api.post("/api/memories", json={"content": text, "tags": "a", "propose": "1" in text})
    assert api.get("/api/review").json()["candidates"] == cli("review", "list")
    assert api.post("/api/review/2/accept").json()["state"] == "live"
    assert api.post("/api/review/2/reject").status_code == 400
    assert api.post("/api/memories/1/dispute").json()["verdict"] == "disputed"
    assert api.get("/api/context").json()["memories"] == cli("context")
    assert api.get("/api/memories/1/related").json()["memories"] == cli("memory", "related", "1")
    plan = api.post("/api/retention/plans", json={"max_bytes": 9}).json()
    assert [each["id"] for each in plan["memories"]] == [1]
    assert api.post("/api/retention/plans/1/apply").json()["state"] == "applied"
    assert [api.get("/api/retention/plans/1").json()] == cli("retention", "show", "1")
    versions = api.get("/api/memories/1/history").json()["versions"]
    assert [{"id": 1, **each} for each in versions] == cli("memory", "history", "1")
    assert api.get("/api/log").json()["events"] == cli("log", "show")
    assert [api.get("/api/log/verify").json()] == cli("log", "verify")
