"""The store in a file on this machine. Operations are imported when used, as some need numpy."""

from collections.abc import Sequence

from alerts import operations as alerts
from exchange.adoption import adopt
from memories import database
from memories.records import Draft, Found, Query, Record, Reminder, Saved, Scope, TagCounts
from memories.store import Caller, Store
from miimemory.location import locate


def open_local_store(caller: Caller) -> Store:
    path = locate(caller).path
    database.open_file(path)
    adopt(caller, path.resolve().parent)
    return LocalStore()


class LocalStore:
    def save(self, caller: Caller, draft: Draft) -> Saved:
        from memories import changes

        return changes.save(caller, draft)

    def edit(self, caller: Caller, memory_id: int, draft: Draft) -> Saved:
        from memories import changes

        return changes.edit(caller, memory_id, draft)

    def forget(self, caller: Caller, memory_id: int) -> Saved:
        from memories import changes

        return changes.forget(caller, memory_id)

    def restore(self, caller: Caller, memory_id: int) -> Saved:
        from memories import changes

        return changes.restore(caller, memory_id)

    def purge(self, caller: Caller, memory_id: int) -> Sequence[str]:
        from memories import changes

        return changes.purge(caller, memory_id)

    def show(self, caller: Caller, memory_id: int) -> Record:
        from memories import reading

        return reading.show(caller, memory_id)

    def search(self, caller: Caller, query: Query) -> Found:
        from memories import recall

        return recall.search(caller, query)

    def tags(self, caller: Caller, scope: Scope, text: str | None) -> TagCounts:
        from memories import tags

        return tags.counted(caller, scope, text)

    def set_alert(self, caller: Caller, session: str, content: str) -> int:
        return alerts.add(caller, session, content)

    def take_alerts(self, caller: Caller, session: str) -> Sequence[Reminder]:
        return alerts.take(caller, session)

    def catch_up(self) -> bool:
        from memories import indexing

        return indexing.catch_up()
