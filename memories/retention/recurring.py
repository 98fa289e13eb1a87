"""Finding what the session memories of several conversations say, and the workspace does not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from django.db.models import Q

from memories import database
from memories.callers.caller import Caller
from memories.index.sameness import Claim
from memories.models import Memory, Version
from memories.operations import session_places
from memories.operations.related import links_in
from memories.records import Mode, Record, Scope, State, searched_text
from memories.reports import Recurrence, Recurring
from memories.rules import drafts, expirations
from memories.search.plain_vectors import Openings
from memories.storage import load
from memories.text import citations, times

MOST_FOUND = 1000
"""Bounds one reply, and what one run adds to the review."""
MOST_CITED = 20
"""A proposal cites at most so many memories."""
MOST_COMPARED = 30
"""Bounds the groups that a memory is tried in, and the wordings that one group has."""


@dataclass
class _Group:
    """Memories of which each says the same as every other."""

    records: list[Record] = field(default_factory=list)
    wordings: dict[Claim, int] = field(default_factory=dict)
    """Each distinct text, with the id of a memory that has it. The first has the fewest words."""

    @property
    def claim(self) -> Claim:
        return next(iter(self.wordings))


def find(caller: Caller) -> Recurring:
    """What recurs in this workspace's conversations and was never proposed. Nothing changes."""
    drafts.reference_for(caller, Mode.WORKSPACE, None)  # Refuses a caller that names no workspace.
    notices: list[str] = []
    with database.reading():
        sessions = Memory.objects.visible_to(caller).filter(mode=Mode.SESSION)
        lasting = sessions.filter(state=State.LIVE, expiration=None)
        records = list(load.records(lasting.values_list("id", flat=True)).values())
        records = _undoubted(caller, session_places.written_here(caller, records, notices))
        groups = [each for each in _grouped(records) if _conversations(each.records) > 1]
        new = _not_held(caller, groups) if groups else []
    found = sorted(map(_recurrence, new), key=lambda each: -each.conversations)
    if len(found) > MOST_FOUND:
        notices.append(f"{len(found) - MOST_FOUND:,} more recur; run this again to propose them.")
    return Recurring(found[:MOST_FOUND], notices)


def _undoubted(caller: Caller, records: Sequence[Record]) -> list[Record]:
    """Those that are not stale, disputed or seemingly replaced."""
    checked = expirations.all_checked(caller, records, times.now())
    return [
        each for each in checked if not (each.stale or each.body.disputed or each.maybe_replaced_by)
    ]


def _conversation(record: Record) -> tuple[str, str]:
    """The owner and the top session of a memory. A sub-agent's session is below its parent's."""
    top, *below = (record.body.mode_ref or "").split("/")
    # All the sessions of a token that is limited to a workspace are below `@workspace`.
    return record.body.owner, below[0] if top.startswith("@") and below else top


def _conversations(records: Sequence[Record]) -> int:
    return len({_conversation(each) for each in records})


def _keys(claim: Claim) -> list[int]:
    """A number for the claim's words, and then one for those words without each of them."""
    whole = sum(map(hash, claim.words))
    return [whole, *(whole - hash(word) for word in sorted(claim.words))]


def _grouped(records: Sequence[Record]) -> list[_Group]:
    """Put each memory in a group. It is tried only in those with its words, or all but one."""
    claim_of = cache(Claim)
    openings = Openings([each.id for each in records])
    by_key: dict[int, list[_Group]] = defaultdict(list)

    def fits(group: _Group, claim: Claim, memory_id: int) -> bool:
        if claim in group.wordings:
            return True
        return len(group.wordings) < MOST_COMPARED and all(
            claim.same_as(other, openings.cosine(memory_id, other_id))
            for other, other_id in group.wordings.items()
        )

    for record in sorted(records, key=lambda each: (len(claim_of(each.body.text).words), each.id)):
        claim = claim_of(record.body.text)
        keys = _keys(claim)
        near = (group for key in keys for group in by_key.get(key, [])[-MOST_COMPARED:])
        group = next((each for each in near if fits(each, claim, record.id)), None)
        if group is None:
            group = _Group()
            by_key[keys[0]].append(group)
        group.records.append(record)
        group.wordings.setdefault(claim, record.id)
    return [group for groups in by_key.values() for group in groups]


def _not_held(caller: Caller, groups: Sequence[_Group]) -> list[_Group]:
    """The groups that no proposal has cited, and that the workspace does not say already."""
    cited: set[object] = set()
    held: dict[int, list[Claim]] = defaultdict(list)
    wanted = {key for group in groups for key in _keys(group.claim)}

    def hold(claim: Claim) -> None:
        for key in wanted.intersection(_keys(claim)):
            held[key].append(claim)

    for title, content in _held_texts(caller):
        statement, citation = citations.split(content)
        cited.update(links_in(citation) if citation else ())
        hold(Claim(statement))
        if title:
            hold(Claim(searched_text(title, statement)))

    new = []
    for group in groups:
        if any(each.id in cited or each.uuid in cited for each in group.records):
            continue
        near = (other for key in _keys(group.claim) for other in held[key][-MOST_COMPARED:])
        # One harmless word more or less is no reason for another proposal, whatever the cosine.
        if not any(group.claim.same_as(other, 1) for other in near):
            new.append(group)
            hold(group.claim)
    return new


def _held_texts(caller: Caller) -> Iterator[tuple[str, str]]:
    """The title and content of the live global memories, and of the workspace's in any state."""
    visible = Memory.objects.visible_to(caller)
    own = visible.within(caller, Scope(Mode.WORKSPACE))
    yield from own.values_list("title", "content")
    yield from visible.filter(mode=Mode.GLOBAL).live(times.now()).values_list("title", "content")
    # A proposal may have been reworded or made global since, so its first version counts too.
    proposed = Q(memory__in=own) | Q(memory__in=visible.filter(mode=Mode.GLOBAL))
    first = Version.objects.filter(proposed, number=1)
    for body in first.values_list("body", flat=True):
        if body.get("state") == State.CANDIDATE:
            yield body.get("title", ""), body["content"]


def _recurrence(group: _Group) -> Recurrence:
    """The group as it is reported. If not all can be cited, each conversation's first one is."""
    firsts: dict[tuple[str, str], Record] = {}
    for record in group.records:
        firsts.setdefault(_conversation(record), record)
    cited = group.records if len(group.records) <= MOST_CITED else list(firsts.values())
    return Recurrence(cited[:MOST_CITED], len(firsts))
