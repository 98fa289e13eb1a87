"""Adding memories from elsewhere to a store, as new events and with the caller's own rights."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise

from alerts.models import Alert
from exchange.deduplicate import placed, sort_out, under_team_names
from exchange.items import Incoming, Item, Notice, Options, Problem, Report, batches
from exchange.models import Origin, Receipt
from exchange.text_fields import TEXT_FIELDS
from memories import database
from memories.callers.caller import Caller
from memories.index import indexing
from memories.models import Ledger, Memory, Workspace
from memories.records import Body, Visibility
from memories.search.vectors import Vectors
from memories.text.credentials import find_credential
from memories.write.apply import Change, apply


@dataclass(frozen=True)
class _Step:
    batch: list[Item]
    incoming: list[Incoming]
    vectors: Callable[[], Vectors | None] | None


def merge(
    caller: Caller, items: Iterable[Item], options: Options, *, keep_ids: bool, embed: bool = True
) -> Report:
    """Each batch is a transaction, so a merge that was interrupted can simply be run again."""
    report, tried = Report(), set[object]()
    items = under_team_names(items) if caller.client else items
    # Two, so that the cores stay busy while one batch's vectors are being packed.
    with ThreadPoolExecutor(2) as threads:
        pool = threads if embed and not options.dry_run else None
        begun = (_begin(caller, batch, options, pool, report) for batch in batches(items))
        # The model works on the next batch while this one is written.
        for step, _ in pairwise(chain(begun, [None])):
            if step and options.dry_run:
                _try(caller, step, report, tried)
            elif step:
                _finish(caller, step, report, keep_ids=keep_ids)
    return report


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
        [Change("import", e.body, e.row, e.updated_at, e.likeness) for e in new],
        prepared,
        log=log,
    )
    for each in new:
        for version in each.versions:
            version.memory = each.row
    database.insert([version for each in new for version in each.versions])
    database.insert([Origin(memory=each.row, key=each.origin) for each in new if each.origin])


def add_alerts(alerts: Sequence[Alert], *, keep_ids: bool) -> int:
    new = _new_alerts(alerts)
    if new:
        _number(new, Alert._meta.db_table, keep_ids)
        database.insert(new)
        Receipt.objects.bulk_create(Receipt(alert.uuid) for alert in new)
        Ledger.advance()
    return len(new)


def credential_warnings(stored: Iterable[Incoming]) -> list[str]:
    warnings = (credential_warning(each.where, each.body, each.row.id) for each in stored)
    return [each for each in warnings if each]


def credential_warning(where: str, body: Body, memory_id: int | None) -> str | None:
    texts = {name: getattr(body, name) for name in TEXT_FIELDS}
    finding = find_credential(content=body.text, **texts, tag=" ".join(body.tags))
    remedy = f"; `mii-memory memory purge {memory_id}` erases it" if memory_id else ""
    return finding and f"{where}: The {finding}{remedy}."


def _begin(
    caller: Caller, batch: list[Item], options: Options, pool: Executor | None, report: Report
) -> _Step:
    report.problems += [
        f"{each.where}: {each.message}" for each in batch if isinstance(each, Problem)
    ]
    report.notices += [each.message for each in batch if isinstance(each, Notice)]
    incoming = [placed(caller, each, options) for each in batch if isinstance(each, Incoming)]
    if not pool:
        return _Step(batch, incoming, None)
    bodies = [each.body for each in chain(*sort_out(caller, incoming))]
    return _Step(batch, incoming, indexing.start(pool, bodies, report.notices))


def _try(caller: Caller, step: _Step, report: Report, tried: set[object]) -> None:
    new, changed = sort_out(caller, [each for each in step.incoming if each.identity not in tried])
    tried.update(each.identity for each in step.incoming)
    for each in new:
        each.row.id = None
    report.alerts += len(_new_alerts([each for each in step.batch if isinstance(each, Alert)]))
    _count(report, step, new, changed)


def _finish(caller: Caller, step: _Step, report: Report, *, keep_ids: bool) -> None:
    prepared = step.vectors and step.vectors()
    with database.writing(alone=True):
        new, changed = sort_out(caller, step.incoming)
        add_workspaces(step.batch)
        add_memories(caller, new, prepared, keep_ids=keep_ids)
        apply(
            caller,
            [Change("import", each.body, each.row, each.updated_at) for each in changed],
            prepared,
        )
        alerts = [each for each in step.batch if isinstance(each, Alert)]
        for alert in () if caller.everyone else alerts:
            alert.owner, alert.visibility = caller.member, Visibility.PRIVATE
        report.alerts += add_alerts(alerts, keep_ids=keep_ids)
    _count(report, step, new, changed)


def _count(report: Report, step: _Step, new: list[Incoming], changed: list[Incoming]) -> None:
    report.added += len(new)
    report.updated += len(changed)
    report.unchanged += len(step.incoming) - len(new) - len(changed)
    report.notices += credential_warnings([*new, *changed])


def _new_alerts(alerts: Sequence[Alert]) -> list[Alert]:
    uuids = [alert.uuid for alert in alerts]
    known = {*Alert.objects.in_bulk(uuids, field_name="uuid"), *Receipt.objects.in_bulk(uuids)}
    return list({alert.uuid: alert for alert in alerts if alert.uuid not in known}.values())


def _number(rows: Sequence[Memory | Alert], table: str, keep_ids: bool) -> None:
    """Give ids in order. A row keeps its own only if this store has never used it."""
    last = database.last_id(table)
    for row in rows:
        row.id = last = max(last + 1, row.id or 0) if keep_ids else last + 1
