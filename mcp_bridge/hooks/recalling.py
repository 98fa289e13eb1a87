"""What each hook recalls."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_bridge.hooks import notes, state
from memories.callers import paths
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.operations import by_path, relevant
from memories.output.serializers import summary
from memories.records import Record

CONTEXT_CHARACTERS = 4000
ALERT_CHARACTERS = 3500
"""Together under the 2,500 tokens that Codex takes, which is the least of the clients."""
FOR_A_PROMPT, FOR_AN_EDIT = 4, 5
LONGEST = 400


@dataclass
class Recall:
    """It fills up as it goes, so that a hook that runs out of time can give what it has."""

    store: Store
    caller: Caller
    conversation: str
    lines: list[str] = field(default_factory=list)
    denial: str = ""

    def at_start(self, source: str) -> None:
        if source in {"compact", "clear"}:
            state.note_given(self.conversation, set())
        found = self.store.context(replace(self.caller, read_only=True), CONTEXT_CHARACTERS)
        records = [hit.record for hit in found.hits]
        fit = notes.fitting([notes.of_memory(each) for each in records], CONTEXT_CHARACTERS)
        self._give([(each, None) for each in records[:fit]], fit)
        state.prune()

    def alerts(self, sessions: list[str]) -> None:
        """Those that do not fit are put back."""
        alerts = [
            each for session in sessions for each in self.store.take_alerts(self.caller, session)
        ]
        lines = [notes.of_alert(each) for each in alerts]
        fit = notes.fitting(lines, ALERT_CHARACTERS)
        more = [f"- More alerts wait for alerts_get: {len(alerts) - fit}."] if alerts[fit:] else []
        self.lines[:0] = [*lines[:fit], *more]
        for alert in alerts[fit:]:
            self.store.set_alert(self.caller, self.caller.session, alert.content)

    def on_prompt(self, prompt: str) -> None:
        """What was given before keeps its place among the best, so that no weaker one moves up."""
        if text := relevant.without_recalled(prompt).replace("\0", " ").strip():
            found = relevant.on(self.store, self.caller, text, relevant.UNASKED, FOR_A_PROMPT)
            texts = (summary(hit.passage or hit.record.body.text, LONGEST) for hit in found.hits)
            self._give(
                list(zip((hit.record for hit in found.hits), texts, strict=True)), FOR_A_PROMPT
            )

    def before_edit(self, folder: Path, typed: list[str], *, with_notes: bool) -> None:
        edited = [
            path for each in typed[:200] for path in paths.within(self.caller, str(folder / each))
        ]
        records = self.store.covering(self.caller, edited) if edited else []
        for record in records:
            if held := [each for each in edited if by_path.protects(record.body, each)]:
                self.denial = (
                    f"A person protected {held[0]} (mii-memory, memory {record.id}):"
                    f" {summary(record.body.content, LONGEST)}"
                )
                return
        if with_notes:
            self._give([(each, summary(each.body.text, LONGEST)) for each in records], FOR_AN_EDIT)

    def _give(self, texts: list[tuple[Record, str | None]], most: int) -> None:
        before = state.given(self.conversation)
        unseen = [(record, text) for record, text in texts if record.id not in before]
        new = {record.id: (record, text) for record, text in unseen[:most]}
        records = relevant.given(self.store, self.caller, [record for record, _ in new.values()])
        self.lines += [notes.of_memory(*new[each.id]) for each in records]
        if records:
            state.note_given(self.conversation, before | {each.id for each in records})
