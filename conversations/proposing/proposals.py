"""Proposing what the user said in a workspace's conversations as candidates for review."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from conversations.index import consent, location
from conversations.index.indexing import update
from conversations.models import Proposed
from conversations.proposing import gathering, meanings, stored
from conversations.proposing.gathering import Said
from conversations.proposing.meanings import Meaning
from memories import database, rewording
from memories.callers.caller import Caller
from memories.callers.store import Remote, Store
from memories.errors import InvalidError
from memories.index import indexing
from memories.models import Event, Memory
from memories.operations import lifecycle, show
from memories.records import Draft, Mode, Proposal, Record, State, Writer
from memories.rules import drafts
from memories.text import times
from memories.write.apply import Change, apply

TAG = "conversation"
UPDATE_SECONDS = 10
"""How long it first reads what is new, since that may take an earlier statement back."""
ENDINGS = ("reject", "forget", "purge")
"""The events by which a person turns a candidate down."""
WAITING = "These have no effect until you accept them; see `mii-memory review list --pretty`."
NOTHING_NEW = "The conversations have no new instruction, correction or decision to propose."
NOT_STORED = (
    "Nothing was stored, because a quotation never goes to a team's store or a database server."
    " Store those that you want with `mii-memory set TEXT -t TAG --mode workspace`."
)


@dataclass(frozen=True)
class Proposals:
    """What one run proposed."""

    candidates: Sequence[Record] = ()
    unstored: Sequence[Said] = ()
    """What would be candidates, if the store were a personal one on this machine."""
    notices: Sequence[str] = ()


def require_index(caller: Caller) -> None:
    """Raise an error unless the caller is a person whose workspace has conversations."""
    caller.require_person("propose what was said in conversations")
    if not consent.is_searchable(caller):
        raise InvalidError("No conversation is indexed here; run `mii-memory conversations index`.")


def propose(store: Store, caller: Caller) -> Proposals:
    """Make a candidate of each statement that still stands, and is neither known nor rejected."""
    require_index(caller)
    notices: list[str] = []
    if update(caller, UPDATE_SECONDS):
        notices.append("More is left to read; `mii-memory conversations index` finishes it.")
    workspaces = consent.workspaces(caller)
    with location.opened(), database.reading():
        said = gathering.said_in(workspaces)
        earlier = list(Proposed.objects.filter(workspace__in=workspaces))
    meaning = meanings.read((each.quotation for each in said), notices)

    file = None if isinstance(store, Remote) or drafts.in_team(caller) else database.path()
    if file is None:
        # The store is not even asked what it knows, as the question would hold the quotation.
        new = _new(said, meaning, {each.gist for each in earlier})
        unstored = [_worded(each, notices) for each in new]
        return Proposals(
            unstored=unstored, notices=[*notices, NOT_STORED if unstored else NOTHING_NEW]
        )

    candidates = []
    for each in _new(said, meaning, _settled(earlier)):
        own = meaning[each.quotation]
        if not stored.says(caller, each.quotation, own, notices):
            candidates.append(_add(caller, file, _worded(each, notices), own, notices))
    return Proposals(candidates, notices=[*notices, WAITING if candidates else NOTHING_NEW])


def _new(said: Sequence[Said], meaning: dict[str, Meaning], settled: set[str]) -> list[Said]:
    """The standing statements that repeat neither a settled one nor each other, oldest first."""
    known = [each for each in meaning.values() if each.gist in settled]
    new = []
    for each in gathering.still_standing(said, meaning):
        own = meaning[each.quotation]
        if not any(meanings.is_said_by(own, other) for other in known):
            new.append(each)
            known.append(own)
    return new[::-1]


def _settled(earlier: Sequence[Proposed]) -> set[str]:
    """The gists of the earlier proposals that this store holds, or has seen rejected or purged.

    One that only waited may be missing, as it is from a store that was restored from an export.
    """
    uuids = [each.candidate for each in earlier]
    held = Memory.objects.filter(uuid__in=uuids).values_list("uuid", flat=True)
    ended = Event.objects.filter(memory__in=uuids, action__in=ENDINGS)
    settled = {*held, *ended.values_list("memory", flat=True)}
    return {each.gist for each in earlier if each.candidate in settled}


def _worded(said: Said, notices: list[str]) -> Said:
    """The statement with the LLM's wording, if one is set. It is sent that one sentence alone."""
    wording = rewording.reworded([said.quotation], notices)
    return replace(said, wording=wording) if wording and wording != said.quotation else said


def _add(caller: Caller, file: Path, said: Said, meaning: Meaning, notices: list[str]) -> Record:
    """Store one candidate, and note that it was proposed."""
    draft = Draft(said.content, [TAG], Mode.WORKSPACE, kind=said.kind)
    body = replace(
        drafts.new_body(caller, draft, times.now()),
        state=State.CANDIDATE,
        source=said.source,
        written_by=Writer.AGENT if said.wording else Writer.PERSON,
        proposal=Proposal(conversation=said.conversation, turn=said.turn),
        # It was not said at the commit that happens to be checked out now.
        written_at_commit=None,
        written_on_branch=None,
    )
    creation = Change("create", body)
    # The note comes first, so that `forget` finds the store whenever this is interrupted.
    with location.opened(), database.writing():
        Proposed.objects.create(
            candidate=creation.memory.uuid,
            store=str(file.resolve()),
            workspace=said.workspace,
            gist=meaning.gist,
        )
    prepared = indexing.prepare([body], notices)
    with database.writing():
        memory = lifecycle.repeated(caller, body) or apply(caller, [creation], prepared)[0]
    return show.show(caller, memory.id)
