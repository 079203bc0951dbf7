"""Recall against time, with a panel for each workload."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.sweep import GOAL, Point, frontier

Curves = Mapping[str, Sequence[Point]]

# Okabe and Ito's colours, which the colour-blind can tell apart.
STYLES = {
    "graphhash, exact": ("#0072b2", "*"),
    "graphhash, approximate": ("#0072b2", "o-"),
    "Fourier hash": ("#56b4e9", "v-"),
    "pgvector HNSW": ("#d55e00", "s-"),
    "FAISS votes": ("#009e73", "D-"),
    "compiled scan": ("#555555", "X"),
}


def draw(panels: Mapping[str, Curves], path: Path) -> None:
    import matplotlib  # absent under --no-peers
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    [row] = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
    lines = {}
    for axes, (workload, curves) in zip(row, panels.items(), strict=True):
        axes.axhline(GOAL, color="#999999", linestyle=":", linewidth=1)
        for method, points in curves.items():
            colour, shape = STYLES[method]
            milliseconds, recalls = zip(
                *((point.seconds * 1000, point.recall) for point in frontier(points)), strict=True
            )
            size = {"*": 12, "X": 7}.get(shape, 3)
            [lines[method]] = axes.plot(milliseconds, recalls, shape, color=colour, markersize=size)
        axes.set(title=workload, xscale="log", xlabel="median time of a query, ms", ylim=(0, 1.05))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelbottom=False)
        axes.spines[["top", "right"]].set_visible(False)
    row[0].set_ylabel(f"recall (dotted: {GOAL})")
    shown = [method for method in STYLES if method in lines]
    handles = [lines[method] for method in shown]
    figure.legend(handles, shown, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=120)
