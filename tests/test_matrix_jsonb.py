"""The cast to jsonb, whose outer array graphhash lays out by itself."""

import numpy as np
import pytest
from queries import failure, scalar, seconds_to_cancel

from graphhash import load


@pytest.mark.parametrize("shape", [(1, 1), (31, 3), (32, 1), (33, 2), (200, 70)])
def test_the_result_is_what_the_server_makes_of_the_text(db, shape):
    rng = np.random.default_rng(shape)
    # Numbers of each length, so that rows end at each alignment.
    values = rng.choice([0, 1, -2.5, 12345.678, 1e-45, 3e38, 0.1], shape)
    load(db, "t", [values])
    db.execute("CREATE VIEW j AS SELECT embedding::jsonb AS a, embedding::text::jsonb AS b FROM t")
    same = "a = b AND a::text = b::text AND jsonb_hash(a) = jsonb_hash(b) AND a @> b"
    assert scalar(db, f"SELECT {same} AND pg_column_size(a) = pg_column_size(b) FROM j")
    assert scalar(db, "SELECT bool_and(a->i = b->i) FROM j, generate_series(0, 199) AS i")


def test_a_long_cast_can_be_cancelled(db):
    load(db, "t", [np.random.default_rng(1).normal(size=(100_000, 64))])
    assert seconds_to_cancel(db, "SELECT embedding::jsonb IS NULL FROM t") < 1.2


@pytest.mark.parametrize("nodes", [24_000, 40_000])
def test_a_matrix_too_large_for_jsonb_is_refused_before_it_is_converted(db, nodes):
    load(db, "t", [np.random.default_rng(1).standard_normal((nodes, 768), np.float32)])
    db.execute("SET statement_timeout = '2s'")
    error = failure(db, "SELECT embedding::jsonb IS NULL FROM t")
    assert error.sqlstate == "54000"
    assert error.message_primary == f"nodematrix of {nodes} x 768 is too large for jsonb"


def test_as_many_short_numbers_still_fit(db):
    load(db, "t", [np.ones((24_000, 768), np.float32)])
    assert scalar(db, "SELECT embedding::jsonb -> 23999 -> 767 FROM t") == 1
