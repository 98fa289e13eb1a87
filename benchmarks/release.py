"""Speed beside an earlier release, beside a long writer, and with many failing file conditions."""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from statistics import median

from benchmarks import corpus, datasets
from benchmarks.servers import COMMAND, Ours, environment, scratch_copy
from benchmarks.stores import TAG, WORKSPACES, write_lines

SIZE = 2000
WARM_CALLS = 400
COLD_CALLS = 16
WRITER_SECONDS = 30

Call = Callable[[str], object]


def medians(calls: Mapping[str, Call], texts: Iterable[str]) -> dict[str, float]:
    """Each call's median in milliseconds. They take turns, so all meet the same noise."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    order = list(calls)
    for text in texts:
        order.reverse()
        for name in order:
            started = time.perf_counter()
            calls[name](text)
            times[name].append(1000 * (time.perf_counter() - started))
    return {name: median(each) for name, each in times.items()}


def for_seconds(texts: Iterable[str], seconds: float) -> Iterable[str]:
    end = time.monotonic() + seconds
    return takewhile(lambda _: time.monotonic() < end, texts)


def run(command: str, store: Path, *arguments: str) -> None:
    line = [command, "--db", str(store), "--workspace", WORKSPACES[0], *arguments]
    subprocess.run(line, env=environment(), cwd=store.parent, check=True, capture_output=True)


def print_row(measure: str, times: Mapping[str, float]) -> None:
    (base_name, base), (name, other) = times.items()
    print(f"| {measure} | {base_name} {base:.1f} ms | {name} {other:.1f} ms | {other / base:.2f} |")


def beside_release(release: str, store: Path, texts: corpus.Corpus) -> None:
    commands = {"release": release, "now": COMMAND}
    stores = {name: scratch_copy(store, name) for name in commands}
    servers = {name: Ours(stores[name], command=commands[name]) for name in commands}
    searches = {name: server.search for name, server in servers.items()}
    medians(searches, texts.queries[-20:])
    print_row("Warm search", medians(searches, texts.queries[:WARM_CALLS]))
    saves = {name: server.store for name, server in servers.items()}
    print_row("Warm store", medians(saves, texts.writes[:WARM_CALLS]))
    for server in servers.values():
        server.close()
    gets = {name: partial(run, commands[name], stores[name], "get", "--") for name in commands}
    print_row("Cold `get`", medians(gets, texts.queries[:COLD_CALLS]))


def beside_writer(store: Path, queries: Sequence[str]) -> None:
    stores = {name: scratch_copy(store, name) for name in ("free", "locked")}
    servers = {name: Ours(path) for name, path in stores.items()}
    searches = {name: server.search for name, server in servers.items()}
    medians(searches, queries[-20:])
    with contextlib.closing(sqlite3.connect(stores["locked"])) as writer:
        writer.execute("BEGIN IMMEDIATE")
        warm = medians(searches, for_seconds(queries, WRITER_SECONDS / 2))
        print_row("Warm search beside a writer", warm)
        gets = {name: partial(run, COMMAND, path, "get", "--") for name, path in stores.items()}
        cold = medians(gets, for_seconds(queries, WRITER_SECONDS / 2))
        print_row("Cold `get` beside a writer", cold)
    for server in servers.values():
        server.close()


def with_failing_files(store: Path, texts: corpus.Corpus, how: str) -> None:
    """As many memories again, each tied to a file of its own that is then changed or deleted."""
    stores = {name: scratch_copy(store, name) for name in ("without", "with")}
    folder = stores["with"].parent
    lines = []
    for at, text in enumerate(texts.writes[:SIZE]):
        (folder / f"{at}.py").write_text("before")
        condition = {"expiration_condition": "file_pristine", "expiration_value": f"{at}.py"}
        lines.append(json.dumps({"content": text, "tags": [TAG], **condition}))
    (folder / "watching.jsonl").write_text("\n".join(lines))
    run(COMMAND, stores["with"], "import", "watching.jsonl")
    for file in folder.glob("*.py"):
        if how == "deleted":
            file.unlink()
        else:
            file.write_text("after")

    servers = {name: Ours(path) for name, path in stores.items()}
    searches = {name: server.search for name, server in servers.items()}
    print_row(f"Warm search, files {how}", medians(searches, texts.queries[:100]))
    calls = {name: server.call for name, server in servers.items()}
    for tool in ("list_tags", "memory_status"):
        print_row(f"Warm `{tool}`, files {how}", medians(calls, [tool] * 100))
    for server in servers.values():
        server.close()
    commands = {name: partial(run, COMMAND, path) for name, path in stores.items()}
    print_row(f"Cold `status`, files {how}", medians(commands, ["status"] * 5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("cosqa", type=Path)
    parser.add_argument("release", help="the mii-memory command of the release to compare with")
    options = parser.parse_args()
    texts = corpus.gather(datasets.locomo(options.locomo), datasets.cosqa(options.cosqa)[0], [])
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store.db")
        lines = write_lines(Path(scratch, "lines.jsonl"), texts.texts[:SIZE])
        run(options.release, store, "import", str(lines))
        print("| Median of | Usual | Measured | Ratio |\n| --- | --- | --- | --- |")
        beside_release(options.release, store, texts)
        beside_writer(store, texts.queries)
        for how in ("deleted", "changed"):
            with_failing_files(store, texts, how)


if __name__ == "__main__":
    main()
