"""The memories that are about some files, and the rules that protect them. No model is needed."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import Q

from memories import database, limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.models import Memory
from memories.records import Body, Draft, Expiry, Kind, Mode, NamedFile, Record, Scope
from memories.rules import expirations
from memories.storage import load
from memories.text import times

if TYPE_CHECKING:
    import pathspec

TAG = "protected"
MOST_PATHS = 1000
MOST_MENTIONED = 100


def covering(caller: Caller, paths: Sequence[str]) -> list[Record]:
    """Anchors, then the newest. The paths are relative to the caller's workspace."""
    if len(paths) > MOST_PATHS:
        raise InvalidError(f"There are more paths than the limit of {MOST_PATHS:,}; give fewer.")
    now = times.now()
    likely = Q(files__isnull=False) | Q(anchored=True) | Q(expiration__path__gt="")
    names = {posixpath.basename(each) for each in paths}
    for name in names if len(names) <= MOST_MENTIONED else (".", "/"):
        likely |= Q(content__contains=name)
    here = Memory.objects.visible_to(caller).within(caller, Scope(here=True)).live(now)
    with database.reading():
        records = load.records(here.filter(likely).values_list("id", flat=True))
    found = [
        each for each in records.values() if covered(each.body, paths, caller.workspace.references)
    ]
    found.sort(key=lambda each: (not each.body.anchored, -each.id))
    return [each for each in expirations.all_checked(caller, found, now) if not each.expired]


def covered(body: Body, paths: Sequence[str], workspaces: Sequence[str] | None = None) -> list[str]:
    """Those that it names as files, lie in a folder that it names, mentions, or protects."""
    files: list[NamedFile | Expiry] = [*body.files, *([body.expiration] if body.expiration else [])]
    named = [
        each.path
        for each in files
        if each.path and (workspaces is None or each.workspace in workspaces)
    ]
    return [
        path
        for path in paths
        if any(each == "." or f"{path}/".startswith(f"{each}/") for each in named)
        or protects(body, path)
        or (not glob_of(body) and _mentions(body, path))
    ]


def protect(store: Store, caller: Caller, glob: str, reason: str) -> Record:
    caller.require_person("protect a path")
    glob = limits.required("glob", glob, limits.TITLE_BYTES)
    if root := caller.workspace.root:
        typed_here = "/" in glob.rstrip("/") and (caller.folder / glob.partition("/")[0]).exists()
        if typed_here and not glob.startswith("/") and caller.folder.is_relative_to(root):
            glob = posixpath.normpath(caller.folder.relative_to(root) / glob)
        glob = glob.replace(f"{root}/", "/", 1)
    if (
        not glob.isprintable()
        or glob[:1] in "!#"
        or ".." in glob.split("/")
        or _matches(glob, "") is None
    ):
        raise InvalidError("The glob must be a pattern as in .gitignore, such as db/migrations/**.")
    content = f"Do not edit {glob}: {limits.required('reason', reason)}"
    draft = Draft(content, [TAG], Mode.WORKSPACE, kind=Kind.RULE, metadata=json.dumps({TAG: glob}))
    return store.act(caller, store.save(caller, draft).record.id, "anchor").record


def glob_of(body: Body) -> str | None:
    """Only an anchor protects, since only a person can make one."""
    if body.anchored and re.fullmatch(
        rf'\{{"{TAG}": "(?:[^"\\]|\\["\\]|\\u\w{{4}})*"\}}', body.metadata or ""
    ):
        return str(json.loads(body.metadata or "")[TAG])
    return None


def protects(body: Body, path: str) -> bool:
    return bool((glob := glob_of(body)) and _matches(glob, path))


def _matches(glob: str, path: str) -> bool | None:
    """In any letter case, as some disks go. None for a pattern that is not valid."""
    try:
        return _pattern(glob.lower()).match_file(path.lower())
    except (ValueError, re.error):
        return None


@lru_cache(maxsize=256)
def _pattern(glob: str) -> "pathspec.GitIgnoreSpec":
    """With one `{a,b}` written out, and with `[id]` also as it stands."""
    import pathspec

    head, *choice = re.split(r"\{([^{}]*,[^{}]*)\}", glob, maxsplit=1)
    globs = [f"{head}{each}{choice[1]}" for each in choice[0].split(",")] if choice else [head]
    literal = (re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", each) for each in globs)
    return pathspec.GitIgnoreSpec.from_lines([*globs, *literal])


def _mentions(body: Body, path: str) -> bool:
    """By its path or, outside global memories, by an end of that with a dot in it."""
    if (name := posixpath.basename(path)) not in body.content or not re.search("[./]", path):
        return False
    said = re.findall(rf"(?<![\w./-])((?:[\w.-]+/)*{re.escape(name)})(?![\w/-]|\.\w)", body.content)
    ends = (each.removeprefix("./") for each in said)
    return any(
        each == path or (body.mode != Mode.GLOBAL and "." in each and path.endswith(f"/{each}"))
        for each in ends
    )
