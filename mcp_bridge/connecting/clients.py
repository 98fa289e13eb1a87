"""Where each client keeps its config, and in what shape. A new client is a row here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from mcp_bridge.connecting import own_files
from mcp_bridge.hooks.dialects import EDIT, PROMPT, START

Places = tuple[str, str]
"""A file in a project, and the user's own. That one starts at the client's folder, or with ~."""


@dataclass(frozen=True)
class Client:
    title: str
    folder: str
    """Under the home folder, unless `variable` names another."""
    variable: str
    servers: Places
    key: str
    entry: Mapping[str, Any]
    """What a server's entry has besides its command."""
    hooks: Places | None
    events: Mapping[str, tuple[str, str]]
    """For each of our hooks, the client's event and its matcher."""
    files: Mapping[Places, str]
    nested: bool = True
    """Whether a matcher holds a list of commands, or is a key of one."""
    hooks_key: str = "hooks"
    beside_hooks: Mapping[str, Any] = field(default_factory=dict)
    timeout: int = 10
    then: str = ""
    """What the user still has to do."""

    def path(self, places: Places, project: Path | None) -> Path:
        if project:
            return project / places[0]
        moved = os.environ.get(self.variable)
        if places[1].startswith("~/"):
            return Path(moved or Path.home(), places[1][2:])
        return Path(moved or Path.home() / self.folder, places[1])


def _skill(project: str, own: str = "skills") -> dict[Places, str]:
    return {(f"{project}/mii-memory/SKILL.md", f"{own}/mii-memory/SKILL.md"): own_files.SKILL}


_EVENTS = {START: ("SessionStart", ""), PROMPT: ("UserPromptSubmit", "")}
_XDG = os.environ.get("XDG_CONFIG_HOME") or ".config"
_HOME = str(Path.home())

CLIENTS = {
    "claude": Client(
        "Claude Code", ".claude", "CLAUDE_CONFIG_DIR",
        (".mcp.json", "~/.claude.json"), "mcpServers", {"type": "stdio"},
        (".claude/settings.json", "settings.json"),
        {**_EVENTS, EDIT: ("PreToolUse", "Edit|MultiEdit|Write|NotebookEdit")},
        _skill(".claude/skills"),
        then="Claude Code asks once whether to trust a project's server.",
    ),
    "cursor": Client(
        "Cursor", ".cursor", "",
        (".cursor/mcp.json", "mcp.json"), "mcpServers",
        {"type": "stdio", "env": {"MII_MEMORY_WORKSPACE": "${workspaceFolder}"}},
        (".cursor/hooks.json", "hooks.json"),
        {START: ("sessionStart", ""), EDIT: ("preToolUse", "Write|Delete")},
        _skill(".cursor/skills"),
        nested=False, beside_hooks={"version": 1},
    ),
    "vscode": Client(
        "VS Code", ".copilot", "",
        (".vscode/mcp.json", str(user_config_path("Code", False, roaming=True) / "User/mcp.json")),
        "servers", {"type": "stdio", "cwd": "${workspaceFolder}"},
        (".github/hooks/mii-memory.json", "hooks/mii-memory.json"),
        {START: ("SessionStart", ""), EDIT: ("PreToolUse", "")},
        {
            (
                ".github/instructions/mii-memory.instructions.md",
                "instructions/mii-memory.instructions.md",
            ): own_files.VSCODE_INSTRUCTIONS
        },
        nested=False,
    ),
    "codex": Client(
        "Codex", ".codex", "CODEX_HOME",
        (".codex/config.toml", "config.toml"), "mcp_servers", {},
        (".codex/hooks.json", "hooks.json"),
        {**_EVENTS, EDIT: ("PreToolUse", "apply_patch|Edit|Write")},
        _skill(".agents/skills", f"{_HOME}/.agents/skills"),
        then="In Codex, trust the project, and then each hook under /hooks.",
    ),
    "gemini": Client(
        "Gemini CLI", ".gemini", "",
        (".gemini/settings.json", "settings.json"), "mcpServers", {},
        (".gemini/settings.json", "settings.json"),
        {**_EVENTS, PROMPT: ("BeforeAgent", ""), EDIT: ("BeforeTool", "write_file|replace")},
        _skill(".gemini/skills"),
        timeout=10_000,
        then="Gemini CLI starts servers only in a folder that you have trusted.",
    ),
    "opencode": Client(
        "OpenCode", f"{_XDG}/opencode", "",
        ("opencode.json", "opencode.json"), "mcp",
        {"type": "local", "timeout": 30_000},
        None, {},
        {
            (".opencode/plugins/mii-memory.js", "plugins/mii-memory.js"): own_files.OPENCODE_PLUGIN,
            **_skill(".opencode/skills"),
        },
    ),
    "antigravity": Client(
        "Antigravity", ".gemini/config", "",
        (".agents/mcp_config.json", "mcp_config.json"), "mcpServers", {},
        (".agents/hooks.json", "hooks.json"),
        {
            START: ("PreInvocation", ""),
            EDIT: ("PreToolUse", "write_to_file|replace_file_content|multi_replace_file_content"),
        },
        {(".agents/rules/mii-memory.md", "skills/mii-memory/SKILL.md"): own_files.SKILL},
        hooks_key="mii-memory",
    ),
}  # fmt: skip
