"""Adding memories from elsewhere to a store, as new events and with the caller's own rights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import TypeVar

from alerts.models import Alert
from exchange.items import Incoming, Item, Problem, Report
from exchange.models import Origin, Receipt
from memories import database, indexing
from memories.credentials import find_credential
from memories.models import Ledger, Memory, Version, Workspace
from memories.records import Writer
from memories.search.vectors import Vectors
from memories.store import Caller
from memories.writing import Change, apply

T = TypeVar("T")

BATCH = 512


@dataclass(frozen=True)
class _Step:
    batch: list[Item]
    incoming: list[Incoming]
    vectors: Callable[[], Vectors | None] | None


def merge(
    caller: Caller, items: Iterable[Item], *, keep_ids: bool = False, embed: bool = True
) -> Report:
    """Each batch is a transaction, so a merge that was interrupted can simply be run again."""
    report = Report()
    with ThreadPoolExecutor(1) as pool:
        begun = (_begin(caller, batch, pool if embed else None, report) for batch in batches(items))
        # The model works on the next batch while this one is written.
        for step, _ in pairwise(chain(begun, [None])):
            if step:
                _finish(caller, step, report, keep_ids=keep_ids)
    return report


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def add_workspaces(items: Sequence[Item]) -> None:
    for each in items:
        if isinstance(each, Workspace):
            Workspace.named(each.reference).learn(each.paths, each.remotes)


def add_memories(
    caller: Caller,
    new: Sequence[Incoming],
    prepared: Vectors | None,
    *,
    keep_ids: bool,
    log: bool = True,
) -> None:
    _number([each.row for each in new], Memory._meta.db_table, keep_ids)
    apply(
        caller,
        [Change("import", each.body, each.row, each.updated_at) for each in new],
        prepared,
        log=log,
    )
    for each in new:
        for version in each.versions:
            version.memory = each.row
    Version.objects.bulk_create(version for each in new for version in each.versions)
    database.insert([Origin(memory=each.row, key=each.origin) for each in new if each.origin])


def add_alerts(alerts: Sequence[Alert], *, keep_ids: bool) -> int:
    uuids = [alert.uuid for alert in alerts]
    known = {*Alert.objects.in_bulk(uuids, field_name="uuid"), *Receipt.objects.in_bulk(uuids)}
    new = list({alert.uuid: alert for alert in alerts if alert.uuid not in known}.values())
    if new:
        _number(new, Alert._meta.db_table, keep_ids)
        Alert.objects.bulk_create(new)
        Receipt.objects.bulk_create(Receipt(alert.uuid) for alert in new)
        Ledger.advance()
    return len(new)


def credential_warnings(stored: Iterable[Incoming]) -> list[str]:
    return [
        f"{each.where}: The {finding}; `mii-memory memory purge {each.row.id}` erases it."
        for each in stored
        if (
            finding := find_credential(
                content=each.body.text,
                metadata=each.body.metadata,
                source=each.body.source,
                tag=" ".join(each.body.tags),
            )
        )
    ]


def _begin(caller: Caller, batch: list[Item], pool: Executor | None, report: Report) -> _Step:
    report.problems += [
        f"{each.where}: {each.message}" for each in batch if isinstance(each, Problem)
    ]
    incoming = [_as_callers(caller, each) for each in batch if isinstance(each, Incoming)]
    bodies = [each.body for each in chain(*_sort_out(caller, incoming))]
    return _Step(batch, incoming, indexing.start(pool, bodies, report.notices) if pool else None)


def _finish(caller: Caller, step: _Step, report: Report, *, keep_ids: bool) -> None:
    prepared = step.vectors and step.vectors()
    with database.writing():
        new, changed = _sort_out(caller, step.incoming)
        add_workspaces(step.batch)
        add_memories(caller, new, prepared, keep_ids=keep_ids)
        apply(
            caller,
            [Change("import", each.body, each.row, each.updated_at) for each in changed],
            prepared,
        )
        alerts = [each for each in step.batch if isinstance(each, Alert)]
        for alert in alerts:
            alert.owner = caller.member
        report.alerts += add_alerts(alerts, keep_ids=keep_ids)
    report.added += len(new)
    report.updated += len(changed)
    report.unchanged += len(step.incoming) - len(new) - len(changed)
    report.notices += credential_warnings([*new, *changed])


def _number(rows: Sequence[Memory | Alert], table: str, keep_ids: bool) -> None:
    """Give ids in order. A row keeps its own only if this store has never used it."""
    last = database.last_id(table)
    for row in rows:
        row.id = last = max(last + 1, row.id or 0) if keep_ids else last + 1


def _as_callers(caller: Caller, incoming: Incoming) -> Incoming:
    anchored = incoming.body.anchored and caller.kind == Writer.PERSON
    if (incoming.body.owner, incoming.body.anchored) == (caller.member, anchored):
        return incoming
    return replace(incoming, body=replace(incoming.body, owner=caller.member, anchored=anchored))


def _sort_out(
    caller: Caller, incoming: Sequence[Incoming]
) -> tuple[list[Incoming], list[Incoming]]:
    """Those that the store lacks, and those that are newer than its own, with its rows."""
    mine = Memory.objects.visible_to(caller).whole()
    uuids = [each.row.uuid for each in incoming if not each.origin]
    stored = mine.in_bulk(uuids, field_name="uuid")
    origins = Origin.objects.filter(
        key__in=[each.origin for each in incoming], memory__owner=caller.member
    )
    seen: set[object] = {*origins.values_list("key", flat=True)}
    likenesses = [each.likeness if each.origin else None for each in incoming]
    alike = mine.filter(likeness__in=filter(None, likenesses)).values_list("likeness", "created_at")
    repeats = {key for likeness, at in alike for key in ((likeness, at), (likeness, None))}

    new, changed = [], []
    for each, likeness in zip(incoming, likenesses, strict=True):
        if (identity := each.origin or each.row.uuid) in seen:
            continue
        seen.add(identity)
        if own := stored.get(each.row.uuid):
            if each.updated_at and each.updated_at > own.updated_at and each.body != own.body:
                changed.append(replace(each, row=own))
        elif (
            each.body.extra
            or (likeness, each.body.created_at if each.dated else None) not in repeats
        ):
            new.append(each)
    return new, changed
