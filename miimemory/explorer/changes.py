"""The buttons that change one memory or several. Each changes all of them, or none."""

from collections.abc import Mapping, Sequence

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST

from memories import database
from memories.callers.caller import Caller
from memories.errors import ConflictError, InvalidError
from memories.models import Memory
from memories.operations import actions, sharing, tags
from memories.records import Visibility
from memories.web.forms import split_tags
from memories.web.visits import caller_of
from miimemory.explorer.links import reported, whole_number
from miimemory.explorer.words import memory_count
from miimemory.web.access import back_to

DONE = {
    "forget": "forgotten", "restore": "restored", "promote": "promoted", "confirm": "confirmed",
    "dispute": "disputed", "invalidate": "invalidated", "anchor": "anchored",
    "unanchor": "unanchored", "tag": "tagged", "untag": "untagged", "team": "shared",
    "private": "made private",
}  # fmt: skip
"""How the message after each button's action ends."""
UNDOABLE = {"forget", "invalidate", "restore", "promote", "untag"}
"""The actions that take something from a memory. Their message has an Undo button."""


@require_POST
def change(request: HttpRequest) -> HttpResponse:
    """Apply a button's action to the posted memories, and go back to the page that it was on."""
    with reported(request):
        if "undo" in request.POST:
            _undo(request)
        else:
            apply_posted(request)
    return back_to(request.POST.get("next", "/"))


def apply_posted(request: HttpRequest) -> None:
    """Apply the posted action to the posted memories, and say so on the next page."""
    caller, given = caller_of(request), request.POST
    ids = list(dict.fromkeys(whole_number("id", each) for each in given.getlist("id")))
    if not ids:
        raise InvalidError("No memory is selected; tick at least one.")
    action, names = given.get("action", ""), split_tags(given.get("tags", ""))
    notices: list[str] = []
    if action in {"tag", "untag"}:
        # New tags need the model, which must not run under the write lock.
        before = _versions_as_shown(request, ids)
        add, remove = (names, []) if action == "tag" else ([], names)
        tags.change(caller, ids, add, remove)
    else:
        with database.writing():
            before = _versions_as_shown(request, ids)
            notices = _act(caller, ids, action)

    changed = {each: before[each] + 1 for each, now in _versions(caller, ids) if now > before[each]}
    done = f"{memory_count(len(changed))} {DONE[action]}."
    if caller.reviewed and not changed:
        done = "This waits for a person's review, and has no effect yet."
    elif changed and action in UNDOABLE:
        done = with_undo(done, changed)
    messages.success(request, done)
    for notice in notices:
        messages.warning(request, notice)


def with_undo(message: str, versions: Mapping[int, int]) -> SafeString:
    """Add a button to a message, which takes back the given version of each memory.

    The page that shows it must include the button's form, `explorer/undo.html`.
    """
    made = " ".join(f"{memory_id}:{version}" for memory_id, version in versions.items())
    return format_html('{} <button form="undo" name="undo" value="{}">Undo</button>', message, made)


def _act(caller: Caller, ids: Sequence[int], action: str) -> list[str]:
    """Do an action or set a visibility, and return the notices."""
    if action not in tuple(Visibility):
        return actions.act_on_each(caller, ids, action)[1]
    sharing.set_visibility(caller, ids, action)
    return []


def _versions(caller: Caller, ids: Sequence[int]) -> list[tuple[int, int]]:
    return list(Memory.objects.visible_to(caller).filter(id__in=ids).values_list("id", "version"))


def _versions_as_shown(request: HttpRequest, ids: Sequence[int]) -> dict[int, int]:
    """The version of each memory. Refuses if one is gone, or is not as its page showed it."""
    versions = dict(_versions(caller_of(request), ids))
    for memory_id in ids:
        if memory_id not in versions:
            raise ConflictError(f"Memory {memory_id} is not there any more; go on without it.")
        if request.POST.get(f"version-{memory_id}") not in (None, str(versions[memory_id])):
            raise ConflictError(
                f"Memory {memory_id} has changed since it was shown; look at it, and try again."
            )
    return versions


def _undo(request: HttpRequest) -> None:
    """Take back the versions that the Undo button lists, each as ID:VERSION."""
    made = [each.partition(":") for each in request.POST["undo"].split()]
    with database.writing():
        for memory_id, _, version in made:
            actions.undo(
                caller_of(request), whole_number("id", memory_id), whole_number("version", version)
            )
    messages.success(request, f"The change to {memory_count(len(made))} is undone.")
