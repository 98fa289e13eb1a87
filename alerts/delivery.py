"""Passing alerts on to a reader, so that none is lost on the way.

A door looks at a page of alerts, writes and flushes its reply, and only then confirms what the
reply held. A kill between the last two steps repeats those alerts, and no kill loses one:

    with Delivery(store, caller, session) as delivery:
        page = delivery.peek()
        ...  # Write and flush.
        delivery.confirm([Receipt(each.uuid) for each in page.alerts])
"""

import contextlib
from collections.abc import Sequence

from alerts import turns
from alerts.operations import PAGE_SIZE
from alerts.spool import Spool
from memories.callers.alert_records import AlertPage, Receipt
from memories.callers.caller import Caller
from memories.callers.sessions import under_parent
from memories.callers.store import Remote, Store
from memories.errors import UnsupportedError


class Delivery(contextlib.ExitStack):
    """One page of a session's alerts on its way. Other readers wait until it is closed."""

    def __init__(self, store: Store, caller: Caller, session: str) -> None:
        super().__init__()
        self._store, self._caller, self._session = store, caller, session
        self._spool = Spool(store, caller, session) if isinstance(store, Remote) else None
        self._from_spool = False
        self._has_turn = False

    def peek(self) -> AlertPage:
        """The oldest alerts that wait. None is cleared."""
        # Most often there are none. A local store can say so in less time than a lock takes.
        if not self._spool and not self._store.peek_alerts(self._caller, self._session).total:
            return AlertPage()

        self._take_turn()
        try:
            page = self._store.peek_alerts(self._caller, self._session)
        except UnsupportedError:
            assert self._spool
            self._spool.fetch(self._session)
            page = AlertPage()
        # The spool is read also when the server has been upgraded since it was filled.
        spooled = self._spool.read() if self._spool else ()
        self._from_spool = bool(spooled)
        return AlertPage(spooled[:PAGE_SIZE], len(spooled) + page.total) if spooled else page

    def confirm(self, receipts: Sequence[Receipt]) -> None:
        """Clear what has now been written and flushed."""
        if not receipts:
            return
        if self._spool and self._from_spool:
            self._spool.clear(receipts)
        else:
            self._store.clear_alerts(self._caller, receipts)

    def inherit(self, earlier: str) -> None:
        """Make the alerts of an earlier session this one's."""
        if self._spool:
            self._take_turn()
            Spool(self._store, self._caller, earlier).move_to(self._spool)
        try:
            self._store.hand_on_alerts(self._caller, earlier, self._session)
        except UnsupportedError:
            assert self._spool
            self._spool.fetch(earlier)

    def _take_turn(self) -> None:
        if not self._has_turn:
            # Two sessions can have an alert in common only if they have the same root.
            root = under_parent(self._session, self._caller.session_parent).partition("/")[0]
            self.enter_context(turns.turn("alerts", root))
            self._has_turn = True
