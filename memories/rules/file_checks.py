"""Checking file conditions, and whether the files that a memory names have changed.

The files are looked at by `Disk`: in this process or, for a team server, on its client.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.models import Workspace
from memories.records import Body, Condition, Expiry, NamedFile, Question
from memories.rules import disk

CONDITIONS = (Condition.FILE_EXIST, Condition.FILE_PRISTINE)
GONE = "gone"
"""The fingerprint of a named file that does not exist."""

_UNWATCHABLE = {
    GONE: "{} does not exist; file_pristine needs a path that exists.",
    disk.UNREADABLE: "{} cannot be read; file_pristine needs a path that can.",
    disk.SPECIAL: "{} is a pipe or a device; file_pristine needs a file or folder.",
    disk.OWN: "The store's own files change all the time; name another path.",
}


def resolved(caller: Caller, text: str) -> NamedFile:
    """Resolve a typed path. One inside the workspace stays relative, to hold in any checkout."""
    answer = Checker(caller).ask(Question(Question.RESOLVE, text))
    path = answer[0] if answer else posixpath.normpath(text)
    if PureWindowsPath(path).root:
        return NamedFile(path)
    if not caller.workspace.reference or path.partition("/")[0] == "..":
        raise InvalidError("A relative path must be inside the workspace of X-Mii-Workspace.")
    return NamedFile(path, caller.workspace.reference)


def with_path(caller: Caller, expiry: Expiry) -> Expiry:
    """A file condition with the path that its typed value resolves to."""
    file = resolved(caller, expiry.value)
    return replace(expiry, path=file.path, workspace=file.workspace)


def with_fingerprint(
    caller: Caller, expiry: Expiry, given: str | None = None, *, shared: bool = False
) -> Expiry:
    """A file condition with the file's present fingerprint, if it is file_pristine.

    `given` is the SHA-256 that a client sent, which is taken if its files cannot be looked at.
    """
    pristine = expiry.condition == Condition.FILE_PRISTINE
    if (found := Checker(caller).of_condition(expiry, shared)) is None:
        if not re.fullmatch("[0-9a-fA-F]{64}", given or ""):
            raise InvalidError(
                "This server cannot see your files, so a file condition needs the file's SHA-256"
                " as expiration_fingerprint; or use mii-memory with --server, which sends it."
            )
        found = [(given or "").lower()]
    fingerprint = found[0] if found else GONE
    if pristine and fingerprint in _UNWATCHABLE:
        raise InvalidError(_UNWATCHABLE[fingerprint].format(expiry.path))
    return replace(expiry, fingerprint=fingerprint) if pristine else expiry


class Checker:
    """One look at the files, for as many conditions as a reply needs.

    The paths of a `shared` memory may be anyone's, so they are followed only inside the workspace.
    """

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._source = caller.client or disk.Disk(
            caller, lambda: dict(Workspace.objects.values_list("reference", "paths"))
        )
        self._answers: dict[Question, Sequence[str] | None] = {}

    def ask(self, question: Question) -> Sequence[str] | None:
        """The answer of `Disk.ask`, which is fetched once for each question."""
        if question not in self._answers:
            self._answers[question] = self._source.ask(question)
        return self._answers[question]

    def is_current(self) -> bool:
        """Whether no file has changed since it was looked at. A team's client cannot tell us."""
        return isinstance(self._source, disk.Disk) and self._source.watch.is_current()

    def of_condition(self, expiry: Expiry, shared: bool) -> Sequence[str] | None:
        """The fingerprints of a condition's file, one for each checkout that has it.

        None means that the file cannot be looked at.
        """
        kind = Question.EXISTS if expiry.condition == Condition.FILE_EXIST else Question.PRISTINE
        return self._look(kind, expiry, shared)

    def fault(self, expiry: Expiry, shared: bool) -> str | None:
        """Why the file condition fails. None if it holds, or if nobody can tell."""
        if (found := self.of_condition(expiry, shared)) is None:
            return None
        if not found:
            return f"{expiry.path} does not exist"
        if expiry.condition == Condition.FILE_EXIST or expiry.fingerprint in found:
            return None
        return f"{expiry.path} {'cannot be read' if disk.UNREADABLE in found else 'changed'}"

    def drift(self, files: Iterable[NamedFile], shared: bool) -> str | None:
        """Which of `files` are not as they were, if any."""
        changes = []
        for file in files:
            if (found := self._look(Question.CONTENT, file, shared)) is None:
                continue
            differs = file.fingerprint not in (found or [GONE])
            # Without a fingerprint to compare, only a missing file counts.
            if differs and (file.fingerprint or not found):
                changes.append(f"{file.path} {'changed' if found else 'is gone'}")
        return ", ".join(changes) or None

    def is_blind_to(self, body: Body) -> bool:
        """Whether it has a file or a file condition that nobody could check."""
        looks = [self._look(Question.CONTENT, each, body.shared) for each in body.files]
        if body.expiration and body.expiration.path:
            looks.append(self.of_condition(body.expiration, body.shared))
        return None in looks

    def as_now(self, files: Iterable[NamedFile], *, shared: bool = False) -> tuple[NamedFile, ...]:
        """The files with their present fingerprints. One that cannot be seen keeps its own."""
        present = []
        for file in files:
            found = self._look(Question.CONTENT, file, shared)
            if found is None:
                present.append(file)
            else:
                present.append(replace(file, fingerprint=found[0] if found else GONE))
        return tuple(present)

    def _look(self, kind: str, file: NamedFile | Expiry, shared: bool) -> Sequence[str] | None:
        here = bool(file.workspace) and file.workspace in self._caller.workspace.references
        if shared and not here:
            return None
        return self.ask(
            Question(kind, file.path, Question.HERE if here else file.workspace, shared)
        )
