"""Alerts from a team server of release 0.4.0, kept on this machine until they are delivered.

Such a server can only hand over all of a session's alerts, and clears them as it does so.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast
from uuid import uuid4

from alerts import turns
from memories.callers.alert_records import Receipt, WaitingAlert
from memories.callers.caller import Caller
from memories.callers.sessions import under_parent
from memories.callers.store import Remote, Store
from memories.errors import InvalidError, StoreError
from memories.text.codec import decode, encode


class Spool:
    """One session's file of such alerts. Change it only during that session's turn."""

    def __init__(self, store: Store, caller: Caller, session: str) -> None:
        self._store, self._caller = store, caller
        key = ascii((cast(Remote, store).url, under_parent(session, caller.session_parent)))
        self._file = turns.folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"

    def read(self) -> Sequence[WaitingAlert]:
        """The alerts that wait here, oldest first."""
        try:
            stored = json.loads(self._file.read_bytes())
            alerts: Sequence[WaitingAlert] = decode(Sequence[WaitingAlert], stored)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return ()
        except (ValueError, RecursionError, InvalidError):
            raise StoreError(f"The alerts in {self._file} cannot be read; move it away.") from None
        return alerts

    def fetch(self, session: str) -> None:
        """Take the alerts of `session` from the server, and add them to the file."""
        before = self.read()
        taken = self._store.take_alerts(self._caller, session)
        if not taken:
            return
        fetched = [WaitingAlert(uuid4(), each.session_ref, each.content) for each in taken]
        try:
            self._write([*before, *fetched])
        except OSError:
            # This machine cannot keep them, so the server is the only place left.
            for alert in taken:
                self._store.set_alert(self._caller, alert.session_ref, alert.content)
            raise

    def clear(self, receipts: Sequence[Receipt]) -> None:
        """Remove what was delivered."""
        left = {each.uuid: each.left for each in receipts}
        kept = []
        for alert in self.read():
            if alert.uuid not in left:
                kept.append(alert)
            elif left[alert.uuid]:
                kept.append(replace(alert, content=alert.content[-left[alert.uuid] :]))
        self._write(kept)

    def move_to(self, other: "Spool") -> None:
        """Add these alerts to another session's, and only then remove them here."""
        if moving := self.read():
            both = {each.uuid: each for each in (*moving, *other.read())}
            other._write(list(both.values()))
            self._write([])

    def _write(self, alerts: Sequence[WaitingAlert]) -> None:
        """Replace the file whole or not at all. Only this user may read it."""
        if not alerts:
            self._file.unlink(missing_ok=True)
            return
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(dir=self._file.parent)
        try:
            with open(descriptor, "w", encoding="ascii") as file:
                file.write(json.dumps(encode(alerts)))
                file.flush()
                os.fsync(descriptor)
            os.replace(partial, self._file)
        finally:
            Path(partial).unlink(missing_ok=True)
