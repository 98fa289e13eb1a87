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
    "passage": 0.65,  # How well its best entry matches the task.
    "words": 1.0,  # The task's words in the whole file.
    "path": 0.2,  # The task's words in its path.
    "symbols": 0.25,  # The task's words in the names that it defines.
    "similar_commits": 0.5,  # It was changed by the commits that are most like the task.
    "commit_words": 0.2,  # The task's words in all the commits that changed it.
    "churn": 0.9,  # How often it changes.
    "recent": 0.25,  # How lately it changed.
    "prose": -1.0,  # It is a document or data.
}
"""`benchmarks/finding.py` judges a change to them."""
WHY = {
    "passage": "content",
    "words": "content",
    "path": "path",
    "symbols": "symbols",
    "similar_commits": "git history",
    "commit_words": "git history",
}
"""The signals that depend on the task, each with what a reply calls it."""

MOST_TERMS = 64
"""Each word of a task costs a pass over the index."""
CLOSEST_PASSAGES = 60
CLOSEST_COMMITS = 40
LEAST_LIKENESS = 0.15
"""Only the closest passages and commits count, and no commit that is less like the task."""
HALF_LIFE_COMMITS = 60
"""A change counts half as recent after so many later commits."""
BM25_SATURATION = 1.2
BM25_LENGTH_SHARE = 0.6
"""BM25's k1 and b."""
_OTHER_CODE = "html erb liquid vue svelte css scss sql sh c h cc cpp cs kt php swift".split()
"""The endings of files that are code although they are not parsed."""

Scores = NDArray[Any]
"""A number for each file, in the order of `Table.paths`, unless a docstring says otherwise."""


@dataclass(frozen=True)
class Table:
    """What the ranking needs and does not depend on the task. A file is its index in `paths`."""

    paths: list[str]
    file_of_entry: Scores
    """By an entry's id. It is -1 for a commit, and for an entry that is gone."""
    changing_commits: Scores
    changed_files: Scores
    """These two are equally long: for each change, the commit's entry and the file."""
    in_path: dict[str, list[int]]
    """For each word, the files that have it in their path."""
    defining: dict[str, list[int]]
    """For each word, the files that have it in a symbol's name. `=name` is a whole name."""
    priors: dict[str, Scores]
    """The signals that are the same for every task."""


@dataclass(frozen=True)
class Ranked:
    """A file, with the weighted signals that its score is the sum of."""

    path: str
    parts: dict[str, float]
    entry: int | None
    """The id of its entry that matches best, if any does."""

    @property
    def why(self) -> list[str]:
        """The reasons that weigh at least a third as much as the strongest, strongest first."""
        weights = defaultdict[str, float](float)
        for signal, reason in WHY.items():
            weights[reason] += self.parts[signal]
        reasons = sorted(weights, key=lambda reason: -weights[reason])
        return [reason for reason in reasons if weights[reason] >= weights[reasons[0]] / 3]


def ranked(project: Snapshot, task: str, query: Embedding | None, count: int) -> list[Ranked]:
    """List the best files. One that has nothing to do with the task is never among them."""
    values, best_entries = signals(project, task, query)
    parts = {name: WEIGHTS[name] * scores for name, scores in values.items()}
    is_related = sum(values[name] for name in WHY) > 0
    totals = np.where(is_related, sum(parts.values()), -np.inf)
    found = []
    for file in np.argsort(-totals, kind="stable")[:count].tolist():
        if totals[file] > -np.inf:
            own_parts = {name: float(scores[file]) for name, scores in parts.items()}
            found.append(Ranked(table(project).paths[file], own_parts, best_entries.get(file)))
    return found


def signals(
    project: Snapshot, task: str, query: Embedding | None
) -> tuple[dict[str, Scores], dict[int, int]]:
    """Work out every signal for every file. Also return each file's best entry, if it has one."""
    known = table(project)
    terms = query_terms(task)[:MOST_TERMS]
    with project.source.opened(), engine.current() as index:
        matches = index.search(Request(task, [FILES], 0, CLOSEST_PASSAGES), query)
        passage, best_entries = _best_passages(known, matches)
        found = {
            "passage": passage,
            "words": _words(known, index.arrays, terms),
            **_history(known, index.arrays, terms, query),
        }
    found["path"] = _coverage(known.in_path, terms, len(known.paths))
    found["symbols"] = _coverage(known.defining, [*terms, *_identifiers(task)], len(known.paths))
    return found | known.priors, best_entries


def _best_passages(known: Table, matches: list[engine.Match]) -> tuple[Scores, dict[int, int]]:
    """Score each file by its entry that the search engine likes best."""
    scores = np.zeros(len(known.paths))
    best_entries = {}
    for match in reversed(matches):  # Worst first, so that a file's best one stays.
        file = int(known.file_of_entry.take(match.document, mode="clip"))
        if match.related and file >= 0:
            scores[file] = max(sum(match.parts.values()), 0.01)
            best_entries[file] = match.document
    # The scores lie close together, so most of the lowest is taken off to spread them out.
    floor = 0.95 * scores[scores > 0].min(initial=1)
    return _scaled((scores - floor).clip(0)), best_entries


def _words(known: Table, arrays: IndexArrays, terms: list[str]) -> Scores:
    """Score whole files by BM25, counting the passages that hold each word."""
    # Files are shifted by one, so that bin 0 gathers the passages that belong to no file.
    bins = known.file_of_entry.take(arrays["document"], mode="clip") + 1
    size = len(known.paths) + 1
    counts = [np.bincount(bins[arrays.postings(term)], minlength=size)[1:] for term in terms]
    return _bm25(counts, np.bincount(bins, minlength=size)[1:])


def _history(
    known: Table, arrays: IndexArrays, terms: list[str], query: Embedding | None
) -> dict[str, Scores]:
    """Score each file by how much the commits that changed it resemble the task."""
    commits, files = known.changing_commits, known.changed_files
    size = len(known.paths)
    subjects = np.flatnonzero((arrays["shelf"] == COMMITS) & (arrays["document"] > 0))
    entries = arrays["document"][subjects]

    def by_file(by_subject: Scores) -> Scores:
        """Add up, for each file, the values of the commits that changed it."""
        by_entry = np.zeros(max(entries.max(initial=0), commits.max(initial=0)) + 1)
        by_entry[entries] = by_subject
        return np.bincount(files, by_entry[commits], size)

    has_term = [np.isin(subjects, arrays.postings(term), assume_unique=True) for term in terms]
    rarity = np.array([_rarity(int(has.sum()), len(subjects)) for has in has_term])
    likeness = rarity @ np.array(has_term) / rarity.sum() if terms else np.zeros(len(subjects))
    if query:
        likeness = (likeness + shortlist.cosines(arrays, subjects, query.vector)) / 2
    closest = np.sort(likeness)[-CLOSEST_COMMITS:]
    floor = max(closest[0], LEAST_LIKENESS) if len(closest) else LEAST_LIKENESS
    # A commit that changed many files says less about each of them.
    breadth = np.bincount(commits, minlength=entries.max(initial=0) + 1)[entries].clip(1)
    votes = by_file((likeness - floor).clip(0) / np.sqrt(breadth))
    commits_of_file = np.bincount(files, minlength=size)
    return {
        "similar_commits": np.sqrt(_scaled(votes)),
        "commit_words": _bm25([by_file(has) for has in has_term], commits_of_file),
    }


def _bm25(counts_by_term: list[Scores], lengths: Scores) -> Scores:
    average_length = max(lengths.sum() / max(len(lengths), 1), 1)
    relative_lengths = BM25_LENGTH_SHARE * lengths / average_length
    damping = BM25_SATURATION * (1 - BM25_LENGTH_SHARE + relative_lengths)
    scores = np.zeros(len(lengths))
    for counts in counts_by_term:
        scores += _rarity(int(np.count_nonzero(counts)), len(counts)) * counts / (counts + damping)
    return _scaled(scores)


def _coverage(holders: dict[str, list[int]], terms: list[str], size: int) -> Scores:
    """Score each file by the terms that it holds, of which the rare ones count most."""
    scores = np.zeros(size)
    for term in terms:
        if files := holders.get(term):
            scores[files] += _rarity(len(files), size)
    return _scaled(scores)


def _rarity(holders: float, among: int) -> float:
    """Return BM25's inverse document frequency."""
    return math.log1p((among - holders + 0.5) / (holders + 0.5))


def _scaled(scores: Scores) -> Scores:
    """Scale the scores so that the highest is 1."""
    scaled: Scores = scores / max(scores.max(initial=0), 1e-9)
    return scaled


def _identifiers(task: str) -> list[str]:
    """List the task's words in snake_case or camelCase, as keys of `Table.defining`."""
    return [f"={word}" for word in re.findall(r"\w+", task) if re.search("_|[a-z][A-Z]", word)]


@kept
def table(project: Snapshot) -> Table:
    """Gather what the ranking of any task needs."""
    paths = list(project.lines)
    file_of_path = {path: file for file, path in enumerate(paths)}
    with project.source.opened():
        entries = dict(Entry.objects.values_list("id", "path"))
    # The last place stays -1, and `take` clips the ids of newer entries to it.
    file_of_entry = np.full(max(entries, default=0) + 2, -1)
    file_of_entry[list(entries)] = [file_of_path.get(path, -1) for path in entries.values()]

    in_path, defining = defaultdict(list), defaultdict(list)
    for file, path in enumerate(paths):
        for term in set(keywords(path.replace("/", " "))):
            in_path[term].append(file)
        symbols = project.symbols[path]
        names = {symbol.name.rpartition(".")[2] for symbol in symbols if symbol.kind != "heading"}
        for term in {*keywords(" ".join(names)), *(f"={name}" for name in names)}:
            defining[term].append(file)

    changes: list[tuple[int, int, int]] = []
    for age, commit in enumerate(project.commits):
        changes += [(commit.entry, file_of_path[path], age) for path in commit.paths]
    commits, files, ages = np.array(changes, np.intp).reshape(-1, 3).T
    lately = np.bincount(files, 0.5 ** (ages / HALF_LIFE_COMMITS), len(paths))
    priors = {
        "churn": _scaled(np.log1p(np.bincount(files, minlength=len(paths)))),
        "recent": _scaled(np.log1p(3 * lately)),
        "prose": np.array([_prose(path) for path in paths], float),
    }
    return Table(paths, file_of_entry, commits, files, in_path, defining, priors)


def _prose(path: str) -> float:
    """Return 0 for code, 1 for a document, and more for data, which a task seldom changes."""
    name = posixpath.basename(path).lower()
    if language_of(name) or name.rpartition(".")[2] in _OTHER_CODE:
        return 0
    return 1.3 if name.endswith(sections.DATA) else 1
