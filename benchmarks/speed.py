"""Speed and size, beside mcp-memory-service, chromadb and bare scripts, in one run."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from benchmarks import corpus, exactness, peers, stores
from benchmarks.servers import COMMAND, MemoryService, Ours, Server, environment, scratch_copy
from weights.download import fetch_default

SIZES = (100, 2_000, 100_000, 1_000_000)
SEARCHES, WRITES, STARTS, WARM_UP, TURN = 400, 200, 11, 10, 25
IMPORTED, IMPORTS = 5_000, 7
PEER = "mcp-memory-service at 2,000"

Seconds = dict[str, list[float]]


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def in_turns(
    actions: Mapping[str, Callable[[str], object]], inputs: Sequence[str], turn: int, warm_up: int
) -> Seconds:
    """Each action gets each input once. They take turns, so that a slow minute slows them all."""
    seconds: Seconds = defaultdict(list)
    for first in range(0, len(inputs), turn):
        for name, action in actions.items():
            seconds[name] += [timed(partial(action, each)) for each in inputs[first : first + turn]]
    return {name: values[warm_up:] for name, values in seconds.items()}


def warm(
    servers: Mapping[str, Server], texts: corpus.Corpus
) -> tuple[Seconds, Seconds, dict[str, float]]:
    asked = texts.queries[: WARM_UP + SEARCHES]
    searches = in_turns({name: each.search for name, each in servers.items()}, asked, TURN, WARM_UP)
    writers = {name: each.store for name, each in servers.items() if ", " not in name}
    writes = in_turns(writers, texts.writes[: WARM_UP + WRITES], TURN, WARM_UP)
    return searches, writes, {name: servers[name].resident_megabytes() for name in writers}


def after_others_writes(store: Path, texts: corpus.Corpus) -> list[float]:
    reader, writer = Ours(store), Ours(store)
    seconds = []
    for query, text in zip(texts.queries[: WARM_UP + WRITES], reversed(texts.writes), strict=False):
        writer.store(text)
        seconds.append(timed(partial(reader.search, query)))
    reader.close()
    writer.close()
    return seconds[WARM_UP:]


def first_result(start: Callable[[], Server], query: str) -> float:
    server = start()
    server.search(query)
    seconds = time.perf_counter() - server.started
    server.close()
    return seconds


def run(*command: object, lines: Iterable[str] = ()) -> None:
    arguments, text = [str(each) for each in command], "\n".join(lines).encode()
    subprocess.run(arguments, input=text, env=environment(), capture_output=True, check=True)


def cold(small: Path, large: Path, queries: Sequence[str]) -> Seconds:
    bare = partial(run, sys.executable, peers.SCRIPTS / "bare.py")
    actions: dict[str, Callable[[str], object]] = {
        "Bare Django": lambda query: bare(),
        "`alerts`": lambda query: run(COMMAND, "--db", small, "alerts", "session"),
        "Bare Django and one embedding": lambda query: bare(fetch_default(), lines=[query]),
        "`get` at 2,000": lambda query: run(COMMAND, "--db", small, "get", "--", query),
        "`get` at 100,000": lambda query: run(COMMAND, "--db", large, "get", "--", query),
    }
    return in_turns(actions, queries[: STARTS + 1], 1, 1)


def importing(work: Path, texts: Sequence[str]) -> Seconds:
    lines = stores.write_lines(work / "lines.jsonl", texts)
    actions: dict[str, Callable[[str], object]] = {
        "The bare encoder on 5,000 texts": lambda _: run(
            sys.executable, peers.SCRIPTS / "bare.py", fetch_default(), lines=texts
        ),
        "`import` of the same": lambda name: run(
            COMMAND, "--db", work / "running" / name, "import", lines
        ),
    }
    return in_turns(actions, [f"{number}.db" for number in range(IMPORTS)], 1, 0)


def table(title: str, seconds: Seconds) -> None:
    print(f"\n| {title} | p50, ms | p95, ms |\n| --- | --- | --- |")
    for name, values in seconds.items():
        p95 = quantiles(values, n=20, method="inclusive")[-1]
        print(f"| {name} | {1000 * median(values):,.1f} | {1000 * p95:,.1f} |", flush=True)


def figures(title: str, unit: str, values: Mapping[str, float]) -> None:
    print(f"\n| {title} | {unit} |\n| --- | --- |")
    for name, value in values.items():
        print(f"| {name} | {value:,.2f} |", flush=True)


def ratios(
    search: Seconds, write: Seconds, start: Seconds, resident: Mapping[str, float]
) -> dict[str, float]:
    s, w, c = (
        {name: median(values) for name, values in each.items()} for each in (search, write, start)
    )
    small, large, embedding = "At 2,000", "At 100,000", c["Bare Django and one embedding"]
    return {
        "Search at 2,000: times faster than mcp-memory-service": s[PEER] / s[small],
        "Store at 2,000: times faster than it": w[PEER] / w[small],
        "Start to first result: times faster than it": c[f"{PEER}, to a first result"]
        / c["`mcp` at 2,000, to a first result"],
        "Resident memory at 2,000, over its": resident[small] / resident[PEER],
        "Search of half of 100,000: times faster than chromadb": s["chromadb at 100,000, half"]
        / s[f"{large}, half"],
        "Search at 100,000, over 2,000": s[large] / s[small],
        "Store at 100,000, over 2,000": w[large] / w[small],
        "Search at 1,000,000, over 100,000": s["At 1,000,000"] / s[large],
        "Cold `get` at 2,000, over a bare embedding": c["`get` at 2,000"] / embedding,
        "Cold `get` at 100,000, over a bare embedding": c["`get` at 100,000"] / embedding,
        "Cold `alerts`, over bare Django": c["`alerts`"] / c["Bare Django"],
        "Import's rate, over the bare encoder's": c["The bare encoder on 5,000 texts"]
        / c["`import` of the same"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    options, texts = corpus.from_arguments(parser)
    work = options.work

    kept = {size: stores.imported(work, texts.texts[:size]) for size in SIZES[:3]}
    kept[SIZES[3]] = stores.recombined(kept[SIZES[2]], SIZES[3])
    home, theirs = peers.memory_service(work, options.peer_python, texts.texts[: SIZES[1]])
    large = kept[SIZES[2]]
    halves = {
        "half": large,
        **{
            f"nine tenths {how}": stores.mostly_hidden(large, how)
            for how in ("expired", "elsewhere")
        },
    }
    shutil.rmtree(work / "running", ignore_errors=True)

    copies = {f"At {size:,}": scratch_copy(store, str(size)) for size, store in kept.items()}
    copies |= {f"At 100,000, {name}": scratch_copy(store, name) for name, store in halves.items()}
    copies[PEER] = scratch_copy(theirs, "peer")
    os.sync()
    starts: dict[str, Callable[[], Server]] = {
        name: partial(Ours, store, "workspace" if ", " in name else "all")
        for name, store in copies.items()
    }
    starts[PEER] = partial(MemoryService, home, copies[PEER])

    firsts = {"`mcp` at 2,000": starts["At 2,000"], PEER: starts[PEER]}
    start: Seconds = defaultdict(list)
    for query in texts.queries[-STARTS:]:
        for name, each in firsts.items():
            start[f"{name}, to a first result"].append(first_result(each, query))

    servers = {name: each() for name, each in starts.items()}
    search, write, resident = warm(servers, texts)
    for server in servers.values():
        server.close()
    search["At 100,000, after another process's write"] = after_others_writes(
        scratch_copy(large, "shared"), texts
    )
    chroma = peers.chroma_seconds(work, options.peer_python, large, texts.queries[: WARM_UP + 100])
    search |= {f"chromadb at 100,000, {name}": values[WARM_UP:] for name, values in chroma.items()}
    start |= cold(copies["At 2,000"], copies["At 100,000"], texts.queries[SEARCHES + WARM_UP :])
    start |= importing(work, texts.texts[:IMPORTED])

    figures("Ratio of medians", "", ratios(search, write, start, resident))
    table("Warm search", search)
    table("Warm store", write)
    table("From a cold start", start)
    figures("Resident memory", "MB", resident)
    figures(
        "Disk",
        "KB a memory",
        {f"At {size:,}": kept[size].stat().st_size / size / 1000 for size in SIZES[1:3]},
    )
    (work / "speed.json").write_text(
        json.dumps({name: median(each) for name, each in search.items()})
    )
    figures("Shortcut", "% of the exact top ten", exactness.kept(large, texts.queries[:100]))


if __name__ == "__main__":
    main()
