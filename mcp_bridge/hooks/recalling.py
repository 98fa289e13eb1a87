"""What each hook recalls from the store."""

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from alerts import turns
from alerts.delivery import Delivery
from mcp_bridge.hooks import choosing, notes, state, topics
from mcp_bridge.hooks.choosing import Note, Reason
from mcp_bridge.hooks.outbox import REPLY_SIZE, MayNotSpendError, Outbox
from memories.callers import paths
from memories.callers.alert_records import Receipt
from memories.callers.caller import Caller
from memories.callers.store import Remote, Store
from memories.callers.workspaces import place_of
from memories.errors import ForbiddenError
from memories.operations import by_path, relevant
from memories.operations.former_workspaces import NOTICE_START
from memories.output.serializers import summary
from memories.records import Found, Hit, Record

ALERTS_SIZE = 3500
"""The most of a start that alerts take. What they leave goes to memories."""
NOTICES_SIZE = 1500
"""The most of a start that notices take, which is enough for three with paths of usual length."""
CONTEXT_BUDGETS = (2 * REPLY_SIZE, 8 * REPLY_SIZE)
"""What a start asks the store for. The store measures JSON, which is longer than a note.

The second is for when memories that are too long for a start have used up the first. It is no
larger, since the search for repeats takes time by the square of the budget.
"""
NEARLY_FULL = 500
"""With less room than this left in a start, a second look is not worth its time."""

# Nobody asked for these memories, so they are few and short.
MOST_FOR_A_PROMPT = 4
MOST_FOR_AN_EDIT = 5
SUMMARY_CHARACTERS = 400

MOST_EDITED_PATHS = 200
"""Each path costs a look at the disk, and a hook has seconds."""


class Recall:
    """Puts memories and alerts into the outbox of one run of a hook.

    `is_loaded` says whether the client gives the model a text by itself. `holds_back` says whether
    a hit for a prompt is to be left out, since the user found its memory of no help.
    """

    def __init__(
        self,
        store: Store,
        caller: Caller,
        conversation: str,
        outbox: Outbox,
        is_loaded: Callable[[str], bool] = lambda text: False,
        holds_back: Callable[[Hit], bool] = lambda hit: False,
    ) -> None:
        self.store, self.caller, self.conversation = store, caller, conversation
        self._outbox, self._is_loaded, self._holds_back = outbox, is_loaded, holds_back
        self._room = outbox.room
        self._has_turn_at_uses = False
        self._alerts: Delivery | None = None
        outbox.recorders.append(self._record_delivery)

    def at_start(self, source: str, *, with_alerts: bool, kept_free: int = 0) -> None:
        """Give the session's alerts, and as much of the resident context as then fits."""
        self._room = replace(self._room, left=self._outbox.room.left - kept_free)
        if source in {"compact", "clear"}:
            # The model no longer has what it was given before.
            state.note_given(self.conversation, set())
        found = self._context()
        offered = self._still_to_be_had(_whole_notes(found))
        held = state.given(self.conversation)
        told = self._old_path_notes(found)
        room = self._room.after(told)
        # The alerts may have to wait for the store. If time runs out, these go without them.
        self._outbox.notes = choosing.for_start(offered, found.omitted, held, room) + told
        if with_alerts and (alerts := self._alert_notes()):
            room = room.after(alerts)
            context = choosing.for_start(offered, found.omitted, held, room)
            self._outbox.notes = alerts + context + told

    def on_prompt(self, prompt: str) -> list[Record]:
        """Give the memories that clearly bear on a prompt. It returns all, also those held."""
        text = topics.cleaned(prompt)
        if not text:
            return []
        asked = topics.with_earlier(self.conversation, text)
        # What was given before keeps its place among the best, so that no weaker one moves up.
        found = relevant.for_prompt(self.store, self.caller, asked, MOST_FOR_A_PROMPT)
        hits = [hit for hit in found.hits if not self._holds_back(hit)]
        # With a notice, a hit's score is that of a search, and no chance.
        chances = {} if found.notices else {hit.record.id: hit.score for hit in hits}
        self._offer(self.caller, hits, MOST_FOR_A_PROMPT, Reason.PROMPT, chances)
        return [hit.record for hit in found.hits]

    def before_edit(self, folder: Path, typed: list[str], *, with_notes: bool) -> None:
        """Deny an edit of a protected path, or else deliver the memories about its files."""
        files = [folder / each for each in typed[:MOST_EDITED_PATHS]]
        by_checkout = _by_checkout(self.caller, files)
        covering: list[Record] = []
        for caller, edited in by_checkout.items():
            records = self.store.covering(caller, edited)
            self._outbox.denial = self._outbox.denial or _denial(records, edited)
            # An agent that edits a file has read it, and needs no description of it.
            covering += [each for each in records if not each.body.is_description]
        self._outbox.denial = self._outbox.denial or self._denial_elsewhere(files)
        if with_notes and covering and not self._outbox.denial:
            hits = [Hit(record) for record in covering]
            self._offer(next(iter(by_checkout)), hits, MOST_FOR_AN_EDIT, Reason.FILE, {})
        self._outbox.deliver()
        if not self._outbox.denial:
            for edited in by_checkout.values():
                topics.note_edit(self.conversation, edited)

    def _record_delivery(self, sent: Sequence[Note]) -> None:
        records = [each.record for each in sent if each.record]
        if records:
            ids = {each.id for each in records}
            state.note_given(self.conversation, state.given(self.conversation) | ids)
        relevant.given(self.store, self.caller, records)
        if self._alerts:
            self._alerts.confirm([each.receipt for each in sent if each.receipt])

    def _denial_elsewhere(self, files: Sequence[Path]) -> Note | None:
        """Why another repository forbids the edit, such as the one around a submodule."""
        for holder, edited in paths.holders(self.caller, [str(each) for each in files]):
            # A team's token may be limited to the caller's own workspace.
            with contextlib.suppress(ForbiddenError):
                records = self.store.covering(holder, edited) if holder != self.caller else []
                if denial := _denial(records, edited):
                    return denial
        return None

    def _context(self) -> Found:
        """The resident context, with enough in it to fill a start if the store has that much."""
        for budget in CONTEXT_BUDGETS:
            found = self.store.context(replace(self.caller, read_only=True), budget)
            wanted = self._not_loaded([hit.record for hit in found.hits])
            found = replace(found, hits=[hit for hit in found.hits if hit.record.id in wanted])
            fitting = choosing.fitting(_whole_notes(found), self._room)
            if not found.omitted or self._room.after(fitting).left < NEARLY_FULL:
                break
        return found

    def _not_loaded(self, records: Sequence[Record]) -> set[int]:
        """The ids of the memories that the client does not load by itself.

        One that seems to replace a rule stays, since that rule is given only after it.
        """
        kept = [each for each in records if not self._is_loaded(each.body.content)]
        replacements = {each.maybe_replaced_by for each in kept if choosing.is_rule(each)}
        return {each.id for each in kept} | {each for each in replacements if each}

    def _old_path_notes(self, found: Found) -> list[Note]:
        """What the store says of memories under an old path, if that is short enough."""
        told = [each for each in found.notices if each.startswith(NOTICE_START)]
        offered = [Note(notes.of_notice(each)) for each in told]
        return choosing.oldest(offered, replace(self._room, left=NOTICES_SIZE))

    def _offer(
        self,
        caller: Caller,
        hits: Sequence[Hit],
        most: int,
        reason: Reason,
        chances: Mapping[int, float],
    ) -> None:
        """Add short notes on the first memories that the conversation and the reply lack."""
        passages = {hit.record.id: hit.passage for hit in hits}
        records = relevant.with_replacements(self.store, caller, [hit.record for hit in hits])
        before = self._outbox.notes
        held = state.given(self.conversation) | {each.record.id for each in before if each.record}
        outdated = {each.maybe_replaced_by: each.id for each in records if each.id in held}
        wanted = self._not_loaded(records)
        offered = []
        for record in choosing.not_held([each for each in records if each.id in wanted], held):
            text = summary(passages.get(record.id) or record.body.text, SUMMARY_CHARACTERS)
            line = notes.of_memory(record, text, outdated.get(record.id))
            why = reason if record.id in passages else Reason.REPLACEMENT
            offered.append(Note(line, record, reason=why, chance=chances.get(record.id)))
        room = self._outbox.room.after(before)
        self._outbox.notes = before + choosing.fitting(self._still_to_be_had(offered[:most]), room)

    def _still_to_be_had(self, offered: Sequence[Note]) -> Sequence[Note]:
        """The notes without those whose memory has no use left."""
        records = [each.record for each in offered if each.record]
        if all(each.uses_left is None for each in records):
            return offered
        if not self._outbox.may_spend:
            raise MayNotSpendError
        # Another hook may be about to spend the last use. Wait for it, and then look again.
        if not self._has_turn_at_uses:
            self._outbox.turns.enter_context(turns.turn("uses", ""))
            self._has_turn_at_uses = True
        left = relevant.given(self.store, replace(self.caller, read_only=True), records)
        return [each for each in offered if each.record in left]

    def _alert_notes(self) -> list[Note]:
        """The oldest alerts that fit, and a line that says how many others wait."""
        session = self.caller.session
        if not self._outbox.may_spend:
            # A team server's alerts may also wait in a spool on this machine.
            may_wait = isinstance(self.store, Remote) or state.inherited(session)
            if may_wait or self.store.peek_alerts(self.caller, session).total:
                raise MayNotSpendError
            return []
        self._alerts = self._outbox.turns.enter_context(Delivery(self.store, self.caller, session))
        if earlier_sessions := state.inherited(session):
            for earlier in earlier_sessions:
                self._alerts.inherit(earlier)
            state.note_inherited(session, [])

        page = self._alerts.peek()
        offered = [
            Note(notes.of_alert(each), receipt=Receipt(each.uuid), reason=Reason.ALERT)
            for each in page.alerts
        ]
        chosen = choosing.oldest(offered, replace(self._room, left=ALERTS_SIZE))
        if left := page.total - len(chosen):
            chosen.append(Note(f"- More alerts wait for alerts_get: {left}."))
        return chosen


def _whole_notes(found: Found) -> list[Note]:
    whole = []
    for hit in found.hits:
        reason = Reason.RULE if choosing.is_rule(hit.record) else Reason.CONTEXT
        whole.append(Note(notes.of_memory(hit.record), hit.record, reason=reason))
    return whole


def _by_checkout(caller: Caller, files: Sequence[Path]) -> dict[Caller, list[str]]:
    """The files of the workspace as paths from their own checkout, under a caller who is in it.

    Whether a memory is stale or unmerged depends on the checkout.
    """
    found: dict[Caller, list[str]] = {}
    for file in files:
        there, place = caller, place_of(Path(os.path.realpath(file)).parent)
        is_same_repository = place.git_folder and place.reference == caller.workspace.reference
        if is_same_repository and place.root and place.root != caller.workspace.root:
            there = replace(caller, workspace=place, folder=place.root)
        if relative := paths.within(there, str(file)):
            found.setdefault(there, []).extend(relative)
    return found


def _denial(records: Sequence[Record], edited: Sequence[str]) -> Note | None:
    """Why the edit may not go ahead, or None if no memory protects any of its paths."""
    for record in records:
        for path in edited:
            if by_path.protects(record.body, path):
                reason = summary(record.body.content, SUMMARY_CHARACTERS)
                line = f"A person protected {path} (mii-memory, memory {record.id}): {reason}"
                return Note(line, record, reason=Reason.PROTECTION)
    return None
