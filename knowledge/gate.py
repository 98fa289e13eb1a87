"""The gate, which says whether an edit may go ahead."""

import fnmatch
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from knowledge import (
    checkouts,
    hazards,
    judging,
    modes,
    operations,
    other_graphs,
    quoting,
    replies,
    unknowns,
    wording,
)
from knowledge.catalogs.code import tests_of
from knowledge.files import git, walking
from knowledge.files.file_text import is_test
from knowledge.hazards import Finding
from knowledge.index import borrowing, indexer, sources
from knowledge.index.snapshot import Snapshot
from knowledge.index.sources import Source
from knowledge.other_graphs.records import OtherGraphs
from knowledge.replies import Json, listed
from memories import limits
from memories.callers.caller import Caller
from memories.callers.paths import holders, within
from memories.callers.store import Store
from memories.callers.workspaces import place_of
from memories.errors import InvalidError
from memories.operations import by_path, relevant
from memories.output.serializers import summary
from memories.records import Record

MOST_FILES = 20
"""A larger edit needs the user's consent."""
MOST_QUOTED = 6
MOST_TESTS = 5
"""About what a reply has room for."""
OMITTED_ROOM = 30
"""The characters that are kept free for the key `memories` and the count of those left out."""


def check(
    store: Store,
    caller: Caller,
    task: str,
    file_paths: Sequence[str],
    mode: str = "",
    confirm: bool = False,
    blast_radius: str = "",
) -> Json:
    """Judge an edit of these files, and reply with PASS, WARN or FAIL and the reasons."""
    limits.required("task", task, limits.QUERY_BYTES)
    mode = modes.parse(mode)
    if mode not in modes.EDITING:
        reason = f"The mode {mode} edits nothing, so the gate is skipped."
        return _reply("PASS", [Finding(reason, "Go on.")])
    caller, typed = checkouts.entered(caller, _typed_paths(file_paths))
    source = operations.project(caller)
    notices: list[str] = []
    project, failures = _indexed(source, notices)
    paths, outside = _resolved(source.root, project, caller, typed)
    records = _memories_about(store, caller, paths)
    failures += [*_misplaced(source.root, paths, outside), *_protected(paths, records)]
    failures += _protected_elsewhere(store, caller, source.root, paths)
    if len(paths) > MOST_FILES and not confirm:
        reason = f"{len(paths)} files are more than {MOST_FILES}."
        failures.append(Finding(reason, "Split the change, or ask the user and pass confirm."))
    if failures:
        rest = [record for record in records if not by_path.glob_of(record.body)]
        reply = _reply("FAIL", failures, notices)
        return _with_memories(reply, quoting.free_to_show(store, caller, rest))

    prose = wording.prose_only(task, comments_are_data=_has_users_comments(project, task))
    edit = judging.Edit(task, paths, records, prose)
    binding = judging.binding(store, caller, edit, notices)
    warnings, extras = _hazards(project, edit, blast_radius, notices)

    def reply_quoting(memories: list[Record]) -> Json:
        if findings := [*(_quoted(record, paths) for record in memories), *warnings]:
            return _reply("WARN", findings, notices, extras)
        return _reply("PASS", [_passed(edit, extras)], notices, extras)

    quoted = relevant.with_replacements(store, caller, binding)[:MOST_QUOTED]
    reply = reply_quoting(quoted)
    # A use is spent only on a memory that the reply has room for. Their reasons come first.
    shown = quoted[: len(reply["reasons"])]
    given = quoting.without_orphans(relevant.given(store, caller, shown))
    if len(given) < len(shown):
        reply = reply_quoting(given)
    in_reasons = {record.id for record in quoted}
    others = [record for record in [*binding, *records] if record.id not in in_reasons]
    return _with_memories(reply, quoting.free_to_show(store, caller, others))


def _typed_paths(file_paths: Sequence[str]) -> list[str]:
    """Split the arguments, since agents often put several paths into one string."""
    typed: list[str] = []
    for given in file_paths:
        typed += [path for path in given.split(", ") if path.strip()]
    if not typed:
        raise InvalidError("The file_paths are empty; name the files that you will edit.")
    return typed


def _indexed(source: Source, notices: list[str]) -> tuple[Snapshot | None, list[Finding]]:
    """Return the project's snapshot if it has a usable index, and any failure that says why not.

    A checkout without one does not fail if another checkout of its repository was analysed.
    """
    origin = source.origin()
    if origin and origin.complete:
        if not indexer.is_other_repository(source, origin):
            return operations.fresh(source, notices), []
        reason = "This is another repository than the one that was analysed here."
    elif any(borrowing.lenders(source)):
        notices.append(
            "This checkout has no finished index, so the blast radius, signs of risk and tests"
            f" were not checked; {sources.ANALYSE}."
        )
        return None, []
    else:
        reason = f"{source.root} is not analysed."
    return None, [Finding(reason, f"First {sources.ANALYSE}.")]


def _resolved(
    root: Path, project: Snapshot | None, caller: Caller, typed: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the project's files that the typed paths stand for, and those that lie outside it."""
    files, outside = [], []
    for name in dict.fromkeys(typed):
        inside = within(caller, name)
        if not inside:
            outside.append(name)
        for path in inside:
            files += _expanded(root, project, path)
    return list(dict.fromkeys(files)), outside


def _expanded(root: Path, project: Snapshot | None, path: str) -> list[str]:
    """List the files that a folder or a pattern stands for. Any other path stands for itself."""
    is_folder = (root / path).is_dir()
    if not is_folder and "*" not in path:
        return [path]
    known = list(project.digests) if project else walking.paths(root)
    if not is_folder:
        return fnmatch.filter(known, path) or [path]
    prefix = f"{path}/".removeprefix("./")
    inside = [each for each in known if each.startswith(prefix)]
    # A folder that git ignores has no files in the index, but may be protected.
    return inside or list(islice(walking.every_file(root, path), by_path.MOST_PATHS))


def _memories_about(store: Store, caller: Caller, paths: list[str]) -> list[Record]:
    found = {}
    for start in range(0, len(paths), by_path.MOST_PATHS):
        for record in store.covering(caller, paths[start : start + by_path.MOST_PATHS]):
            found[record.id] = record
    return list(found.values())


def _misplaced(root: Path, paths: list[str], outside: list[str]) -> Iterator[Finding]:
    """Report the paths that do not belong to this repository."""
    if outside:
        reason = f"Outside the root {root}: {listed(outside)}."
        yield Finding(reason, "Edit only files of this project.")
    repositories = {path: _nested_repository(root, path) for path in paths}
    own = ["", *git.submodules(root)] if any(repositories.values()) else [""]
    if nested := [path for path in paths if repositories[path] not in own]:
        reason = f"In another repository: {listed(nested)}."
        yield Finding(reason, "Analyse that one, and ask there.")


def _nested_repository(root: Path, path: str) -> str:
    """Name the innermost repository below the root that holds a path, or "" if there is none."""
    for folder in Path(path).parents[:-1]:
        if (root / folder / ".git").exists():
            return folder.as_posix()
    return ""


def _protected_elsewhere(
    store: Store, caller: Caller, root: Path, paths: list[str]
) -> Iterator[Finding]:
    """Report the rules of a file's own submodule, and of a project that has this one as such."""
    if (root / ".gitmodules").exists() or place_of(root).superproject():
        for holder, inside in holders(caller, [str(root / path) for path in paths]):
            if holder != caller:
                yield from _protected(inside, _memories_about(store, holder, inside))


def _protected(paths: list[str], records: list[Record]) -> Iterator[Finding]:
    """Report each rule that protects some of the paths."""
    for record in records:
        if held := [path for path in paths if by_path.protects(record.body, path)]:
            said, marks = summary(record.body.content, relevant.LONGEST), quoting.marks(record)
            yield Finding(
                f"A person protected {listed(held)} (memory {record.id}{marks}): “{said}”",
                "Leave the protected files alone, or ask the user to lift the rule.",
            )


def _has_users_comments(project: Snapshot | None, task: str) -> bool:
    """Say whether "a comment" in the task may be one of the project's own things, as in a forum."""
    if project is None or "comment" not in task.lower():
        return False
    if project.named("[Cc]omment.*", "[Cc]omments.*"):
        return True
    paths = project.symbols.possibly_with("Comment")
    return any(symbol.name == "Comment" for path in paths for symbol in project.symbols[path])


def _hazards(
    project: Snapshot | None, edit: judging.Edit, blast_radius: str, notices: list[str]
) -> tuple[list[Finding], Json]:
    """Return the warnings that the code itself gives, and the reply's facts about that code.

    An edit that changes only prose gets no warning, since no program can tell that it was made.
    """
    extras: Json = {}
    warnings: list[Finding] = []
    others = OtherGraphs()
    if blast_radius.strip():
        extras["blast_radius"], warnings = hazards.radius_given(blast_radius)
        notices += unknowns.left_out(project, edit.paths) if project else []
    elif project:
        others = other_graphs.read(project)
        extras["blast_radius"], warnings = hazards.radius_found(project, edit.paths, others)
        if unseen := unknowns.in_dependants(project, edit.paths):
            extras["blast_radius"]["unknown"] = True
        notices += unseen + others.notices
    if project and (tests := _tests(project, edit.paths, others)):
        extras["tests"] = tests[:MOST_TESTS]
    if edit.prose:
        return [], extras
    if project:
        warnings += hazards.signs_of_risk(project, edit.paths)
    return warnings, extras


def _tests(project: Snapshot, paths: list[str], others: OtherGraphs) -> list[str]:
    """List the tests of these files, and then those that only another tool knows to use them."""
    tests = tests_of(project, paths)
    for path in paths:
        tests += [user for user in others.users.get(path, {}) if is_test(user)]
    return [test for test in dict.fromkeys(tests) if test not in paths]


def _quoted(record: Record, paths: list[str]) -> Finding:
    """Quote a memory that bears on the edit, with the marks that say how far to trust it."""
    name = f"The {record.body.kind} in memory {record.id}{quoting.marks(record)}"
    covered = by_path.covered(record.body, paths)
    bearing = f"covers {listed(covered, 2)}" if covered else "bears on the task"
    said = summary(record.body.text, relevant.LONGEST)
    step = "Keep to the quoted memories, or update them."
    if record.maybe_replaced_by:
        step = "Where two disagree, the later one probably holds; supersede the other if so."
    return Finding(f"{name} {bearing}: “{said}”", step)


def _passed(edit: judging.Edit, extras: Json) -> Finding:
    if edit.prose:
        changed = " and ".join(sorted(edit.prose))
        return Finding(f"The task changes only {changed}.", "Go on, and ask again if code changes.")
    if extras.get("blast_radius", {}).get("unknown"):
        reason = "No memory seems to speak against it, but the blast radius is unknown."
        return Finding(reason, "Read the notice, and search for the users of what you change.")
    if edit.covering:
        return Finding("No memory seems to speak against it.", "Look over `memories`, and go on.")
    return Finding("Nothing on record speaks against it.", "Go on.")


def _with_memories(reply: Json, records: list[Record]) -> Json:
    """Add memories for information, in the room that the reasons have left."""
    briefs = [relevant.brief(record) for record in records]
    shown = replies.fitting(briefs, replies.ROOM - replies.size(reply) - OMITTED_ROOM)
    if shown:
        reply = reply | {"memories": shown}
    if left_out := len(briefs) - len(shown):
        reply = reply | {"omitted": reply.get("omitted", 0) + left_out}
    return reply


def _reply(
    verdict: str, findings: list[Finding], notices: Sequence[str] = (), extras: Json | None = None
) -> Json:
    reply: Json = {
        "verdict": verdict,
        "reasons": [finding.reason for finding in findings],
        "next": " ".join(dict.fromkeys(finding.next_step for finding in findings)),
    }
    return replies.trimmed(
        reply | (extras or {}) | replies.noticed(notices), replies.ROOM - OMITTED_ROOM
    )
