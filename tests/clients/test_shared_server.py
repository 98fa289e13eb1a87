"""The real Claude Code as a client of `mcp --http`."""

from tests.clients.agents import Claude
from tests.serving import SharedMcp


def test_each_conversation_of_claude_code_has_a_session_of_its_own(user, cli):
    server, claude = SharedMcp(cli), Claude(user)
    user.run(
        *(
            "claude",
            "mcp",
            "add",
            "--scope",
            "user",
            "--transport",
            "http",
            "mii-memory",
            server.url,
        ),
        *("--header", f"Authorization: Bearer {server.token}"),
        *("--header", "X-Mii-Workspace: ${PWD}"),
    )
    user.environment["PWD"] = str(user.project)
    first = claude.talk(
        "Take notes",
        claude.our_tool("memory_set", content="Ours", tags=["lasting"], mode="workspace"),
        claude.our_tool("memory_set", content="Mine", tags=["passing"], mode="session"),
        claude.our_tool("list_tags"),
    )
    second = claude.talk("What is known?", claude.our_tool("memory_get", query=""))
    assert first.count("passing") == 2
    assert ("lasting" in second, "passing" in second) == (True, False)
    [stored] = cli("get", "Ours", "--mode", "workspace", "--workspace", str(user.project))
    assert stored["content"] == "Ours"
