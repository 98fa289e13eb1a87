"""The steps from an empty store to a working one."""

import html
import re
import shlex

import pytest

from miimemory.explorer import commands
from tests.serving import Explorer
from tests.support import repository


@pytest.fixture
def explorer(cli, claude, monkeypatch):
    """A server on a named store, in a repository, for a user who has set nothing up."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(cli.folder / "config"))
    monkeypatch.setenv("MII_MEMORY_EMBEDDINGS", "none")
    store = cli.folder / "Ana's store.db"
    cli.folder = repository(cli.folder / "shop")
    (cli.folder / "AGENTS.md").write_text("# Deploys\n\nDeploys need a ticket.\n")
    server = Explorer(cli, "--no-browser", "--db", str(store))
    yield server
    assert server.stop() == ""


def standing(explorer, client):
    text = explorer.api.get("/first-steps").text
    return re.search(rf'id="client-{client}".*?class="chip[^>]*>([^<]*)', text)[1]


def test_each_command_works_as_shown_and_its_step_is_then_done(cli, explorer):
    shown = re.findall(r"<pre>(mii-memory .*?)</pre>", explorer.api.get("/").text)
    *steps, first_memory = (shlex.split(html.unescape(each))[1:] for each in shown)
    assert [words[2] for words in steps] == ["setup", "project", "import", "conversations"]
    assert standing(explorer, "claude") == "not connected"
    for done, words in enumerate(steps):
        assert explorer.api.get("/first-steps").text.count(">done<") == done
        cli.run(*words)
    assert explorer.api.get("/first-steps").text.count(">done<") == 4
    assert standing(explorer, "claude") == "connected"
    cli.run(*first_memory)
    assert "on Tuesdays" in explorer.api.get("/api/memories").text


def test_a_client_of_another_store_or_with_a_broken_config_is_not_connected(cli, explorer):
    cli.run("--db", "other.db", "setup", "--claude")
    (cli.folder / ".cursor").mkdir()
    (cli.folder / ".cursor/mcp.json").write_text('{"mcpServers": {"mii-memory": ')
    assert standing(explorer, "claude") == "uses another store"
    assert standing(explorer, "cursor") == "its config is unreadable"
    assert ">done<" not in explorer.api.get("/first-steps").text


def test_a_projects_own_store_is_named_until_it_is_taken_in(cli, explorer):
    cli("set", "Deploys need a ticket", "-t", "deploy")
    assert "has a store of its own" in explorer.api.get("/first-steps").text
    cli("--db", "../Ana's store.db", "setup", "--claude", "--import")
    assert "has a store of its own" not in explorer.api.get("/first-steps").text
    assert standing(explorer, "claude") == "connected"


def test_without_the_launch_token_the_steps_say_nothing_of_the_machine(explorer):
    for path in ("/", "/first-steps"):
        text = explorer.anyone.get(path).text
        assert "Sign in to see the first steps" in text
        assert not re.search("AGENTS|conversation|not connected", text)


@pytest.mark.parametrize("url", ["postgres://ana:secret@db/m", "postgres://db/m?password=secret"])
def test_no_command_shows_a_password(settings, url):
    settings.STORE = url
    assert commands.program(url) == 'mii-memory --db "$MII_MEMORY_DB"'
