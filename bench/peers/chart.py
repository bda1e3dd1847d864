"""Draws docs/images/speed.svg with matplotlib: chart.py SCENES.jsonl PEERS.jsonl

The files are what `kenning bench --json` and `bench/peers/run --json` print.
"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

OURS, THEIRS = "#1a7f64", "#9aa3ab"


def read(path: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def draw(axes: Axes, title: str, values: dict[str, float], labels: list[str], colours: list[str]) -> None:
    axes.bar_label(axes.barh(list(values), list(values.values()), color=colours), labels, padding=3)
    axes.set_title(title, loc="left", fontsize=11)
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.spines[["top", "right"]].set_visible(False)


def main(scenes_path: str, peers_path: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kenning"})
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")

    gains = {line["scene"]: line["baseline_ms_per_tick"] / line["ms_per_tick"] for line in read(scenes_path)}
    labels = [f"{gain:.2f}×" if gain < 1 else f"{gain:.1f}×" for gain in gains.values()]
    draw(left, "Speed against the baseline of each scene", gains, labels, [OURS])
    left.axvline(1, color="black", linewidth=0.8, linestyle=":")

    peers = sorted(read(peers_path), key=lambda line: line["ms_per_tick"])
    times = {line["contestant"]: line["ms_per_tick"] for line in peers}
    colours = [OURS if name == "kenning" else THEIRS for name in times]
    right.set_xscale("log")
    labels = [f"{ms:.2f}" if ms < 1 else f"{ms:.0f}" for ms in times.values()]
    draw(right, "Milliseconds a tick on plains (log scale)", times, labels, colours)

    figure.savefig(
        Path(__file__).resolve().parents[2] / "docs/images/speed.svg", metadata={"Date": None, "Creator": None}
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
