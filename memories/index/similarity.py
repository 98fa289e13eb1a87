"""Telling whether a memory repeats, extends or contradicts another that is near it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memories.callers.caller import Caller
from memories.index import corrections, shelves, statements
from memories.index.wording import SAME_WORDS, Wording
from memories.records import Body, Record, Relation
from memories.rules import expirations
from memories.search import engine, passages, vectors
from memories.search.documents import Request
from memories.storage import load
from memories.text import citations, times
from weights.encoder import Floats

MOST_SIMILAR = 5
"""How many similar memories a save reports at most."""
MOST_FETCHED = 20
"""A stored memory has later ones among its nearest too, so more are fetched for it."""
MOST_JUDGED = 3
"""Only the nearest so many can be replaced. A replaced memory is all but always among them."""
NEAR = 0.6
"""From this cosine on, a review shows a memory beside a candidate, whatever their words."""
LOOK_ALIKE = 0.72
"""From this cosine on, a save reports a memory as similar, whatever their words."""
SAME_TOPIC = 0.4
"""From this cosine on, a save reports its nearest claim. A correction may share no word with it."""
REWORDED = 0.85
"""From this cosine on, a save reports a repeat, unless the wording shows a difference."""


def relation(new: Wording, old: Wording, cosine: float) -> str | None:
    """Say whether `new` duplicates, extends, conflicts with or only resembles `old`, for a review.

    Their words decide first, so that it works without a model. None means little in common.
    """
    shared = new.words & old.words
    contained = len(shared) / max(min(len(new.words), len(old.words)), 1)
    [(guess, _)] = guesses(new.text, [Neighbour(old.text, cosine)])
    if cosine < NEAR and contained < 0.7 and new.text != old.text:
        return "conflicts" if guess == Relation.REPLACES else None

    added_numbers = {*new.numbers} - {*old.numbers}
    dropped_numbers = {*old.numbers} - {*new.numbers}
    only_one_negates = bool(new.negated) != bool(old.negated)
    if (added_numbers and dropped_numbers) or (only_one_negates and contained >= 0.6):
        return "conflicts"
    new_statement, old_statement = statements.read(new.text), statements.read(old.text)
    if guess == Relation.REPLACES and new_statement.says_change:
        return "conflicts"
    if new.words <= old.words:
        return "duplicates"
    if len(shared) >= SAME_WORDS * len(old.words) and len(new.words) > len(old.words):
        return "extends"
    if guess == Relation.REPLACES or corrections.swaps_words(new_statement, old_statement):
        return "conflicts"
    return "duplicates" if new.repeats(old, cosine) else "resembles"


@dataclass(frozen=True)
class Neighbour:
    """An older text that is near a new one."""

    text: str
    cosine: float
    outdated: bool = False
    """Whether something else already seems to replace it."""

    @classmethod
    def of(cls, record: Record, cosine: float) -> "Neighbour":
        return cls(record.body.content, cosine, bool(record.maybe_replaced_by))


def guesses(text: str, older: Sequence[Neighbour]) -> list[tuple[Relation | None, float]]:
    """How a text stands to each of some older ones, and the chance that it replaces that one.

    `older` has the nearest first. The relation is None for one that is not worth a mention.
    """
    others = without_repeats(text, older)
    found: list[tuple[Relation | None, float]] = []
    for old in older:
        chance = chance_of_replacing(text, old, others)
        # The chance is 0 for what cannot be replaced at all, such as source code.
        is_nearest_claim = chance > 0 and old == others[0] and old.cosine >= SAME_TOPIC
        if old not in others:
            found.append((Relation.REPEATS, chance))
        elif chance >= corrections.LIKELY:
            found.append((Relation.REPLACES, chance))
        elif chance >= corrections.POSSIBLE or old.cosine >= LOOK_ALIKE or is_nearest_claim:
            found.append((Relation.RESEMBLES, chance))
        else:
            found.append((None, chance))
    return found


def without_repeats(text: str, older: Sequence[Neighbour]) -> list[Neighbour]:
    return [each for each in older if not _repeats(text, each.text, each.cosine)]


def chance_of_replacing(
    text: str, old: Neighbour, others: Sequence[Neighbour], least: float = 0
) -> float:
    """The chance that a text replaces `old`. `others` has its neighbours, `without_repeats`.

    A chance below `least` may be given as 0.
    """
    if old not in others[:MOST_JUDGED]:
        return 0.0
    # Nobody sets out to correct what is already out of date, so that is no rival to the others.
    rivals = [each.cosine for each in others if not each.outdated and each.text != old.text]
    new, next_best = statements.read(text), max(rivals, default=0)
    return corrections.chance(new, statements.read(old.text), old.cosine, next_best, least)


def _repeats(text: str, other: str, cosine: float) -> bool:
    """Whether a text says what another does. A changed number, name or word is no repeat."""
    text, other = citations.removed(text), citations.removed(other)
    if text == other:
        return True
    if cosine < LOOK_ALIKE:
        return False
    new, old = Wording(text), Wording(other)
    if cosine < REWORDED and new.overlap(old) < SAME_WORDS:
        return False
    if new.numbers != old.numbers or not (new.denies_alike(old) and new.same_order(old)):
        return False
    return not corrections.differs(statements.read(text), statements.read(other))


@dataclass(frozen=True)
class Similar:
    """A stored memory, and how a newer one seems to stand to it."""

    record: Record
    cosine: float
    relation: Relation


def judged(
    caller: Caller, body: Body, prepared: vectors.Vectors | None, own_id: int | None = None
) -> list[Similar]:
    """The live memories of its scope that are like a new one, with those that it replaces first.

    For an edit, `own_id` names the memory that is edited, which is left out.
    """
    if prepared is None:
        return []
    start, stop = passages.split(body.text)[0]
    opening_vector, _ = prepared.by_passage[body.text[start:stop], body.tags]
    with engine.current() as index:
        if not index.state.made_by(prepared.encoder):
            return []
        near = _nearest(index, caller, body, vectors.restore(opening_vector), MOST_SIMILAR)
    return _judged(caller, body, [each for each in near if each[0].id != own_id])


def judged_stored(caller: Caller, record: Record) -> list[Similar]:
    """As `judged`, for a stored memory against those that were stated before it."""
    vector = vectors.openings([record.id]).get(record.id)
    if vector is None:
        return []
    with engine.current() as index:
        near = _nearest(index, caller, record.body, vector, MOST_FETCHED)
    earlier = [each for each in near if order_stated(each[0]) < order_stated(record)]
    return _judged(caller, record.body, earlier[:MOST_SIMILAR])


def replaced_ids(similar: Sequence[Similar]) -> list[int]:
    """The memories that a newer one seems to replace, given those that are similar to it.

    If it repeats a memory that seemed to be replaced, it answers the one that replaced it.
    """
    ids = []
    for each in similar:
        if each.relation == Relation.REPLACES:
            ids.append(each.record.id)
        elif each.relation == Relation.REPEATS and each.record.maybe_replaced_by:
            ids.append(each.record.maybe_replaced_by)
    return ids


def order_stated(record: Record) -> tuple[datetime, int]:
    """A key that sorts memories by when they were last stated, oldest first."""
    return record.stated_at, record.id


def _nearest(
    index: engine.Engine, caller: Caller, body: Body, vector: Floats, count: int
) -> list[tuple[Record, float]]:
    """The memories of the body's scope that are nearest to a vector, with their cosines."""
    request = Request("", shelves.beside(caller, body), times.now().timestamp(), count)
    near = index.similar(request, vector, corrections.UNRELATED)
    records = load.records(near)
    return [(records[other], cosine) for other, cosine in near.items()]


def _judged(caller: Caller, body: Body, near: Sequence[tuple[Record, float]]) -> list[Similar]:
    """Those of the nearest memories that are worth a mention, likeliest to be replaced first."""
    now = times.now()
    live = [each for each in near if not expirations.has_expired(caller, each[0], now)]
    guessed = guesses(body.content, [Neighbour.of(record, cosine) for record, cosine in live])
    found = []
    for (record, cosine), (guess, chance) in zip(live, guessed, strict=True):
        if guess:
            found.append((chance, Similar(record, cosine, guess)))
    found.sort(key=lambda each: (each[1].relation == Relation.RESEMBLES, -each[0]))
    return [each for _, each in found]
