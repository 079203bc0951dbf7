"""Time the GPU's two jobs beside their peers, check the answers, and report in Markdown.

It needs no server. A wrong answer or no GPU is an error.
"""

import argparse
import json
import lzma
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.testing import assert_allclose

from bench import molecules, nsa, report
from harness.gpu import HELPER, HOST_HELPER, trials

REPEATS = 5
TORCH_BLOCKS = (512, 2048, 8192)


def run_trial(
    name: str, helper: Path, folder: Path, arrays: Mapping[str, np.ndarray]
) -> tuple[str, list[float]]:
    """The name of the device, and the times."""
    for file, array in arrays.items():
        array.tofile(folder / file)
    device, seconds = trials(name, folder, helper).decode().splitlines()
    return device, json.loads(seconds)


def assignments(helper: Path, folder: Path, count: int) -> report.Column:
    smiles = lzma.decompress((molecules.DATA / "moses-50000.smi.xz").read_bytes()).decode().split()
    parsed = [molecules.parse(text) for text in smiles[: count + 1]]
    query, *distinct = molecules.node_matrices(parsed, "edit")
    graphs = [distinct[number % len(distinct)] for number in range(count)]
    counts = np.array([len(graph) for graph in graphs], np.uint32)
    arrays = {"query": query, "graphs": np.vstack(graphs), "counts": counts}
    device, (ours, core) = run_trial("time-assignments", helper, folder, arrays)
    return {
        "device": device,
        "graphhash": milliseconds(ours),
        "peer": f"one CPU core: {milliseconds(core)}",
        "speed-up": report.ratio(core / ours),
    }


def alignment(helper: Path, folder: Path, points: int, torch_device: str) -> report.Column:
    spaces = nsa.clouds(points, "Gaussian")
    arrays = {"x": spaces[0], "y": spaces[1], "width": np.array(nsa.WIDTH, np.uint32)}
    device, (ours,) = run_trial("time-nsa", helper, folder, arrays)
    means = np.fromfile(folder / "means")
    nsa.check_rows(spaces, means)

    runs = [torch_nsa(spaces, torch_device, b) for b in TORCH_BLOCKS for _ in range(REPEATS)]
    theirs, value = min(runs)
    assert_allclose(value, means.mean(), rtol=1e-3)
    return {
        "device": device,
        "graphhash": milliseconds(ours),
        "peer": f"torch.cdist: {milliseconds(theirs)}",
        "speed-up": report.ratio(theirs / ours),
    }


def torch_nsa(spaces: np.ndarray, device: str, block: int) -> tuple[float, float]:
    """The seconds and the value, from `block` rows at a time."""
    start = time.perf_counter()
    x, y = (s / s.norm(dim=1).max() for s in torch.from_numpy(spaces).to(device))
    total = torch.zeros((), dtype=torch.float64, device=device)
    for some_x, some_y in zip(x.split(block), y.split(block), strict=True):
        total += torch.cdist(some_x, x).sub_(torch.cdist(some_y, y)).abs_().sum()
    value = total.item() / len(x) ** 2
    return time.perf_counter() - start, value


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.1f} ms"


def main(arguments: Sequence[str]) -> None:
    cli = argparse.ArgumentParser("python -m bench.gpu", description=__doc__)
    cli.add_argument("--graphs", type=int, default=100_000, help="size of the batch")
    cli.add_argument("--points", type=int, default=100_000, help="size of NSA's clouds")
    cli.add_argument("--host", action="store_true", help="try it out on the CPU, at small sizes")
    options = cli.parse_args(arguments)
    if not options.host and not torch.cuda.is_available():
        sys.exit("This benchmark needs a GPU, and PyTorch finds none.")
    helper, torch_device = (HOST_HELPER, "cpu") if options.host else (HELPER, "cuda")

    with tempfile.TemporaryDirectory() as name:
        batch = assignments(helper, Path(name), options.graphs)
        clouds = alignment(helper, Path(name), options.points, torch_device)
    report.section(
        "The GPU",
        f"""{report.hardware()}. Each time is the best of {REPEATS}, from arrays in ordinary memory
        to results there, transfers included. graphhash's jobs go through the helper process in
        pieces, as the worker sends them; reading a table and the backend's copy to the worker are
        left out. The graphs are molecules of width 16, of which up to 49,999 differ. PyTorch uses
        float32 on the same card, and the best block of {TORCH_BLOCKS} rows.""",
    )
    report.table(
        {
            f"{options.graphs:,} assignments": batch,
            f"NSA of {options.points:,} × {nsa.WIDTH}": clouds,
        }
    )


if __name__ == "__main__":
    main(sys.argv[1:])
