"""Every route, tool and admin page, as everyone. A new one fails here until it has a row."""

import itertools
import json
import re
from dataclasses import replace

from django.urls import get_resolver

from alerts.models import Alert
from mcp_bridge.tools import TOOLS
from memories.callers.store import OPERATIONS
from memories.models import Ledger, Pair, Plan, Tag
from memories.operations import stale
from miimemory.web.api import api
from teams import members, tokens
from teams.models import Member, Token
from tests.serving import SharedMcp

ANYONE = {"anonymous", "revoked", "reader", "agent", "writer", "admin", "proposer"}
MEMBERS = ANYONE - {"anonymous", "revoked", "proposer"}
WRITERS, PEOPLE, ADMIN = MEMBERS - {"reader"}, {"writer", "admin"}, {"admin"}
ADDERS = WRITERS | {"proposer"}
HIDDEN = "zanzibar"
FORM = {"content": "New {n}", "tags": "a", "mode": "workspace"}
NEW = {"content": "New {n}", "tags": ["a"]}
LINES = b'{"content": "Imported {n}", "tags": ["a"]}'


def reads(who, *paths):
    return [("GET", path, None, who, False) for path in paths]


def writes(who, *calls):
    return [(*call[0].split(), call[1], who, True) for call in calls]


def rpc(who, changes, **operations):
    return [("POST", f"/rpc/{k}", {"arguments": v}, who, changes) for k, v in operations.items()]


def tools(who, changes, **calls):
    sent = ({"name": name, "arguments": arguments} for name, arguments in calls.items())
    frame = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    return [("POST", "/mcp", frame | {"params": each}, who, changes) for each in sent]


def admin_pages(table, key):
    root = f"/admin/{table}"
    return reads(MEMBERS, f"{root}/", f"{root}/{key}/", f"{root}/{key}/change/")


ID = {"memory_id": "{id}"}
PAIR = {"newer": "{id}", "older": "{id}", "newer_version": "1", "older_version": "1"}
NO_FILES = stale.digest([])
MOVE = {
    "arguments": {"old": "{workspace}", "new": "."},
    "answers": [{"question": {"kind": "workspace", "path": "."}, "found": ["elsewhere"]}],
}
WALK = [
    *reads(ANYONE, "/healthz", "/sign-in"),
    *reads(MEMBERS, "/", "/?text=island&state=all", "/index.html"),
    *reads(MEMBERS, "/memories/{id}", "/overview", "/review", "/context", "/past", "/log"),
    *reads(MEMBERS, "/retention", "/transfer", "/tags", "/alerts", "/admin", "/admin/"),
    *reads(MEMBERS, "/admin/memories/", "/admin/jsi18n/", "/api/docs", "/api/openapi.json"),
    *reads(MEMBERS, "/api/memories?state=all", "/api/memories/{id}", "/api/memories/{id}/history"),
    *reads(MEMBERS, "/api/memories/{id}/related", "/api/context", "/api/review", "/api/log"),
    *reads(MEMBERS, "/api/tags", "/api/alerts", "/api/status", "/api/export", "/api/events"),
    *reads(MEMBERS, "/memories/{id}/promote"),
    *reads(MEMBERS, "/conflicts", "/api/conflicts", "/needs", "/needs?kind=conflicts"),
    *reads(set(), "/api/", "/project", "/admin/nothing", "/admin/auth/user/"),
    *reads(set(), *(f"/admin/memories/{each}/add/" for each in ("tag", "expiration", "event"))),
    *reads(set(), "/admin/memories/event/1/delete/"),
    *reads(set(), "/conversations", "/conversations?text=island", "/conversations/show"),
    *reads(set(), "/conversations/keep", "/conversations/forget"),
    *reads(set(), "/given"),
    ("POST", "/given", {}, set(), False),
    *reads(MEMBERS, "/first-steps"),
    ("POST", "/conversations/keep", FORM, set(), False),
    ("POST", "/conversations/forget", {}, set(), False),
    *reads(MEMBERS - {"agent"}, "/team"),
    *reads(ADMIN, "/log/verify", "/api/log/verify", "/retention/{plan}"),
    *reads(ADMIN, "/api/retention/plans/{plan}"),
    *admin_pages("memories/memory", "{id}"),
    *admin_pages("memories/tag", "{tag_id}"),
    *admin_pages("memories/expiration", "{id}"),
    *admin_pages("memories/event", "{event}"),
    *admin_pages("alerts/alert", "{alert}"),
    ("POST", "/sign-out", {}, MEMBERS, False),
    ("POST", "/api/memories/search", {"query": "island", "mode": "all"}, MEMBERS, False),
    *writes(
        WRITERS,
        ("POST /memories/new", FORM),
        ("POST /memories/{id}/edit", FORM),
        ("POST /memories/change", {"id": "{id}", "action": "forget"}),
        ("POST /tags", {"tag": "{tag}", "to": "t{n}"}),
        ("POST /transfer", LINES),
        ("POST /admin/memories/memory/add/", FORM),
        ("POST /admin/memories/memory/{id}/change/", FORM),
        ("POST /admin/memories/memory/{id}/delete/", {"post": "yes"}),
        ("POST /admin/memories/tag/{tag_id}/change/", {"name": "t{n}"}),
        ("POST /admin/memories/tag/{tag_id}/delete/", {"post": "yes"}),
        ("POST /admin/memories/expiration/{id}/delete/", {"post": "yes"}),
        ("POST /admin/alerts/alert/add/", {"session": "s", "content": "Go"}),
        ("POST /admin/alerts/alert/{alert}/delete/", {"post": "yes"}),
        ("PATCH /api/memories/{id}", NEW),
        ("DELETE /api/memories/{id}", {}),
        ("POST /api/memories/{forgotten}/restore", {}),
        *((f"POST /api/memories/{{id}}/{e}", {}) for e in ("promote", "confirm", "dispute")),
        ("POST /api/memories/{id}/invalidate", {}),
        ("POST /needs", {"id": "{id}", "version": "1", "action": "invalidate", "files": NO_FILES}),
        ("POST /conflicts", PAIR | {"keep": "both"}),
        ("POST /conflicts", PAIR | {"keep": "newer"}),
        ("POST /api/conflicts/keep", {"ids": ["{id}", "{id}"]}),
        ("POST /api/tags/rename", {"tags": "{tag}", "to": "t{n}"}),
        ("POST /api/alerts", {"content": "Go"}),
        ("POST /api/alerts/take?{alert}", {}),
        ("POST /api/import", LINES),
    ),
    *writes(ADDERS, ("POST /api/memories", NEW)),
    *writes(
        PEOPLE,
        ("POST /review", {"id": "{candidate}", "version": "1"}),
        ("POST /api/memories/{id}/anchor", {}),
        ("POST /api/memories/{anchor}/unanchor", {}),
        ("POST /api/review/{candidate}/accept", {}),
        ("POST /api/review/{candidate}/reject", {}),
    ),
    *writes(
        ADMIN,
        ("POST /api/memories/{id}/purge", {}),
        ("POST /retention", {"amount": "9999", "unit": "count"}),
        ("POST /retention/{plan}", {}),
        ("POST /api/retention/plans", {"max_count": 9999}),
        ("POST /api/retention/plans/{plan}/apply", {}),
        ("POST /api/retention/plans/{applied}/undo", {}),
        ("POST /team", {"action": "add", "name": "m{n}", "role": "admin"}),
        ("POST /team", {"action": "remove", "name": "{member}"}),
        ("POST /team", {"action": "create", "name": "dee"}),
        ("POST /team", {"action": "revoke", "id": "{token}"}),
    ),
    *rpc(MEMBERS, False, show=ID, revisions=ID, search={"query": {"text": "island"}}, status={}),
    *rpc(MEMBERS, False, context={"max_characters": 9999}, tags={"scope": {}, "text": None}),
    *rpc(MEMBERS, False, pending={"limit": 9, "offset": 0}, events={"after": 0, "limit": 999}),
    *rpc(MEMBERS, False, covering={"paths": ["island.py"]}, claim={"ids": [1]}),
    *rpc(MEMBERS, False, conflicts={"scope": {}}),
    *rpc(WRITERS, True, keep_both={"first_id": "{id}", "second_id": "{id}"}),
    *rpc(MEMBERS, False, workspaces={}, tagged={"tag": "a"}),
    *rpc(MEMBERS, False, recurring={}, threshold={}),
    # Without vectors these two refuse everyone. test_store_upkeep.py tries them with the model.
    *rpc(set(), False, sample_pairs={}, calibrate={"labels": []}),
    *rpc(ADMIN, False, reset_threshold={}),
    ("POST", "/rpc/move_workspace", MOVE, ADMIN, True),
    *rpc(MEMBERS, False, relevant={"prompt": {"text": "island"}, "least": 0, "limit": 9}),
    *rpc(ADMIN, False, verify={"head": None}, show_plan={"plan_id": "{plan}"}),
    *rpc(ADDERS, True, save={"draft": NEW}),
    *rpc(WRITERS, True, save={"draft": NEW | {"supersedes": "{id}", "mode": "workspace"}}),
    *rpc(WRITERS, True, edit=ID | {"draft": NEW}, act=ID | {"action": "forget"}),
    *rpc(WRITERS, True, set_alert={"session": "s", "content": "Go"}, take_alerts={"session": "s"}),
    *rpc(WRITERS, False, peek_alerts={"session": "default"}),
    *rpc(WRITERS, True, clear_alerts={"receipts": [{"uuid": "{alert_uuid}"}]}),
    *rpc(WRITERS, True, hand_on_alerts={"earlier": "{alert_session}", "session": "next"}),
    *rpc(PEOPLE, True, accept={"memory_id": "{candidate}", "draft": {}}),
    *rpc(PEOPLE, True, reject={"memory_id": "{candidate}"}),
    *rpc(ADMIN, True, purge=ID, plan={"budget": {"policy": "fifo", "max_count": 9999}}),
    *rpc(ADMIN, True, apply_plan={"plan_id": "{plan}"}, undo_plan={"plan_id": "{applied}"}),
    *tools(MEMBERS, False, memory_get={"query": "island", "mode": "all"}, memory_context={}),
    *tools(MEMBERS, False, memory_status={}, list_tags={"mode": "all"}),
    *tools(MEMBERS, False, memory_get={"ids": ["{id}"]}),
    *tools(ADDERS, True, memory_set=NEW),
    *tools(WRITERS, True, memory_update={"id": "{id}", "action": "forget"}),
    *tools(WRITERS, True, alert_set={"content": "Go"}, alerts_get={}),
]


def patterns(resolver, prefix=""):
    for each in resolver.url_patterns:
        route = resolver._join_route(prefix, str(each.pattern))
        yield from patterns(each, route) if hasattr(each, "url_patterns") else [route]


def test_the_walk_leaves_nothing_out():
    paths = [re.sub(r"\{\w+\}", "1", path.partition("?")[0]) for _, path, *_ in WALK]
    assert {*patterns(get_resolver())} == {get_resolver().resolve(each).route for each in paths}
    assert {each[5:] for each in paths if each.startswith("/rpc/")} == {*OPERATIONS}
    assert {body["params"]["name"] for _, path, body, *_ in WALK if path == "/mcp"} == {*TOOLS}
    schema = api.get_openapi_schema(path_prefix="/api/")["paths"]
    offered = {
        (verb.upper(), path.replace("{id}", "1")) for path in schema for verb in schema[path]
    }
    assert offered <= {*zip((row[0] for row in WALK), paths, strict=True)}


class Things:
    """Makes what a row needs. The memories are those of dee, who walks nowhere."""

    def __init__(self, team):
        self.team, self.here, self.numbers = team, team.here, itertools.count()
        self.callers = {name: team.become(name).caller for name in ("ana", "ben", "cy", "dee")}

    def make(self, name, member, visibility):
        here, n = self.here, next(self.numbers)
        here.caller = self.callers["ana" if name in {"plan", "applied"} else "dee"]
        if name in {"plan", "applied"}:
            plan = here.plan("fifo", max_count=9999).id
            return here.store.apply_plan(here.caller, plan).id if name == "applied" else plan
        if name.startswith("alert"):
            here.caller = replace(self.callers[member], read_only=False)
            session = f"s{n}" if name == "alert_session" else "default"
            made = Alert.objects.get(id=here.store.set_alert(here.caller, session, "Mine"))
            return {"alert": made.id, "alert_uuid": str(made.uuid), "alert_session": session}[name]
        if name == "workspace":
            here.set("Far away", mode="workspace", mode_ref=f"w{n}", visibility=visibility)
            return f"w{n}"
        if name == "member":
            return members.add(self.team.operator, f"m{n}", "reader").name
        if name == "token":
            return tokens.create(self.team.operator, "dee", tokens.Terms())[0].id
        return n if name == "n" else self.memory(name, n, visibility)

    def memory(self, name, n, visibility):
        here, tag = self.here, f"{HIDDEN}{n}" if visibility == "private" else f"tag{n}"
        fields = {"mode": "workspace", "visibility": visibility, "expires": ("time", "1d")}
        made = here.set(
            f"An island, in island.py: {tag}", tag, "a", propose=name == "candidate", **fields
        )
        if name in {"forgotten", "anchor"}:
            here.act(made, {"forgotten": "forget"}.get(name, name))
        found = {"tag": tag, "tag_id": Tag.objects.get(name=tag).id}
        return (found | {"event": Ledger.objects.get().events}).get(name, made)

    def fill(self, value, *arguments):
        def made(found):
            thing = self.make(found[2], *arguments)
            return json.dumps(thing) if found[1] and found[3] else f"{found[1]}{thing}{found[3]}"

        text = value.decode() if isinstance(value, bytes) else json.dumps(value)
        text = re.sub(r'("?)\{(\w+)\}("?)', made, text)
        return text.encode() if isinstance(value, bytes) else json.loads(text)


def state():
    alerts = [*Alert.objects.values_list("id", "session")]
    roles = Member.objects.order_by("id").values_list("role", "is_active")
    rest = [*Plan.objects.order_by("id").values_list(), *roles]
    known = [*Token.objects.order_by("id").values_list("id", "revoked_at")]
    return Ledger.objects.get().head, alerts, rest, known, Pair.objects.count()


def send(client, method, path, body):
    """The status and the text, with a tool's error as a 400."""
    if path == "/api/events":
        with client.stream(method, path) as response:
            return response.status_code, "" if response.is_success else response.read().decode()
    machine = path.startswith(("/api/", "/rpc/", "/mcp"))
    sent = (
        {"files": {"file": body}}
        if isinstance(body, bytes)
        else {"json" if machine else "data": body}
    )
    response = client.request(method, path, **sent)
    failed = path == "/mcp" and '"isError":true' in response.text
    return 400 if failed else response.status_code, response.text


def test_each_may_do_what_their_role_allows_and_sees_nothing_private(team, settings):
    settings.EMBEDDINGS = "none"
    members.add(team.operator, "dee", "writer")
    team.serve(MII_MEMORY_EMBEDDINGS="none")
    things, revoked = Things(team), team.token("ana")
    tokens.revoke(team.operator, revoked)
    walkers = {
        "anonymous": ("ben", None),
        "revoked": ("ana", revoked),
        "reader": ("cy", team.token("cy")),
        "agent": ("ana", team.token("ana", agent=True)),
        "writer": ("ben", team.token("ben")),
        "admin": ("ana", team.token("ana")),
        "proposer": ("ana", team.token("ana", propose_only=True)),
    }
    things.make("id", "", "private")
    team.here.store.set_alert(team.here.caller, "default", HIDDEN)
    faults = []
    for who, (member, token) in walkers.items():
        client = team.http(token, Accept="application/json, text/event-stream")
        client.get("/sign-in")
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        client.headers["Referer"] = team.server.url
        for method, template, shape, allowed, changes in WALK:
            of_a_memory = re.search(
                r"\{(id|tag|tag_id|event|forg\w+|anchor|cand\w+|workspace)\}", f"{template}{shape}"
            )
            for visibility in ("team", "private") if of_a_memory and who in MEMBERS else ("team",):
                if "alerts_get" in str(shape):
                    things.make("alert", member, visibility)
                path, body = (things.fill(each, member, visibility) for each in (template, shape))
                before = state()
                status, text = send(client, method, path, body)
                changed, may = state() != before, who in allowed and visibility == "team"
                if may:
                    right = status < 400 and changed == changes
                elif who in MEMBERS:
                    # A page may show its refusal as a note on the next one.
                    shown = not path.startswith(("/api/", "/rpc/", "/mcp")) and status < 400
                    right = not changed and (
                        400 <= status < 500 or (shown and (changes or status == 302))
                    )
                elif who == "proposer":
                    right = not changed and status in {400, 403} and "can only propose" in text
                else:
                    right = not changed and status == 401
                if not right or (HIDDEN in text and HIDDEN not in str(body)):
                    faults.append((who, visibility, method, path, status, changed, HIDDEN in text))
    assert faults == []


def test_the_shared_mcp_server_lets_in_only_its_own_token_and_from_no_other_site(team):
    team.become("ben").set(f"An island: {HIDDEN}")
    team.become("ben").set("An island for all", visibility="team")
    server = SharedMcp(team.cli, env={"MII_MEMORY_EMBEDDINGS": "none"})
    found = server.call("memory_get", query="island", mode="all")
    assert ("for all" in found, HIDDEN in found) == (True, False)

    members_tokens = [team.token("ana"), team.token("ana", propose_only=True)]
    refused = [
        *(({"Authorization": f"Bearer {each}"}, 401) for each in ("wrong", *members_tokens)),
        ({"Authorization": ""}, 401),
        ({"Host": "other.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ]
    session = server.session()
    for method, (headers, status) in itertools.product(("POST", "GET", "DELETE"), refused):
        assert (
            server.http.request(method, server.url, headers=session | headers).status_code == status
        )
    for path in ("/", "/api/memories", "/rpc/search", "/admin/"):
        assert server.http.get(server.url.removesuffix("/mcp") + path).status_code == 404
    assert server.http.delete(server.url, headers=session).status_code == 200


def test_the_shared_mcp_server_gives_a_members_token_no_more_rights(team):
    team.serve(MII_MEMORY_EMBEDDINGS="none")
    env = team.env("ben", read_only=True)
    directly = {"MII_MEMORY_TOKEN": env["MII_MEMORY_TOKEN"], "MII_MEMORY_EMBEDDINGS": "none"}
    assert "is a member's token" in team.cli.error("mcp", "--http", "--port=0", env=directly)
    through_server = SharedMcp(team.cli, env=env)
    assert "may only read" in through_server.call("memory_set", content="New", tags=["a"])
