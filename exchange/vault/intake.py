"""What a sync makes of the files that were edited, added or deleted."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from uuid import uuid5

from exchange import conflicts, links, merging
from exchange.formats import note, vault
from exchange.items import Progress, batches
from exchange.models import Link
from exchange.vault.identities import File, identified
from exchange.vault.links import Run, Way, save_links
from memories import database
from memories.errors import ForbiddenError, InvalidError
from memories.index import indexing
from memories.models import Event, Memory
from memories.operations import actions
from memories.records import Body, State
from memories.storage import hashes
from memories.text import times
from memories.write import guards
from memories.write.apply import Change, apply


@dataclass(frozen=True)
class Outcome:
    """What one file comes to. Its action is add, update or conflict, or empty for none."""

    file: File
    memory: Memory
    action: str = ""
    changes: Sequence[Change] = ()
    version: int | None = None
    """The version that the file holds, if that is not the one that the memory ends at."""
    dirty: bool = True
    """Whether the file is due to be rewritten."""


def take_files(run: Run, paths: list[str], progress: Progress) -> None:
    """Take in the files that may have changed, a batch to a transaction."""
    for done, files in enumerate(batches(identified(run, paths))):
        progress(done * len(files), len(paths))
        outcomes = _decide(run, files)
        if not run.dry:
            prepared = indexing.prepare([each.body for each in _changes(outcomes)], run.notices)
            with database.writing():
                # The store may have changed while the model ran.
                outcomes = _decide(run, files)
                apply(run.caller, _changes(outcomes), prepared)
                save_links(
                    run, [_link(each) for each in outcomes if each.memory.uuid not in run.held]
                )
        _report(run, outcomes)


def take_deletions(run: Run) -> None:
    """Forget the memories whose files were deleted, and drop the links to those files."""
    accounted_for = run.seen | run.held
    gone = [
        link
        for link in run.links.exclude(path="").iterator()
        if link.memory not in accounted_for and not os.path.lexists(run.root / link.path)
    ]
    for batch in batches(gone):
        with database.writing():
            if run.way == Way.BOTH:
                _forget(run, batch)
            if not run.dry and run.way != Way.NEITHER:
                Link.objects.filter(id__in=[each.id for each in batch]).delete()


def _forget(run: Run, gone: list[Link]) -> None:
    """Forget these files' memories. One that has changed since gets a new file instead."""
    visible = Memory.objects.visible_to(run.caller)
    memories = visible.in_bulk([each.memory for each in gone], field_name="uuid")
    for link in gone:
        memory = memories.get(link.memory)
        if memory and memory.version == link.version:
            run.steps.append(("forget", link.path, memory.id))
            if not run.dry:
                actions.act(run.caller, memory.id, "forget")


def _changes(outcomes: Sequence[Outcome]) -> list[Change]:
    return list(chain.from_iterable(each.changes for each in outcomes))


def _decide(run: Run, files: Sequence[File]) -> list[Outcome]:
    """Work out each file's outcome. Nothing is written."""
    uuids = [each.uuid for each in files]
    stored = Memory.objects.visible_to(run.caller).whole().in_bulk(uuids, field_name="uuid")
    link_of = {each.memory: each for each in run.links.filter(memory__in=uuids)}
    logged = set(Event.objects.filter(memory__in=uuids).values_list("memory", flat=True))
    outcomes = []
    for file in files:
        try:
            if memory := stored.get(file.uuid):
                outcome = _compare(run, file, memory, link_of.get(file.uuid))
            elif file.uuid in logged:
                # It was purged. With a link, the file is removed like any that has no memory.
                outcome = Outcome(file, Memory(uuid=file.uuid))
            else:
                outcome = _add(run, file)
            for change in outcome.changes if run.way == Way.BOTH else ():
                guards.check(run.caller, change)
        except (InvalidError, ForbiddenError) as error:
            # Each batch is decided twice, so its problems may be among the last ones already.
            if (problem := f"{file.path}: {error}") not in run.problems[-len(files) :]:
                run.problems.append(problem)
            outcome = Outcome(file, Memory(uuid=file.uuid))
            run.held.add(file.uuid)
        if outcome.action and run.way != Way.BOTH:
            run.held.add(file.uuid)
            outcome = replace(outcome, changes=())
        outcomes.append(outcome)
    return outcomes


def _add(run: Run, file: File) -> Outcome:
    """The outcome of a file whose memory the store lacks."""
    memory, (body, *others) = Memory(uuid=file.uuid), _bodies(run, file, None)
    if run.part.mode and (body.mode, body.mode_ref) != (run.part.mode, run.part.reference):
        raise InvalidError("Its mode is outside the vault's limits; remove that key.")
    body = replace(body, tags=tuple(dict.fromkeys([*body.tags, *run.part.tags])))
    changes = [Change("sync", body, memory), *_proposals(file, body, others)]
    return Outcome(file, memory, "add", changes)


def _compare(run: Run, file: File, memory: Memory, link: Link | None) -> Outcome:
    """The outcome of a file whose memory the store has."""
    own = memory.body
    if link and link.digest == file.digest:
        return Outcome(file, memory, version=link.version, dirty=link.dirty)
    known = [own]
    if memory.version > 1:
        earlier = memory.versions.filter(number=link.version) if link else memory.versions.all()
        known += [hashes.from_json(each.body) for each in earlier]
    news = [each for each in file.notes if each.body not in known]
    returned = not link and own.state in vault.FILELESS and _was_removed(run, memory)
    if not news and not returned:
        current = [each.body for each in file.notes] == [own] and not file.notes[0].edited
        return Outcome(file, memory, dirty=file.relinked or not current)

    bodies = _bodies(run, replace(file, notes=news or file.notes), memory)
    # Whether the store still has the version that the file was made from.
    untouched = (
        link.version == memory.version if link else file.notes[0].stated == note.checksum(own)
    )
    if (untouched or returned) and len(file.notes) == 1:
        if bodies[0].text != own.text:
            memory.restated_at = times.now()
        changes = [Change("sync", bodies[0], memory)] if bodies[0] != own else []
        return Outcome(file, memory, "update" if changes else "", changes)
    # A clone that only rewrote the links of a version has changed nothing.
    relinked = [replace(each, content=links.by_uuid(run.caller, each.content)) for each in known]
    proposals = _proposals(file, own, [each for each in bodies if each not in relinked])
    return Outcome(file, memory, "conflict" if proposals else "", proposals)


def _was_removed(run: Run, memory: Memory) -> bool:
    """Whether an earlier run saw it lose its file, so that a file now means it was restored."""
    return not Event.objects.filter(memory=memory.uuid, number__gt=run.last_event_seen).exists()


def _bodies(run: Run, file: File, memory: Memory | None) -> list[Body]:
    """What the file's notes would make of the memory, or of a new one."""
    old, uses = (memory.body, memory.usage_count) if memory else (None, 0)
    bodies = []
    for found in file.notes:
        body = found.body
        if found.edited:
            body = note.by_hand(run.caller, body, old, times.now(), uses)
        bodies.append(replace(body, owner=old.owner if old else run.caller.member))
    return bodies


def _proposals(file: File, kept: Body, others: Sequence[Body]) -> list[Change]:
    """The other side of a conflict, as a candidate that every clone gives the same UUID."""
    changes = []
    for body in others:
        candidate = conflicts.candidate(file.uuid, kept, body)
        uuid = uuid5(file.uuid, note.checksum(body))
        if not candidate or Memory.objects.filter(uuid=uuid, state=State.CANDIDATE).exists():
            continue
        is_unused = not Event.objects.filter(memory=uuid).exists()
        changes.append(Change("propose", candidate, Memory(uuid=uuid) if is_unused else Memory()))
    return changes


def _link(outcome: Outcome) -> Link:
    """What the store is to remember of the file."""
    file = outcome.file
    return Link(
        memory=file.uuid,
        version=outcome.version or outcome.memory.version,
        dirty=outcome.dirty,
        path=file.path,
        stamp=file.stamp,
        digest=file.digest,
    )


def _report(run: Run, outcomes: Sequence[Outcome]) -> None:
    """Add the outcomes to the run's steps, notices and problems."""
    for outcome in outcomes:
        path, memory = outcome.file.path, outcome.memory
        if outcome.action and run.way == Way.BOTH:
            run.steps.append((outcome.action, path, memory.id))
            if run.dry:
                run.held.add(memory.uuid)
            for change in outcome.changes:
                if warning := merging.credential_warning(path, change.body, change.memory.id):
                    run.notices.append(warning)
        elif outcome.action and memory.id and run.way == Way.OUT:
            run.problems.append(f"{path}: It was edited, and is left as it is; `sync` takes it in.")
