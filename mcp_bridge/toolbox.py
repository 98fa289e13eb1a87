"""One client's tools, run one at a time on one thread, which keeps their order."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from django.conf import settings
from django.db import close_old_connections, connections

from mcp_bridge import arguments
from mcp_bridge.tools import TOOLS, Json
from memories.database import explained
from memories.errors import InvalidError, StoreError
from memories.store import Caller, Store, agent_at, open_store
from memories.workspaces import as_path

logger = logging.getLogger(__name__)


def run(name: str, given: object, opened: Callable[[], tuple[Store, Caller]]) -> Json:
    """The tool's result. Every failure is a StoreError."""
    if name not in TOOLS:
        raise InvalidError(f"There is no tool {name[:60]!r}; use one of {', '.join(TOOLS)}.")
    try:
        with explained():
            values = arguments.read(TOOLS[name].arguments, given)
            return TOOLS[name].run(*opened(), values)
    except StoreError:
        close_old_connections()
        raise
    except Exception as error:  # one bad call must not end the conversation's server
        logger.exception("%s failed", name)
        raise StoreError(
            f"{name} failed unexpectedly ({type(error).__name__}); see the server's log."
        ) from error


class Toolbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._session = settings.SESSION or settings.CLIENT_SESSION or str(uuid.uuid4())
        self._root: str | None = None
        self._caller: Caller | None = None
        self._store: Store | None = None
        self._worker = ThreadPoolExecutor(1)
        self._upkeep_due = False
        self._closing = False

    def use_roots(self, roots: list[str]) -> None:
        """Work in the client's root that the server was started in, or else in its first."""
        started_in = Path(settings.CLIENT_PROJECT or self._folder)
        around = (
            root
            for root in roots
            if (path := as_path(root, self._folder)) and started_in.is_relative_to(path)
        )
        self._root, self._caller = next(around, roots[0] if roots else None), None

    async def call(self, name: str, given: object) -> Json:
        return await asyncio.wrap_future(self._worker.submit(self._call, name, given))

    def close(self) -> None:
        self._closing = True
        self._worker.submit(connections.close_all).result()

    def _call(self, name: str, given: object) -> Json:
        result = run(name, given, self._open)
        if "notice" in result and not self._upkeep_due:
            self._upkeep_due = True
            self._worker.submit(self._keep_up)
        return result

    def _open(self) -> tuple[Store, Caller]:
        """This late, because the client's root may decide which store it is."""
        self._caller = caller = self._caller or agent_at(self._folder, self._root, self._session)
        self._store = self._store or open_store(caller)
        return self._store, caller

    def _keep_up(self) -> None:
        """Make missing vectors in short turns, between the client's calls."""
        self._upkeep_due = False
        if self._store and not self._closing and self._store.catch_up():
            self._upkeep_due = True
            self._worker.submit(self._keep_up)
