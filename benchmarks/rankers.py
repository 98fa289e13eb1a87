"""The product and its two baselines. Each ranks the lines of a task for each question."""

import json
import re
import shutil
import sqlite3
from collections.abc import Callable
from pathlib import Path

import numpy as np
from django.db import connection

from benchmarks.datasets import Task
from exchange.importing import import_from
from memories import database
from memories.callers.caller import Caller, person_at
from memories.index import embedder
from memories.operations import search
from memories.records import Query
from memories.search.analysis import STOP_WORDS

Rankings = list[list[int]]


def product(
    task: Task,
    work: Path,
    limit: int = 10,
    rounds: int = 1,
    first: Callable[[Task, Caller], None] | None = None,
) -> Rankings:
    """The operations of `import` and `get`, on a store nobody has searched. Feedback adds up."""
    caller = person_at(work)
    fresh, used = work / f"{task.name}.db", work / "searched.db"
    if not fresh.exists():
        source = fresh.with_suffix(".jsonl")
        source.write_text("".join(f"{json.dumps(line)}\n" for line in task.lines))
        used.unlink(missing_ok=True)
        database.open_file(used)
        report = import_from(caller, source, lambda done, total: None)
        if report.added != len(task.lines):
            raise SystemExit(f"{task.name} was not imported whole: {report}")
        connection.close()
        used.rename(fresh)

    shutil.copy(fresh, used)
    database.open_file(used)
    if first:
        first(task, caller)
    for _ in range(rounds):
        replies = [
            search.search(caller, Query(each.text, scope=task.scope, limit=limit))
            for each in task.questions
        ]
    connection.close()
    if notices := [notice for reply in replies for notice in reply.notices]:
        raise SystemExit(notices[0])
    return [[hit.record.id - 1 for hit in reply.hits] for reply in replies]


def bm25(task: Task, work: Path, limit: int = 10) -> Rankings:
    """FTS5's own BM25, with Porter stems and without the query's stop words."""
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE lines USING fts5(content, tokenize='porter unicode61')")
    index.executemany("INSERT INTO lines VALUES (?)", [[line["content"]] for line in task.lines])
    rankings = []
    for question in task.questions:
        words = sorted(set(re.findall(r"[^\W_]+", question.text.lower())) - STOP_WORDS)
        found = index.execute(
            "SELECT rowid - 1 FROM lines WHERE lines MATCH ? ORDER BY rank LIMIT ?",
            [" OR ".join(f'"{word}"' for word in words) or '""', limit],
        )
        rankings.append([place for (place,) in found])
    index.close()
    return rankings


def cosine(task: Task, work: Path, limit: int = 10) -> Rankings:
    """The same model's sentence vectors, compared exactly."""
    encoder = embedder.provider().get()
    saved = work / f"{task.name}.npy"
    if not saved.exists():
        texts = [line["content"] for line in task.lines]
        batches = (encoder.embed(texts[at : at + 256]) for at in range(0, len(texts), 256))
        np.save(saved, [each.vector for batch in batches for each in batch])
    lines = np.load(saved)
    asked = encoder.embed([question.text for question in task.questions])
    return [np.argsort(-(lines @ each.vector))[:limit].tolist() for each in asked]
