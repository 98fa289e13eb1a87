"""The routes of single memories, and of a search.

A route's function name is its operation id, and its docstring is its description in the schema.
"""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Status

from memories.operations import tags, tool_arguments
from memories.operations.actions import ACTIONS
from memories.output.report_serializers import revision_json
from memories.output.serializers import found_json, memory_json, remarks_json, saved_json
from memories.records import Draft
from memories.records import Query as SearchQuery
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
    return found_json(tool_arguments.get(store_of(request), caller_of(request), body.given()))


@router.get("/memories/{int:id}", response=replies(schemas.Memory))
def show(request: HttpRequest, id: int) -> Json:
    """One memory, in any state."""
    return memory_json(store_of(request).show(caller_of(request), id))


@router.patch("/memories/{int:id}", response=replies(schemas.Memory))
def edit(request: HttpRequest, id: int, body: schemas.Edit) -> Json:
    """Change the given fields. The earlier version is kept."""
    return saved_json(store_of(request).edit(caller_of(request), id, Draft(**body.given())))


@router.delete("/memories/{int:id}", response=replies(schemas.Memory))
def forget(request: HttpRequest, id: int) -> Json:
    """Hide a memory. It can be restored."""
    return saved_json(store_of(request).act(caller_of(request), id, "forget"))


def _add_action(action: str) -> None:
    """Add the route `POST /memories/{id}/ACTION`."""

    def view(request: HttpRequest, id: int) -> Json:
        return saved_json(store_of(request).act(caller_of(request), id, action))

    view.__name__, view.__doc__ = action, f"As `mii-memory memory {action}`."
    router.post(f"/memories/{{int:id}}/{action}", response=replies(schemas.Memory))(view)


for name in ACTIONS:
    if name != "forget":
        _add_action(name)


@router.get("/memories/{int:id}/history", response=replies(schemas.Versions))
def history(request: HttpRequest, id: int, paging: Query[schemas.OptionalPaging]) -> Json:
    """Every version, oldest first."""
    revisions = store_of(request).revisions(caller_of(request), id)
    return {"versions": [revision_json(each) for each in revisions[paging.part()]]}


@router.get("/memories/{int:id}/related", response=replies(schemas.Hits))
def related(request: HttpRequest, id: int, limit: int = 10) -> Json:
    """The memories around it in every scope, each with a `reason`."""
    query = SearchQuery(related_to=id, limit=limit)
    return found_json(store_of(request).search(caller_of(request), query))


@router.post("/memories/{int:id}/purge", response=replies(schemas.Purged))
def purge(request: HttpRequest, id: int) -> Json:
    """Erase a memory and its versions for good."""
    notices = store_of(request).purge(caller_of(request), id)
    return {"id": id, "state": "purged", "notice": " ".join(notices)}


@router.post("/tags/rename", response=replies(schemas.Renamed), tags=["tags"])
def rename_tags(request: HttpRequest, body: schemas.Renaming) -> Json:
    """Rename a tag in every memory, or merge several into one."""
    return {"changed": tags.rename(caller_of(request), body.tags, body.to)}
