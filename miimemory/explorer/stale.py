"""Showing a stale memory with its evidence, and settling it."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from memories.errors import InvalidError
from memories.operations import show, stale
from memories.records import Record
from memories.rules import drift, origins
from memories.rules.file_checks import Checker
from memories.web.visits import caller_of, visit_of
from miimemory.explorer import code_changes
from miimemory.explorer.changes import with_undo
from miimemory.explorer.links import whole_number

TYPED = "typed-path"
"""Where the session keeps a path that was refused, until the next page shows it again."""
LONGEST_TYPED = 500
"""In characters. The session is a cookie, which has little room."""


@dataclass(frozen=True)
class Card:
    """A stale memory as a page shows it."""

    record: Record
    reasons: Sequence[str]
    digest: str
    dead_path: str
    """The first of its files that is gone, if any is."""
    typed: str
    """The path that was last typed in that one's place, and refused."""
    changes: Sequence[code_changes.CodeChange]


def cards(request: HttpRequest, ids: Sequence[int]) -> list[Card]:
    """The cards of these memories. Only the user who runs the explorer is shown their code."""
    visit, found = visit_of(request), []
    checker = Checker(visit.caller)
    records = sorted(show.several(visit.caller, ids).values(), key=lambda each: each.id)
    # A file may be missing only because the memory was written on a branch that is not merged.
    for record in origins.marked(checker, records):
        files = drift.file_states(checker, record.body)
        reasons = [reason for each in files for reason in each.changes or ()]
        dead_path = next((each.named.path for each in files if each.is_gone), "")
        typed = ""
        if request.session.get(TYPED, [None])[0] == record.id:
            _, typed = request.session.pop(TYPED)
        changes = code_changes.of_memory(checker, record.body, files) if visit.launched else []
        # A digest would let a stranger test guesses at what a file holds.
        digest = stale.digest(files) if visit.launched else ""
        found.append(Card(record, reasons, digest, dead_path, typed, changes))
    return found


def settle(request: HttpRequest) -> None:
    """Do what the pressed button of a card says."""
    caller, given = caller_of(request), request.POST.get
    memory_id, version = (whole_number(name, given(name, "")) for name in ("id", "version"))
    shown, action = stale.Shown(memory_id, version, given("files", "")), given("action", "")
    old, new = given("path", ""), given("new_path", "")
    if action == "move":
        request.session[TYPED] = [memory_id, new[:LONGEST_TYPED]]
        saved = stale.replace_path(caller, shown, old, new)
        del request.session[TYPED]
        outcome = f"now names {new.strip()}."
    elif action == "drop":
        saved = stale.replace_path(caller, shown, old, None)
        outcome = f"no longer names {old}."
    elif action == "confirm":
        saved = stale.judge(caller, shown, action)
        outcome = "is confirmed."
    elif action == "invalidate":
        saved = stale.judge(caller, shown, action)
        outcome = "is invalidated."
    else:
        raise InvalidError("The action must be confirm, invalidate, move or drop.")
    address = reverse("memory", args=[memory_id])
    said = format_html('<a href="{}">Memory {}</a> {}', address, memory_id, outcome)
    if saved.record.id == memory_id and saved.record.version > version:
        said = with_undo(said, {memory_id: saved.record.version})
    messages.success(request, said)
