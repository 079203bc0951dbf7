"""Are a trained model's coordinates exchangeable, and does one of them tell the whole distance?"""

import argparse
import random
from collections.abc import Sequence
from itertools import groupby, product

import torch
from matplotlib.axes import Axes
from torch import Tensor

from examples import common
from examples.matcher import Matcher
from examples.molecules import Task, edit_task
from harness import Connection
from harness.progress import progress

WIDTH = 8  # of the models whose marginals are compared
TILT = 10  # in the control, how many times larger the last coordinate starts than the first

# Each row of a matrix is one draw. The statistic is the largest Kolmogorov–Smirnov gap between one
# coordinate's distribution and that of them all. If they are exchangeable, a gap as large is likely
# when each draw's coordinates are shuffled. Shuffle 0 leaves them as they are.
PERMUTATION_TEST = """
    WITH pooled AS (
        SELECT node AS draw, d, value,
               cume_dist() OVER (ORDER BY value) AS up, cume_dist() OVER (ORDER BY -value) AS down
        FROM node_rows(%s), unnest(embedding) WITH ORDINALITY AS coordinate (value, d)
    ), shuffled AS (
        SELECT shuffle, value, up, down, row_number() OVER (
            PARTITION BY shuffle, draw ORDER BY CASE shuffle WHEN 0 THEN d ELSE random() END) AS d
        FROM pooled, generate_series(0, 499) AS shuffle
    ), gaps AS (
        SELECT shuffle, greatest(cume_dist() OVER (own ORDER BY value) - up,
                                 cume_dist() OVER (own ORDER BY -value) - down) AS gap
        FROM shuffled WINDOW own AS (PARTITION BY shuffle, d)
    ), largest AS (SELECT shuffle, round(max(gap)::numeric, 9) AS gap FROM gaps GROUP BY shuffle)
    SELECT seen.gap::float8, avg(other.gap)::float8, avg((other.gap >= seen.gap)::int)::float8
    FROM largest AS seen, largest AS other WHERE seen.shuffle = 0 GROUP BY seen.gap"""

CONCENTRATION = """
    WITH ratios AS (
        SELECT softplus, width, truth, whole, part, width * part / whole AS ratio
        FROM pairs, transport_distance(graph, query) AS whole,
             unnest(coordinate_distances(graph, query)) AS part
        WHERE whole > 0
    )
    SELECT softplus, width, avg(ratio),
           percentile_cont(0.1) WITHIN GROUP (ORDER BY ratio),
           percentile_cont(0.9) WITHIN GROUP (ORDER BY ratio),
           avg((abs(ratio - 1) <= 0.25)::int)::float8, avg(abs(part - whole / width)),
           corr(whole, truth)
    FROM ratios GROUP BY 1, 2 ORDER BY 1, 2"""


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--models", type=int, default=100, help="seeds, for the marginals")
    cli.add_argument("--repeats", type=int, default=5, help="seeds for each width")
    cli.add_argument("--widths", type=int, nargs="+", default=[2, 4, 8, 16, 32, 64, 128], help="D")
    cli.add_argument("--steps", type=int, default=100, help="training steps")
    options = cli.parse_args(arguments)
    figure, axes = common.panels(1, 4, width=2.9)
    with common.session(options) as db:
        task = edit_task(options)
        marginals(db, options, task, axes[0, :3])
        concentration(db, options, task, axes[0, 3])
    common.write_plot(options, "exchangeability", figure)


def trained(task: Task, width: int, steps: int, softplus: bool = False, tilt: float = 1) -> Matcher:
    """A new model. With a tilt, its coordinates start unalike, so they need not end alike."""
    model = Matcher(task, width, hidden=16, layers=2, softplus=softplus)
    model.head.weight.data *= tilt ** torch.linspace(0, 1, width)[:, None]
    model.fit(task, steps, rate=1e-2, batch=12)
    return model


def marginals(db: Connection, options: argparse.Namespace, task: Task, row: Sequence[Axes]) -> None:
    @torch.no_grad()
    def first_nodes(model: Matcher) -> Tensor:
        return model(task.queries[task.reported])[:, 0]

    def over_seeds(tilt: float) -> Tensor:
        seeds = progress(range(options.models), f"Training with a tilt of {tilt}")
        return torch.stack(
            [first_nodes(trained(task, WIDTH, options.steps, tilt=tilt)) for _ in seeds]
        )

    plain, tilted = over_seeds(1), over_seeds(TILT)  # seed × graph × coordinate
    cases = {
        "one node, over seeds": plain[:, 0],
        "the same, from a tilted start": tilted[:, 0],
        "one seed, over graphs": plain[0],
    }
    db.execute("SELECT setseed(%s)", [random.random()])
    table = []
    for axes, (name, draws) in zip(row, cases.items(), strict=True):
        [result] = db.execute(PERMUTATION_TEST, [draws])
        table.append([name, len(draws), *result])
        for coordinate in draws.T:
            axes.ecdf(coordinate.numpy(), linewidth=1)
        axes.set(title=name, xlabel="a coordinate's value", ylabel="share below")
    headers = ["values of", "draws", "largest gap", "when shuffled", "p"]
    common.write_table(options, "marginals", headers, table)


def concentration(db: Connection, options: argparse.Namespace, task: Task, axes: Axes) -> None:
    db.execute("""
        CREATE TABLE pairs (
            softplus bool, width int, truth float8, graph nodematrix, query nodematrix)""")
    graphs = torch.randint(len(task.corpus), task.reported.shape)
    truth = task.truth[task.reported, graphs].tolist()
    models = list(product([False, True], options.widths, range(options.repeats)))
    for softplus, width, _ in progress(models, "Training at each width"):
        model = trained(task, width, options.steps, softplus)
        embedded = model.embed(task.corpus[graphs]), model.embed(task.queries[task.reported])
        rows = [(softplus, width, *pair) for pair in zip(truth, *embedded, strict=True)]
        db.cursor().executemany("INSERT INTO pairs VALUES (%s, %s, %s, %s, %s)", rows)

    table = db.execute(CONCENTRATION).fetchall()
    headers = ["softplus", "D", "mean D·Δ_d / Δ", "10th percentile", "90th", "within 25% of Δ"]
    headers += ["mean gap of Δ_d from Δ / D", "r of Δ and the true distance"]
    common.write_table(options, "concentration", headers, table)
    for softplus, group in groupby(table, lambda row: row[0]):
        _, widths, mean, low, high, *_ = zip(*group, strict=True)
        axes.fill_between(widths, low, high, alpha=0.25)
        axes.plot(widths, mean, "o-", markersize=3, label="softplus" if softplus else "linear")
    axes.axhline(1, color="grey", linestyle="--")
    axes.set(title="mean, and the middle 80%", xscale="log", xlabel="D", ylabel="D·Δ_d / Δ")
    axes.legend(loc="upper left")


if __name__ == "__main__":
    main()
