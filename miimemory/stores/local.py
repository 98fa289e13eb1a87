"""The store in this process's database."""

from collections.abc import Mapping
from typing import Any

from django.utils.module_loading import import_string

from memories.callers.caller import Caller
from memories.callers.store import Operation, Store
from memories.operations import following


class LocalStore(Store):
    """Runs each operation by calling its function in this process."""

    def perform(self, operation: Operation, caller: Caller, arguments: Mapping[str, Any]) -> Any:
        if operation.name != "save":
            caller.require_more_than_proposing()
        caller = following.follow(caller, wait=not operation.reads)
        return import_string(operation.function)(caller, *arguments.values())

    def catch_up(self) -> bool:
        from memories.index import indexing
        from memories.operations import comparing

        return indexing.catch_up() or comparing.catch_up()
