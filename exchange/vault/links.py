"""One run over a vault, and what the store remembers of its files."""

import hashlib
import os
import time
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from uuid import UUID

from django.db.models import QuerySet

from exchange.items import Part
from exchange.models import Link, Vault
from memories import database
from memories.callers.caller import Caller
from memories.models import Event

SECOND = 1_000_000_000  # in nanoseconds


class Way(Enum):
    """In which directions a run carries changes."""

    BOTH = auto()
    OUT = auto()
    """Files follow the store, but one that holds something new is left as it is."""
    NEITHER = auto()
    """Only note which files agree with the store."""


@dataclass
class Run:
    """One sync or export of a vault, and what it has found so far."""

    caller: Caller
    root: Path
    way: Way
    part: Part
    saved: Vault
    dry: bool
    steps: list[tuple[str, str, int | None]] = field(default_factory=list)
    """An action, a path and a memory's id."""
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    seen: set[UUID] = field(default_factory=set)
    """The memories whose files were read."""
    held: set[UUID] = field(default_factory=set)
    """Those whose files must not be written."""
    exported: int = 0
    """After an export, how many memories have a file."""

    @property
    def links(self) -> QuerySet[Link]:
        """The vault's files as they were when they last agreed with the store."""
        return Link.objects.filter(vault_id=self.saved.id or 0)

    @cached_property
    def last_event_seen(self) -> int:
        """The number of the store's last event when the vault was last written, or 0."""
        if not self.saved.synced_at:
            return 0
        numbers = Event.objects.order_by("-number").values_list("number", flat=True)
        exact = numbers.filter(at=self.saved.synced_at).first()
        # Release 0.4.0 recorded the time of the run itself.
        return exact or numbers.filter(at__lt=self.saved.synced_at).first() or 0


def stamp(path: str) -> str:
    """A text that changes whenever the file does, and takes no reading of the file.

    It is empty if a second change could still leave it the same: some disks keep times to the
    nearest one or two seconds.
    """
    status = os.lstat(path)
    if status.st_ctime_ns % SECOND == 0 and time.time_ns() - status.st_ctime_ns < 2 * SECOND:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def digest(text: str) -> str:
    """A hash of a file's text, for when its stamp has changed."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def save_links(run: Run, links: list[Link]) -> None:
    """Replace the links of these memories. Links that a power cut loses are worked out again."""
    if run.dry or not links:
        return
    for link in links:
        link.id, link.vault_id = None, run.saved.id
    with database.writing(durable=False):
        run.links.filter(memory__in=[each.memory for each in links]).delete()
        database.insert(links)
