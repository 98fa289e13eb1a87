"""The memories that are about some files, and the rules that protect them. No model is needed."""

import json
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from django.db.models import Q

from memories import database, limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.models import Memory
from memories.records import Body, Draft, Expiry, Kind, Mode, NamedFile, Record, Scope
from memories.rules import drift, expirations, file_checks
from memories.storage import load
from memories.text import times

if TYPE_CHECKING:
    import pathspec

TAG = "protected"
"""The tag of a rule that protects paths, and the key of its glob in the metadata."""
MOST_PATHS = 1000
"""Each path is compared with each likely memory, so one call takes no more than this."""
MOST_MENTIONED = 100
"""Each file name adds a condition to the query. Beyond this, any dot or slash will do."""


def covering(caller: Caller, paths: Sequence[str]) -> list[Record]:
    """The live memories that are about any of these paths: anchors first, then the newest.

    The paths are relative to the caller's workspace. A file that was moved counts under its new
    path too, and has that one in the body that is returned. An LLM's descriptions come last.
    """
    if len(paths) > MOST_PATHS:
        raise InvalidError(f"There are more paths than the limit of {MOST_PATHS:,}; give fewer.")
    now = times.now()
    # The query only narrows the field. `covered` decides.
    likely = Q(files__isnull=False) | Q(anchored=True) | Q(expiration__path__gt="")
    names = {posixpath.basename(each) for each in paths}
    for name in names if len(names) <= MOST_MENTIONED else (".", "/"):
        likely |= Q(content__contains=name)
    here = Memory.objects.visible_to(caller).within(caller, Scope(here=True)).live(now)
    with database.reading():
        records = load.records(here.filter(likely).values_list("id", flat=True))
    checker, workspaces = file_checks.Checker(caller), caller.workspace.references
    found = []
    for record in records.values():
        moved = drift.new_paths(checker, record.body)
        bodies = (
            [record.body, drift.under_new_paths(record.body, moved)] if moved else [record.body]
        )
        if any(covered(each, paths, workspaces) for each in bodies):
            found.append(record)
    found.sort(key=lambda each: (not each.body.anchored, each.body.is_description, -each.id))
    return [
        replace(each, body=drift.under_new_paths(each.body, each.moved))
        for each in expirations.all_checked(caller, found, now)
        if not each.expired
    ]


def covered(body: Body, paths: Sequence[str], workspaces: Sequence[str] | None = None) -> list[str]:
    """The paths that a memory is about.

    It may name the file or a folder above it, protect it, or mention it in its text.
    """
    files: list[NamedFile | Expiry] = list(body.files)
    if body.expiration:
        files.append(body.expiration)
    named = [
        each.path
        for each in files
        if each.path and (workspaces is None or each.workspace in workspaces)
    ]
    found = []
    for path in paths:
        is_named = any(each == "." or f"{path}/".startswith(f"{each}/") for each in named)
        # A protecting rule quotes its glob, which is not to be taken for a mention.
        if is_named or protects(body, path) or (not glob_of(body) and _mentions(body, path)):
            found.append(path)
    return found


def protect(store: Store, caller: Caller, glob: str, reason: str) -> Record:
    """Store and anchor a rule which says that the files matching `glob` must not be edited."""
    caller.require_person("protect a path")
    glob = limits.required("glob", glob, limits.TITLE_BYTES)
    glob = _from_root(caller, with_slashes(glob))
    if (
        not glob.isprintable()
        or glob[:1] in "!#"
        or ".." in glob.split("/")
        or re.match("[A-Za-z]:/", glob)
        or _matches(glob, "") is None
    ):
        raise InvalidError("The glob must be a pattern as in .gitignore, such as db/migrations/**.")
    content = f"Do not edit {glob}: {limits.required('reason', reason)}"
    draft = Draft(content, [TAG], Mode.WORKSPACE, kind=Kind.RULE, metadata=json.dumps({TAG: glob}))
    return store.act(caller, store.save(caller, draft).record.id, "anchor").record


def _from_root(caller: Caller, glob: str) -> str:
    """A glob that was typed in a subfolder, or as an absolute path, as seen from the root."""
    root = caller.workspace.root
    if not root:
        return glob
    typed_here = "/" in glob.rstrip("/") and (caller.folder / glob.partition("/")[0]).exists()
    if typed_here and not glob.startswith("/") and caller.folder.is_relative_to(root):
        glob = posixpath.normpath(caller.folder.relative_to(root) / glob)
    # Letter case is ignored, as it is in a match. Windows has both `c:` and `C:`.
    return re.sub(f"(?i)^{re.escape(root.as_posix())}/", "/", glob)


def with_slashes(glob: str) -> str:
    r"""A glob with slashes where it has the backslashes of a Windows path, as in `src\gen\**`.

    The escapes that have a use stay: a pair of brackets, a space, and a first `#` or `!`.
    """
    escape_or_backslash = r"(\\\[[^\\/]*\\\]|\\ |^\\[#!])|\\"
    return re.sub(escape_or_backslash, lambda found: found[1] or "/", glob)


def glob_of(body: Body) -> str | None:
    """The glob that a memory protects, if any.

    Only an anchor protects, since only a person can make one.
    """
    # The metadata must be exactly as `protect` writes it: one key, with a string.
    if body.anchored and re.fullmatch(
        rf'\{{"{TAG}": "(?:[^"\\]|\\["\\]|\\u\w{{4}})*"\}}', body.metadata or ""
    ):
        return str(json.loads(body.metadata or "")[TAG])
    return None


def protects(body: Body, path: str) -> bool:
    """Whether the memory is a rule that protects this path."""
    glob = glob_of(body)
    if not (glob and _has_words_of(glob, path)):
        return False
    # Release 0.4.0 stored a glob with its backslashes.
    return any(_matches(each, path) for each in {glob, with_slashes(glob)})


def _has_words_of(glob: str, path: str) -> bool:
    """Whether the path has the words that any match must have. Most edits thus load no matcher."""
    before_any_choice = re.split(r"[\[{\\]", glob.lower(), maxsplit=1)[0]
    return all(word in path.lower() for word in re.findall(r"\w+", before_any_choice))


def _matches(glob: str, path: str) -> bool | None:
    """Whether a path matches a glob, or None if the glob is not valid.

    Letter case is ignored, as some disks ignore it.
    """
    try:
        return _pattern(glob.lower()).match_file(path.lower())
    except (ValueError, re.error):
        return None


@lru_cache(maxsize=256)
def _pattern(glob: str) -> "pathspec.GitIgnoreSpec":
    """Compile a glob. One `{a,b}` is written out, and `[id]` also matches those very characters."""
    import pathspec

    globs = written_out(glob)
    literal = (re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", each) for each in globs)
    return pathspec.GitIgnoreSpec.from_lines([*globs, *literal])


def written_out(glob: str) -> list[str]:
    """A glob for each choice in the first `{a,b}` or, if there is none, the glob itself."""
    parts = re.split(r"\{([^{},]*,[^{}]*)\}", glob, maxsplit=1)
    if len(parts) == 1:
        return [glob]
    before, choices, after = parts
    return [f"{before}{choice}{after}" for choice in choices.split(",")]


def _mentions(body: Body, path: str) -> bool:
    """Whether the memory's text names the path.

    Outside global memories, an end of the path is enough if it has a dot in it, as `jwt.py` has.
    """
    name = posixpath.basename(path)
    if name not in body.content or not re.search("[./]", path):
        return False
    said = re.findall(rf"(?<![\w./-])((?:[\w.-]+/)*{re.escape(name)})(?![\w/-]|\.\w)", body.content)
    ends = (each.removeprefix("./") for each in said)
    return any(
        each == path or (body.mode != Mode.GLOBAL and "." in each and path.endswith(f"/{each}"))
        for each in ends
    )
