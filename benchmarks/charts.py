"""Draw the two charts of docs/benchmarks.md from the results in a work folder."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot, rcParams

from benchmarks.speed import PEER, SIZES

DOCS = Path(__file__).parents[1] / "docs"
COLOURS = ("#2563eb", "#9ca3af", "#f59e0b")


def draw_recall(rows: dict[str, dict[str, float]]) -> None:
    figure, axes = pyplot.subplots(figsize=(8, 3.4), layout="constrained")
    for at, (colour, (name, row)) in enumerate(zip(COLOURS, rows.items(), strict=False)):
        places = [column + (at - 1) * 0.27 for column in range(len(row))]
        axes.bar_label(
            axes.bar(places, list(row.values()), 0.25, label=name, color=colour),
            fmt="%.1f",
            fontsize=8,
        )
        axes.set_xticks(range(len(row)), [each.replace(" ", "\n", 1) for each in row])
    axes.set(ylim=(0, 100), ylabel="%, higher is better")
    axes.legend(frameon=False, ncols=3, loc="upper right")
    figure.savefig(DOCS / "recall.svg", metadata={"Date": None})


def draw_latency(seconds: dict[str, float]) -> None:
    figure, axes = pyplot.subplots(figsize=(8, 3.4), layout="constrained")
    ours = [1000 * seconds[f"At {size:,}"] for size in SIZES]
    axes.loglog(SIZES, ours, "o-", color=COLOURS[0])
    points = [
        (size, value, "mii-memory" if size == SIZES[0] else "", COLOURS[0])
        for size, value in zip(SIZES, ours, strict=True)
    ]
    for name, size, label in (
        (PEER, SIZES[1], "mcp-memory-service"),
        ("chromadb at 100,000, half", SIZES[2], "chromadb, query alone, filtered"),
        ("chromadb at 100,000, all", SIZES[2], "chromadb, query alone"),
    ):
        axes.plot(size, 1000 * seconds[name], "s", color=COLOURS[2])
        points.append((size, 1000 * seconds[name], label, COLOURS[2]))
    for size, value, label, _ in points:
        text = f"{label}\n{value:.1f}".strip()
        axes.annotate(
            text, (size, value), (0, 6), textcoords="offset points", ha="center", fontsize=8
        )
    axes.set(xlabel="Memories", ylabel="Warm search, p50, ms", xlim=(50, 2e6), ylim=(1, 1000))
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    figure.savefig(DOCS / "latency.svg", metadata={"Date": None})


if __name__ == "__main__":
    rcParams.update(
        {
            "svg.fonttype": "none",
            "svg.hashsalt": "",
            "axes.spines.top": False,
            "axes.spines.right": False,
        }
    )
    draw_recall(json.loads(Path(sys.argv[1], "recall.json").read_text()))
    draw_latency(json.loads(Path(sys.argv[1], "speed.json").read_text()))
