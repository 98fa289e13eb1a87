"""PostgreSQL beside SQLite in recall and speed."""

import argparse
import contextlib
import json
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

from django.db import connection

from benchmarks import corpus, datasets, rankers, recall, speed, stores
from benchmarks.cluster import Cluster
from benchmarks.servers import Ours, Server, scratch_copy
from exchange.importing import import_from
from memories import database
from memories.callers.caller import person_at
from memories.index import embedder
from memories.operations import search as searching
from memories.records import Query
from memories.search import engine, lookups, shortlist

SIZE = 100_000
FILTERS: dict[str, dict[str, Any]] = {
    "Everything": {"mode": "all"},
    "One of two workspaces": {"mode": "workspace"},
    "A tag on 1%": {"mode": "all", "positive_tags": ["rare"]},
    "A session of 100": {"mode": "session"},
}


def recall_on(cluster: Cluster, task: datasets.Task, work: Path, limit: int) -> rankers.Rankings:
    caller, source = person_at(work), work / "lines.jsonl"
    source.write_text("".join(f"{json.dumps(line)}\n" for line in task.lines))
    database.open_url(cluster.create(f"recall_{time.monotonic_ns()}"))
    import_from(caller, source, lambda *_: None)
    queries = (Query(each.text, scope=task.scope, limit=limit) for each in task.questions)
    return [[hit.record.id - 1 for hit in searching.search(caller, e).hits] for e in queries]


def line(at: int, text: str) -> dict[str, object]:
    scope = ("session", "bench") if at % 1000 == 7 else ("workspace", stores.WORKSPACES[at % 2])
    tags = ["rare" if at % 100 == 3 else stores.TAG]
    return {"content": text, "tags": tags, "mode": scope[0], "mode_ref": scope[1]}


def search_times(file: Path, url: str, queries: Sequence[str]) -> None:
    servers: dict[str, Server] = {
        f"{name}, {kind}": Ours(store, folder=file.parent, **arguments)
        for name, arguments in FILTERS.items()
        for kind, store in (("SQLite", file), ("PostgreSQL", url))
    }
    actions = {name: each.search for name, each in servers.items()}
    seconds = speed.in_turns(actions, queries[:310], speed.TURN, speed.WARM_UP)
    print(
        "\n| Search at 100,000 | SQLite, ms | PostgreSQL, ms | Ratio |\n| --- | --- | --- | --- |"
    )
    for name in FILTERS:
        own, other = (1000 * median(seconds[f"{name}, {e}"]) for e in ("SQLite", "PostgreSQL"))
        print(f"| {name} | {own:.1f} | {other:.1f} | {other / own:.2f} |")
    for each in servers.values():
        each.close()


def graph_beside_scan(queries: Sequence[str]) -> None:
    vectors = [each.vector for each in embedder.encoder().embed(queries[:100])]
    print("\n| Shortlist at 100,000 | ms | % of the scan's ten nearest |\n| --- | --- | --- |")
    with engine.current() as index:
        arrays, best = index.arrays, list[set[int]]()
        mask, count = arrays["scale"] > 0, shortlist.shortlist_size(arrays.size)
        for name, threshold in (("Scan", float("inf")), ("HNSW", 0)):
            seconds, kept = [], 0
            for at, vector in enumerate(vectors):
                with patch.object(lookups.Postgres, "graph_from", threshold):
                    started = time.perf_counter()
                    ids = shortlist.nearest(arrays, mask, vector, count)
                seconds.append(time.perf_counter() - started)
                best.append({*ids[shortlist.cosines(arrays, ids, vector).argsort()[-10:]]})
                kept += len(best[-1] & best[at])
            print(f"| {name} | {1000 * median(seconds):.1f} | {10 * kept / len(vectors):.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["recall", "search"])
    options, texts = corpus.from_arguments(parser)
    work = options.work
    with contextlib.closing(Cluster()) as cluster:
        if options.only in {None, "recall"}:
            tasks = datasets.locomo(options.locomo, "session")
            for name, ranker in (
                ("SQLite", rankers.product),
                ("PostgreSQL", lambda *given: recall_on(cluster, *given)),
            ):
                figure = recall.recall_at(10, recall.answers(ranker, tasks, work))
                print(f"LoCoMo recall@10 on {name}: {figure:.1f}", flush=True)
        if options.only in {None, "search"}:
            lines = (line(*each) for each in enumerate(texts.texts[:SIZE]))
            file, url = stores.of_lines(work / "team.db", lines), cluster.create("large")
            database.open_url(url)
            import_from(person_at(work), file.with_suffix(".jsonl"), lambda *_: None)
            stores.forget_backlog()
            cluster.sql("large", "VACUUM ANALYZE")
            graph_beside_scan(texts.queries)
            connection.close()
            search_times(scratch_copy(file, "team"), url, texts.queries)


if __name__ == "__main__":
    main()
