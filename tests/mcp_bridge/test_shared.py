"""`mcp --http`, as the SDK's own client sees it. tests/teams/test_permissions.py has its guards."""

import asyncio
import contextlib
import json
import signal

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types.version import LATEST_HANDSHAKE_VERSION, LATEST_PROTOCOL_VERSION

from memories import limits
from tests.mcp_bridge.test_client import call
from tests.serving import TOKEN, SharedMcp
from tests.support import git, repository, wait_until

KEYWORDS_ONLY = {"MII_MEMORY_EMBEDDINGS": "none"}


@contextlib.asynccontextmanager
async def connect(server, mode="auto", **named):
    headers = {f"X-Mii-{name}": str(value) for name, value in named.items()}
    headers["Authorization"] = f"Bearer {server.token}"
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=120) as http,
        Client(streamable_http_client(server.url, http_client=http), mode=mode) as client,
    ):
        yield client


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def project(folder, function):
    repository(folder)
    (folder / "main.py").write_text(f"def {function}():\n    return 1\n")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def test_clients_of_every_revision_share_the_store_and_keep_their_own_sessions(cli):
    server = SharedMcp(cli, env={"MII_MEMORY_SESSION": "the-operators"})

    async def work(client, name):
        await call(client, "memory_set", content=f"I am {name}", tags=[name], mode="session")
        await call(client, "alert_set", content=name)

    async def story():
        async with (
            connect(server, "legacy") as old,
            connect(server) as steered,
            connect(server, session="one") as new,
            connect(server, LATEST_PROTOCOL_VERSION, session="two") as pinned,
        ):
            clients = {"old": old, "steered": steered, "new": new, "pinned": pinned}
            assert steered.protocol_version == LATEST_HANDSHAKE_VERSION
            assert new.protocol_version == LATEST_PROTOCOL_VERSION
            await asyncio.gather(*(work(client, name) for name, client in clients.items()))
            await call(old, "memory_set", content="The user prefers tabs", tags=["style"])
            for name, client in clients.items():
                tags = (await call(client, "list_tags"))["tags"]
                assert {each["tag"] for each in tags} == {name, "style"}
                [alert] = (await call(client, "alerts_get"))["alerts"]
                assert alert["content"] == name
                assert await call(client, "alerts_get") == {"alerts": []}

        async with connect(server, "legacy", session="one") as again:
            assert (await call(again, "list_tags", mode="session"))["tags"][0]["tag"] == "new"
        async with connect(server, LATEST_PROTOCOL_VERSION) as nameless:
            [hit] = (await call(nameless, "memory_get", query="indentation"))["memories"]
            assert (hit["tags"], hit["written_by"]) == (["style"], "agent")
            assert "X-Mii-Session" in await refusal(nameless, "alert_set", content="Go")
            fields = {"content": "Mine", "tags": ["a"], "mode": "Session"}
            assert "X-Mii-Session" in await refusal(nameless, "memory_set", **fields)

    asyncio.run(story())


def test_each_client_gets_the_knowledge_of_the_folder_that_it_names(cli):
    blog = project(cli.folder / "blog", "publish")
    cli.folder = project(cli.folder / "shop", "checkout")
    server = SharedMcp(cli, env=KEYWORDS_ONLY)

    async def story():
        async with connect(server) as one, connect(server, workspace=blog, session="s") as two:
            assert len((await one.list_tools()).tools) == 15
            assert "check_gate" in one.instructions
            for client, own, other in ((one, "checkout", "publish"), (two, "publish", "checkout")):
                await call(client, "analyze_project")
                await call(client, "memory_set", content=own, tags=[own], mode="workspace")
                read = await client.read_resource("mii-memory://project/symbols")
                prompt = await client.get_prompt("build_context", {"task": f"Change {own}"})
                tags = json.dumps(await call(client, "list_tags"))
                for text in (read.contents[0].text, prompt.messages[0].content.text, tags):
                    assert own in text
                    assert other not in text
                assert "main.py" in prompt.messages[0].content.text
                said = await call(client, "search_conversations", query=own)
                assert "conversations index" in said["notice"]
        async with connect(server, workspace=blog / "missing") as lost:
            assert "names no folder" in await refusal(lost, "memory_status")

    asyncio.run(story())


def test_a_server_for_one_workspace_serves_no_other(cli):
    shop, blog = repository(cli.folder / "shop"), repository(cli.folder / "blog")
    server = SharedMcp(cli, "--workspace", str(shop), env=KEYWORDS_ONLY)

    async def story():
        async with connect(server, workspace=shop) as one, connect(server, workspace=blog) as two:
            assert (await call(one, "memory_status"))["workspace"] == str(shop)
            assert "names another" in await refusal(two, "memory_status")

    asyncio.run(story())


def test_sessions_and_bodies_are_bounded_and_a_session_expires(cli):
    code = (
        "from mcp.server.streamable_http_manager import StreamableHTTPSessionManager as M\n"
        "start = M.__init__\n"
        "def smaller(self, *given, max_sessions, session_idle_timeout, **more):\n"
        "    start(self, *given, max_sessions=1, session_idle_timeout=1, **more)\n"
        "M.__init__ = smaller\n"
    )
    cli.fresh = True
    server = SharedMcp(cli, env=KEYWORDS_ONLY | cli.with_startup_code(code))
    first = server.session()
    with server.http.stream("GET", server.url, headers=first):
        assert server.initialize().status_code == 503
    wait_until(lambda: server.initialize().status_code == 200)
    assert server.http.delete(server.url, headers=first).status_code == 404
    assert (
        server.http.post(server.url, content=b" " * (limits.REQUEST_BYTES + 1)).status_code == 413
    )


@pytest.mark.parametrize(("stop", "token"), [(signal.SIGINT, TOKEN), (signal.SIGTERM, "")])
def test_it_prints_only_a_token_of_its_own_making_and_stops_cleanly(cli, stop, token):
    server = SharedMcp(cli, token=token, env=KEYWORDS_ONLY)
    assert (server.token in server.said) == (not token)
    port = str(httpx2.URL(server.url).port)
    assert f"Port {port} on 127.0.0.1 is in use" in cli.error("mcp", "--http", "--port", port)
    with server.http.stream("GET", server.url, headers=server.session()) as stream:
        assert stream.status_code == 200
        server.process.send_signal(stop)
        assert server.process.communicate(timeout=60) == (b"", b"")
    assert server.process.returncode == 0


@pytest.mark.parametrize("option", ["--host=localhost", "--port=0"])
def test_an_address_needs_http(cli, option):
    assert "need --http" in cli.error("mcp", option, status=2)
