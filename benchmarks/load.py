"""Fifty clients on two workers for a minute, while a worker and PostgreSQL crash."""

import contextlib
import itertools
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import quantiles

from django.db import connection

from alerts.models import Alert
from benchmarks import stores
from benchmarks.cluster import Cluster
from benchmarks.corpus import Corpus
from benchmarks.serving import Serving
from exchange.importing import import_from
from memories import database
from memories.callers.caller import Caller, person_at
from memories.errors import StoreError
from memories.models import Memory
from memories.operations import log
from memories.records import Draft, Query
from teams import members, tokens
from teams.rpc_client import RemoteStore

CLIENTS, MEMBERS, SECONDS, STORED = 50, 10, 60, 2000
MIX = {"search": 55, "save": 25, "set_alert": 10, "take_alerts": 10}


@dataclass
class Tally:
    calls: list[tuple[float, float]] = field(default_factory=list)
    """When each call that succeeded ended, and how long it took."""
    failures: list[float] = field(default_factory=list)
    saved: dict[int, str] = field(default_factory=dict)
    set: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)


def work_until(end: float, store: RemoteStore, caller: Caller, texts: Corpus, tally: Tally) -> None:
    choose = random.Random(caller.session)
    for number in itertools.count():
        if (started := time.monotonic()) > end:
            return
        [kind], mark = choose.choices([*MIX], [*MIX.values()]), f"({caller.session}.{number})"
        try:
            if kind == "search":
                store.search(caller, Query(choose.choice(texts.queries)))
            elif kind == "save":
                text = f"{choose.choice(texts.writes)} {mark}"
                tally.saved[store.save(caller, Draft(text, ["a"], "workspace")).record.id] = text
            elif kind == "set_alert":
                store.set_alert(caller, "common", mark)
                tally.set.append(mark)
            else:
                tally.taken += [each.content for each in store.take_alerts(caller, "common")]
        except StoreError:
            tally.failures.append(time.monotonic())
            time.sleep(0.2)
        else:
            tally.calls.append((time.monotonic(), time.monotonic() - started))


def run(cluster: Cluster, work: Path, texts: Corpus) -> None:
    operator, url, tally = person_at(work), cluster.create("loaded"), Tally()
    database.open_url(url)
    names = [
        members.add(operator, f"m{n}", "writer" if n else "admin").name for n in range(MEMBERS)
    ]
    import_from(
        operator, stores.write_lines(work / "lines.jsonl", texts.texts[:STORED]), lambda *_: None
    )
    secrets = [
        tokens.create(operator, names[n % MEMBERS], tokens.Terms())[1] for n in range(CLIENTS)
    ]
    connection.close()

    server = Serving(url, work / "server.log", "--workers=2")
    with contextlib.closing(server), ThreadPoolExecutor(CLIENTS) as pool:
        time.sleep(5)
        start = time.monotonic()
        running = [
            pool.submit(
                work_until,
                start + SECONDS,
                RemoteStore(server.url, secret),
                replace(operator, session=f"c{n}"),
                texts,
                tally,
            )
            for n, secret in enumerate(secrets)
        ]
        time.sleep(SECONDS / 3)
        os.kill(server.workers()[0], signal.SIGKILL)
        time.sleep(SECONDS / 6)
        cluster.stop()
        time.sleep(2)
        cluster.start()
        back = time.monotonic()
        for each in running:
            each.result()
        workers, took = len(server.workers()), time.monotonic() - start
    report(tally, took, back, workers, operator)


def report(tally: Tally, took: float, back: float, workers: int, operator: Caller) -> None:
    stored = dict(Memory.objects.filter(id__gt=STORED).values_list("id", "content"))
    delivered = Counter([*tally.taken, *Alert.objects.values_list("content", flat=True)])
    cuts = quantiles([1000 * seconds for _, seconds in tally.calls], n=100)
    faults = {
        "Acknowledged memories lost": sum(stored.get(n) != text for n, text in tally.saved.items()),
        "Memories stored twice": len(stored) - len({*stored.values()}),
        "Acknowledged alerts lost": sum(each not in delivered for each in tally.set),
        "Alerts delivered twice": sum(count > 1 for count in delivered.values()),
        "Faults in the log": int(bool(log.verify(operator, None).fault)),
        "Workers missing at the end": 2 - workers,
    }
    failed, resumed = len(tally.failures), min(at for at, _ in tally.calls if at > back) - back
    figures = {
        "Calls a second": f"{len(tally.calls) / took:.0f}",
        "p50 and p99, ms": f"{cuts[49]:,.0f} and {cuts[98]:,.0f}",
        "Calls that failed, after their retries": f"{failed} of {len(tally.calls) + failed:,}",
        "Seconds from PostgreSQL's return to an answer": f"{resumed:.1f}",
    }
    print("\n| Under load | |\n| --- | --- |")
    for name, figure in (figures | faults).items():
        print(f"| {name} | {figure} |")
    if any(faults.values()):
        raise SystemExit("The server broke a promise.")
