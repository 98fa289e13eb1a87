"""The plain values that go between a store and a reader of its alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID


@dataclass(frozen=True)
class WaitingAlert:
    """An alert that has been looked at, and is still in the store."""

    uuid: UUID
    """Not its id, which may mean another alert once a backup has been restored."""
    session_ref: str
    content: str


@dataclass(frozen=True)
class AlertPage:
    """The oldest of the alerts that wait for a session."""

    alerts: Sequence[WaitingAlert] = ()
    total: int = 0
    """How many wait in all, those on this page included."""


@dataclass(frozen=True)
class Receipt:
    """A reader's word that it has passed an alert on, or the first part of one."""

    uuid: UUID
    left: int = 0
    """How many characters at the alert's end were not passed on, and so must stay.

    It counts from the end, so that a receipt that arrives twice takes no more than one does.
    """
