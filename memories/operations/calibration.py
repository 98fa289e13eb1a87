"""Fitting the threshold for related memories to pairs that a person has labelled."""

import hashlib
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, combinations, zip_longest
from typing import NamedTuple

import numpy as np

from memories import database
from memories.callers.caller import Caller
from memories.errors import InvalidError
from memories.index import facets
from memories.models import Calibration, IndexState, Ledger, Memory
from memories.models.calibration import USUAL_THRESHOLD
from memories.output.serializers import summary
from memories.records import Record, State
from memories.reports import Accuracy, Calibrated, Label, SampledPair, Threshold
from memories.search import engine, vectors
from memories.search.documents import Request
from memories.storage import load

SAMPLE_SIZE = 80
"""About ten minutes of labelling."""
DRAWN = 150
"""The sample's pairs are among so many random memories and their nearest neighbours."""
NEIGHBOURS = 4
SHOWN_CHARACTERS = 1000
FEWEST_LABELS = 20
FEWEST_OF_EACH = 3
MOST_LABELS = 5000

# The two ids, a mark of the store, and a mark of the texts. No spreadsheet takes it for a number.
_KEY = re.compile(r"pair-(\d{1,15})-(\d{1,15})-([0-9a-f]{8})-([0-9a-f]{8})", re.ASCII)


class _Example(NamedTuple):
    cosine: float
    related: bool


def threshold(caller: Caller) -> Threshold:
    """The threshold that is in use."""
    state = IndexState.current()
    return Threshold(Calibration.threshold_for(state), USUAL_THRESHOLD, state.model_name)


def reset(caller: Caller) -> Threshold:
    """Go back to the usual threshold, for the model that made the store's vectors."""
    _require_right(caller)
    with database.writing():
        Calibration.objects.filter(model=IndexState.current().model).delete()
        Ledger.advance()
    return threshold(caller)


def sample(caller: Caller) -> list[SampledPair]:
    """Pairs of live memories in a random order, evenly from each tenth of the range of cosines."""
    cosines = _drawn_pairs(caller)
    records = load.records({*chain.from_iterable(cosines)})
    bands = defaultdict(list)
    for ids, cosine in random.sample(list(cosines.items()), len(cosines)):
        first, second = (records[each] for each in ids)
        if first.body.text != second.body.text:
            # Nearly all pairs are unrelated below 0.1 and related above 0.8, so each is one band.
            bands[min(max(int(cosine * 10), 0), 8)].append((first, second))
    in_turn = chain.from_iterable(zip_longest(*bands.values()))
    chosen = [pair for pair in in_turn if pair][:SAMPLE_SIZE]
    if len(chosen) < FEWEST_LABELS:
        raise InvalidError(
            f"Calibrating takes {FEWEST_LABELS} pairs of live memories with vectors, and there are"
            f" {len(chosen)}; store more, or run `mii-memory reindex` if vectors are missing."
        )
    random.shuffle(chosen)
    store = _store_mark()
    return [
        SampledPair(f"pair-{a.id}-{b.id}-{store}-{_text_mark(a, b)}", _shown(a), _shown(b))
        for a, b in chosen
    ]


def calibrate(caller: Caller, labels: Sequence[Label]) -> Calibrated:
    """Set the threshold that fits the labels best, and say how well it and the old one do."""
    _require_right(caller)
    if len(labels) > MOST_LABELS:
        raise InvalidError(f"There are more labels than the limit of {MOST_LABELS:,}; give fewer.")
    notices: list[str] = []
    # Under the lock, no other model can replace the vectors meanwhile.
    with database.writing():
        state = IndexState.current()
        examples = _examples(caller, labels, notices)
        _require_enough(examples, notices)
        before = _accuracy(examples, Calibration.threshold_for(state))
        after = _best(examples, before.threshold)
        Calibration(state.model, after.threshold).save()
        Ledger.advance()
    related = sum(each.related for each in examples)
    return Calibrated(len(examples), related, before, after, state.model_name, notices)


def _require_right(caller: Caller) -> None:
    caller.require_person("set the threshold for related memories")
    caller.require_admin("set the threshold for related memories")


def _drawn_pairs(caller: Caller) -> dict[tuple[int, int], float]:
    """The cosines of some pairs, by their ids. Random pairs are far apart, and neighbours near."""
    with facets.seen_by(caller) as view:
        live = view.in_state(State.LIVE)
    ids = np.flatnonzero(live).tolist()
    drawn = vectors.openings(random.sample(ids, min(len(ids), DRAWN)))
    cosines = {(a, b): float(drawn[a] @ drawn[b]) for a, b in combinations(sorted(drawn), 2)}
    request = Request("", (), 0, NEIGHBOURS + 1, among=live)  # The nearest is the memory itself.
    with engine.current() as index:
        for own, vector in drawn.items():
            # A memory without a vector has the cosine 0, which the floor keeps out.
            for other, cosine in index.similar(request, vector, 0.01).items():
                if other != own:
                    cosines[min(own, other), max(own, other)] = cosine
    return cosines


def _shown(record: Record) -> str:
    return f"Memory {record.id}: {summary(record.body.text, SHOWN_CHARACTERS)}"


def _store_mark() -> str:
    return Ledger.objects.get().uuid.hex[:8]


def _text_mark(first: Record, second: Record) -> str:
    said = f"{first.uuid}\0{first.body.text}\0{second.uuid}\0{second.body.text}"
    return hashlib.sha256(said.encode()).hexdigest()[:8]


def _examples(caller: Caller, labels: Sequence[Label], notices: list[str]) -> list[_Example]:
    """The present cosine of each labelled pair. One that has changed is left out, with a notice."""
    by_pair = _by_pair(labels)
    named = {each for first, second, _ in by_pair for each in (first, second)}
    visible = Memory.objects.visible_to(caller).filter(id__in=named)
    records = load.records(visible.values_list("id", flat=True))
    openings = vectors.openings(list(records))

    examples = []
    left_out = defaultdict(list)
    for (first, second, mark), label in by_pair.items():
        if not {first, second} <= records.keys():
            left_out["is no longer there"].append(label.row)
        elif mark != _text_mark(records[first], records[second]):
            left_out["has been edited since"].append(label.row)
        elif not {first, second} <= openings.keys():
            left_out["has no vector until `mii-memory reindex`"].append(label.row)
        else:
            examples.append(_Example(float(openings[first] @ openings[second]), label.related))
    for reason, rows in left_out.items():
        listed = summary(", ".join(map(str, rows)))
        notices.append(f"Rows with a memory that {reason} were left out: {listed}.")
    return examples


def _by_pair(labels: Sequence[Label]) -> dict[tuple[int, int, str], Label]:
    """Each pair's label, by its two ids and the mark of its texts."""
    store = _store_mark()
    by_pair: dict[tuple[int, int, str], Label] = {}
    for label in labels:
        key = _KEY.fullmatch(label.pair)
        if not key:
            raise InvalidError(
                f"Row {label.row} names no pair; leave that column as it was written."
            )
        if key[3] != store:
            raise InvalidError(
                f"Row {label.row} is from another store; write a sample of this one."
            )
        earlier = by_pair.setdefault((int(key[1]), int(key[2]), key[4]), label)
        if earlier.related != label.related:
            raise InvalidError(
                f"Rows {earlier.row} and {label.row} give one pair different labels; remove one."
            )
    return by_pair


def _require_enough(examples: Sequence[_Example], notices: Sequence[str]) -> None:
    """Refuse labels from which no threshold follows. The notices say which rows were left out."""
    yes = [each.cosine for each in examples if each.related]
    no = [each.cosine for each in examples if not each.related]
    if len(examples) < FEWEST_LABELS or min(len(yes), len(no)) < FEWEST_OF_EACH:
        refusal = (
            f"Nothing was changed: {len(yes)} pairs are labelled yes and {len(no)} no; label at"
            f" least {FEWEST_LABELS}, with at least {FEWEST_OF_EACH} of each."
        )
        raise InvalidError(" ".join([refusal, *notices]))
    if np.mean(yes) <= np.mean(no):
        raise InvalidError(
            "Nothing was changed: the pairs labelled yes are no more alike than those labelled no;"
            " check that yes means related."
        )


def _best(examples: Sequence[_Example], present: float) -> Accuracy:
    """The threshold with the highest F1. Of equally good ones, the nearest to the present one."""
    cosines = np.unique([each.cosine for each in examples])
    between = np.unique(((cosines[1:] + cosines[:-1]) / 2).round(3)).tolist()
    # A memory without a vector has the cosine 0, and must not count as related.
    tried = [_accuracy(examples, each) for each in (present, *between) if each > 0]
    return max(tried, key=lambda each: (_f1(each), -abs(each.threshold - present)))


def _accuracy(examples: Sequence[_Example], cut: float) -> Accuracy:
    found = [each.related for each in examples if each.cosine >= cut]
    precision = sum(found) / len(found) if found else None
    return Accuracy(cut, precision, sum(found) / sum(each.related for each in examples))


def _f1(accuracy: Accuracy) -> float:
    if not accuracy.precision:
        return 0
    return 2 * accuracy.precision * accuracy.recall / (accuracy.precision + accuracy.recall)
