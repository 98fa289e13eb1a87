"""memfw's event log: its hash chain, and what it says of each memory."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from exchange import folders
from exchange.formats import jsonl, memfw_archives
from memories.errors import InvalidError

GENESIS = "0" * 64
# The kinds of event that record a new hash for a memory's file.
CHANGING = {
    "create", "update", "supersede", "layer_change", "tier_change", "anchor_set", "external_edit",
    "memory_restore",
}  # fmt: skip


@dataclass
class Log:
    """What the events say of each memory, by its id in memfw, and where the chain has got to."""

    uses: Counter[str] = field(default_factory=Counter)
    last_use: dict[str, str] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    """What each memory's file should hash to."""
    head: str = GENESIS
    length: int = 0
    fault: str = ""

    def note(self, event: dict[str, Any], where: str) -> None:
        """Take in the next event."""
        if event["prev_event_hash"] != self.head:
            self.fault = self.fault or f"{where} does not follow the event before it"
        self.head, self.length = event["event_hash"], self.length + 1
        if event["kind"] == "memory_access":
            self.uses[event["memory_id"]] += 1
            self.last_use[event["memory_id"]] = event["timestamp"]
        elif event["kind"] in CHANGING and event["after_hash"]:
            self.hashes[event["memory_id"]] = event["after_hash"]


def read(root: Path) -> Log:
    """Read the log as far as that is possible. Its `fault` is the first thing that is wrong."""
    log, where = Log(), "The compacted log"
    try:
        archived = set()
        for event in _compacted(root):
            log.note(event, f"Compacted event {log.length + 1}")
            archived.add(event["event_hash"])
        path, leading = folders.within(root, "events.jsonl"), True
        for line, event in jsonl.values(path) if path.is_file() else ():
            where = f"events.jsonl, {line},"
            _check(log, event, where)
            # An interrupted compaction leaves events that are archived already at the start.
            leading = leading and event["event_hash"] in archived
            if not leading:
                log.note(event, where)
        where = "events.state.json"
        state = _json(root, where)
        if state and (state["last_hash"], state["event_count"]) != (log.head, log.length):
            log.fault = log.fault or f"the log does not end where {where} says"
    except (InvalidError, ValueError, KeyError, TypeError, AttributeError, IndexError):
        log.fault = log.fault or f"{where} cannot be read"
    return log


def _check(log: Log, event: Any, where: str) -> None:
    """Record a fault if the event does not match its own hash."""
    hashed = {key: each for key, each in event.items() if key != "event_hash"}
    if event["event_hash"] != _hash(hashed):
        log.fault = log.fault or f"{where} does not match its hash"


def _hash(value: object, end: str = "") -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(f"{text}{end}".encode()).hexdigest()


def _json(root: Path, name: str) -> Any:
    path = folders.within(root, name)
    return json.loads(folders.read(path)) if path.is_file() else None


def _compacted(root: Path) -> Iterator[dict[str, Any]]:
    """The events that memfw has moved into archives, oldest first.

    Summaries have lost some details, so only their own hashes and their order can be checked.
    """
    catalog = _json(root, ".log/catalog.json") or {"segments": []}
    for segment in catalog["segments"]:
        container = catalog.get("container") or segment
        name = str(container.get("name") or container["archive"]).removesuffix(".tar.zst")
        archive = folders.within(root, f".log/segments/{name}.tar.zst")
        prefix, previous = segment.get("member_prefix", ""), GENESIS
        for member, data in memfw_archives.members(archive):
            if not (member.startswith(prefix) and member.endswith(".jsonl")):
                continue
            for row in map(json.loads, data.splitlines()):
                if "summary_hash" in row:
                    hashed = {"event": row["event"], "previous_summary_hash": previous}
                    if (previous := _hash(hashed, "\n")) != row["summary_hash"]:
                        raise ValueError
                yield row.get("event", row)
