"""The measures beside each other, and the speed and the calibration of their statistics."""

import argparse
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from psycopg import sql
from psycopg.types.json import Jsonb

from bench import nsa, reference, report
from bench.rig import Rig, prewarm
from harness import Connection
from harness.progress import progress
from harness.queries import SERIAL, Statement, settings, timed

ROUNDS = 3
PERMUTATIONS = 999
CALLS = 50
GROUPS = 100_000
TRIALS = 500
DRAWS = 199
ITEMS = 100

CALIBRATED: dict[str, tuple[str, dict[str, object]]] = {
    "nsa": ("nsa", {}),
    "nsa, quantile 0.9": ("nsa", {"quantile": 0.9}),
    "cka": ("cka", {}),
    "procrustes": ("procrustes", {}),
    "svcca": ("svcca", {}),
    "rsa": ("rsa", {}),
    "distance_correlation": ("distance_correlation", {}),
    "knn_overlap": ("knn_overlap", {}),
}


def run(rig: Rig) -> None:
    layers = cora_layers(rig.cora) if rig.cora else random_layers()
    source = "two GCNs trained on Cora" if rig.cora else "random networks of Cora's size"
    report.section(
        "Measures and permutations",
        f"""The spaces are the same layer of {source}, with 2,708 rows. Each time is the best of
        {ROUNDS}, taken in turn, on all cores. That of {PERMUTATIONS} calls is scaled from {CALLS}
        in one statement.""",
    )
    report.table({name: measures(rig, spaces) for name, spaces in layers.items()})

    report.section(
        "Small groups and wide arrays",
        f"""Each time is the best of {ROUNDS} without parallel workers. The groups are of five rows
        of width 8, stored in order, and `count` shows what it costs to read and group them.""",
    )
    report.table({"": shapes(rig)})


def run_calibration(rig: Rig) -> None:
    report.section(
        "Calibration of the statistics",
        f"""Each figure is from {TRIALS} samples of {ITEMS} items, with {DRAWS} draws, so its
        standard error is about one point. The permutation test gets independent Gaussian spaces.
        The others get a Gaussian space of width 8 and two equally noisy nonlinear images of it,
        and the interval is to hold the measure's mean over the samples.""",
    )
    with rig.database() as db:
        create_samples(db, TRIALS, ITEMS)
        report.rows({
            name: {label: f"{share:.1%}" for label, share in calibration(db, *measure).items()}
            for name, measure in progress(list(CALIBRATED.items()), "Calibrating")
        })  # fmt: skip


def cora_layers(folder: Path) -> dict[str, np.ndarray]:
    import torch

    from examples import cora

    task, runs = cora.Classification(cora.read(argparse.Namespace(data=folder))), []
    for seed in (0, 1):
        torch.manual_seed(seed)
        runs.append([layer.numpy() for layer in cora.trained("GCN", task, 50)(task.graph)])
    return {
        f"layer {layer + 1}, width {runs[0][layer].shape[1]}": np.stack([r[layer] for r in runs])
        for layer in (0, 2, 3)
    }


def random_layers() -> dict[str, np.ndarray]:
    spaces = nsa.clouds(2708, "Gaussian")
    return {f"width {width}": spaces[..., :width] for width in (128, 7)}


def best(db: Connection, statements: Mapping[str, Statement]) -> dict[str, float]:
    rounds = [[timed(db, each)[1] for each in statements.values()] for _ in range(ROUNDS)]
    return dict(zip(statements, np.min(rounds, axis=0), strict=True))


def measures(rig: Rig, spaces: np.ndarray) -> report.Column:
    value = sql.SQL("SELECT compare_spaces(x, y, {}) FROM clouds")
    calls = sql.SQL("SELECT sum(nsa(x, y, 1 + 0 * i)) FROM clouds, generate_series(1, {}) AS i")
    test = sql.SQL("SELECT compare_permutation_test(x, y, 'nsa', '{{}}', {}) FROM clouds")
    with rig.database() as db:
        nsa.store(rig, db, spaces)
        [(found,)] = db.execute(
            "SELECT value FROM clouds, compare_permutation_test(x, y, permutations => 2)"
        )
        assert_allclose(found, reference.nsa(*spaces), rtol=reference.TOLERANCE)
        names = [name for (name,) in db.execute("SELECT measure FROM compare_measures()")]
        each = best(db, {name: value.format(name) for name in names})
        seconds = best(db, {"calls": calls.format(CALLS), "test": test.format(PERMUTATIONS)})
    repeated = seconds["calls"] * PERMUTATIONS / CALLS
    return {name: f"{time * 1000:,.1f} ms" for name, time in each.items()} | {
        f"{PERMUTATIONS} calls of nsa": f"{repeated:.2f} s",
        f"{PERMUTATIONS} permutations": f"{seconds['test']:.2f} s",
        "their share of that": f"{seconds['test'] / repeated:.2f}",
    }


def create_groups(db: Connection) -> None:
    db.execute(
        """CREATE TABLE groups AS SELECT i / 5 AS g,
               ARRAY(SELECT sin(i * j)::real FROM generate_series(1, 8) AS j) AS x,
               ARRAY(SELECT cos(i + j * j)::real FROM generate_series(1, 8) AS j) AS y
           FROM generate_series(0, 5 * %s - 1) AS i""",
        [GROUPS],
    )
    db.execute("CREATE INDEX ON groups (g)")
    db.execute("VACUUM ANALYZE groups")


def shapes(rig: Rig) -> report.Column:
    grouped = sql.SQL("SELECT sum(v) FROM (SELECT {} AS v FROM groups GROUP BY g) AS s")
    wide = sql.SQL("SELECT nsa_agg(x, y) FROM wide WHERE width = {}")
    statements: dict[str, Statement] = {
        f"nsa_agg of {GROUPS:,} groups": grouped.format(sql.SQL("nsa_agg(x, y)")),
        "compare_agg of them, nsa": grouped.format(sql.SQL("compare_agg(x, y, 'nsa')")),
        "compare_agg of them, cka": grouped.format(sql.SQL("compare_agg(x, y, 'cka')")),
        "count of them": grouped.format(sql.SQL("count(x)")),
    }
    with rig.database() as db:
        create_groups(db)
        db.execute("""CREATE TABLE wide (width int, x real[], y real[]); ALTER TABLE wide
                      ALTER x SET STORAGE EXTERNAL, ALTER y SET STORAGE EXTERNAL""")
        for rows, width in [(500, 25_088), (20, 1_000_000)]:
            statements[f"nsa_agg of {rows} rows of width {width:,}"] = wide.format(width)
            db.execute(
                """WITH noise AS MATERIALIZED (
                       SELECT array_agg(random()::real) AS v FROM generate_series(1, %(w)s + 1000))
                   INSERT INTO wide SELECT %(w)s, v[i : i + %(w)s - 1], v[2 * i : 2 * i + %(w)s - 1]
                   FROM noise, generate_series(1, %(rows)s) AS i""",
                {"w": width, "rows": rows},
            )
        for table in ("groups", "wide"):
            prewarm(db, table)
        with settings(db, SERIAL | {"enable_indexscan": "on"}):
            return {name: f"{seconds:.2f} s" for name, seconds in best(db, statements).items()}


def create_samples(db: Connection, trials: int, items: int) -> None:
    """In each row, y and z are equally near x in expectation, and `other` has nothing of it."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(8, 5)) / np.sqrt(8)
    db.execute("""CREATE TABLE samples
                  (seed int, x nodematrix, y nodematrix, z nodematrix, other nodematrix)""")
    for seed in range(trials):
        x, noise = rng.normal(size=(items, 8)), rng.normal(size=(3, items, 5))
        y, z = np.tanh(x @ weights) + 0.3 * noise[:2]
        db.execute("INSERT INTO samples VALUES (%s, %s, %s, %s, %s)", [seed, x, y, z, noise[2]])


def calibration(db: Connection, measure: str, options: Mapping[str, object]) -> dict[str, float]:
    """The shares of `samples` that should be 5%, 95% and 5%."""
    rows = db.execute(
        """SELECT test.p_value, b.value, b.low, b.high, paired.p_value
           FROM samples, (VALUES (%s::text, %s::jsonb, %s::int)) AS v(measure, options, draws),
               compare_permutation_test(x, other, measure, options, draws, seed) AS test,
               compare_bootstrap(x, y, measure, options, draws, seed => seed) AS b,
               compare_paired_test(x, y, z, measure, options, draws, seed => seed) AS paired""",
        [measure, Jsonb(options), DRAWS],
    )
    permuted, values, low, high, paired = np.array(rows.fetchall()).T
    return {
        "permutation test, p ≤ 0.05": np.mean(permuted <= 0.05),
        "95% interval holds": np.mean((low <= values.mean()) & (values.mean() <= high)),
        "paired test, p ≤ 0.05": np.mean(paired <= 0.05),
    }
