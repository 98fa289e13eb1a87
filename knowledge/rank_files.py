"""The files that a task will most likely touch: a weighted sum of signals, each from 0 to 1."""

import math
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knowledge.index.entries import COMMITS, FILES
from knowledge.index.snapshot import Snapshot, kept
from knowledge.models import Entry
from knowledge.parsing import sections
from knowledge.parsing.languages import language_of
from memories.search import engine, shortlist
from memories.search.analysis import keywords, query_terms
from memories.search.arrays import IndexArrays
from memories.search.documents import Request
from weights.encoder import Embedding

WEIGHTS = {
    "passage": 0.65,
    "words": 1.0,
    "path": 0.2,
    "symbols": 0.25,
    "similar_commits": 0.5,
    "commit_words": 0.2,
    "churn": 0.9,
    "recent": 0.25,
    "prose": -1.0,
}
WHY = {
    "passage": "content", "words": "content", "path": "path", "symbols": "symbols",
    "similar_commits": "git history", "commit_words": "git history",
}  # fmt: skip
CLOSEST_PASSAGES, CLOSEST_COMMITS = 60, 40
HALF_LIFE_COMMITS = 60
_MARKUP = "html erb liquid vue svelte css scss sql sh c h cc cpp cs kt php swift".split()

Scores = NDArray[Any]


@dataclass(frozen=True)
class Table:
    """What does not depend on the task, with a place for each file."""

    paths: list[str]
    file_of_entry: Scores
    """-1 for a commit, and for an entry that is gone."""
    links: Scores
    """Commits' entries, above the files that they changed."""
    in_path: dict[str, list[int]]
    defining: dict[str, list[int]]
    priors: dict[str, Scores]


@dataclass(frozen=True)
class Ranked:
    path: str
    parts: dict[str, float]
    entry: int | None
    """Its piece that matches best."""

    @property
    def why(self) -> list[str]:
        reasons = defaultdict[str, float](float)
        for name, reason in WHY.items():
            reasons[reason] += self.parts[name]
        best = sorted(reasons, key=lambda each: -reasons[each])
        return [each for each in best if reasons[each] >= reasons[best[0]] / 3]


def ranked(project: Snapshot, task: str, query: Embedding | None, count: int) -> list[Ranked]:
    """Only files that have something to do with the task, however often others change."""
    values, closest = signals(project, task, query)
    parts = {name: WEIGHTS[name] * each for name, each in values.items()}
    scores = np.where(sum(values[each] for each in WHY) > 0, sum(parts.values()), -np.inf)
    return [
        Ranked(
            table(project).paths[at], {n: float(e[at]) for n, e in parts.items()}, closest.get(at)
        )
        for at in np.argsort(-scores, kind="stable")[:count].tolist()
        if scores[at] > -np.inf
    ]


def signals(
    project: Snapshot, task: str, query: Embedding | None
) -> tuple[dict[str, Scores], dict[int, int]]:
    known, terms = table(project), query_terms(task)[:64]
    passage, closest = np.zeros(len(known.paths)), dict[int, int]()
    with project.source.opened(), engine.current() as index:
        for match in reversed(index.search(Request(task, [FILES], 0, CLOSEST_PASSAGES), query)):
            if (
                match.related
                and (at := int(known.file_of_entry.take(match.document, mode="clip"))) >= 0
            ):
                passage[at], closest[at] = max(sum(match.parts.values()), 0.01), match.document
        found = {
            "passage": _above_floor(passage),
            "words": _words(known, index.arrays, terms),
            **_history(known, index.arrays, terms, query),
        }
    found["path"] = _coverage(known.in_path, terms, len(known.paths))
    found["symbols"] = _coverage(known.defining, [*terms, *_identifiers(task)], len(known.paths))
    return found | known.priors, closest


def _words(known: Table, arrays: IndexArrays, terms: list[str]) -> Scores:
    """BM25 over whole files, counting the passages that hold a word."""
    files = known.file_of_entry.take(arrays["document"], mode="clip") + 1
    size = len(known.paths) + 1
    counts = (np.bincount(files[arrays.postings(each)], minlength=size)[1:] for each in terms)
    return _bm25(list(counts), np.bincount(files, minlength=size)[1:])


def _history(
    known: Table, arrays: IndexArrays, terms: list[str], query: Embedding | None
) -> dict[str, Scores]:
    """What the commits that changed each file said."""
    commits, files = known.links
    size = len(known.paths)
    passages = np.flatnonzero((arrays["shelf"] == COMMITS) & (arrays["document"] > 0))
    entries = arrays["document"][passages]

    def by_file(values: Scores) -> Scores:
        of_entry = np.zeros(max(entries.max(initial=0), commits.max(initial=0)) + 1)
        of_entry[entries] = values
        return np.bincount(files, of_entry[commits], size)

    holds = [np.isin(passages, arrays.postings(each), assume_unique=True) for each in terms]
    rarity = np.array([_idf(int(each.sum()), len(passages)) for each in holds])
    likeness = rarity @ np.array(holds) / rarity.sum() if terms else np.zeros(len(passages))
    if query:
        likeness = (likeness + shortlist.cosines(arrays, passages, query.vector)) / 2
    floor = max(np.sort(likeness)[-CLOSEST_COMMITS:][:1].sum(), 0.15)
    breadth = np.bincount(commits, minlength=entries.max(initial=0) + 1)[entries].clip(1)
    votes = by_file((likeness - floor).clip(0) / np.sqrt(breadth))
    return {
        "similar_commits": np.sqrt(_share(votes)),
        "commit_words": _bm25(
            [by_file(each) for each in holds], np.bincount(files, minlength=size)
        ),
    }


def _bm25(counts: list[Scores], lengths: Scores) -> Scores:
    damping = 1.2 * (0.4 + 0.6 * lengths / max(lengths.sum() / max(len(lengths), 1), 1))
    scores = (_idf(int(np.count_nonzero(e)), len(e)) * e / (e + damping) for e in counts)
    return _share(sum(scores, np.zeros(len(lengths))))


def _coverage(holders: dict[str, list[int]], terms: list[str], size: int) -> Scores:
    scores = np.zeros(size)
    for term in terms:
        if files := holders.get(term):
            scores[files] += _idf(len(files), size)
    return _share(scores)


def _idf(holders: float, among: int) -> float:
    return math.log1p((among - holders + 0.5) / (holders + 0.5))


def _share(scores: Scores) -> Scores:
    shares: Scores = scores / max(scores.max(initial=0), 1e-9)
    return shares


def _above_floor(scores: Scores) -> Scores:
    return _share((scores - 0.95 * scores[scores > 0].min(initial=1)).clip(0))


def _identifiers(task: str) -> list[str]:
    return [f"={each}" for each in re.findall(r"\w+", task) if re.search("_|[a-z][A-Z]", each)]


@kept
def table(project: Snapshot) -> Table:
    paths = list(project.lines)
    place = {path: at for at, path in enumerate(paths)}
    with project.source.opened():
        entries = list(Entry.objects.values_list("id", "path"))
    file_of_entry = np.full(max((number for number, _ in entries), default=0) + 2, -1)
    file_of_entry[[number for number, _ in entries]] = [place.get(e, -1) for _, e in entries]

    in_path, defining = defaultdict(list), defaultdict(list)
    for at, path in enumerate(paths):
        for term in {*keywords(path.replace("/", " "))}:
            in_path[term].append(at)
        names = {e.name.rpartition(".")[2] for e in project.symbols[path] if e.kind != "heading"}
        for term in {*keywords(" ".join(names)), *(f"={each}" for each in names)}:
            defining[term].append(at)

    changes = [
        (number, place[path], age)
        for age, (number, _, touched) in enumerate(project.commits)
        for path in touched
    ]
    commits, files, ages = np.array(changes, np.intp).reshape(-1, 3).T
    lately = np.bincount(files, 0.5 ** (ages / HALF_LIFE_COMMITS), len(paths))
    priors = {
        "churn": _share(np.log1p(np.bincount(files, minlength=len(paths)))),
        "recent": _share(np.log1p(3 * lately)),
        "prose": np.array([_is_prose(each) for each in paths], float),
    }
    return Table(paths, file_of_entry, np.array([commits, files]), in_path, defining, priors)


def _is_prose(path: str) -> float:
    """Documents and data are about code more often than they are the place to change."""
    name = posixpath.basename(path).lower()
    return (
        0
        if language_of(name) or name.rpartition(".")[2] in _MARKUP
        else 1.3
        if name.endswith(sections.DATA)
        else 1
    )
