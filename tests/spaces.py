"""Embedding spaces for the tests of comparisons, and tables that hold them."""

import numpy as np
import pytest
from psycopg import sql

PARALLEL = """
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off"""


def close_to(expected):
    """The accuracy that NSA promises."""
    return pytest.approx(expected, rel=1e-5, abs=1e-6)


def exactly(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-12)


def on_a_grid(rows, seed=0):
    """Two spaces full of duplicate rows and equal distances."""
    rng = np.random.default_rng(seed)
    return rng.integers(5, size=(rows, 2)), rng.integers(3, size=(rows, 3))


def related(rows, x_width=8, y_width=5, seed=0):
    """A Gaussian cloud, and a noisy nonlinear image of it."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, x_width))
    y = np.tanh(x @ rng.normal(size=(x_width, y_width)) / np.sqrt(x_width))
    return x.astype("f4"), (y + 0.1 * rng.normal(size=y.shape)).astype("f4")


def rotated(points, seed=0):
    width = points.shape[1]
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=(width, width)))
    return (points @ rotation).astype("f4")


def store(db, table, rows, column_type="real[]", ids=None):
    """Create a table (id, embedding), with a row of the table for each of `rows`."""
    name, column_type = sql.Identifier(table), sql.SQL(column_type)
    db.execute(sql.SQL("CREATE TABLE {} (id bigint, embedding real[])").format(name))
    with db.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(name)) as copy:
        for key, row in zip(range(len(rows)) if ids is None else ids, rows, strict=True):
            copy.write_row((int(key), row.tolist()))
    retype = sql.SQL("ALTER TABLE {0} ALTER embedding TYPE {1} USING embedding::{1}")
    db.execute(retype.format(name, column_type))


def notices(db):
    """A list that collects the notices which `db` gets from now on."""
    received = []
    db.add_notice_handler(lambda notice: received.append(notice.message_primary))
    return received


def peak_megabytes(db):
    """The most memory that the connection's backend has had, shared buffers included."""
    [(status,)] = db.execute("SELECT pg_read_file('/proc/self/status')")
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
