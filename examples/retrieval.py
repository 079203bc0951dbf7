"""Mean average precision against the number of graphs retrieved, for GraphHash and its rivals."""

import argparse
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from psycopg import sql
from torch import Tensor

from examples import common
from examples.matcher import Matcher
from examples.molecules import Task, edit_task, subgraph_task
from examples.searches import METHODS, Library, Score
from harness import Connection
from harness.progress import announce

SETS = ["PTC_FR", "PTC_FM", "PTC_MR", "COX2", "AIDS700nef"]
SHARES = [0.001, 0.003, 0.01, 0.03, 0.1]  # of the corpus: the limits of the searches
TUNING_GRAPHS, TUNING_SHARE = 10_000, 0.1
UNCHARGED = "sorted hash, exact distances only"


class Result(NamedTuple):
    size: int
    relevant: float  # the share of the corpus, for the average query
    exhaustive: float  # the MAP with every graph retrieved
    settings: dict[str, dict[str, object]]
    curves: dict[str, list[Score]]


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--sets", nargs="+", choices=SETS, default=SETS, help="the data sets")
    cli.add_argument("--graphs", type=int, default=50_000, help="subgraphs in each corpus")
    cli.add_argument("--queries", type=int, default=400, help="subgraph queries, for all purposes")
    cli.add_argument("--steps", type=int, default=1500, help="training steps")
    options = cli.parse_args(arguments)
    if min(options.graphs, options.queries) < 10:
        cli.error("--graphs and --queries must each be at least 10")
    results = {}
    for name in options.sets:
        with common.session(options) as db:
            if name == "AIDS700nef":
                task = edit_task(options)
            else:
                task = subgraph_task(options, name, options.graphs, options.queries)
            results[name] = evaluate(db, task, options.steps)
    write_tables(options, results)
    plot(options, results)


def evaluate(db: Connection, task: Task, steps: int) -> Result:
    announce(f"Training on {task.name}")
    model = Matcher(task, width=16, hidden=32, layers=3, softplus=task.insert_cost == 0)
    model.fit(task, steps, rate=3e-3, batch=24)
    corpus = list(model.embed(task.corpus))

    def library_of(queries: Tensor, size: int) -> Library:
        embedded, relevant = list(model.embed(task.queries[queries])), task.relevant[queries, :size]
        return Library(db, corpus[:size], embedded, relevant, task.insert_cost)

    announce("Choosing each method's settings")
    library = library_of(task.tuning, TUNING_GRAPHS)
    settings = {method: tune(library, method) for method in METHODS}

    library = library_of(task.reported, len(corpus))
    limits = sorted({max(round(share * len(corpus)), 1) for share in SHARES})
    curves = {}
    for method, (build, _) in METHODS.items():
        announce(f"Searching by {method}")
        search = build(library, **settings[method])
        curves[method] = [library.score(search, limit) for limit in limits]
    curves[UNCHARGED] = [score._replace(retrieved=score.solved) for score in curves["sorted hash"]]
    exhaustive = library.score(sql.SQL("SELECT id FROM corpus"), len(corpus))
    relevant = library.relevant.float().mean().item()
    return Result(len(corpus), relevant, exhaustive.map, settings, curves)


def tune(library: Library, method: str) -> dict[str, object]:
    build, grid = METHODS[method]
    limit = round(TUNING_SHARE * len(library.corpus))
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return max(choices, key=lambda choice: library.score(build(library, **choice), limit).map)


def write_tables(options: argparse.Namespace, results: dict[str, Result]) -> None:
    sets, points, summary = [], [], []
    for name, result in results.items():
        sets.append([name, result.size, result.relevant, result.exhaustive])
        for method, curve in result.curves.items():
            points += [[name, method, *score] for score in curve]
            precision, retrieved, *_ = zip(*curve, strict=True)
            at = np.interp(np.array([0.03, 0.1]) * result.size, retrieved, precision, np.nan)
            setting = ", ".join(f"{k} {v}" for k, v in result.settings.get(method, {}).items())
            summary.append([name, method, *at, setting])
    headers = ["set", "method", "MAP", "retrieved", "exact distances", "index entries read"]
    common.write_table(options, "retrieval-points", headers, points, ["", "", ".3f", *[",.0f"] * 3])
    headers = ["set", "graphs", "share relevant", "MAP of all"]
    common.write_table(options, "retrieval-sets", headers, sets)
    headers = ["set", "method", "MAP at 3% retrieved", "10%", "setting"]
    common.write_table(options, "retrieval", headers, summary)


def plot(options: argparse.Namespace, results: dict[str, Result]) -> None:
    """A panel for each set, and the legend in one more."""
    columns = min(len(results) + 1, 3)
    figure, grid = common.panels(len(results) // columns + 1, columns, width=3.8, height=3.2)
    for axes, (name, result) in zip(grid.flat, results.items(), strict=False):
        for method, curve in result.curves.items():
            precision, retrieved, *_ = zip(*curve, strict=True)
            style = "C0:" if method == UNCHARGED else "o-"
            axes.plot(retrieved, precision, style, markersize=3, label=method)
        axes.axhline(result.exhaustive, color="grey", linestyle="--", label="all graphs")
        axes.set(title=name, xscale="log", xlabel="graphs retrieved", ylabel="MAP", ylim=(0, 1))
    for spare in grid.flat[len(results) :]:
        spare.set_axis_off()
    grid.flat[-1].legend(handles=grid.flat[0].get_lines(), loc="center")
    common.write_plot(options, "retrieval", figure)


if __name__ == "__main__":
    main()
