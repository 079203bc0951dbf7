"""Every measure as two matrices, an aggregate and two tables, the report, and their limits."""

import numpy as np
import pytest
from psycopg.types.json import Jsonb
from queries import failure, scalar, seconds_to_cancel
from scipy import spatial
from spaces import PARALLEL, close_to, exactly, notices, related, store

import graphhash
from bench import reference

X, Y = related(70)
# For each measure, options that are not its defaults. Other files check the named functions.
OPTIONS = {
    "nsa": {"quantile": 0.9, "center": True},
    "geodesic_nsa": {"neighbors": 4},
    "local_nsa": {"neighbors": 4},
    "cka": {"debiased": True},
    "procrustes": {},
    "svcca": {"variance": 0.8},
    "rsa": {"metric": "cosine"},
    "pairwise_correlation": {},
    "distance_correlation": {},
    "knn_overlap": {"neighbors": 4, "metric": "cosine"},
    "triplet_accuracy": {"triplets": 500, "seed": 3},
    "rtd": {"sample": 30, "trials": 2, "seed": 3},
}


@pytest.fixture
def db(db):
    """The tables a and b, stored in different orders, and their join."""
    graphhash.register(db)
    for seed, (table, space) in enumerate([("a", X), ("b", Y)]):
        order = np.random.default_rng(seed).permutation(len(space))
        store(db, table, space[order], ids=order)
    db.execute("""CREATE TABLE pairs AS SELECT id, a.embedding AS x, b.embedding AS y
                  FROM a JOIN b USING (id) ORDER BY id""")
    return db


def named(db, measure, options, x=X, y=Y):
    arguments = "".join(f", {name} => %s" for name in options)
    return scalar(db, f"SELECT {measure}(%s, %s{arguments})", x, y, *options.values())


def test_each_form_of_each_measure_equals_its_named_function(db):
    assert [name for name, *_ in db.execute("SELECT * FROM compare_measures()")] == list(OPTIONS)
    forms = """
        SELECT compare_spaces(%(x)s, %(y)s, %(m)s, %(o)s), compare_tables('a', 'b', %(m)s, %(o)s),
            compare_agg(x, y, %(m)s, %(o)s), compare_agg(x::float8[], y, %(m)s, %(o)s),
            compare_agg(x::nodematrix, y::nodematrix, %(m)s, %(o)s) FROM pairs"""
    for measure, chosen in OPTIONS.items():
        for options in (chosen, {}):
            [found] = db.execute(forms, {"x": X, "y": Y, "m": measure, "o": Jsonb(options)})
            assert found == (named(db, measure, options),) * 5, measure


def test_groups_may_have_different_measures_and_be_gathered_in_parallel(db):
    statement = """SELECT m, compare_agg(x, y, m), compare_agg(x::nodematrix, y::nodematrix, m)
                   FROM measured GROUP BY m"""
    db.execute("""CREATE TABLE measured AS SELECT * FROM pairs, unnest('{rsa,cka,svcca}'::text[]) m
                  ORDER BY id; ANALYZE measured""")
    db.execute(PARALLEL)
    assert "Partial" in str(db.execute(f"EXPLAIN {statement}").fetchall())
    rows = db.execute(statement).fetchall()
    assert len(rows) == 3
    for measure, *found in rows:
        assert found == exactly([named(db, measure, {})] * 2)


def test_small_groups_need_no_thread_and_too_few_rows_give_null(db):
    heard = notices(db)
    threads = "SELECT count(*) FROM pg_ls_dir('/proc/self/task')"
    for measure in OPTIONS.keys() - {"rtd"}:
        db.execute("SELECT compare_agg(x, y, %s) FROM pairs GROUP BY id / 14", [measure])
    rows = db.execute("SELECT nsa_agg(x, y) FROM pairs GROUP BY id / 5 ORDER BY id / 5")
    expected = [reference.nsa(X[i : i + 5], Y[i : i + 5]) for i in range(0, len(X), 5)]
    assert [value for (value,) in rows] == exactly(expected)
    assert scalar(db, threads) == 1
    assert scalar(db, "SELECT compare_agg(x, y, 'local_nsa') FROM pairs WHERE id < 5") is None
    assert heard == ["local_nsa is NULL because it needs at least 11 rows"]


def test_values_for_each_item_come_with_their_keys(db):
    for measure in ("nsa", "knn_overlap"):
        expected = db.execute(f"SELECT * FROM {measure}_pointwise(%s, %s)", [X, Y]).fetchall()
        found = db.execute("SELECT * FROM compare_pointwise(%s, %s, %s)", [X, Y, measure])
        assert found.fetchall() == expected
        found = db.execute("SELECT * FROM compare_tables_pointwise('a', 'b', %s)", [measure])
        assert found.fetchall() == [({"id": node - 1}, 1, value) for node, value in expected]


def test_the_report_has_each_value_with_a_range_and_a_direction_that_hold(db):
    report = db.execute("SELECT * FROM compare_report(%s, %s)", [X, Y]).fetchall()
    assert report == db.execute("SELECT * FROM compare_tables_report('a', 'b')").fetchall()
    assert [row[0] for row in report] == list(OPTIONS)
    for measure, value, lowest, highest, alike, options, note in report:
        assert (value, note) == (named(db, measure, options), None)
        assert lowest < value < highest
        if measure != "geodesic_nsa":  # which is 0 only for a straight copy of its paths
            best = {"lower": lowest, "higher": highest}[alike]
            assert named(db, measure, {}, X, X) == pytest.approx(best, abs=1e-6)


def test_a_report_shares_out_options_and_says_why_a_value_is_missing(db):
    db.execute("SET graphhash.compare_memory = '64kB'")
    statement = """
        SELECT measure, value, highest, options, note FROM compare_tables_report('a', 'b',
            '{rsa,nsa,local_nsa}', '{"quantile": 0.5, "neighbors": 70, "metric": "euclidean"}')"""
    assert db.execute(statement).fetchall() == [
        ("rsa", None, 1, {"metric": "euclidean"}, "it needs 83 kB of graphhash.compare_memory"),
        (
            "nsa",
            close_to(reference.nsa(X, Y, 0.5)),
            np.inf,
            {"quantile": 0.5, "center": False},
            None,
        ),
        ("local_nsa", None, np.inf, {"neighbors": 70}, "it needs at least 71 rows"),
    ]
    assert failure(db, "SELECT compare_tables('a', 'b', 'rsa')").sqlstate == "53400"
    assert failure(db, "SELECT compare_agg(x, y, 'rsa') FROM pairs").sqlstate == "53400"
    db.execute("TRUNCATE a, b")
    assert {row[4] for row in db.execute(statement)} == {"there are no rows"}


def test_bad_arguments_are_named(db):
    for call, sqlstate, message in [
        ("compare_tables('a', 'b', 'cca')", "22023", 'there is no measure "cca"'),
        ("compare_tables('a', 'b', NULL)", "22004", "argument 3 must not be NULL"),
        ("compare_tables('a', 'b', 'nsa', '[]')", "22023", "options must be a JSON object"),
        ("""compare_tables('a', 'b', 'cka', '{"k": 1}')""", "22023", '"k" does not apply to cka'),
        (
            """compare_tables('a', 'b', 'rtd', '{"seed": 0.5}')""",
            "22023",
            "seed must be an integer",
        ),
        ("""compare_tables('a', 'b', 'nsa', '{"center": 1}')""", "22023", "must be true or false"),
        ("compare_tables('a', 'b', 'nsa', to_jsonb(repeat('x', 9999)))", "54000", "1000 bytes"),
        ("compare_tables_pointwise('a', 'b', 'cka')", "22023", "cka has no value for each item"),
        ("compare_tables_report('a', 'b', '{nsa,NULL}')", "22004", "a measure must not be NULL"),
        ("""compare_tables_report('a', 'b', '{}', '{"k": 1}')""", "22023", "any of the measures"),
        ("compare_tables_report('a', 'b', array_fill('nsa'::text, '{101}'))", "54000", "most 100"),
        (
            "compare_agg(x, y, ('{nsa,cka}'::text[])[id % 2 + 1]) FROM pairs",
            "22023",
            "the same for",
        ),
        ("compare_agg(x::text[], y::text[], 'nsa') FROM pairs", "42804", "must hold numbers"),
    ]:
        error = failure(db, f"SELECT {call}")
        assert (error.sqlstate, message in error.message_primary) == (sqlstate, True), call


def test_arrays_as_wide_as_a_convolutional_layer(db):
    x, y = related(9, 25_088, 3)
    store(db, "wide", x)
    store(db, "doubles", x, "float8[]")
    store(db, "narrow", y)
    [found] = db.execute("""
        SELECT nsa_agg(wide.embedding, narrow.embedding), nsa_tables('doubles', 'narrow'),
            (nsa_tables_estimate('wide', 'narrow', center => true)).nsa,
            compare_tables('wide', 'narrow', 'cka') FROM wide JOIN narrow USING (id)""")
    nsa, centred = reference.nsa(x, y), reference.nsa(x, y, center=True)
    turned = np.linalg.qr(x.T.astype("f8"), "r").T  # the same points, in nine columns
    assert found == close_to((nsa, nsa, centred, reference.linear_cka(turned, y)))
    assert failure(db, "SELECT procrustes_tables_map('narrow', 'wide')").sqlstate == "54000"


def test_arrays_of_a_million_values_and_no_more_than_the_limit(db):
    # Repeating each coordinate alike only rescales a space.
    db.execute("""CREATE VIEW huge AS SELECT id, array_fill(embedding[1], '{524288}')
                      || array_fill(embedding[2], '{524288}') AS embedding FROM a WHERE id < 6""")
    x, y = X[:6, :2], Y[:6, :2]
    db.execute("UPDATE b SET embedding = embedding[1:2]")
    rows = db.execute("""SELECT value FROM compare_tables_report('huge', 'b', '{nsa,procrustes}',
                                                                 unmatched => 'skip')""")
    distance = np.sqrt(2 - 2 * np.sqrt(1 - spatial.procrustes(x, y)[2]))
    assert [value for (value,) in rows] == close_to([reference.nsa(x, y), distance])
    for number in ("real", "int"):
        error = failure(db, f"SELECT nsa_agg(v, v) FROM array_fill(1::{number}, '{{1048577}}') v")
        assert error.sqlstate == "54000"
        assert "more than 1048576 columns" in error.message_primary


def test_long_work_is_cancelled_within_a_second(db):
    db.execute("CREATE TABLE spaces (name text, x nodematrix, y nodematrix)")
    for name, shape in {
        "tall": (50_000, 4, 4),
        "some": (5000, 4, 4),
        "square": (1200, 1200, 2),
    }.items():
        db.execute("INSERT INTO spaces VALUES (%s, %s, %s)", [name, *related(*shape)])
    for call, name in [
        ("distance_correlation(x, y)", "tall"),
        ("knn_overlap(x, y)", "tall"),
        ("rsa(x, y)", "some"),
        ("svcca(x, x)", "square"),
        ("procrustes_map(x, x)", "square"),
        ("compare_permutation_test(x, y, permutations => 1000000)", "some"),
        ("compare_permutation_test(y, y, 'cka', permutations => 1000000)", "square"),
        ("compare_bootstrap(y, y, resamples => 1000000)", "square"),
        ("compare_paired_test(x, y, y, resamples => 1000000)", "some"),
    ]:
        assert seconds_to_cancel(db, f"SELECT {call} FROM spaces WHERE name = '{name}'") < 1.2, call
