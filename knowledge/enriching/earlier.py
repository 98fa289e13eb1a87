"""What earlier runs came to: the descriptions in the store, and the requests that gave none."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from knowledge.enriching.subjects import Subject
from knowledge.index import saving
from knowledge.index.sources import Source
from memories import llm
from memories.callers.caller import Caller
from memories.callers.store import Store
from memories.records import INFERENCE, Record, State, Writer

_SAVED_AS = "fruitless-requests"


def metadata_for(subject: Subject) -> str:
    """The metadata by which a later run, also a teammate's, knows a description."""
    return json.dumps({"about": subject.about, "material": subject.material}, ensure_ascii=False)


class Descriptions:
    """The workspace's descriptions in every state, oldest first."""

    def __init__(self, store: Store, caller: Caller) -> None:
        self._store, self._caller = store, caller
        self._by_subject: dict[str, list[Record]] = {}
        for record in store.tagged(caller, INFERENCE):
            if record.body.proposal and record.body.proposal.action:
                continue  # A proposed change to a description has a copy of its tag and metadata.
            # Anyone may use the tag, with any metadata.
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                about = json.loads(record.body.metadata or "")["about"]
                self._by_subject.setdefault(about, []).append(record)

    def of(self, subject: Subject, *states: State) -> list[Record]:
        """A subject's descriptions: those in these states or, with none, all."""
        records = self._by_subject.get(subject.about, [])
        return [each for each in records if not states or each.body.state in states]

    def settle(self, subject: Subject) -> bool:
        """Whether the subject needs no request.

        That is so if a description is anchored, or was made from the same material. One that only
        gave way to a later run's does not count, since the code may have gone back to what it was.
        """
        if any(each.body.anchored for each in self.of(subject, State.LIVE)):
            return True
        same = (each for each in self.of(subject) if each.body.metadata == metadata_for(subject))
        return any(not self._gave_way(subject, each) for each in same)

    def were_rejected(self, subject: Subject, content: str) -> bool:
        """Whether a person has turned these very words down."""
        same = (each for each in self.of(subject, State.REJECTED) if each.body.content == content)
        return any(not self._gave_way(subject, each) for each in same)

    def _gave_way(self, subject: Subject, record: Record) -> bool:
        """Whether a later run withdrew it, or that run's description replaced it."""
        if record.body.state == State.REJECTED:
            return self._store.revisions(self._caller, record.id)[-1].actor_kind == Writer.AGENT
        return record.body.superseded_by in {each.uuid for each in self.of(subject)}


class Fruitless:
    """The requests that made no candidate, which are noted beside the index.

    Without this, the same few would use up every run. Another model gets its own try.
    """

    def __init__(self, source: Source, subjects: Iterable[Subject]) -> None:
        self._source = source
        present = {_key(each) for each in subjects}
        saved: Any = saving.load(source, _SAVED_AS) or ([], {})
        dropped, failures = saved
        self._dropped = present.intersection(dropped)
        self._failures = Counter({key: count for key, count in failures.items() if key in present})

    def was_dropped(self, subject: Subject) -> bool:
        """Whether the model has answered, and its answer was of no use."""
        return _key(subject) in self._dropped

    def failures(self, subject: Subject) -> int:
        return self._failures[_key(subject)]

    def note_dropped(self, subject: Subject) -> None:
        self._dropped.add(_key(subject))
        self._save()

    def note_failure(self, subject: Subject) -> None:
        self._failures[_key(subject)] += 1
        self._save()

    def _save(self) -> None:
        saving.save(self._source, _SAVED_AS, (self._dropped, dict(self._failures)))


def _key(subject: Subject) -> tuple[str, str, str]:
    return llm.model_name(), subject.about, subject.material
