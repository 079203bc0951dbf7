"""NSA over the epochs beside the test score (5.2, I), and of mini-batches beside the whole (D)."""

import argparse
from collections.abc import Sequence

import torch
from torch import Tensor

from examples import common, cora
from graphhash import plot
from harness import Connection
from harness.progress import announce, progress

CURVES = """
    CREATE TABLE curves AS
    SELECT architecture, layer, a.epoch, a.score, nsa(a.nodes, last.nodes, quantile => 0.98)
    FROM snapshots a JOIN snapshots last USING (architecture, layer)
    WHERE last.epoch = (SELECT max(epoch) FROM snapshots)"""

# NSA has settled within a tenth of its peak, and the score once it is within 0.01 of its best.
SUMMARISE = """
    SELECT architecture, corr(nsa, score), min(epoch) FILTER (WHERE nsa <= peak / 10),
           min(epoch) FILTER (WHERE score >= best - 0.01), best,
           (array_agg(score ORDER BY epoch DESC))[1]
    FROM (
        SELECT architecture, epoch, score, avg(nsa) AS nsa,
               max(avg(nsa)) OVER run AS peak, max(score) OVER run AS best
        FROM curves GROUP BY 1, 2, 3 WINDOW run AS (PARTITION BY architecture)) AS epochs
    GROUP BY architecture, best ORDER BY 1"""

# nsa_agg scales a batch by its own norms, and nsa_tables_estimate by those of the whole.
TRIALS = """
    INSERT INTO trials
    SELECT %(size)s, %(trial)s, nsa_agg(x, y), nsa_agg(x, y, 0.98),
           (nsa_tables_estimate('outputs', 'outputs', embedding => 'x', embedding_b => 'y',
                                sample => %(size)s, seed => %(seed)s)).nsa,
           rtd(nodematrix_agg(x ORDER BY id), nodematrix_agg(y ORDER BY id), %(size)s, trials => 1)
    FROM outputs WHERE id = ANY (%(batch)s)"""

RUNNING_MEANS = """
    SELECT avg(own) OVER so_far, avg(fixed) OVER so_far, avg(own_98) OVER so_far,
           avg(rtd) OVER so_far
    FROM trials WHERE size = %s WINDOW so_far AS (ORDER BY trial) ORDER BY trial"""


def over_epochs(db: Connection, options: argparse.Namespace, task: cora.Task) -> None:
    name = "convergence-links" if options.links else "convergence"
    score = "ROC-AUC" if options.links else "accuracy"
    db.execute("""
        CREATE TABLE snapshots (
            architecture text, epoch int, score float8, layer int, nodes nodematrix)""")

    def snapshot(network: cora.Network, epoch: int) -> None:
        layers = network(task.graph)
        for layer, nodes in enumerate(layers, 1):
            row = network.architecture, epoch, task.score(layers[-1]), layer, nodes.detach()
            db.execute("INSERT INTO snapshots VALUES (%s, %s, %s, %s, %s)", row)

    for architecture in progress(cora.ARCHITECTURES, "Training"):
        network = cora.Network(architecture, task.graph.num_features, task.outputs)
        snapshot(network, 0)
        for epoch in cora.train(network, task, options.epochs):
            if epoch % 5 == 0 or epoch == options.epochs:
                snapshot(network, epoch)
    announce("Comparing")
    db.execute(CURVES)
    headers = ["", f"r(NSA, {score})", "NSA settles", f"{score} peaks", f"best {score}", "last"]
    common.write_table(options, name, headers, db.execute(SUMMARISE))

    figure, axes = common.panels(2, len(cora.ARCHITECTURES), 3, 2.4)
    for architecture, (above, below) in zip(cora.ARCHITECTURES, axes.T, strict=True):
        query = "SELECT layer, epoch, nsa, score FROM curves WHERE architecture = %s ORDER BY 1, 2"
        rows = db.execute(query, [architecture]).fetchall()
        plot.convergence([row[:3] for row in rows], ax=above).set_title(architecture)
        below.plot(*zip(*[row[1::2] for row in rows if row[0] == 1], strict=True), color="black")
        below.set(xlabel="epoch", ylabel=f"test {score}", ylim=(0, 1))
        above.sharex(below)
    common.write_plot(options, name, figure)


def over_batches(db: Connection, options: argparse.Namespace, x: Tensor, y: Tensor) -> None:
    db.execute("CREATE TABLE outputs (id int, x real[], y real[])")
    nodes = zip(range(len(x)), x.tolist(), y.tolist(), strict=True)
    db.cursor().executemany("INSERT INTO outputs VALUES (%s, %s, %s)", nodes)
    db.execute("""
        CREATE TABLE trials (
            size int, trial int, own float8, own_98 float8, fixed float8, rtd float8)""")
    [(whole, whole_98)] = db.execute("SELECT nsa_agg(x, y), nsa_agg(x, y, 0.98) FROM outputs")

    table: list[Sequence[object]] = [("whole", whole, whole, whole_98, None)]
    figure, [axes] = common.panels(1, 4, 3, 2.6)
    for size in options.batches:
        for trial in progress(range(options.trials), f"Batches of {size}"):
            batch, seed = torch.randperm(len(x))[:size].tolist(), int(torch.randint(2**31, ()))
            db.execute(TRIALS, {"size": size, "trial": trial, "batch": batch, "seed": seed})
        means = db.execute(RUNNING_MEANS, [size]).fetchall()
        table.append((f"batches of {size}", *means[-1]))
        for ax, curve in zip(axes, zip(*means, strict=True), strict=True):
            ax.plot(range(1, options.trials + 1), curve, label=f"batches of {size}")

    headers = ["NSA, own scales", "NSA, fixed scales", "NSA, own 0.98 quantiles", "RTD"]
    for ax, title, truth in zip(axes, headers, table[0][1:], strict=True):
        if truth is not None:
            ax.axhline(truth, color="black", linestyle="dashed", label="whole")
        ax.set(title=title, xlabel="batches averaged", ylim=(0, 1.2 * ax.get_ylim()[1]))
    axes[1].legend()
    common.write_table(options, "convergence-batches", ["", *headers], table, ".4f")
    common.write_plot(options, "convergence-batches", figure)


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--epochs", type=int, default=200, help="of each network")
    cli.add_argument("--batches", type=int, nargs="+", default=[200, 500], help="their sizes")
    cli.add_argument("--trials", type=int, default=200, help="the batches of each size")
    cli.add_argument("--links", action="store_true", help="predict links, and skip the batches")
    options = cli.parse_args(arguments)
    graph = cora.read(options)
    with common.session(options) as db:
        if options.links:
            over_epochs(db, options, cora.LinkPrediction(graph))
            return
        task = cora.Classification(graph)
        over_epochs(db, options, task)
        x, y = (cora.trained("GCN", task, options.epochs)(graph)[-1] for _ in range(2))
        over_batches(db, options, x, y)


if __name__ == "__main__":
    main()
