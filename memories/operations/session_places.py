"""Telling in which workspace a session's memory was written, since its scope does not say."""

from collections.abc import Collection, Sequence
from functools import cache

from memories.callers import team_workspaces
from memories.callers.caller import Caller
from memories.callers.workspaces import is_gone
from memories.models import Memory
from memories.records import Mode, Record
from memories.rules import git
from memories.rules.repository.checkout import is_commit


def written_here(caller: Caller, records: Sequence[Record], notices: list[str]) -> list[Record]:
    """Those of the session memories that were written in the caller's workspace.

    A save records the workspace. An imported memory, or one of an older release, is placed by its
    files, or else by the commit that it was written at.
    """
    ours = {*team_workspaces.with_team_names(caller, caller.workspace).references}
    visible = Memory.objects.visible_to(caller)
    recorded = dict(
        visible.filter(mode=Mode.SESSION, written_in__gt="").values_list("id", "written_in")
    )
    # A folder that has gone may be this one under an earlier name, so the commit decides.
    has_gone = cache(lambda reference: not caller.client and is_gone(reference))
    commits = _commits_here(caller, {each.body.written_at_commit or "" for each in records})

    here, unplaced = [], []
    for record in records:
        body, workspace = record.body, recorded.get(record.id)
        of_files = {each.workspace for each in body.files if each.workspace}
        if workspace in ours:
            here.append(record)
        elif workspace and not has_gone(workspace):
            continue
        elif of_files:
            here += [record] if of_files <= ours else []
        elif body.written_at_commit in commits:
            here.append(record)
        elif not workspace and (caller.client or not body.written_at_commit):
            unplaced.append(record)
    if not unplaced:
        return here

    count = f"Session memories that do not say where they were written ({len(unplaced):,})"
    is_only_workspace = (
        not caller.client
        and len(here) + len(unplaced) == len(records)
        and not visible.workspaces().exclude(reference__in=ours).exists()
    )
    if is_only_workspace:
        notices.append(f"{count} count as this workspace's, since the store knows no other.")
        return [*here, *unplaced]
    notices.append(f"{count} were left out; `memory promote` moves one to this workspace.")
    return here


def _commits_here(caller: Caller, commits: Collection[str]) -> set[str]:
    """Those of the commits that the caller's repository has. A server knows only its HEAD."""
    place = caller.workspace
    found = {head} if (head := place.head()) else set()
    if place.root and (asked := [each for each in commits if is_commit(each)]):
        output = git.run(place.root, "cat-file", "--batch-check", given=asked) or b""
        lines = (line.split() for line in output.decode().splitlines())
        found |= {name for name, kind, *_ in lines if kind == "commit"}
    return found
