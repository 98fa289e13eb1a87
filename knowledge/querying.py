"""Asking a catalog."""

from knowledge import operations, replies
from knowledge.catalogs import CATALOGS
from knowledge.index import sources
from knowledge.replies import Json
from memories import limits
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.errors import InvalidError
from memories.operations import relevant

MOST_MEMORIES = 3


def query(
    store: Store, caller: Caller, topic: str, name: str = "", room: int | None = replies.ROOM
) -> Json:
    """The rows that fit, or with no `room` all of them, and the memories about their files."""
    if (topic := topic.strip().lower()) not in CATALOGS:
        raise InvalidError(f"The topic must be one of {', '.join(CATALOGS)}.")
    name, notices = limits.checked("name", name, limits.REFERENCE_BYTES).strip(), list[str]()
    rows = CATALOGS[topic].rows(operations.fresh(sources.project(caller), notices), name)
    shown = rows if room is None else replies.fitting(rows, room)
    paths = list(dict.fromkeys(each["file"] for each in shown))[:100]
    about = [e for e in store.covering(caller, paths) if e.uses_left is None] if paths else []
    reply: Json = {"topic": topic, "rows": rows}
    if about:
        reply["memories"] = [relevant.brief(each) for each in about[:MOST_MEMORIES]]
    if len(shown) < len(rows):
        notices.append("Give a name to narrow it.")
    reply |= replies.noticed(notices)
    return reply if room is None else replies.trimmed(reply, room)


def everything(caller: Caller) -> Json:
    notices: list[str] = []
    project = operations.fresh(sources.project(caller), notices)
    return {topic: each.rows(project) for topic, each in CATALOGS.items()} | replies.noticed(
        notices
    )
