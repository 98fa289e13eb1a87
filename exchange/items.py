"""What a format's reader yields, and what an import reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from uuid import UUID

from alerts.models import Alert
from memories import history
from memories.models import Event, Memory, Version, Workspace
from memories.records import Body


@dataclass(frozen=True)
class Header:
    store: UUID
    head: str
    last_memory_id: int
    last_alert_id: int


@dataclass(frozen=True)
class Incoming:
    where: str
    """Its place in the source, such as "line 3"."""
    body: Body
    row: Memory
    """Unsaved, with what the source knows of its id, UUID, version and counters."""
    updated_at: datetime | None = None
    versions: Sequence[Version] = ()
    origin: str = ""
    """Stands in for the UUID where the source has none."""
    dated: bool = True

    @cached_property
    def likeness(self) -> int:
        return history.likeness(self.body)


@dataclass(frozen=True)
class Problem:
    where: str
    message: str


Item = Header | Workspace | Incoming | Alert | Event | Problem


@dataclass
class Report:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    alerts: int = 0
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
