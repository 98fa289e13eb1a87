"""What a sync with nothing to do costs, and how much memory an export needs."""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks import corpus, explorer
from benchmarks.servers import COMMAND, environment
from benchmarks.speed import STARTS, figures, in_turns, run
from exchange.exporting import FORMATS

SIZES = (10_000, 100_000)
# A child's peak starts from its parent's, so a small process in between takes the reading.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
    " print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def export(store: Path, kind: str) -> tuple[float, float]:
    """Peak resident megabytes, and seconds."""
    command = [COMMAND, "--db", str(store), "export", str(store.parent / kind), "--format", kind]
    started = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-c", PEAK, *command], env=environment(), stderr=subprocess.DEVNULL
    )
    return int(peak) / 1024, time.perf_counter() - started


def main() -> None:
    options, texts = corpus.from_arguments(argparse.ArgumentParser(description=__doc__))
    small, large = (explorer.varied(options.work, texts.texts[:size]) for size in SIZES)
    print("\n| Export | At 10,000, MB | At 100,000, MB | Ratio | At 100,000, s |")
    print("| --- " * 5 + "|")
    for kind in FORMATS:
        (few, _), (many, seconds) = export(small, kind), export(large, kind)
        print(
            f"| `{kind}` | {few:.0f} | {many:.0f} | {many / few:.2f} | {seconds:.0f} |", flush=True
        )

    actions = {
        "status": lambda _: run(COMMAND, "--db", small, "status"),
        "sync": lambda _: run(COMMAND, "--db", small, "sync", small.parent / "vault"),
    }
    status, sync = map(median, in_turns(actions, [""] * (STARTS + 1), 1, 1).values())
    measured = {"A cold `status`, s": status, "A `sync` with no changes, s": sync}
    figures("At 10,000 files", "", measured | {"Ratio": sync / status})


if __name__ == "__main__":
    main()
