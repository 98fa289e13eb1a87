import time

from conversations.index import indexing, location
from tests import support
from tests.support import bare

MOST_LOOKS = 600
"""A tenth of a second apart. It only keeps a failing test from waiting for ever."""


def test_an_agent_searches_and_reads_once_the_user_allows_it(cli, claude):
    talk = claude.start(cli.folder).user("Deploys go out on Tuesdays").assistant("Noted.")
    agent = cli.server()
    before = agent.call("search_conversations", query="deploys")
    assert before["hits"] == []
    assert "conversations index" in before["notice"]

    cli("conversations", "index")
    found = agent.call("search_conversations", query="when do we release?", file="", turn="")
    assert found.keys() == {"hits"}
    hit = found["hits"][0]
    assert list(hit) == ["conversation", "turn", "client", "at", "role", "text"]
    around = agent.call("search_conversations", conversation=talk.key, turn=hit["turn"])
    assert [each["role"] for each in around["hits"]] == ["user", "assistant"]
    assert "conversation" in agent.call("search_conversations", turn=hit["turn"])["error"]
    assert "query" in agent.call("search_conversations")["error"]


def test_the_tool_needs_no_store(cli, claude):
    claude.start(cli.folder).user("Deploys go out on Tuesdays")
    cli("conversations", "index")
    unusable = cli.folder / "not-a-store"
    unusable.write_text("Not a database, and long enough to be taken for none.\n" * 20)
    calls = [bare("memory_status"), bare("search_conversations", query="deploys")]
    status, found = cli.pipe(*calls, env={"MII_MEMORY_DB": str(unusable)})
    assert "error" in status
    assert len(found["hits"]) == 1


def test_an_idle_server_makes_the_missing_vectors(here, cli, claude):
    claude.start(here.folder).user("Deploys go out on Tuesdays")
    indexing.index(here.caller)
    waiting = "SELECT id FROM memories_passage WHERE vector IS NULL"
    assert support.sql(location.file(), waiting)
    cli.server()
    for _ in range(MOST_LOOKS):
        if not support.sql(location.file(), waiting):
            break
        time.sleep(0.1)
    assert not support.sql(location.file(), waiting)


def test_a_person_searches_and_reads_with_the_command(cli, claude):
    talk = claude.start(cli.folder).user("Deploys go out\non \x1b[2JTuesdays").edit("ship.sh")
    cli("conversations", "index")
    [hit] = cli("conversations", "search", "--limit", "1", "deploys")
    assert (hit["conversation"], hit["role"]) == (talk.key, "user")
    assert [each["role"] for each in cli("conversations", "show", talk.key)] == ["user", "edit"]
    assert cli("conversations", "search", "--file", "ship.sh")[0]["text"] == "ship.sh"
    shown = cli.run("conversations", "search", "deploys", "--pretty").stdout
    assert shown.startswith("user, ")
    assert "in claude\n    Deploys go out\n" in shown
    assert f"conversations show {talk.key} --turn {hit['turn']}" in shown
    assert "\x1b" not in shown
    nothing = cli.run("conversations", "search", "--file", "other.sh", "--pretty")
    assert (nothing.stdout, nothing.stderr[:7]) == ("", "notice:")
