"""The steps from an empty store to a working one, and which of them are done."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from conversations.index import consent
from knowledge.index import sources
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.database import explained
from memories.errors import StoreError
from memories.web.visits import visit_of
from miimemory.explorer import commands
from miimemory.first_day import rule_files
from miimemory.stores.location import locate, locate_unnamed, own_store
from miimemory.web.access import launcher

CONNECTED, ELSEWHERE, UNREADABLE = "connected", "uses another store", "its config is unreadable"
NO_PROJECT = "The explorer runs in no project. Start it in one to take this step."


@dataclass(frozen=True)
class Step:
    """Something that gives the agents more to go by."""

    text: str
    done: bool = False
    commands: list[str] = field(default_factory=list)
    """Each is what follows `mii-memory` and its options."""


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    """The steps on a page of their own, which stays when the store is no longer empty."""
    return render(request, "explorer/first_steps.html")


def progress(request: HttpRequest) -> dict[str, Any]:
    """What the template shows of this machine. Only the user who runs the explorer gets any."""
    # Imported only now, since it works out the clients' folders, which no other page needs.
    from mcp_bridge.connecting.clients import CLIENTS

    visit = visit_of(request)
    if not visit.launched:
        return {}
    caller = launcher()
    folder = caller.workspace.root or caller.folder
    store = str(locate(caller, database=True).target)
    clients = [(name, _standing(caller, name, folder, store)) for name in CLIENTS]
    unconnected = [name for name, standing in clients if standing != CONNECTED]
    own = own_store(caller, folder)
    return {
        "folder": folder,
        **commands.for_page(store),
        # `setup` leaves a project's own store in place, and clients prefer it to the user's.
        "other_store": own if own and os.path.realpath(own) != os.path.realpath(store) else None,
        "clients": clients,
        "connected": len(unconnected) < len(clients),
        "next_client": unconnected[0] if unconnected else "",
        "steps": _steps(visit.store, caller, folder),
    }


def _standing(caller: Caller, name: str, folder: Path, store: str) -> str:
    """What the named client's config says about this store, or nothing if it does not name us."""
    from mcp_bridge.connecting import plans, probe

    try:
        entries = probe.entries(name, folder)
        if not entries:
            return ""
        used = plans.named_stores(*entries[0]) or [str(locate_unnamed(caller, folder).target)]
    except (StoreError, OSError):
        return UNREADABLE
    if "://" in store:
        return CONNECTED if used[0] == store else ELSEWHERE
    file = folder / os.path.expanduser(used[0])
    return CONNECTED if os.path.realpath(file) == os.path.realpath(store) else ELSEWHERE


def _steps(store: Store, caller: Caller, folder: Path) -> list[tuple[str, Step]]:
    """The title and the standing of each step. One that cannot be checked says why."""
    checks: dict[str, Callable[[], Step]] = {
        "Analyse the project": lambda: _analysis(caller, folder),
        "Import the rule files": lambda: _rules(store, caller, folder),
        "Index your conversations": lambda: _conversations(caller),
    }
    steps = []
    for title, check in checks.items():
        try:
            with explained():
                steps.append((title, check()))
        except StoreError:
            unknown = Step("This cannot be checked. To find out why:", commands=["doctor"])
            steps.append((title, unknown))
    return steps


def _analysis(caller: Caller, folder: Path) -> Step:
    origin = sources.project(caller).origin()
    if origin and origin.complete:
        return Step("Agents can search this project’s files and commit messages.", done=True)
    if not caller.workspace.git_folder and Path.home().is_relative_to(folder):
        return Step(NO_PROJECT)
    text = (
        "This reads the files and commit messages, except what git ignores, so that agents can"
        " search them. The index stays on this machine."
    )
    if origin:
        text = "The analysis was begun, and is not finished."
    return Step(text, commands=["project analyze"])


def _rules(store: Store, caller: Caller, folder: Path) -> Step:
    files = rule_files.found(folder, shared=False)
    if not files:
        return Step("This project has no rule file, such as CLAUDE.md or AGENTS.md.")
    imports = []
    for file in files:
        if not rule_files.imported(store, caller, file):
            imports.append(f"import {file.relative_to(folder).as_posix()} --mode workspace")
    if not imports:
        return Step("The sections of this project’s rule files are memories.", done=True)
    text = "This keeps each section as a memory of the workspace, so that every agent finds it."
    return Step(text, commands=imports)


def _conversations(caller: Caller) -> Step:
    if consent.is_given(caller):
        return Step("This workspace’s conversations are indexed, and kept current.", done=True)
    text = (
        "If you want, this reads your clients’ transcripts about this workspace, now and from now"
        " on. Credentials are redacted, and the rest stays on this machine, for you alone."
    )
    return Step(text, commands=["conversations index"])
