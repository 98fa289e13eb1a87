"""The memories around one, each with why."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from uuid import UUID

import numpy as np

from memories.callers.caller import Caller
from memories.index import facets, shelves
from memories.index.facets import CallerView, Mask
from memories.models import Memory
from memories.operations import show
from memories.records import EVERY, UNPUBLISHED, Hit, Record, Scope, State
from memories.rules import expirations
from memories.search import engine
from memories.search.analysis import keywords
from memories.search.documents import Request
from memories.storage import load
from memories.text import times

RESEMBLES = 0.35
PER_SIGNAL = 8
MOST_LINKS = 200

LINK = re.compile(r"\[\[#?([0-9]{1,15}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\]\]")
_ENTITY = re.compile(
    r"(?<![\w./-])(?:[\w-]{1,60}(?:[/._]\w[\w-]{1,60}){1,8}"  # paths and snake_case
    r"|[A-Za-z]{1,30}[A-Z][A-Za-z0-9]{0,30}(?:-\d+)?"  # camelCase, acronyms and tickets
    r"|(?<=[\w,;] )[A-Z][a-z]{2,30})\b"  # names within a sentence
)

Sign = tuple[int, float, str]
"""A memory, how much this speaks for it, and why."""


def around(caller: Caller, memory_id: int, scope: Scope, limit: int | None = None) -> list[Hit]:
    """Strongest first. Only an explicit link leads to a memory that is not live."""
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
        near = {} if vector is None else index.similar(request, vector, RESEMBLES)
        for entity in entities:
            found |= {*_holding(index, entity, live)[-PER_SIGNAL:]}
        mentions = _holding(index, str(record.id), linkable)
        mentions += _holding(index, str(record.uuid)[:13], linkable)
        signs = [
            each for each in _links(caller, record, mentions) if linkable.take(each[0], mode="clip")
        ]
        others = load.records({*found, *near, *(other for other, _, _ in signs)})

    for other in others.values():
        signs += _shared(record, other, entities, tag_counts)
    signs += [(other, cosine, f"{cosine:.0%} alike in meaning") for other, cosine in near.items()]
    return _hits(caller, others, signs)[:limit]


def links_in(text: str) -> list[int | UUID]:
    named = LINK.findall(text) if "[[" in text else []
    return [int(each) if each.isdigit() else UUID(each) for each in dict.fromkeys(named)]


def _links(caller: Caller, record: Record, mentions: list[int]) -> Iterator[Sign]:
    memories = Memory.objects.visible_to(caller).values_list("id", flat=True)
    named = links_in(record.body.content)[:MOST_LINKS]
    linked = [each for each in named if isinstance(each, int)]
    linked += memories.filter(uuid__in=[each for each in named if isinstance(each, UUID)])
    yield from ((each, 3, "this links to it") for each in linked)
    texts = Memory.objects.filter(id__in=mentions[-10_000:], content__contains="[[")
    for other, content in texts.values_list("id", "content"):
        if {record.id, record.uuid} & {*links_in(content)}:
            yield other, 3, "it links to this"
    if successor := record.body.superseded_by:
        yield from ((each, 4, "it supersedes this") for each in memories.filter(uuid=successor))
    replaced = memories.filter(superseded_by=record.uuid)[:MOST_LINKS]
    yield from ((each, 4, "this supersedes it") for each in replaced)


def _by_files(view: CallerView, record: Record, mask: Mask) -> list[int]:
    own = {(each.workspace, each.path) for each in record.body.files}
    sharing = (
        other
        for other, files in (view.arrays.named.items() if own else ())
        if mask[other] and any((each.workspace, each.path) in own for each in files)
    )
    return sorted(sharing)[-3 * PER_SIGNAL :]


def _by_tags(view: CallerView, record: Record, mask: Mask) -> Iterator[int]:
    for tags in (record.body.tags, *([tag] for tag in record.body.tags[:4])):
        yield from np.flatnonzero(mask & view.tagged(tags))[-PER_SIGNAL:].tolist()


def _holding(index: engine.Engine, text: str, mask: Mask) -> list[int]:
    """The documents with a passage that has every term of `text`."""
    postings = [index.arrays.postings(term) for term in keywords(text)]
    documents = index.arrays["document"][reduce(np.intersect1d, postings) if postings else []]
    found: list[int] = documents[mask.take(documents, mode="clip")].tolist()
    return found


def _entities(text: str) -> list[str]:
    """Names, identifiers and paths."""
    found = dict.fromkeys(_ENTITY.findall(LINK.sub("", text[:5000])))
    return [each for each in found if re.search("[A-Za-z]", each) and keywords(each)]


def _shared(
    record: Record, other: Record, entities: list[str], tag_counts: dict[str, int]
) -> Iterator[Sign]:
    own = {(each.workspace, each.path) for each in record.body.files}
    if paths := [each.path for each in other.body.files if (each.workspace, each.path) in own]:
        yield other.id, 1.5, f"both name {', '.join(paths[:3])}"
    text = other.body.text
    if names := [e for e in entities if re.search(rf"(?<!\w){re.escape(e)}(?!\w)", text)]:
        yield other.id, 0.4 * math.sqrt(len(names)), f"both mention {', '.join(names[:3])}"
    if tags := [each for each in other.body.tags if each in record.body.tags]:
        rarity = sum(0.5 / math.log2(2 + tag_counts.get(each, 0)) for each in tags)
        yield other.id, min(rarity, 0.6), f"both are tagged {', '.join(tags[:3])}"


def _hits(caller: Caller, records: dict[int, Record], signs: Iterable[Sign]) -> list[Hit]:
    scores, reasons = defaultdict[int, float](float), defaultdict(list)
    for other, weight, reason in dict.fromkeys(signs):
        scores[other] += weight
        reasons[other].append(reason)
    order = sorted(scores.keys() & records.keys(), key=lambda each: (-scores[each], -each))
    checked = expirations.all_checked(caller, (records[each] for each in order), times.now())
    return [Hit(each, scores[each.id], reason="; ".join(reasons[each.id])) for each in checked]
