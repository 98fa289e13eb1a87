"""A memory's page, its form, and the buttons that change one or several."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from memories import browsing, changes, reading, tags
from memories.errors import InvalidError
from memories.models import Memory
from memories.records import Hit
from memories.web.forms import MemoryForm, split_tags
from memories.web.visits import caller_of
from miimemory.explorer import differences
from miimemory.web.access import ask_to_sign_in, back_to

MOST_VERSIONS = 50


@require_safe
def show(request: HttpRequest, memory_id: int) -> HttpResponse:
    caller = caller_of(request)
    record = reading.show(caller, memory_id)
    others = Memory.objects.visible_to(caller).values_list("id", flat=True)
    successor = record.body.superseded_by
    context = {
        "hit": Hit(record),
        "record": record,
        "successor": successor and others.filter(uuid=successor).first(),
        "versions": differences.latest(reading.revisions(caller, memory_id), MOST_VERSIONS),
        "similar": browsing.similar(caller, memory_id),
    }
    return render(request, "explorer/memory.html", context)


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: HttpRequest, memory_id: int | None = None) -> HttpResponse:
    caller = caller_of(request)
    if caller.read_only:
        return ask_to_sign_in(request)
    memory = None if memory_id is None else Memory.objects.visible_to(caller).one(memory_id)
    form = MemoryForm(request.POST if request.method == "POST" else None, instance=memory)
    form.caller = caller
    if form.is_bound and form.submit():
        messages.success(request, f"Memory {form.instance.id} is saved.")
        for notice in form.notices:
            messages.warning(request, notice)
        return redirect("memory", form.instance.id)
    context = {"form": form, "memory": memory}
    return render(request, "explorer/edit.html", context, status=400 if form.errors else 200)


@require_POST
def change(request: HttpRequest) -> HttpResponse:
    try:
        messages.success(request, _change(request))
    except InvalidError as error:
        messages.error(request, str(error))
    return back_to(request.POST.get("next", "/"))


def _change(request: HttpRequest) -> str:
    caller, given = caller_of(request), request.POST
    texts = given.getlist("id")
    if not texts or not all(each.isascii() and each.isdigit() and len(each) < 17 for each in texts):
        raise InvalidError("No memory is selected; tick at least one.")
    ids, names = [int(each) for each in texts], split_tags(given.get("tags", ""))
    match given.get("action"):
        case "forget":
            count, done = changes.each_of(caller, ids, changes.forget), "forgotten"
        case "restore":
            count, done = changes.each_of(caller, ids, changes.restore), "restored"
        case "tag":
            count, done = tags.change(caller, ids, add=names), "tagged"
        case "untag":
            count, done = tags.change(caller, ids, remove=names), "untagged"
        case _:
            raise InvalidError("The action must be one of forget, restore, tag, untag.")
    return f"{count:,} {'memory' if count == 1 else 'memories'} {done}."
