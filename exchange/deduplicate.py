"""What an incoming memory comes to in this store: a new one, a change, or nothing."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid5

from exchange.items import Incoming, Item, Options
from exchange.models import Origin
from memories.callers.caller import Caller
from memories.models import Event, Memory, Workspace
from memories.records import Body, Mode, State, Visibility, Writer
from memories.rules import drafts
from memories.storage import hashes


def placed(caller: Caller, incoming: Incoming, options: Options) -> Incoming:
    """With the options applied, and no more rights than the caller has."""
    body, origin = incoming.body, incoming.origin
    if options.tags:
        body = replace(body, tags=tuple(dict.fromkeys([*body.tags, *options.tags])))
    if options.mode and (options.mode, options.mode_ref) != (body.mode, body.mode_ref):
        body = replace(body, mode=options.mode, mode_ref=options.mode_ref)
        # The same lines, taken into another scope, are other memories.
        origin = (
            origin
            and hashlib.sha256(ascii([origin, body.mode, body.mode_ref]).encode()).hexdigest()[:32]
        )
    if incoming.speaks_for:
        scope = ascii([str(body.mode), body.mode_ref, caller.member])
        incoming.row.uuid = uuid5(incoming.row.uuid, scope)
    if (incoming.origin or incoming.speaks_for) and drafts.in_team(caller):
        stated = str(body.extra.get("visibility")).strip().lower()
        known = stated in tuple(Visibility)
        body = replace(body, visibility=stated if known else drafts.usual_visibility(caller, body))
    if body.owner != caller.member and not caller.everyone:
        body = replace(body, owner=caller.member)
    if caller.kind != Writer.PERSON:
        body = replace(body, anchored=False, written_by=caller.kind, verdict=None)
    if caller.reviewed and body.state == State.LIVE:
        body = replace(body, state=State.CANDIDATE)
    return incoming if body is incoming.body else replace(incoming, body=body, origin=origin)


def under_team_names(items: Iterable[Item]) -> Iterator[Item]:
    """For a member's import: workspaces go by their remotes, and their records are left out.

    Those records decide which workspaces are one, which no member may do for the others.
    """
    names: dict[str, str] = {}

    def moved(file: Any) -> Any:
        return replace(file, workspace=names.get(file.workspace, file.workspace))

    for item in items:
        if isinstance(item, Workspace):
            names[item.reference] = item.remotes[0].lower() if item.remotes else item.reference
        elif isinstance(item, Incoming) and names:
            body = item.body
            reference = names.get(body.mode_ref or "") if body.mode == Mode.WORKSPACE else None
            body = replace(
                body,
                mode_ref=reference or body.mode_ref,
                files=tuple(map(moved, body.files)),
                expiration=body.expiration and moved(body.expiration),
            )
            yield replace(item, body=body)
        else:
            yield item


def sort_out(caller: Caller, incoming: Sequence[Incoming]) -> tuple[list[Incoming], list[Incoming]]:
    """Those that the store lacks, and those that are newer than its own, with its rows."""
    mine = Memory.objects.visible_to(caller).whole()
    uuids = [each.row.uuid for each in incoming if not each.origin]
    stored = mine.in_bulk(uuids, field_name="uuid")
    others = Memory.objects.filter(uuid__in={*uuids} - stored.keys())
    if hidden := {*others.values_list("uuid", flat=True)}:
        # Another member holds these privately, so the caller gets memories of its own.
        for row in (each.row for each in incoming if each.row.uuid in hidden):
            row.uuid = uuid5(row.uuid, caller.member)
        return sort_out(caller, incoming)
    origins = Origin.objects.filter(
        key__in=[each.origin for each in incoming], memory__owner=caller.member
    )
    seen: set[object] = {*origins.values_list("key", flat=True)}
    likenesses = [each.likeness if each.origin or each.speaks_for else None for each in incoming]
    alike = mine.filter(likeness__in=filter(None, likenesses)).values_list("likeness", "created_at")
    repeats = {key for likeness, at in alike for key in ((likeness, at), (likeness, None))}

    new, changed = [], []
    for each, likeness in zip(incoming, likenesses, strict=True):
        if each.identity in seen:
            continue
        seen.add(each.identity)
        if own := stored.get(each.row.uuid):
            if body := _update(caller, each, own):
                changed.append(replace(each, body=body, row=own))
        elif (each.origin and each.body.extra) or (
            (likeness, each.body.created_at if each.dated else None) not in repeats
        ):
            new.append(each)
    return new, changed


def _update(caller: Caller, incoming: Incoming, own: Memory) -> Body | None:
    allowed = caller.kind == Writer.PERSON or not (own.anchored or caller.reviewed)
    if not (allowed and incoming.updated_at and incoming.updated_at > own.updated_at):
        return None
    if not incoming.speaks_for:
        body = replace(incoming.body, owner=own.owner)
        if own.owner != incoming.body.owner:
            body = replace(body, visibility=own.visibility)
        return body if body != own.body else None

    def said(body: Body) -> dict[str, object]:
        return {name: getattr(body, name) for name in incoming.speaks_for}

    # A file's time also moves with a checkout, which must not undo what was done here since.
    imports = Event.objects.filter(memory=own.uuid, action="import").order_by("-number")
    last = own.versions.filter(number__in=imports.values("version")[:1])
    earlier = (hashes.from_json(each.body) for each in last)
    if any(said(each) == said(incoming.body) for each in (own.body, *earlier)):
        return None
    return replace(own.body, written_by=incoming.body.written_by, **said(incoming.body))  # type: ignore[arg-type]
