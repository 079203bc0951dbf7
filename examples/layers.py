"""Layer against layer by NSA, CKA and RTD: across seeds, architectures and tasks (5.1, E)."""

import argparse
from collections.abc import Sequence
from itertools import product

from examples import common, cora
from graphhash import plot
from harness import Connection
from harness.progress import announce, progress

MEASURES = ("NSA", "1 − CKA", "RTD")

# The two networks of a pair differ in their seed, and perhaps in architecture or in task.
COMPARE = """
    CREATE TABLE scores AS
    WITH pairs AS MATERIALIZED (
        SELECT test, pair, a.layer AS a, b.layer AS b, a.nodes AS x, b.nodes AS y
        FROM layers a JOIN layers b ON a.seed = 1 AND b.seed = 2, LATERAL (
            SELECT a.task || ', seeds', a.architecture
            WHERE a.task = b.task AND a.architecture = b.architecture
            UNION ALL SELECT a.task || ', architectures', a.architecture || ' / ' || b.architecture
            WHERE a.task = b.task AND a.architecture < b.architecture COLLATE "C"
            UNION ALL SELECT 'tasks', a.architecture
            WHERE a.task < b.task AND a.architecture = b.architecture) AS tests (test, pair))
    SELECT test, pair, a, b, measure, score
    FROM pairs, unnest(%(measures)s::text[], ARRAY[
        nsa(x, y, quantile => 0.98),
        1 - cka(x, y),
        rtd(x, y, sample => %(sample)s, trials => 3, seed => %(seed)s)]) AS m (measure, score)"""

# A layer passes if its twin is the nearest in the other network, and each network has its turn.
SUMMARISE = """
    SELECT test, measure, sum((in_row = 1)::int + (in_column = 1)::int) || ' of ' || 2 * count(*),
           avg(score), avg(others)
    FROM (
        SELECT *, rank() OVER (PARTITION BY test, pair, measure, a ORDER BY score) AS in_row,
               rank() OVER (PARTITION BY test, pair, measure, b ORDER BY score) AS in_column,
               avg(score) FILTER (WHERE a <> b) OVER (PARTITION BY test, pair, measure) AS others
        FROM scores) AS ranked
    WHERE a = b GROUP BY 1, 2 ORDER BY 1, 2"""


def train(db: Connection, options: argparse.Namespace) -> None:
    graph = cora.read(options)
    tasks: dict[str, cora.Task] = {
        "classification": cora.Classification(graph),
        "links": cora.LinkPrediction(graph),
    }
    db.execute("""
        CREATE TABLE layers (
            task text, architecture text, seed int, layer int, nodes nodematrix)""")
    scores: dict[str, list[float]] = {architecture: [] for architecture in cora.ARCHITECTURES}
    for name, architecture, seed in progress(list(product(tasks, scores, (1, 2))), "Training"):
        task = tasks[name]
        network = cora.trained(architecture, task, options.epochs)
        scores[architecture].append(task.score(network(task.graph)[-1]))
        for layer, nodes in enumerate(network(graph), 1):
            row = name, architecture, seed, layer, nodes
            db.execute("INSERT INTO layers VALUES (%s, %s, %s, %s, %s)", row)
    headers = ["", "accuracy", "second seed", "link ROC-AUC", "second seed"]
    common.write_table(options, "layers-networks", headers, [(a, *s) for a, s in scores.items()])


def draw(db: Connection, options: argparse.Namespace, test: str) -> None:
    pairs = common.scalar(db, "SELECT array_agg(DISTINCT pair) FROM scores WHERE test = %s", test)
    figure, axes = common.panels(len(MEASURES), len(pairs), 3.1, 2.5)
    figure.suptitle(f"Layer against layer: {test}")
    cells = """
        SELECT a, b, score FROM scores WHERE (test, measure, pair) = (%s, %s, %s) ORDER BY a, b"""
    for ax, (measure, pair) in zip(axes.flat, product(MEASURES, pairs), strict=True):
        plot.heatmap(db.execute(cells, (test, measure, pair)), ax=ax)
        ax.set(title=pair, xlabel="", ylabel="")
        ax.images[0].colorbar.set_label(measure)
        for number in ax.texts:
            number.set_size(7.5)  # RTD has two digits before the point
    common.write_plot(options, "layers-" + test.replace(", ", "-"), figure)


def main(arguments: Sequence[str] | None = None) -> None:
    cli = common.parser(__doc__)
    cli.add_argument("--epochs", type=int, default=200, help="of each of the 16 networks")
    cli.add_argument("--rtd-sample", type=int, default=400, help="the nodes that RTD looks at")
    options = cli.parse_args(arguments)
    with common.session(options) as db:
        train(db, options)
        announce("Comparing")
        settings = {"measures": list(MEASURES), "sample": options.rtd_sample, "seed": options.seed}
        db.execute(COMPARE, settings)
        headers = ["across", "measure", "twin is nearest", "mean of twins", "mean of others"]
        common.write_table(options, "layers", headers, db.execute(SUMMARISE))
        twins = """
            SELECT test, pair, avg(score) FROM scores WHERE measure = 'NSA' AND a = b
            GROUP BY 1, 2 ORDER BY 1, 3"""
        common.write_table(options, "layers-twins", ["across", "", "NSA"], db.execute(twins))
        for (test,) in db.execute("SELECT DISTINCT test FROM scores ORDER BY 1").fetchall():
            draw(db, options, test)


if __name__ == "__main__":
    main()
