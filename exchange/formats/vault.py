"""A vault: a Markdown file for each memory, and two files of JSON lines for each store."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any
from uuid import UUID, uuid5

from exchange import folders, links
from exchange.formats import jsonl, note, typed
from exchange.formats.note import Note
from exchange.items import Incoming, Item, Notice, Part, Problem
from exchange.models import Restoration
from memories.callers.caller import Caller
from memories.errors import InvalidError, StoreError
from memories.models import Event, Ledger, Memory
from memories.output.serializers import compact
from memories.records import Body, Mode, State, Writer
from memories.storage import hashes
from memories.text.codec import decode, encode

MARKER = "mii-memory.json"
FORMAT, VERSION = "mii-memory-vault", 1
FILELESS = (State.FORGOTTEN, State.REJECTED, State.APPLIED)
"""Memories in these states are only in their store's file."""
NAMESPACE = UUID("6d69692d-6d65-4d6f-b279-7661756c7431")
_CHECKSUM_LINE = re.compile(r"^checksum: \W?([0-9a-f]{12})", re.MULTILINE)
_BODY_KEYS = {*Body.__annotations__}


def marker(part: Part) -> str:
    """The text of the file that marks a folder as a vault, and says what it is limited to."""
    shape: dict[str, Any] = {"format": FORMAT, "version": VERSION}
    if part != Part():
        shape["only"] = encode(part)
    return f"{json.dumps(shape, indent=2, ensure_ascii=False)}\n"


def part_of(root: Path) -> Part:
    """What the vault is limited to."""
    try:
        shape = json.loads(folders.read(folders.within(root, MARKER)))
        newer = shape["format"] != FORMAT or shape["version"] > VERSION
        part: Part = decode(Part, shape.get("only", {}))
    except (InvalidError, ValueError, KeyError, TypeError):
        raise InvalidError(f"{root / MARKER} is damaged; restore it from git or a copy.") from None
    if newer:
        raise StoreError(f"The vault {root} is from a newer release; upgrade mii-memory.")
    return part


def paths(root: Path) -> Iterator[str]:
    """The Markdown files that are memories."""
    return (each for each in folders.walk(root) if each.lower() != "readme.md")


def name_of(memory: Memory) -> str:
    """The path for a memory's file. It comes from the first version, so an edit keeps it."""
    first = memory.versions.order_by("number").first() if memory.version > 1 else None
    body = hashes.from_json(first.body) if first else memory.body
    return folders.file_name(body.title.rpartition(" › ")[2] or body.content, memory.uuid)


def blank(root: Path, path: str, part: Part) -> Body:
    """What a file that a person added gets for the keys that it lacks."""
    mode = part.mode or Mode.GLOBAL
    return Body("", part.tags or ("note",), folders.modified(root / path), mode, part.reference)


def new_uuid(path: str, body: Body) -> UUID:
    """The UUID for a file that a person added: the same in every clone, and in a second run."""
    return uuid5(NAMESPACE, f"{path}\n{body.content}")


def store_name() -> tuple[str, bool]:
    """What this store's files are called, and whether they are its own.

    A store that was restored from another has that one's UUID and chain. It leaves that store's
    files alone, and gets its own once its chain has branched off.
    """
    ledger, restored = Ledger.objects.get(), Restoration.objects.first()
    if not restored:
        return str(ledger.uuid), True
    if branch := Event.objects.filter(number=restored.events + 1).first():
        return f"{ledger.uuid}-{branch.hash[:8]}", True
    return restored.name or str(ledger.uuid), False


def store_files(caller: Caller, part: Part) -> Iterator[tuple[str, Iterator[str]]]:
    """The path and the lines of this store's two files."""
    name, _ = store_name()
    yield f"events/{name}.jsonl", (f"{compact(each)}\n" for each in typed.events(caller))
    records = typed.holdings(caller, part)
    yield f"stores/{name}.jsonl", (f"{compact(_without_body(each))}\n" for each in records)


def all_files(caller: Caller, part: Part) -> Iterator[tuple[str, Iterator[str]]]:
    """The path and the text, in pieces, of every file of a new vault."""
    yield MARKER, iter([marker(part)])
    for memory in part.of(caller).exclude(state__in=FILELESS).whole().order_by("id").iterator(500):
        yield name_of(memory), iter([note.render(memory.uuid, memory.body)])
    yield from store_files(caller, part)


def _without_body(record: dict[str, Any]) -> dict[str, Any]:
    """A record for the store's file. A memory that has a file of its own keeps only a checksum."""
    if record["type"] != "memory" or record.get("state") in FILELESS:
        return record
    body = hashes.from_json({key: each for key, each in record.items() if key in _BODY_KEYS})
    rest = {key: each for key, each in record.items() if key not in _BODY_KEYS}
    return rest | {"checksum": note.checksum(body)}


def store_names(root: Path) -> list[str]:
    """The names of the stores that have written here."""
    return sorted(each.stem for each in root.glob("stores/*.jsonl"))


@dataclass
class Listing:
    """What one store's file says of the vault's memories."""

    uuids: dict[int, UUID] = field(default_factory=dict)
    """By their ids in that store."""
    checksums: dict[UUID, str] = field(default_factory=dict)
    """Of those that have a file."""
    fileless: set[UUID] = field(default_factory=set)


def listing(root: Path, store: str) -> Listing:
    """Read a store's file, passing over what is damaged."""
    found = Listing()
    for _, record in _records(root, f"stores/{store}.jsonl"):
        kind = record.get("type") if isinstance(record, dict) else None
        if kind == "header":
            with contextlib.suppress(InvalidError):
                found.uuids |= typed.read_links(record.get("links"))
        elif kind == "memory" and (uuid := _uuid(record)):
            if number := links.as_id(record.get("id")):
                found.uuids[number] = uuid
            if "content" in record:
                found.fileless.add(uuid)
            else:
                found.checksums[uuid] = str(record.get("checksum"))
    return found


def stores_by_agreement(root: Path) -> list[str]:
    """The stores' names, starting with the one that agrees best with the Markdown files.

    Among equals, which hold the same texts, the one with the latest event comes first.
    """
    names = store_names(root)
    if len(names) < 2:
        return names
    in_files = set()
    for path in paths(root):
        with contextlib.suppress(InvalidError):
            in_files.update(_CHECKSUM_LINE.findall(folders.read(root / path))[:1])
    names.sort(key=lambda name: _last_event_time(root, name), reverse=True)
    return sorted(names, key=lambda name: len(in_files ^ {*listing(root, name).checksums.values()}))


def _last_event_time(root: Path, store: str) -> str:
    last = ""
    for _, record in _records(root, f"events/{store}.jsonl"):
        if isinstance(record, dict):
            last = str(record.get("at"))
    return last


def fileless(root: Path) -> set[UUID]:
    """The memories that some store here has forgotten."""
    forgotten: set[UUID] = set()
    for name in store_names(root):
        forgotten |= listing(root, name).fileless
    return forgotten


def read(caller: Caller, root: Path, store: str) -> Iterator[Item]:
    """Read the files, with the ids, counters and past that `store` has for them."""
    part, records = part_of(root), _records(root, f"stores/{store}.jsonl")
    # The header comes first, so that a look at it reads no other file.
    yield from (jsonl.item(caller, *each) for each in islice(records, 1))
    unclaimed: dict[UUID, str] = {}
    edited: list[tuple[UUID | None, UUID, str]] = []
    for path in sorted(paths(root)):
        try:
            found = read_note(caller, root, path, part)
            if found.edited or not found.uuid:
                edited.append((found.uuid, new_uuid(path, found.body), path))
            elif (first := unclaimed.setdefault(found.uuid, path)) != path:
                raise InvalidError(f"It is a copy of {first}; edit it, or delete it.")
        except InvalidError as error:
            yield Problem(path, str(error))
    # Of two files with one UUID, the edited one is the copy.
    for stated, other, path in edited:
        unclaimed[stated if stated and stated not in unclaimed else other] = path

    for where, record in records:
        is_memory = isinstance(record, dict) and record.get("type") == "memory"
        if is_memory and (uuid := _uuid(record)) and uuid in unclaimed:
            yield _joined(caller, root, unclaimed.pop(uuid), part, record)
        elif not is_memory or "content" in record:
            yield jsonl.item(caller, where, record)
        else:
            yield Notice(f"Memory {record.get('id')} is skipped: its file is gone or unreadable.")
    for uuid, path in unclaimed.items():
        yield _joined(caller, root, path, part, {"type": "memory", "uuid": str(uuid)})
    yield from (jsonl.item(caller, *each) for each in _records(root, f"events/{store}.jsonl"))


def read_note(caller: Caller, root: Path, path: str, part: Part) -> Note:
    """Read one memory's file, which must not be in a conflict."""
    text, defaults = folders.read(root / path), blank(root, path, part)
    if note.sides(caller, text, defaults):
        raise InvalidError("It has git's conflict markers; resolve them, or run `sync`.")
    return note.parse(caller, text, defaults)


def _joined(caller: Caller, root: Path, path: str, part: Part, record: dict[str, Any]) -> Item:
    """One memory, from its file and from what the store's record adds to that."""
    found, known = read_note(caller, root, path, part), record.pop("checksum", None)
    body = replace(found.body, written_by=Writer.PERSON) if found.edited else found.body
    own = {key: each for key, each in record.items() if key not in _BODY_KEYS}
    item = jsonl.item(caller, path, own | hashes.to_json(body))
    if isinstance(item, Incoming) and known != note.checksum(body):
        # The file has changed since the store's record, which makes that an earlier version.
        recorded_at = [item.updated_at] if item.updated_at else []
        return replace(
            item,
            updated_at=folders.modified(root / path),
            past_times=[*item.past_times, *recorded_at],
            based_on=[found.stated, str(known)],
        )
    return item


def _uuid(record: dict[str, Any]) -> UUID | None:
    try:
        return UUID(str(record.get("uuid")))
    except ValueError:
        return None


def _records(root: Path, name: str) -> Iterator[tuple[str, Any]]:
    """Each JSON value of a store's file with its place. Nothing if the file is missing."""
    if os.path.isfile(path := folders.within(root, name)):
        yield from ((f"{name}, {where}", value) for where, value in jsonl.values(path))
