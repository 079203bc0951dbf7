"""NSA beside PyTorch and the machine's matrix product, and its estimate beside a plain join."""

import json
import re
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from psycopg import sql
from scipy.spatial.distance import cdist

from bench import report
from bench.reference import TOLERANCE
from bench.rig import Rig, prewarm
from harness import Connection
from harness.progress import announce, progress
from harness.queries import Statement, timed

WIDTH = 128
REPEATS = 5
CHECKED_ROWS = 200
REAL_OID = 700

NSA = sql.SQL("SELECT nsa(x, y) FROM clouds")
JOIN = sql.SQL("SELECT sum({0}(a.embedding)::float8 + {0}(b.embedding)) FROM a JOIN b USING (id)")
ESTIMATE = sql.SQL("SELECT * FROM nsa_tables_estimate('a', 'b')")
STATEMENTS: dict[str, Statement] = {
    "nsa_tables_estimate": ESTIMATE,
    "join, reading each value": JOIN.format(sql.Identifier("hash_array")),
    "join, reading each array's length": JOIN.format(sql.Identifier("cardinality")),
}


def run(rig: Rig) -> None:
    columns = {shape: exact(rig, clouds(rig.points, shape)) for shape in ("Gaussian", "clustered")}
    report.section(
        f"NSA of two {rig.points:,} × {WIDTH} clouds",
        f"""Each method has all cores. graphhash's time is the best of {REPEATS} as the client sees
        it, from a table, and its memory is the backend's peak, shared buffers touched included. The
        floor is the time for two half Gram matrices at the best rate of NumPy's float32 matrix
        product, measured in turn with it. The clustered points lie in two tight clusters.
        {CHECKED_ROWS} rows of each result are checked against float64.""",
    )
    report.table(columns)

    columns = {f"{n:,} points": scaled(rig, n) for n in (rig.points, 10 * rig.points)}
    report.section("NSA of ten times the points", "One run each. Memory should grow no faster.")
    report.table(columns)

    column = estimate(rig)
    report.section(
        f"Estimated NSA of two tables of {rig.table_rows:,} rows",
        f"""Each has a primary key and a `real[]` of width {WIDTH}. Times are the best of 3. The
        joins may use parallel workers, and read values by `hash_array`.""",
    )
    report.table({"": column})


def clouds(points: int, shape: str, seed: int = 0) -> np.ndarray:
    """X, and Y as a noisy nonlinear image of it."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((points, WIDTH), np.float32)
    if shape == "clustered":
        x[:] = x / 100 + x[rng.integers(2, size=points)]
    weights = np.random.default_rng(0).standard_normal((WIDTH, WIDTH), np.float32)
    noise = rng.standard_normal(x.shape, np.float32) / 100
    return np.stack([x, np.tanh(x @ weights / 8) + noise])


def exact(rig: Rig, spaces: np.ndarray) -> report.Column:
    with rig.database() as db:
        store(rig, db, spaces)
        times, rates = [], []
        for _ in progress(range(REPEATS), "Timing NSA"):
            [(value,)], elapsed = timed(db, NSA)
            times.append(elapsed)
            rates.append(matrix_product_rate())
        megabytes = peak_megabytes(db)
        check(db, spaces, value)

    seconds, floor = min(times), 2 * spaces.shape[1] ** 2 * WIDTH / max(rates)
    torch_value, torch_seconds, torch_bytes = run_torch(spaces)
    return {
        "graphhash": f"{seconds:.2f} s",
        "memory": f"{megabytes:,.0f} MB",
        "floor": f"{floor:.2f} s at {max(rates) / 1e9:.0f} GFLOP/s",
        "time over the floor": report.ratio(seconds / floor),
        "torch.cdist": f"{torch_seconds:.2f} s, {torch_bytes / 2**20:,.0f} MB",
        "its relative error": f"{abs(torch_value / value - 1):.0e}",
        "speed-up": report.ratio(torch_seconds / seconds),
    }


def scaled(rig: Rig, points: int) -> report.Column:
    with rig.database() as db:
        store(rig, db, clouds(points, "Gaussian"))
        announce(f"Timing NSA of {points:,} points")
        _, seconds = timed(db, NSA)
        return {"time": f"{seconds:.1f} s", "memory": f"{peak_megabytes(db):.0f} MB"}


def store(rig: Rig, db: Connection, spaces: np.ndarray) -> None:
    """Fill the table `clouds` from another backend, whose memory is not the one measured."""
    db.execute("CREATE TABLE clouds (x nodematrix, y nodematrix)")
    with rig.connect(db.info.dbname) as loader:
        loader.execute("INSERT INTO clouds VALUES (%s, %s)", list(spaces))
    prewarm(db, "clouds")


def peak_megabytes(db: Connection) -> float:
    [(status,)] = db.execute("SELECT pg_read_file('/proc/self/status')")
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", status)
    return int(kilobytes) / 1024


def check(db: Connection, spaces: np.ndarray, value: float) -> None:
    found = [v for (v,) in db.execute("SELECT nsa FROM clouds, nsa_pointwise(x, y) ORDER BY node")]
    check_rows(spaces, np.array(found))
    assert_allclose(value, np.mean(found))


def check_rows(spaces: np.ndarray, found: np.ndarray) -> None:
    x, y = (s / np.linalg.norm(s, axis=1).max() for s in spaces.astype("f8"))
    rows = np.linspace(0, len(x) - 1, CHECKED_ROWS, dtype=int)
    expected = np.abs(cdist(x[rows], x) - cdist(y[rows], y)).mean(1)
    assert_allclose(found[rows], expected, rtol=TOLERANCE, atol=1e-6)


def matrix_product_rate(side: int = 3072) -> float:
    """Floating-point operations a second."""
    a, b, product = np.ones((3, side, side), np.float32)
    start = time.perf_counter()
    np.matmul(a, b, out=product)
    seconds = time.perf_counter() - start
    time.sleep(0.5)  # its threads spin for a while, and would take the cores from the server
    return 2 * side**3 / seconds


def run_torch(spaces: np.ndarray) -> list[float]:
    """The faster of two runs."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, spaces)
        command = [sys.executable, "-P", str(Path(__file__).with_name("torch_nsa.py")), file.name]
        runs = [
            json.loads(subprocess.check_output(command))
            for _ in progress(range(2), "Timing PyTorch")
        ]
    return min(runs, key=lambda run: run[1])


def estimate(rig: Rig) -> report.Column:
    seconds: dict[str, list[float]] = {name: [] for name in STATEMENTS}
    with rig.database() as db:
        create_tables(db, rig.table_rows)
        for _ in progress(range(3), "Timing the estimate"):
            for name, statement in STATEMENTS.items():
                seconds[name].append(timed(db, statement)[1])
        [(value, error)] = db.execute(ESTIMATE)
    return {name: f"{min(times):.2f} s" for name, times in seconds.items()} | {
        "estimate": f"{value:.5f} ± {error:.5f}",
        "standard error": f"{error / value:.2%}",
    }


def create_tables(db: Connection, rows: int, batch: int = 50_000) -> None:
    for table in ("a", "b"):
        db.execute(f"CREATE UNLOGGED TABLE {table} (id bigint PRIMARY KEY, embedding real[])")
    for first in progress(range(0, rows, batch), "Loading two tables"):
        spaces = clouds(min(batch, rows - first), "Gaussian", seed=first)
        for table, space in zip(("a", "b"), spaces, strict=True):
            with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(["bigint", "bytea"])
                for number, array in enumerate(binary_arrays(space), first):
                    copy.write_row((number, array))
    db.execute("VACUUM ANALYZE a, b")
    for table in ("a", "b"):
        prewarm(db, table)


def binary_arrays(space: np.ndarray) -> list[bytes]:
    """Each row in the binary form of `real[]`: a header, then each value after its length."""
    header = struct.pack(">5i", 1, 0, REAL_OID, WIDTH, 1)
    elements = np.empty(space.shape, [("length", ">i4"), ("value", ">f4")])
    elements["length"], elements["value"] = 4, space
    return [header + row.tobytes() for row in elements]
