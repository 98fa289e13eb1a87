"""The store in this process's database."""

from collections.abc import Mapping
from typing import Any

from django.utils.module_loading import import_string

from memories.callers.caller import Caller
from memories.callers.store import Operation, Store


class LocalStore(Store):
    """Runs each operation by calling its function in this process."""

    def perform(self, operation: Operation, caller: Caller, arguments: Mapping[str, Any]) -> Any:
        return import_string(operation.function)(caller, *arguments.values())

    def catch_up(self) -> bool:
        from memories.index import indexing

        return indexing.catch_up()
