"""The routes of single memories, and of a search."""

from typing import Any

from django.http import HttpRequest
from ninja import Router, Status

from memories import calls, tags
from memories.records import Draft, Saved
from memories.shapes import found_json, memory_json, remarks_json
from memories.web import schemas
from memories.web.schemas import replies
from memories.web.visits import caller_of, store_of

Json = dict[str, Any]

router = Router(tags=["memories"], exclude_unset=True)


@router.post("/memories", response=replies(schemas.Created, 201))
def create(request: HttpRequest, body: schemas.NewMemory) -> Status[Json]:
    """Store a memory. A repeat of a live one returns its id."""
    saved = store_of(request).save(caller_of(request), Draft(**body.given()))
    return Status(201, {"id": saved.record.id, **remarks_json(saved)})


@router.post("/memories/search", response=replies(schemas.Hits), url_name="search")
def search(request: HttpRequest, body: schemas.Search) -> Json:
    """Search as an agent does. Each hit gains a use, unless the caller may only read."""
    return found_json(calls.get(store_of(request), caller_of(request), body.given()))


@router.get("/memories/{int:id}", response=replies(schemas.Memory))
def show(request: HttpRequest, id: int) -> Json:
    """One memory, in any state."""
    return memory_json(store_of(request).show(caller_of(request), id))


@router.patch("/memories/{int:id}", response=replies(schemas.Memory))
def edit(request: HttpRequest, id: int, body: schemas.Edit) -> Json:
    """Change the given fields. The earlier version is kept."""
    return _changed(store_of(request).edit(caller_of(request), id, Draft(**body.given())))


@router.delete("/memories/{int:id}", response=replies(schemas.Memory))
def forget(request: HttpRequest, id: int) -> Json:
    """Hide a memory. It can be restored."""
    return _changed(store_of(request).forget(caller_of(request), id))


@router.post("/memories/{int:id}/restore", response=replies(schemas.Memory))
def restore(request: HttpRequest, id: int) -> Json:
    """Bring back a forgotten, superseded or expired memory."""
    return _changed(store_of(request).restore(caller_of(request), id))


@router.post("/memories/{int:id}/purge", response=replies(schemas.Purged))
def purge(request: HttpRequest, id: int) -> Json:
    """Erase a memory and its versions for good."""
    notices = store_of(request).purge(caller_of(request), id)
    return {"id": id, "state": "purged", "notice": " ".join(notices)}


@router.post("/tags/rename", response=replies(schemas.Renamed), tags=["tags"])
def rename_tags(request: HttpRequest, body: schemas.Renaming) -> Json:
    """Rename a tag in every memory, or merge several into one."""
    return {"changed": tags.rename(caller_of(request), body.tags, body.to)}


def _changed(saved: Saved) -> Json:
    return memory_json(saved.record) | remarks_json(saved)
