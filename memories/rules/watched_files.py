"""Which memories a file condition hides, for the searches and counts that must know them all."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from memories.callers.caller import Caller
from memories.models import Expiration, Ledger, Memory
from memories.records import Expiry, State, Visibility
from memories.rules import file_checks

Condition = tuple[str, str, str | None, str, str]
"""Its kind, path, workspace and fingerprint, and the visibility of its memory."""


@dataclass(frozen=True)
class _Answer:
    """A result of `failing`, with what it takes to tell whether it still holds."""

    asked: tuple[Caller, str]
    """By whom, and the hash of the store's last event, which any change to a condition moves."""
    watchers: dict[Condition, list[int]]
    checker: file_checks.Checker
    failing: frozenset[int]


_last: _Answer | None = None


def failing(caller: Caller) -> frozenset[int]:
    """The ids of the live memories that the caller may see, and whose file condition fails.

    The last answer is given again for as long as the memories and the files that it rests on are
    unchanged, which takes at most one `stat` of each file to tell.
    """
    global _last  # noqa: PLW0603 (one a process, like the search index)
    last, asked = _last, (caller, Ledger.end_of_log()[0])
    if last and last.asked == asked:
        if not caller.client and last.checker.is_current():
            return last.failing
        watchers = last.watchers
    else:
        watchers = _watchers(caller)

    checker = file_checks.Checker(caller)
    ids: set[int] = set()
    for (kind, path, workspace, fingerprint, visibility), memories in watchers.items():
        expiry = Expiry(kind, "", path=path, workspace=workspace or "", fingerprint=fingerprint)
        if checker.fault(expiry, shared=visibility == Visibility.TEAM):
            ids.update(memories)
    _last = answer = _Answer(asked, watchers, checker, frozenset(ids))
    return answer.failing


def _watchers(caller: Caller) -> dict[Condition, list[int]]:
    """Each distinct file condition, with the ids of the memories that have it."""
    memory = Memory.objects.visible_to(caller).filter(id=OuterRef("memory"), state=State.LIVE)
    rows = Expiration.objects.filter(Exists(memory), condition__in=file_checks.CONDITIONS)
    columns = ("condition", "path", "workspace__reference", "fingerprint", "memory__visibility")
    watchers: dict[Condition, list[int]] = {}
    for row in rows.values_list("memory", *columns):
        watchers.setdefault(row[1:], []).append(row[0])
    return watchers
