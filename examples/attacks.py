"""NSA beside misclassification as edges are perturbed, and the nodes that suffer most (6)."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from torch import Tensor
from torch_geometric.contrib.nn import PRBCDAttack
from torch_geometric.data import Data
from torch_geometric.utils import add_random_edge

from examples import common, cora, defences, grand, prognn
from examples.defences import GCN, Classifier
from harness import Connection
from harness.progress import progress

# Each trains on a graph's features and labels with the given edges, epochs and seed.
MODELS: dict[str, Callable[[Data, Tensor, int, int], Classifier]] = {
    "GCN": partial(defences.fit, defences.plain),
    "SVD-GCN": partial(defences.fit, defences.low_rank),
    "GNNGuard": partial(defences.fit, defences.guarded),
    "GRAND": grand.fit,
    "ProGNN": prognn.fit,
}
ATTACKS = ("random", "gradient")
STAGES = ("evasion", "poisoning")  # the edges change after training, or before it
PERCENTS = (5, 10, 15, 20, 25)

# A node's margin is its true class's probability less the likeliest other's, so wrong is below 0.
CREATE = """
    CREATE TABLE runs (
        model text, attack text, stage text, percent int, logits nodematrix, margins real[],
        wrong float8)"""

COMPARE = """
    CREATE TABLE scores AS
    SELECT model, run.attack, run.stage, run.percent, run.wrong, clean.wrong AS wrong_before,
           nsa(run.logits, clean.logits, quantile => 0.98)
    FROM runs run JOIN runs clean USING (model) WHERE clean.percent = 0 AND run.percent > 0"""

SUMMARISE = """
    SELECT attack, stage, model, wrong_before, max(wrong) FILTER (WHERE percent = 25),
           max(nsa) FILTER (WHERE percent = 25), corr(nsa, wrong)
    FROM scores GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3"""

NODES = """
    CREATE TABLE nodes AS
    SELECT model, node - 1 AS node, nsa, before, after,
           rank() OVER (PARTITION BY model ORDER BY nsa DESC) AS by_nsa,
           rank() OVER (PARTITION BY model ORDER BY after - before) AS by_fall
    FROM runs run JOIN runs clean USING (model),
         nsa_pointwise(run.logits, clean.logits, quantile => 0.98),
         LATERAL (SELECT clean.margins[node], run.margins[node]) AS margins (before, after)
    WHERE clean.percent = 0 AND run.percent = 25
      AND run.attack = 'gradient' AND run.stage = 'evasion'"""

MOST_AFFECTED = (
    "SELECT model, node, nsa, before, after FROM nodes WHERE by_nsa <= 5 ORDER BY 1, 3 DESC"
)

VULNERABILITY = """
    SELECT model, avg(nsa), avg(nsa) FILTER (WHERE by_fall <= 50), corr(nsa, before - after),
           count(*) FILTER (WHERE abs(before) < 0.1), count(*) FILTER (WHERE abs(after) < 0.1)
    FROM nodes GROUP BY 1 ORDER BY 1"""


def perturbed(graph: Data, attack: str, percent: int, victim: GCN, steps: int) -> Tensor:
    """The edges, after new ones at random or after the flips that most harm the test nodes."""
    if attack == "random":
        return add_random_edge(graph.edge_index, percent / 100, True, graph.num_nodes)[0]
    budget = graph.num_edges // 2 * percent // 100
    # Projected gradient descent on a block of node pairs, whose useless ones are drawn afresh.
    descent = PRBCDAttack(victim, 10 * graph.num_edges, steps, steps * 4 // 5, log=False)
    return descent.attack(graph.x, graph.edge_index, graph.y, budget, graph.test_mask)[0]


def run_attacks(db: Connection, options: argparse.Namespace) -> None:
    graph = cora.smallest_subjects(cora.read(options), options.subjects)
    db.execute(CREATE)

    def record(run: tuple[str, str, str, int], logits: Tensor) -> None:
        chances, truth = logits.softmax(1), graph.y[:, None]
        margins = chances.gather(1, truth)[:, 0] - chances.scatter(1, truth, 0).amax(1)
        wrong = 1 - cora.Classification(graph).score(logits)
        row = *run, logits, margins.tolist(), wrong
        db.execute("INSERT INTO runs VALUES (%s, %s, %s, %s, %s, %s, %s)", row)

    def fit(model: str, edges: Tensor) -> Classifier:
        return MODELS[model](graph, edges, options.epochs, options.seed)

    clean = {model: fit(model, graph.edge_index) for model in options.models}
    for model, classify in clean.items():
        record((model, "none", "clean", 0), classify(graph.edge_index))
    spread = defences.plain(graph.x, graph.edge_index)
    victim = defences.trained(graph, spread, options.epochs, options.seed)
    for attack, percent in progress(list(product(ATTACKS, PERCENTS)), "Attacking"):
        edges = perturbed(graph, attack, percent, victim, options.steps)
        for model in clean:
            for stage, classify in zip(STAGES, (clean[model], fit(model, edges)), strict=True):
                record((model, attack, stage, percent), classify(edges))


def draw(db: Connection, options: argparse.Namespace) -> None:
    figure, axes = common.panels(2, len(ATTACKS) * len(STAGES), 3, 2.4)
    curve = """
        SELECT percent, wrong, nsa FROM scores WHERE (attack, stage, model) = (%s, %s, %s)
        ORDER BY percent"""
    for (attack, stage), (above, below) in zip(product(ATTACKS, STAGES), axes.T, strict=True):
        for model in options.models:
            percents, wrong, nsa = zip(*db.execute(curve, (attack, stage, model)), strict=True)
            above.plot(percents, wrong, marker=".", label=model)
            below.plot(percents, nsa, marker=".")
        above.set(title=f"{attack} {stage}", ylabel="misclassified", xticks=PERCENTS)
        below.set(xlabel="edges perturbed, %", ylabel="NSA", xticks=PERCENTS, ylim=(0, None))
    axes[0, 0].legend()
    common.write_plot(options, "attacks", figure)


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--epochs", type=int, default=200, help="of each network; half for GRAND")
    cli.add_argument("--steps", type=int, default=50, help="of each gradient attack")
    cli.add_argument(
        "--subjects", type=int, default=7, choices=range(2, 8), help="keep so many, the smallest"
    )
    cli.add_argument(
        "--models",
        nargs="+",
        default=["GCN", "SVD-GCN", "GNNGuard"],
        choices=MODELS,
        help="ProGNN's time grows as the cube of the nodes",
    )
    options = cli.parse_args(arguments)
    with common.session(options) as db:
        run_attacks(db, options)
        db.execute(COMPARE)
        headers = ["attack", "stage", "model", "wrong, clean", "at 25%", "NSA at 25%", "r"]
        common.write_table(options, "attacks", headers, db.execute(SUMMARISE))
        db.execute(NODES)
        headers = ["model", "node", "NSA", "margin before", "after"]
        common.write_table(options, "attacks-nodes", headers, db.execute(MOST_AFFECTED))
        headers = ["model", "NSA", "of the 50 that fell most", "r", "boundary nodes", "after"]
        common.write_table(options, "attacks-vulnerability", headers, db.execute(VULNERABILITY))
        draw(db, options)


if __name__ == "__main__":
    main()
