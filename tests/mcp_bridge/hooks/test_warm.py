"""Hooks that a running MCP server answers, and what happens when it cannot."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from django.db import connection

from conversations.index import indexing
from mcp_bridge.hooks import channel, history, state
from memories.operations import by_path
from tests import support
from tests.support import repository, rpc

pytestmark = pytest.mark.skipif(not channel.IS_SUPPORTED, reason="needs Unix sockets")

RULE = "Deploys need a ticket"
ABOUT_A_FILE = "Totals in totals.py are integer cents"
EDIT = {"tool_input": {"file_path": "totals.py"}}

# The installed command, which also says whether it had to load Django.
HOOK = """
import os, sys
from mcp_bridge.hooks import asking, channel, state_files
from miimemory.main import main

def leave(status, leave=os._exit):
    os.write(2, b"alone" if "django" in sys.modules else b"served")
    leave(status)

os._exit = leave
asking.READY_SECONDS = asking.ANSWER_SECONDS = asking.INPUT_SECONDS = 120
{change}
main()
"""
USUAL_PATIENCE = "asking.READY_SECONDS, asking.ANSWER_SECONDS = 0.15, 1"
PATIENT_SERVER = "import socket; socket.socket.settimeout = lambda *_: None"

# Code for a server or a hook, which sends itself a signal around a call of one of its functions.
# A signal for the whole process could reach another thread first, while this one goes on.
SIGNALLING = """
import signal
from mcp_bridge.hooks import channel, state_files

def signalling(function, calls=[]):
    def call(*arguments):
        calls.append(1)
        if (len(calls), "before") == ({count}, "{when}"):
            signal.raise_signal(signal.{signal})
        if (len(calls), "amid") == ({count}, "{when}"):
            arguments[0].sendall(b"\\0\\0\\1\\0half")
            signal.raise_signal(signal.{signal})
        result = function(*arguments)
        if (len(calls), "after") == ({count}, "{when}"):
            signal.raise_signal(signal.{signal})
        return result
    return call

{function} = signalling({function})
"""


@pytest.fixture(autouse=True)
def sockets(monkeypatch, settings):
    """The folder of this test's sockets. The usual temporary one has too long a path."""
    monkeypatch.setenv("MII_MEMORY_EMBEDDINGS", "none")
    settings.EMBEDDINGS = "none"
    with tempfile.TemporaryDirectory() as temporary:
        monkeypatch.setenv("TMPDIR", temporary)
        yield Path(channel.folder())


def serving(cli, *arguments, **options):
    server = cli.server(*arguments, **options)
    server.send(rpc(1, "ping"))
    server.read()
    return server


def start_hook(cli, event, *arguments, env=None, cwd=None, change="", **payload):
    process = subprocess.Popen(
        [sys.executable, "-c", HOOK.format(change=change), "hook", event, *arguments],
        env=cli.environment(env),
        cwd=cwd or cli.folder,
        text=True,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
    )
    cli.callback(support.end, process)
    process.stdin.write(json.dumps({"session_id": "one", **payload}))
    process.stdin.close()
    return process


def result_of(process):
    """Who did the work, and what was printed."""
    printed, said = process.stdout.read(), process.stderr.read()
    assert process.wait() == 0
    return said, printed


def hook(cli, event, *arguments, **options):
    return result_of(start_hook(cli, event, *arguments, **options))


def gives(result, text):
    who, printed = result
    return who, printed.count(text)


@support.STORES
def test_a_server_gives_the_answers_of_a_hook_alone(here, cli, monkeypatch, settings):
    monkeypatch.delenv("MII_MEMORY_EMBEDDINGS")
    settings.EMBEDDINGS = ""
    here.set(RULE, kind="rule")
    here.set(ABOUT_A_FILE)
    here.set("Tests need Redis on port 6380")
    by_path.protect(here.store, here.caller, "frozen.py", "It is audited")
    calls = [
        (["pre-edit"], EDIT, ABOUT_A_FILE),
        (["pre-edit", "--client", "cursor"], {"tool_input": {"path": "frozen.py"}}, "audited"),
        (["prompt", "--client=gemini"], {"prompt": "Which port does Redis use in tests?"}, "6380"),
        (["prompt"], {"prompt": "Which port does Redis use in tests?"}, ""),
        (["subagent-start"], {"agent_id": "a"}, RULE),
        (["stop"], {}, ""),
    ]
    alone = [hook(cli, *line, session_id="two", **sent) for line, sent, _ in calls]
    serving(cli)
    for (line, sent, text), (who, printed) in zip(calls, alone, strict=True):
        assert (who, text in printed, bool(printed)) == ("alone", True, bool(text))
        assert hook(cli, *line, **sent) == ("served", printed)


def test_a_served_hook_is_recorded_like_a_hook_alone(here, cli):
    here.set(RULE, kind="rule")
    assert gives(hook(cli, "session-start", session_id="two"), RULE) == ("alone", 1)
    serving(cli)
    assert gives(hook(cli, "session-start"), RULE) == ("served", 1)
    entries = history.by_conversation(str(here.path))
    [served], [alone] = entries[state.digest("one")], entries[state.digest("two")]
    assert served.read() == alone.read()
    assert [item.reason for item in served.read().items] == ["rule"]


def test_what_setup_writes_is_served_in_a_clients_bare_environment(home, cli, monkeypatch):
    """This process has variables that Django set in it. A client passes on none of those."""
    cli("setup", "--claude")
    cli("set", RULE, "-t", "a", "--kind", "rule")
    for name in os.environ.keys() - {"HOME", "PATH", "TMPDIR", "XDG_CACHE_HOME"}:
        monkeypatch.delenv(name)
    entry = json.loads((cli.folder / ".mcp.json").read_text())["mcpServers"]["mii-memory"]
    *options, _ = entry["args"]
    cli.fresh = True
    serving(cli, *options, env=entry.get("env"))
    assert gives(hook(cli, "session-start", *options, "--client", "claude"), RULE) == ("served", 1)


def test_a_server_indexes_and_recalls_conversations_for_hooks(here, cli, claude):
    indexing.index(here.caller)
    talk = claude.start(here.folder, "first").user("Move the job queue to Postgres")
    talk.assistant("The migration is left to do.")
    serving(cli)
    assert hook(cli, "stop", session_id="first", transcript_path=str(talk.file)) == ("served", "")
    for times in (1, 0):
        result = hook(cli, "session-start", source="startup")
        assert gives(result, "migration is left") == ("served", times)


def test_the_asking_code_imports_next_to_nothing():
    code = "import sys, miimemory.main, mcp_bridge.hooks.asking; print(*sys.modules)"
    root = Path(channel.__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], cwd=root, text=True)
    assert not {"typing", "json", "socket", "pathlib", "re", "contextlib"} & {*loaded.split()}


def test_what_was_given_is_known_with_and_without_a_server(here, cli):
    here.set(RULE, kind="rule")
    assert gives(hook(cli, "session-start"), RULE) == ("alone", 1)
    server = serving(cli)
    assert gives(hook(cli, "session-start", source="resume"), RULE) == ("served", 0)
    assert gives(hook(cli, "session-start", source="compact"), RULE) == ("served", 1)
    here.set(ABOUT_A_FILE)
    assert gives(hook(cli, "pre-edit", **EDIT), ABOUT_A_FILE) == ("served", 1)
    support.end(server.process)
    assert hook(cli, "pre-edit", **EDIT) == ("alone", "")


def test_alerts_and_limited_memories_are_left_to_the_hook(here, cli):
    serving(cli)
    here.store.set_alert(here.caller, "one", "Finish the tests")
    assert gives(hook(cli, "session-start"), "Finish the tests") == ("alone", 1)
    assert hook(cli, "session-start", source="compact") == ("served", "")

    limited = here.set(ABOUT_A_FILE, expires=("usage", "2"))
    assert gives(hook(cli, "pre-edit", **EDIT), ABOUT_A_FILE) == ("alone", 1)
    assert hook(cli, "pre-edit", **EDIT) == ("served", "")
    assert here.show(limited).uses_left == 1


def test_the_hooks_own_folder_workspace_and_session_count(here, cli):
    shop, blog = repository(here.folder / "shop"), repository(here.folder / "blog")
    for folder in (shop, blog):
        here.move(folder, session=folder.name)
        here.set(f"The {folder.name} has a rule", kind="rule", mode="workspace")
        here.set(f"Session {folder.name} has a rule", kind="rule", mode="session")
    own = {"MII_MEMORY_SESSION": "shop", "CLAUDE_PROJECT_DIR": shop}
    serving(cli, "--db", cli.path, "--workspace", shop, env=own, cwd=shop)

    def given(*arguments, **options):
        who, printed = hook(cli, "subagent-start", "--db", cli.path, *arguments, **options)
        names = ("The shop", "The blog", "Session shop", "Session blog")
        return who, [each for each in names if each in printed]

    assert given(cwd=blog) == ("served", ["The blog"])
    assert given(cwd=blog, session_id="blog") == ("served", ["The blog", "Session blog"])
    assert given("--workspace", "../blog", cwd=shop) == ("served", ["The blog"])
    assert given(env={"CLAUDE_PROJECT_DIR": blog}) == ("served", ["The blog"])
    assert given(env=own) == ("served", ["The shop", "Session shop"])


def test_the_server_follows_a_hook_that_it_answered_into_a_new_conversation(here, cli):
    server = serving(cli, env={"CLAUDE_CODE_SESSION_ID": "one"})
    assert hook(cli, "session-start", source="resume", session_id="two") == ("served", "")
    server.call("alert_set", content="From after")
    assert len(here.store.take_alerts(here.caller, "two")) == 1


def test_of_several_servers_only_one_with_the_hooks_store_answers(here, cli):
    folders = [repository(here.folder / name) for name in ("shop", "blog", "wiki")]
    for folder in folders:
        cli("set", f"The {folder.name} has a rule", "-t", "a", "--kind", "rule", cwd=folder)
    for folder in folders[:2]:
        serving(cli, cwd=folder)
    for folder, who in zip(folders, ["served", "served", "alone"], strict=True):
        said, printed = hook(cli, "subagent-start", workspace_roots=[str(folder)])
        assert (said, printed.count("has a rule"), folder.name in printed) == (who, 1, True)


def test_a_hook_does_not_choose_the_store_for_a_client_that_names_its_root_later(here, cli):
    here.set(RULE, kind="rule")
    shop = repository(here.folder / "shop")
    cli("set", "Zebra stripes", "-t", "a", cwd=shop)
    started_in = repository(here.folder / "start")
    (config := Path(os.environ["XDG_CONFIG_HOME"]) / "warm/mii-memory").mkdir(parents=True)
    (config / "config.json").write_text(json.dumps({"store": str(here.path)}))
    options = {"env": {"XDG_CONFIG_HOME": config.parent}, "cwd": started_in}
    server = cli.server(**options)
    server.send(rpc(1, "initialize", capabilities={"roots": {}}))
    server.read()
    assert gives(hook(cli, "subagent-start", **options), RULE) == ("served", 1)

    server.send(rpc(2, "tools/call", name="memory_get", arguments={"query": "zebra"}))
    roots = {"roots": [{"uri": shop.as_uri()}]}
    server.send({"jsonrpc": "2.0", "id": server.read()["id"], "result": roots})
    assert "Zebra stripes" in str(server.read())
    assert gives(hook(cli, "subagent-start", **options), RULE) == ("alone", 1)


@pytest.mark.parametrize(
    "difference",
    [
        {"env": {"MII_MEMORY_EMBEDDINGS": ""}},
        {"env": {"MII_MEMORY_SESSION_PARENT": "team"}},
        {"env": {"CLAUDE_CONFIG_DIR": "claude"}},
        {"change": "import miimemory.main as module; module.__version__ = '9'"},
    ],
)
def test_a_server_with_other_settings_is_not_used(here, cli, difference):
    here.set(RULE, kind="rule")
    serving(cli)
    assert gives(hook(cli, "subagent-start", **difference), RULE) == ("alone", 1)


def test_a_store_that_was_replaced_is_read_anew(here, cli):
    here.set(RULE, kind="rule")
    serving(cli)
    assert gives(hook(cli, "subagent-start"), RULE) == ("served", 1)
    connection.close()
    cli("set", "Another rule", "-t", "a", "--kind", "rule", "--db", "other.db")
    (cli.folder / "other.db").replace(here.path)
    who, printed = hook(cli, "subagent-start")
    assert (who, RULE in printed, "Another rule" in printed) == ("served", False, True)


def test_a_server_makes_no_store_for_a_hook(cli):
    serving(cli)
    assert hook(cli, "prompt", prompt="Anything at all") == ("served", "")
    assert not cli.path.exists()


def test_bad_input_gets_the_hooks_own_error(here, cli):
    server = serving(cli)
    for line, sent in [(["prompt"], b"{not json"), (["other"], b"{}"), ([], b"{}")]:
        done = cli.run("hook", *line, stdin=sent)
        assert (done.returncode, done.stdout, done.stderr[:6]) == (0, "", "error:")
    assert "usage:" in cli.run("hook", "prompt", "--help").stdout
    assert server.call("memory_set", content=RULE, tags="a") == {"id": 1}


def test_a_large_payload_reaches_the_hook_whole(here, cli):
    here.set(ABOUT_A_FILE)
    serving(cli)
    for megabytes, who in [(1, "served"), (9, "alone")]:
        edit = {"content": "x" * (megabytes << 20), "file_path": "totals.py"}
        result = hook(cli, "pre-edit", tool_input=edit, session_id=who)
        assert gives(result, ABOUT_A_FILE) == (who, 1)


def test_hooks_at_the_same_time_give_a_memory_once(here, cli):
    here.set(ABOUT_A_FILE)
    serving(cli, env=cli.with_startup_code(PATIENT_SERVER))
    processes = [start_hook(cli, "pre-edit", **EDIT) for _ in range(4)]
    results = sorted(gives(result_of(each), ABOUT_A_FILE) for each in processes)
    assert results == [("served", 0)] * 3 + [("served", 1)]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSTOP"])
@pytest.mark.parametrize(
    ("function", "count", "when"),
    [
        ("channel.send", 1, "before"),
        ("channel.send", 1, "after"),
        ("channel.receive", 1, "after"),
        ("channel.send", 2, "before"),
        ("channel.send", 2, "amid"),
        ("channel.send", 2, "after"),
    ],
)
def test_a_memory_is_given_once_wherever_the_server_ends(here, cli, name, function, count, when):
    here.set(ABOUT_A_FILE)
    code = SIGNALLING.format(function=function, count=count, when=when, signal=name)
    server = serving(cli, env=cli.with_startup_code(code))
    is_answered = (count, when) == (2, "after")
    is_heard = name == "SIGKILL" or is_answered
    result = hook(cli, "pre-edit", change="" if is_heard else USUAL_PATIENCE, **EDIT)
    assert gives(result, ABOUT_A_FILE) == ("served" if is_answered else "alone", 1)

    if name == "SIGSTOP":
        os.waitid(os.P_PID, server.process.pid, os.WSTOPPED)
        server.process.send_signal(signal.SIGCONT)
        assert ABOUT_A_FILE in str(server.call("memory_get", query="totals"))
    assert hook(cli, "pre-edit", **EDIT) == ("served" if name == "SIGSTOP" else "alone", "")


@pytest.mark.parametrize(
    ("function", "count", "when"),
    [
        ("channel.receive", 1, "after"),
        ("channel.send", 1, "amid"),
        ("channel.send", 1, "after"),
        ("channel.receive", 2, "after"),
    ],
)
def test_a_hook_that_is_killed_before_it_prints_loses_nothing(here, cli, function, count, when):
    here.set(ABOUT_A_FILE)
    serving(cli)
    code = SIGNALLING.format(function=function, count=count, when=when, signal="SIGKILL")
    killed = start_hook(cli, "pre-edit", change=code, **EDIT)
    assert (killed.stdout.read(), killed.wait()) == ("", -signal.SIGKILL)
    assert gives(hook(cli, "pre-edit", **EDIT), ABOUT_A_FILE) == ("served", 1)


def test_a_reply_that_cannot_be_printed_is_not_noted_as_given(here, cli):
    here.set(ABOUT_A_FILE)
    serving(cli)
    unread = "reading, writing = os.pipe(); os.close(reading); os.dup2(writing, 1)"
    assert hook(cli, "pre-edit", change=unread, **EDIT) == ("served", "")
    assert gives(hook(cli, "pre-edit", **EDIT), ABOUT_A_FILE) == ("served", 1)


def test_a_busy_server_is_not_waited_for(here, cli, sockets):
    here.set(ABOUT_A_FILE)
    serving(cli, env=cli.with_startup_code(PATIENT_SERVER))
    [path] = sockets.iterdir()
    with socket.socket(socket.AF_UNIX) as slow_hook:
        slow_hook.connect(str(path))
        assert channel.receive(slow_hook) == channel.READY
        result = hook(cli, "pre-edit", change=USUAL_PATIENCE, **EDIT)
    assert gives(result, ABOUT_A_FILE) == ("alone", 1)
    assert hook(cli, "pre-edit", **EDIT) == ("served", "")


def test_a_stopped_server_is_asked_last_from_then_on(here, cli):
    serving(cli)
    serving(cli).process.send_signal(signal.SIGSTOP)
    hook(cli, "stop", change=USUAL_PATIENCE)
    assert hook(cli, "stop") == ("served", "")


def test_a_killed_servers_socket_is_passed_over_and_then_removed(here, cli, sockets):
    living = serving(cli)
    killed = serving(cli).process
    killed.kill()
    killed.wait()
    assert (hook(cli, "stop"), len([*sockets.iterdir()])) == (("served", ""), 2)
    for server in (living, serving(cli)):
        server.process.stdin.close()
        server.process.wait()
    assert [*sockets.iterdir()] == []


def test_only_the_user_can_reach_a_socket(here, cli, sockets):
    serving(cli)
    [path] = sockets.iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (sockets, path)] == [0o700, 0o600]

    sockets.chmod(0o755)
    assert hook(cli, "stop") == ("alone", "")
    assert serving(cli).call("memory_set", content=RULE, tags="a") == {"id": 1}
    assert [*sockets.iterdir()] == [path]


def test_a_link_in_place_of_the_folder_is_not_followed(here, cli, sockets):
    (elsewhere := sockets.with_name("elsewhere")).mkdir(mode=0o700)
    sockets.symlink_to(elsewhere)
    serving(cli)
    assert (hook(cli, "stop"), [*elsewhere.iterdir()]) == (("alone", ""), [])


def test_a_folder_too_long_for_a_socket_leaves_hooks_on_their_own(here, cli, monkeypatch):
    (long := cli.folder / ("x" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    assert serving(cli).call("memory_set", content=RULE, tags="a", kind="rule") == {"id": 1}
    assert gives(hook(cli, "session-start"), RULE) == ("alone", 1)


def test_a_request_that_makes_no_sense_does_not_hurt_the_server(here, cli, sockets):
    serving(cli)
    [path] = sockets.iterdir()
    for sent in (b"", b"\0\0\0\2{}", b"\xff" * 8):
        with socket.socket(socket.AF_UNIX) as peer:
            peer.connect(str(path))
            assert channel.receive(peer) == channel.READY
            peer.sendall(sent)
    assert hook(cli, "stop") == ("served", "")


def test_no_hook_calls_the_llm_or_the_reranker(here, cli, mock_llm):
    here.set(RULE, kind="rule")
    here.set(ABOUT_A_FILE)
    here.set("Tests need Redis on port 6380")
    here.set("Tests of Redis run last")
    env = mock_llm.env | mock_llm.rerank_env
    prompt = {"prompt": "Tests need Redis on port 6380"}

    def run_hooks(session):
        edit = hook(cli, "pre-edit", env=env, session_id=session, **EDIT)
        asked = hook(cli, "prompt", env=env, session_id=session, **prompt)
        hook(cli, "session-start", env=env, session_id=session)
        hook(cli, "stop", env=env, session_id=session)
        return gives(edit, ABOUT_A_FILE), asked[0]

    assert run_hooks("one") == (("alone", 1), "alone")
    server = serving(cli, env=env)
    assert run_hooks("two") == (("served", 1), "served")
    assert mock_llm.requests == []
    server.call("memory_get", query="Redis")
    assert len(mock_llm.requests) == 1
