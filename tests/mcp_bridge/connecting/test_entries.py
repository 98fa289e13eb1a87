"""The entries for each client and system. The lines for Windows run in PowerShell for Linux."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mcp_bridge.connecting import clients, hook_lines, shells, variables
from mcp_bridge.connecting.entries import hook_entries, hook_entry, server_entry
from mcp_bridge.connecting.plans import Plan
from mcp_bridge.hooks.dialects import DIALECTS
from tests.mcp_bridge.connecting.test_setup import load
from tests.support import tree

AWKWARD = "Zo\u00eb O'Neil \u2019s $HOME & (\u65e5\u672c); `x` #1"
ON_WINDOWS = rf"C:\Users\{AWKWARD}\mii-memory.exe"
WITH_HOOKS = [name for name, client in clients.CLIENTS.items() if client.hooks]
SHELLS = {
    "linux": ["bash", "-c"],
    "win32": ["pwsh", "-NoProfile", "-NonInteractive", "-Command"],
}


def handler_of(name, command, platform):
    [handler] = hook_lines.our_hooks(hook_entry(name, "pre-edit", command, platform))
    return handler


def run(handler, platform):
    """Run a hook as its client would, with a payload."""
    if "args" in handler:
        words = [handler["command"], *handler["args"]]
    else:
        words = [*SHELLS[platform], handler.get("commandWindows", handler["command"])]
    if not shutil.which(words[0]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{words[0]} is not installed")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    return subprocess.run(
        words,
        input="Gr\u00fc\u00dfe",
        env=os.environ | quiet,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )


@pytest.mark.parametrize("platform", SHELLS)
@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "vscode", "cursor"])
def test_awkward_words_and_the_payload_reach_the_program(home, name, platform):
    program = home / f'{AWKWARD} "q"' / "mii-memory"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\ncat\n')
    program.chmod(0o755)
    options = ["--workspace", AWKWARD, "--embeddings", r"D:\models\small"]
    done = run(handler_of(name, [str(program), *options], platform), platform)
    wanted = [*options, "hook", "pre-edit", "--client", name, "Gr\u00fc\u00dfe"]
    assert (done.stdout.splitlines(), done.stderr) == (wanted, "")


@pytest.mark.parametrize("platform", SHELLS)
def test_geminis_line_refuses_nothing_once_the_program_is_gone(home, platform):
    done = run(handler_of("gemini", [str(home / "gone away/mii-memory")], platform), platform)
    assert (done.returncode, done.stdout) == (0, "")


def test_a_line_with_plain_words_is_the_same_on_every_system():
    lines = {handler_of("gemini", ["mii-memory"], platform)["command"] for platform in SHELLS}
    assert lines == {"mii-memory hook pre-edit --client gemini; exit 0"}


def test_a_line_for_cmd_quotes_what_cmd_would_act_on():
    words = [r"C:\R&D\mii-memory.exe", "--workspace", "C:\\my work\\", "hook"]
    assert shells.for_cmd(words) == r'"C:\R&D\mii-memory.exe" --workspace "C:\my work\\" hook'


@pytest.mark.parametrize("platform", SHELLS)
@pytest.mark.parametrize("name", WITH_HOOKS)
def test_each_spelling_is_known_as_ours_and_read_back(name, platform):
    handler = handler_of(name, [ON_WINDOWS], platform)
    assert not hook_lines.is_compound(hook_lines.line_of(handler))
    wanted = [ON_WINDOWS, "hook", "pre-edit", "--client", name]
    assert hook_lines.words_of(handler, platform) == wanted


@pytest.mark.parametrize("folder", ["Program Files", "R&D", "O'Neil"])
@pytest.mark.parametrize("name", WITH_HOOKS)
def test_a_line_that_the_release_wrote_on_windows_is_read_and_replaced(
    tmp_path, monkeypatch, name, folder
):
    program = rf"C:\{folder}\mii-memory.exe"
    old = {"command": subprocess.list2cmdline([program, "hook", "pre-edit", "--client", name])}
    assert hook_lines.words_of(old, "win32")[0] == program

    client = clients.CLIENTS[name]
    event, path = client.events["pre-edit"].name, client.path(client.hooks, tmp_path)
    theirs = {"hooks": [{"command": "lint.exe"}]}
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({client.hooks_key: {event: [{"hooks": [old]}, theirs]}}))
    monkeypatch.setattr(sys, "platform", "win32")
    written = Plan(tmp_path, [program]).add([name]).files[path].value()[client.hooks_key][event]
    assert written == [hook_entry(name, "pre-edit", [program], "win32"), theirs]


@pytest.mark.parametrize(
    "handler",
    [
        {"command": "mii-memory hook prompt --client gemini; ./log.sh; exit 0"},
        {"command": "./log.sh; mii-memory hook prompt --client gemini; exit 0"},
        {"command": "mii-memory hook prompt --client claude; exit 0"},
        {"command": "& 'C:\\a b\\mii-memory.exe' hook prompt | Tee-Object log"},
        {"command": "sh -c './log.sh; mii-memory hook prompt'"},
        {"command": "sh", "args": ["-c", "./log.sh; mii-memory hook prompt"]},
    ],
)
def test_a_hook_that_does_more_is_the_users(handler):
    assert [hook_lines.is_compound(line) for line in hook_lines.our_lines(handler)] == [True]


def test_codex_is_asked_for_each_variable_that_the_server_reads():
    settings = (Path(clients.__file__).parents[2] / "miimemory/settings.py").read_text()
    read = set(re.findall(r"MII_MEMORY_\w+", settings))
    only_for_serve = {"MII_MEMORY_URL", "MII_MEMORY_RATE_LIMIT"}
    assert read - set(server_entry("codex", ["mii-memory"])["env_vars"]) == only_for_serve


def test_the_users_variables_stay_and_no_secret_is_written(home, cli):
    codex, gemini = cli.folder / ".codex/config.toml", cli.folder / ".gemini/settings.json"
    for path in (codex, gemini):
        path.parent.mkdir()
    codex.write_text(
        '[mcp_servers.mii-memory]\nenv_vars = ["MINE"]\n[mcp_servers.mii-memory.env]\nA = "b"\n'
    )
    own = {"MII_MEMORY_TOKEN": "${TEAM_TOKEN}"}
    gemini.write_text(json.dumps({"mcpServers": {"mii-memory": {"env": own}}}))
    secret = {"MII_MEMORY_EMBEDDINGS_KEY": "hush"}
    cli("setup", "--codex", "--gemini", "--embeddings=none", env=secret)

    entry = load(codex)["mcp_servers"]["mii-memory"]
    assert (entry["env_vars"], entry["env"]["A"]) == (["MINE", *variables.ALL], "b")
    asked = {**own, "MII_MEMORY_EMBEDDINGS_KEY": "${MII_MEMORY_EMBEDDINGS_KEY}"}
    assert load(gemini)["mcpServers"]["mii-memory"]["env"].items() >= asked.items()
    assert "hush" not in str(tree(home))


def test_geminis_files_follow_its_home_variable(home, cli):
    moved = {"GEMINI_CLI_HOME": str(home / "moved")}
    cli("setup", "--gemini", "--global", "--embeddings=none", env=moved)
    assert "mii-memory" in load(home / "moved/.gemini/settings.json")["mcpServers"]
    assert (home / "moved/.gemini/skills/mii-memory/SKILL.md").exists()
    assert not (home / ".gemini").exists()


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("darwin", "Library/Application Support"), ("linux", "xdg"), ("win32", "roaming")],
)
def test_vscodes_folder_on_each_system(home, monkeypatch, platform, folder):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    monkeypatch.setenv("APPDATA", str(home / "roaming"))
    monkeypatch.setattr(sys, "platform", platform)
    client = runpy.run_path(clients.__file__)["CLIENTS"]["vscode"]
    assert client.path(client.servers, None) == home / folder / "Code/User/mcp.json"


def test_only_a_projects_entry_for_vscode_names_the_open_folder():
    assert server_entry("vscode", ["mii-memory"], in_project=True)["cwd"] == "${workspaceFolder}"
    assert "cwd" not in server_entry("vscode", ["mii-memory"])


def test_antigravity_has_the_start_under_its_new_event_and_its_old_one():
    hooks = hook_entries("antigravity", ["mii-memory"], "linux")
    assert hooks["SessionStart"] == hooks["PreInvocation"]
    assert "session-start" in hooks["SessionStart"][0]["command"]
    for tool in ("write_file", "edit_file", "write_to_file"):
        assert re.fullmatch(hooks["PreToolUse"][0]["matcher"], tool)


@pytest.mark.parametrize("name", WITH_HOOKS)
def test_a_client_gets_a_hook_for_each_event_at_which_it_takes_our_text(name):
    for hook, event_name in DIALECTS[name].names.items():
        assert event_name in clients.CLIENTS[name].events[hook].names


@pytest.mark.parametrize("name", ["XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME"])
def test_a_folder_that_the_user_moved_reaches_the_server(home, cli, name):
    assert cli.run("setup", "--claude", env={name: home / "moved"}).returncode == 0
    servers = json.loads((cli.folder / ".mcp.json").read_text())["mcpServers"]
    assert servers["mii-memory"]["env"][name] == str(home / "moved")
