"""What each client sends a hook, and what it understands in reply."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from memories.operations.tool_arguments import as_list, unwrapped

Json = dict[str, Any]

START, PROMPT, EDIT = EVENTS = ("session-start", "prompt", "pre-edit")

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "TargetFile", "path", "files")
_EDITS = re.compile("edit|write|patch|replace|create_?file|delete", re.IGNORECASE)
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Payload:
    session: str
    agent: str
    """Set inside a sub-agent, which has a context of its own."""
    folders: list[str]
    source: str
    prompt: str
    paths: list[str]
    repeated: bool
    """Whether this is a later model call of a client that runs the start's hook before each."""


@dataclass(frozen=True)
class Dialect:
    names: Mapping[str, str]
    """The client's names for those events at which it takes text."""
    inject: Callable[[str, str], Json]
    deny: Callable[[str], Json]
    delivers: bool = True
    """Whether the text of a start is sure to reach the model, so that alerts may be cleared."""


def _specific(event: str, text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}


def _permission(reason: str) -> Json:
    said = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **said}}


def _decision(reason: str) -> Json:
    return {"decision": "deny", "reason": reason}


_CLAUDE = Dialect(
    {START: "SessionStart", PROMPT: "UserPromptSubmit", EDIT: "PreToolUse"}, _specific, _permission
)
DIALECTS = {
    "claude": _CLAUDE,
    "codex": _CLAUDE,
    "vscode": Dialect({START: "SessionStart", EDIT: "PreToolUse"}, _specific, _permission),
    "gemini": Dialect({START: "SessionStart", PROMPT: "BeforeAgent"}, _specific, _decision),
    "cursor": Dialect(
        {START: "sessionStart"},
        lambda _, text: {"additional_context": text},
        lambda reason: {"permission": "deny", "user_message": reason, "agent_message": reason},
        delivers=False,
    ),
    "antigravity": Dialect(
        {START: "PreInvocation"},
        lambda _, text: {"injectSteps": [{"ephemeralMessage": text}]},
        _decision,
        delivers=False,
    ),
    "opencode": Dialect({START: ""}, lambda _, text: {"context": text}, _decision, delivers=False),
}


def dialect_of(client: str, given: Json) -> Dialect:
    """Cursor runs Claude Code's hooks too."""
    return DIALECTS["cursor" if "cursor_version" in given else client]


def read(given: Json) -> Payload:
    def texts(*keys: str) -> list[str]:
        values = (each for key in keys for each in as_list(given.get(key)))
        return [each for each in values if each and isinstance(each, str)]

    def first(*keys: str) -> str:
        return next(iter(texts(*keys)), "")

    call = given.get("toolCall") or {"name": first("tool_name", "toolName")}
    arguments = unwrapped(call.get("args") or given.get("tool_input") or given.get("toolInput"))
    return Payload(
        session=first("session_id", "sessionId", "conversation_id", "conversationId") or "default",
        agent=first("agent_id"),
        folders=texts("cwd", "workspace_roots", "workspacePaths"),
        source=first("source"),
        prompt=str(given.get("prompt") or ""),
        paths=_paths(arguments) if _EDITS.search(call.get("name") or "edit") else [],
        repeated=bool(given.get("invocationNum")),
    )


def _paths(value: object, named: bool = False) -> list[str]:
    """Under any of the clients' keys, however deep, and in the headings of a patch."""
    if isinstance(value, dict):
        return [path for key, each in value.items() for path in _paths(each, key in _PATH_KEYS)]
    if isinstance(value, list):
        return [path for each in value for path in _paths(each, named)]
    if not isinstance(value, str):
        return []
    return (
        [value]
        if named and value
        else _PATCHED.findall(value)
        if "*** Begin Patch" in value[:200]
        else []
    )
