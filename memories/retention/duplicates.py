"""Finding the memories that say the same, in time that grows as the store does."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from memories import limits
from memories.index.similarity import Wording
from memories.records import Record, Writer
from memories.search import vectors

KEYS = 3
COMPARED = 8
"""A memory is compared with the last few that share each of its rarest words."""
SOME_WORDS = 0.4


def exact(records: Sequence[Record]) -> dict[int, Record]:
    """For each memory that differs from another only in its tags and its past, the one to keep."""
    groups = defaultdict(list)
    for record in records:
        body = record.body
        expiry = body.expiration
        same = (body.title, body.content, body.metadata, body.kind, body.source, body.commits)
        paths = tuple((each.workspace, each.path) for each in body.files)
        groups[_place(record), same, paths, expiry, body.disputed].append(record)
    merged = {}
    for group in groups.values():
        survivor, *others = sorted(group, key=_precedence) if len(group) > 1 else group
        tags = {*survivor.body.tags}
        for other in others:
            joined = tags | {*other.body.tags}
            if not other.body.anchored and (joined == tags or len(joined) <= limits.TAG_COUNT):
                merged[other.id], tags = survivor, joined
    return merged


def near(records: Sequence[Record]) -> dict[int, Record]:
    """For each memory that seems to repeat another, that other. No survivor is also a repeat."""
    ordered = sorted(records, key=_precedence)
    wordings = {each.id: Wording(each.body.content) for each in ordered}
    holders = Counter(word for each in wordings.values() for word in each.words)
    stored = vectors.openings(list(wordings))

    def repeats(first: int, second: int) -> bool:
        if wordings[first].overlap(wordings[second]) < SOME_WORDS:
            return False
        cosine = (
            float(stored[first] @ stored[second]) if first in stored and second in stored else 0
        )
        return wordings[first].repeats(wordings[second], cosine)

    buckets: dict[Hashable, list[Record]] = defaultdict(list)
    found = {}
    for record in ordered:
        shared = sorted((holders[w], w) for w in wordings[record.id].words if holders[w] > 1)
        own = [buckets[_place(record), word] for _, word in shared[:KEYS]]
        others = (other for bucket in own for other in bucket[-COMPARED:])
        twin = next((each for each in others if repeats(record.id, each.id)), None)
        if twin and not record.body.anchored:
            found[record.id] = twin
        else:
            for bucket in own:
                bucket.append(record)
    return found


def _place(record: Record) -> Hashable:
    body = record.body
    return body.mode, body.mode_ref, body.owner, body.visibility


def _precedence(record: Record) -> tuple[object, ...]:
    """An anchor, then what a person wrote or confirmed, then the most used, then the newest."""
    body = record.body
    personal = Writer.PERSON in (body.written_by, body.verdict and body.verdict.by)
    return not body.anchored, body.disputed, not personal, -record.usage_count, -record.id
