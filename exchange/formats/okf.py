"""The Open Knowledge Format 0.2: a tree of Markdown concepts."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote
from uuid import UUID, uuid5

from django.conf import settings

from exchange import folders, links
from exchange.formats import typed, vault
from exchange.items import Incoming, Item, Part
from exchange.values import Values, needed, storable
from memories import limits
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.models import Memory
from memories.operations.tool_arguments import as_list, as_text, unwrapped
from memories.output.serializers import summary
from memories.records import Body, Condition, Expiry, State, Verdict, Writer
from memories.storage import hashes
from memories.text import frontmatter
from memories.text.codec import decode
from memories.text.times import format_instant, parse_instant

VERSION = "0.2"
RESERVED = ("index.md", "log.md")
OURS = "mii_memory"
"""The key that holds all that OKF has no word for."""
PAST = "mii_memory_past"
"""The key that lists when an edited memory's earlier versions were written."""
PLACE = "okf_path"
"""Where in its bundle an imported concept was, which its neighbours' links rely on."""
SIGNATURE = "# Memories from mii-memory"
NAMESPACE = UUID("6d69692d-6d65-4d6f-b279-6f6b66303032")
STATES = {"stable": State.LIVE, "draft": State.CANDIDATE, "deprecated": State.INVALIDATED}
_SAFE_PATH = re.compile(r"(?:\w[\w .-]{0,80}/){0,8}\w[\w .-]{0,80}\.md", re.ASCII)


def concepts(paths: list[str]) -> list[str]:
    return [each for each in paths if PurePosixPath(each).name not in RESERVED]


def is_bundle(root: Path, paths: list[str]) -> bool:
    """It says so, or most files have a `type` and are not basic-memory's, which have that too."""

    def keys(path: str) -> dict[str, Any]:
        with contextlib.suppress(InvalidError):
            return {key.lower(): 1 for key in frontmatter.split(folders.read(root / path))[0] or {}}
        return {}

    if (root / ".obsidian").exists():
        return False
    sample = [keys(path) for path in islice(concepts(paths), 50)]
    typed_ones = sum("type" in each and "permalink" not in each for each in sample)
    return ("index.md" in paths and "okf_version" in keys("index.md")) or 2 * typed_ones > len(
        sample
    )


def read(caller: Caller, root: Path, path: str) -> Iterator[Item]:
    keys, content = frontmatter.split(folders.read(root / path))
    values, modified = Values(keys or {}, "frontmatter"), folders.modified(root / path)
    title, tags, ours = values.text("title") or "", values.texts("tags"), values.take(OURS)
    extra = storable("frontmatter", dict(values.rest()))
    content = content or values.text("description") or title or PurePosixPath(path).stem
    said = {"content": content, "title": title}
    tags = list(limits.clean_tags(tags, limited=False)) or [values.text("type") or "concept"]
    status = (values.text("status") or "stable").lower()

    if ours:
        own = Values(unwrapped(ours), OURS)
        uuid, updated_at = needed("uuid", own.uuid("uuid")), own.instant("updated_at")
        body = typed.read_body(Values(own.rest() | said | {"tags": tags}))
        if status != _status(body):
            body = replace(body, state=STATES.get(status, State.LIVE))
        past_times = decode(tuple[datetime, ...], as_list(values.take(PAST)), PAST)
        yield Incoming(path, body, Memory(uuid=uuid), updated_at, past_times=past_times)
        return

    generated = Values(given if isinstance(given := values.take("generated"), dict) else {})
    dated = _instant(generated, "at") or _instant(values, "timestamp")
    stale_after, state = _instant(values, "stale_after"), STATES.get(status, State.LIVE)
    body = Body(
        content=content,
        title=title,
        tags=limits.clean_tags(tags, limited=False),
        created_at=dated or modified,
        state=state,
        valid_to=(dated or modified) if state == State.INVALIDATED else None,
        expiration=Expiry(Condition.TIME, format_instant(stale_after), ends_at=stale_after)
        if stale_after
        else None,
        source=values.text("resource") or path,
        written_by=_writer(generated.text("by")),
        verdict=_verdict(values.take("verified")),
        extra=extra | {PLACE: path},
    )
    row = Memory(uuid=uuid5(NAMESPACE, ascii(str(root / path))))
    fields = ("content", "title", "tags", "extra", "state", "valid_to", "expiration", "verdict")
    yield Incoming(
        path,
        body,
        row,
        modified,
        dated=False,
        speaks_for=fields,
        number=links.as_id(PurePosixPath(path).stem),
    )


def _instant(values: Values, key: str) -> datetime | None:
    """A fault in an optional key does not make a concept invalid."""
    return parse_instant(values.text(key) or "")


def _writer(actor: str | None) -> str:
    return (
        Writer.UNKNOWN
        if not actor
        else Writer.PERSON
        if actor.startswith("human:")
        else Writer.AGENT
    )


def _verdict(verified: object) -> Verdict | None:
    """The last by a person, or else the last of all."""
    checks = [Values(each) for each in as_list(verified) if isinstance(each, dict)]
    dated = [(_writer(each.text("by")), at) for each in checks if (at := _instant(each, "at"))]
    best = max(dated, key=lambda each: (each[0] == Writer.PERSON, each[1]), default=None)
    return best and Verdict(True, *best)


def all_files(caller: Caller, part: Part) -> Iterator[tuple[str, Iterator[str]]]:
    memories = part.of(caller).exclude(state__in=[State.REJECTED, State.APPLIED]).whole()

    def placed() -> Iterator[tuple[str, Memory]]:
        taken: set[str] = set()
        for memory in memories.order_by("id").iterator(500):
            path = as_text(memory.extra.get(PLACE, ""))
            free = path.lower() not in taken and PurePosixPath(path).name.lower() not in RESERVED
            if free and _SAFE_PATH.fullmatch(path) and ".md/" not in path:
                taken.add(path.lower())
                yield path, memory
            else:
                yield vault.name_of(memory), memory

    def index() -> Iterator[str]:
        yield frontmatter.join({"okf_version": VERSION}, f"{SIGNATURE}\n")
        for path, memory in placed():
            label = re.sub(r"([\\\[\]<*_`])", r"\\\1", summary(memory.title or memory.content, 80))
            yield f"* [{label}](/{quote(path)}) - {memory.kind}\n"

    yield "index.md", index()
    yield from ((path, iter([_render(caller, memory)])) for path, memory in placed())


def _status(body: Body) -> str:
    return {State.LIVE.value: "stable", State.CANDIDATE.value: "draft"}.get(
        body.state, "deprecated"
    )


def _actor(kind: str, name: str) -> str:
    return f"human:{name or 'owner'}" if kind == Writer.PERSON else f"mii-memory/{settings.VERSION}"


def _render(caller: Caller, memory: Memory) -> str:
    body = memory.body
    foreign = {key: each for key, each in body.extra.items() if key not in {PLACE, OURS, PAST}}
    # Only an imported concept's keys are known to mean what OKF means by them.
    foreign = foreign if PLACE in body.extra and frontmatter.survives(foreign) else {}
    own = {key.lower(): foreign.pop(key) for key in list(foreign) if key.lower() in _COMPUTED}
    keys: dict[str, Any] = {
        "type": as_text(own.get("type") or "").strip() or body.kind.capitalize()
    }
    keys |= ({"title": body.title} if body.title else {}) | {
        "tags": list(body.tags),
        "status": _status(body),
    }

    generated = {"by": _actor(body.written_by, body.owner), "at": format_instant(body.created_at)}
    keys["generated"] = own.get("generated", generated) if memory.version == 1 else generated
    if body.verdict and body.verdict.confirmed:
        checked = {"by": _actor(body.verdict.by, body.owner), "at": format_instant(body.verdict.at)}
        earlier = as_list(own.get("verified"))
        keys["verified"] = earlier if _verdict(earlier) == body.verdict else [*earlier, checked]
    if body.expiration and body.expiration.ends_at:
        keys["stale_after"] = format_instant(body.expiration.ends_at)
    if body.source and PLACE not in body.extra:
        keys["sources"] = [{"resource": body.source}]

    shape = {
        k: each for k, each in hashes.to_json(body).items() if k not in {"content", "title", "tags"}
    }
    shape |= {"uuid": str(memory.uuid), "updated_at": format_instant(memory.updated_at)}
    keys[OURS] = shape if not body.extra else json.dumps(shape, ensure_ascii=False)
    if memory.version > 1:
        earlier_versions = memory.versions.order_by("number").values_list("written_at", flat=True)
        keys[PAST] = [format_instant(each) for each in earlier_versions]
    # A bundle has no ids.
    return frontmatter.join(keys | foreign, links.by_uuid(caller, body.content))


_COMPUTED = {"type", "title", "tags", "status", "generated", "verified", "stale_after"}
