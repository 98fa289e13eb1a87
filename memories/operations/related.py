"""Finding the memories that are related to one, each with the reason."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple
from uuid import UUID

import numpy as np

from memories.callers.caller import Caller
from memories.index import facets, shelves
from memories.index.facets import CallerView, Mask
from memories.models import Calibration, Memory
from memories.operations import show
from memories.records import EVERY, UNPUBLISHED, Hit, Record, Scope, State
from memories.rules import expirations
from memories.search import engine
from memories.search.analysis import keywords
from memories.search.documents import Request
from memories.storage import load
from memories.text import markdown, times

PER_SIGNAL = 8
"""How many memories one tag or name may bring in, so that a common one floods nothing."""
MOST_LINKS = 200
"""Bounds the work for a memory that is a long list of links."""

LINK = re.compile(r"\[\[#?([0-9]{1,15}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\]\]")
"""A link to another memory, by its id or its UUID, such as `[[12]]`."""
_ENTITY = re.compile(
    r"(?<![\w./-])(?:[\w-]{1,60}(?:[/._]\w[\w-]{1,60}){1,8}"  # paths and snake_case
    r"|[A-Za-z]{1,30}[A-Z][A-Za-z0-9]{0,30}(?:-\d+)?"  # camelCase, acronyms and tickets
    r"|(?<=[\w,;] )[A-Z][a-z]{2,30})\b"  # names within a sentence
)

# What was stated outright weighs more than anything that is inferred. A cosine is at most 1.
SUCCESSION_WEIGHT = 4
LINK_WEIGHT = 3
SAME_FILE_WEIGHT = 1.5


class Sign(NamedTuple):
    """One reason to think that a memory is related. A memory's score is the sum of its weights."""

    memory_id: int
    weight: float
    reason: str


def around(caller: Caller, memory_id: int, scope: Scope, limit: int | None = None) -> list[Hit]:
    """The memories related to this one, strongest first.

    Only an explicit link leads to a memory that is not live.
    """
    record = show.show(caller, memory_id)
    with facets.seen_by(caller) as view:
        linkable = view.in_state(EVERY) & view.on(shelves.within(caller, scope))
        for state in UNPUBLISHED:
            linkable &= ~view.in_state(state)
        linkable[memory_id : memory_id + 1] = False
        live = linkable & view.in_state(State.LIVE)
        found = {*_by_files(view, record, live), *_by_tags(view, record, live)}
        tag_counts = view.tag_counts(view.in_state(State.LIVE))

    entities = _entities(record.body.text)[:PER_SIGNAL]
    with engine.current() as index:
        vector = index.vector_of(memory_id)
        request = Request("", (), 0, PER_SIGNAL, among=live)
        threshold = Calibration.threshold_for(index.state)
        near = {} if vector is None else index.similar(request, vector, threshold)
        for entity in entities:
            found |= {*_containing(index, entity, live)[-PER_SIGNAL:]}
        # A memory that links to this one has its id or its UUID among its words.
        mentions = _containing(index, str(record.id), linkable)
        mentions += _containing(index, str(record.uuid)[:13], linkable)
        links = _links(caller, record, mentions)
        signs = [sign for sign in links if linkable.take(sign.memory_id, mode="clip")]
        others = load.records({*found, *near, *(sign.memory_id for sign in signs)})

    for other in others.values():
        signs += _in_common(record, other, entities, tag_counts)
    for other_id, cosine in near.items():
        signs.append(Sign(other_id, cosine, f"{cosine:.0%} alike in meaning"))
    return _ranked(caller, others, signs)[:limit]


def links_in(text: str) -> list[int | UUID]:
    """The ids and UUIDs that a text links to, in order. Code has no links."""
    named = [found[1] for found in markdown.matches_in_prose(LINK, text)]
    return [int(each) if each.isdigit() else UUID(each) for each in dict.fromkeys(named)]


def _links(caller: Caller, record: Record, mentions: list[int]) -> Iterator[Sign]:
    """The signs from links and from superseding, in both directions."""
    memories = Memory.objects.visible_to(caller).values_list("id", flat=True)
    named = links_in(record.body.content)[:MOST_LINKS]
    linked = [each for each in named if isinstance(each, int)]
    linked += memories.filter(uuid__in=[each for each in named if isinstance(each, UUID)])
    yield from (Sign(each, LINK_WEIGHT, "this links to it") for each in linked)
    texts = Memory.objects.filter(id__in=mentions[-10_000:], content__contains="[[")
    for other, content in texts.values_list("id", "content"):
        if {record.id, record.uuid} & {*links_in(content)}:
            yield Sign(other, LINK_WEIGHT, "it links to this")
    if successor := record.body.superseded_by:
        for other in memories.filter(uuid=successor):
            yield Sign(other, SUCCESSION_WEIGHT, "it supersedes this")
    replaced = memories.filter(superseded_by=record.uuid)[:MOST_LINKS]
    yield from (Sign(each, SUCCESSION_WEIGHT, "this supersedes it") for each in replaced)


def _by_files(view: CallerView, record: Record, mask: Mask) -> list[int]:
    """The newest memories that name one of this memory's files."""
    own = {(each.workspace, each.path) for each in record.body.files}
    if not own:
        return []
    sharing = []
    for other, files in view.arrays.named.items():
        if mask[other] and any((each.workspace, each.path) in own for each in files):
            sharing.append(other)
    return sorted(sharing)[-3 * PER_SIGNAL :]


def _by_tags(view: CallerView, record: Record, mask: Mask) -> Iterator[int]:
    """The newest memories that have all of this memory's tags, or one of its first few."""
    for tags in (record.body.tags, *([tag] for tag in record.body.tags[:4])):
        yield from np.flatnonzero(mask & view.tagged(tags))[-PER_SIGNAL:].tolist()


def _containing(index: engine.Engine, text: str, mask: Mask) -> list[int]:
    """The documents with a passage that has every term of `text`."""
    postings = [index.arrays.postings(term) for term in keywords(text)]
    documents = index.arrays["document"][reduce(np.intersect1d, postings) if postings else []]
    found: list[int] = documents[mask.take(documents, mode="clip")].tolist()
    return found


def _entities(text: str) -> list[str]:
    """The names, identifiers and paths in the opening of a text."""
    found = dict.fromkeys(_ENTITY.findall(LINK.sub("", text[:5000])))
    return [each for each in found if re.search("[A-Za-z]", each) and keywords(each)]


def _in_common(
    record: Record, other: Record, entities: list[str], tag_counts: dict[str, int]
) -> Iterator[Sign]:
    """The signs from the files, names and tags that two memories share. Rare tags count more."""
    own = {(each.workspace, each.path) for each in record.body.files}
    if paths := [each.path for each in other.body.files if (each.workspace, each.path) in own]:
        yield Sign(other.id, SAME_FILE_WEIGHT, f"both name {', '.join(paths[:3])}")
    text = other.body.text
    names = [name for name in entities if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
    if names:
        yield Sign(other.id, 0.4 * math.sqrt(len(names)), f"both mention {', '.join(names[:3])}")
    if tags := [each for each in other.body.tags if each in record.body.tags]:
        rarity = sum(0.5 / math.log2(2 + tag_counts.get(each, 0)) for each in tags)
        yield Sign(other.id, min(rarity, 0.6), f"both are tagged {', '.join(tags[:3])}")


def _ranked(caller: Caller, records: dict[int, Record], signs: Iterable[Sign]) -> list[Hit]:
    """Add up the signs of each memory, and return the memories by that score."""
    scores: dict[int, float] = defaultdict(float)
    reasons = defaultdict(list)
    for sign in dict.fromkeys(signs):
        scores[sign.memory_id] += sign.weight
        reasons[sign.memory_id].append(sign.reason)
    order = sorted(scores.keys() & records.keys(), key=lambda each: (-scores[each], -each))
    checked = expirations.all_checked(caller, (records[each] for each in order), times.now())
    return [Hit(each, scores[each.id], reason="; ".join(reasons[each.id])) for each in checked]
