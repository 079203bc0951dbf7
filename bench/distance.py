"""One distance on one thread, beside the SciPy loop that a user would otherwise write."""

from statistics import median

from numpy.testing import assert_allclose
from psycopg import sql

from bench import report, scipy_loop, workloads
from bench.reference import TOLERANCE
from bench.rig import Rig, prewarm
from bench.workloads import Workload
from harness import Connection
from harness.progress import progress
from harness.queries import SERIAL, settings, timed

GRAPHS = 10_000
QUERIES = 10
TABLES = {"inline": False, "as stored": True}  # whether the table may use TOAST


def run(rig: Rig) -> None:
    graphs, queries = min(rig.graphs, GRAPHS), min(rig.queries, QUERIES)
    columns = {}
    for name in rig.workloads:
        with rig.database() as db:
            columns[name] = measure(db, workloads.make(name, graphs, queries, rig.query_seed))
    report.section(
        "One distance on one thread",
        f"""Time for a pair: the median over {queries} queries, each against {graphs:,} graphs.
        SciPy pads arrays that are in memory, then calls `cdist` and `linear_sum_assignment`.
        graphhash's figure is the whole of `SELECT sum(distance)` as the client sees it, with no
        parallel workers, so it includes reading each row. Inline rows have `STORAGE plain`; rows
        as stored have the default, under which the larger matrices are fetched from TOAST.""",
    )
    report.table(columns)


def measure(db: Connection, workload: Workload) -> report.Column:
    for table, toast in TABLES.items():
        workload.create_table(db, table, toast=toast)
        prewarm(db, table)
    check(db, workload)

    seconds: dict[str, list[float]] = {method: [] for method in ("SciPy", *TABLES)}
    for query in progress(workload.queries, f"Timing distances ({workload.name})"):
        expected, elapsed = scipy_loop.total(workload.corpus, query, workload.is_subgraph)
        seconds["SciPy"].append(elapsed)
        for table in TABLES:
            statement = sql.SQL("SELECT sum(embedding {} %s) FROM {}")
            with settings(db, SERIAL):
                [(total,)], elapsed = timed(
                    db, statement.format(workload.operator, sql.Identifier(table)), [query]
                )
            assert_allclose(total, expected, rtol=TOLERANCE)
            seconds[table].append(elapsed)

    micros = {key: median(times) / len(workload.corpus) * 1e6 for key, times in seconds.items()}
    column = {"SciPy loop": f"{micros['SciPy']:.1f} µs"}
    for table in TABLES:
        column[f"graphhash, rows {table}"] = f"{micros[table]:.2f} µs"
    for table in TABLES:
        column[f"speed-up, rows {table}"] = report.ratio(micros["SciPy"] / micros[table])
    return column


def check(db: Connection, workload: Workload) -> None:
    """Compare each distance of one query with the reference, since a sum could hide an error."""
    query = workload.queries[0]
    statement = sql.SQL("SELECT embedding {} %s FROM inline ORDER BY id").format(workload.operator)
    found = [distance for (distance,) in db.execute(statement, [query])]
    assert_allclose(found, [workload.reference(c, query) for c in workload.corpus], rtol=TOLERANCE)
