"""NSA of two matrices, its pointwise form and its gradient."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from queries import failure, scalar, seconds_to_cancel
from scipy.spatial.distance import cdist
from spaces import close_to, notices, peak_megabytes, related, rotated

import graphhash
from bench import reference

OPTIONS = [(1, False), (0.98, False), (1, True), (0.37, True), (0, False)]


@pytest.fixture
def db(db):
    graphhash.register(db)
    return db


def nsa(db, x, y, quantile=1, center=False):
    return scalar(db, "SELECT nsa(%s, %s, %s, %s)", x, y, quantile, center)


def pointwise(db, x, y, quantile=1, center=False):
    statement = "SELECT node, nsa FROM nsa_pointwise(%s, %s, %s, %s)"
    nodes, values = zip(*db.execute(statement, [x, y, quantile, center]), strict=True)
    assert nodes == tuple(range(1, len(x) + 1))
    return list(values)


def gradient(db, x, y, quantile=1, center=False):
    statement = "SELECT nsa_gradient(%s, %s, %s, %s)"
    return scalar(db, statement, x, y, quantile, center)


def test_appendix_b3_follows_the_formula(db):
    y = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1]])
    assert round(nsa(db, np.eye(3), y), 6) == 0.276142
    assert round(nsa(db, np.diag([2, 1, 1]), y), 6) == 0.117547


@pytest.mark.parametrize(
    "shape",
    [(2, 1, 1), (7, 3, 2), (64, 64, 65), (65, 1, 9), (769, 130, 17), (833, 8, 8), (40, 16000, 3)],
)
def test_every_row_agrees_with_the_reference_at_ragged_sizes(db, shape):
    x, y = related(*shape)
    for options in OPTIONS:
        expected = reference.nsa_pointwise(x, y, *options)
        assert pointwise(db, x, y, *options) == close_to(expected)
        assert nsa(db, x, y, *options) == close_to(expected.mean())


def hard_clouds(rows=500, width=96):
    """Large enough for the float32 kernel."""
    rng = np.random.default_rng(1)
    noise = rng.normal(size=(rows, width))
    few = noise[rng.integers(3, size=rows)]
    return {
        "duplicates": few,
        "neighbouring floats": few.astype("f4") * (1 + rng.integers(2, size=few.shape) / 2**23),
        "tight clusters": few + 1e-4 * noise,
        "loose clusters": few + 0.1 * noise,
        "far from the origin": noise + 1e5,
        "one outlier": np.vstack([noise[1:], 1e6 * noise[:1]]),
        "heavy tails": noise * np.exp(3 * rng.normal(size=(rows, 1))),
        "equal coordinates": np.outer(rng.choice([-1.1, 1.1], rows), np.ones(width)),
        "huge": noise * 5e37,
        "subnormal": noise * 1e-41,
        "huge constant column": np.hstack([noise * 1e-3, np.full((rows, 1), 2.0**100)]),
    }


@pytest.mark.parametrize("name", hard_clouds())
def test_hard_clouds_agree_with_the_reference(db, name):
    x = hard_clouds()[name].astype("f4")
    # A rotated copy leaves nothing but rounding, which tests the absolute tolerance.
    centred = x - x.mean(0, "f8")
    for y in (rotated(centred / np.abs(centred).max()), related(len(x))[1]):
        for options in [(1, False), (1, True), (0.5, False), (0.9, True)]:
            expected = reference.nsa_pointwise(x, y, *options)
            assert pointwise(db, x, y, *options) == close_to(expected), options


def test_nsa_is_a_pseudometric(db):
    for seed, rows in enumerate([3, 10, 50, 1200]):
        x, y = related(rows, seed=seed)
        z = related(rows, 4, 4, seed + 100)[1]
        assert nsa(db, x, x) == 0
        assert nsa(db, x, y) == nsa(db, y, x) > 0
        sides = sorted([nsa(db, x, y), nsa(db, y, z), nsa(db, x, z)])
        assert sides[2] <= sides[0] + sides[1] + 1e-9


def test_scale_and_rotation_change_nothing_and_a_shift_nothing_once_centred(db):
    x, y = related(300)
    assert nsa(db, 1e9 * rotated(x), 1e-9 * rotated(y)) == close_to(nsa(db, x, y))
    assert nsa(db, x + 3, y, center=True) == close_to(nsa(db, x, y, center=True))
    assert nsa(db, x + 3, y) != close_to(nsa(db, x, y))


def test_every_measure_has_the_same_bits_on_any_number_of_threads(db):
    statement = """
        SELECT nsa(x, y), nsa_gradient(x, y)::text, cka(x, y), pairwise_correlation(x, y),
            triplet_accuracy(x, y), geodesic_nsa(x, y, 3), local_nsa(x, y), rtd(x, y, 60, 3),
            ARRAY(SELECT nsa FROM nsa_pointwise(x, y))
        FROM (VALUES (%s, %s)) v(x, y)"""
    spaces, results = related(900, 300, 20), []
    for threads in ("1", "2", "7"):
        db.execute("SELECT set_config('graphhash.threads', %s, false)", [threads])
        results.append(db.execute(statement, spaces).fetchone())
    assert results[0] == results[1] == results[2]


def test_two_billion_pairs_take_little_memory(db):
    x, y = related(700, 8, 8)
    before = peak_megabytes(db)
    statement = "SELECT nsa(x, y), cka(x, y) FROM (VALUES (%s, %s)) v(x, y)"
    # Repeating every row alike changes neither measure.
    [found] = db.execute(statement, [np.tile(x, (100, 1)), np.tile(y, (100, 1))])
    assert found == close_to((reference.nsa(x, y), reference.linear_cka(x, y)))
    assert peak_megabytes(db) - before < 64


def differences(x, y, *options, step=1e-7):
    slopes = np.zeros(x.shape)
    for at in np.ndindex(x.shape):
        change = np.zeros(x.shape)
        change[at] = step
        ahead, behind = (reference.nsa(x + s * change, y, *options) for s in (1, -1))
        slopes[at] = (ahead - behind) / (2 * step)
    return slopes


@pytest.mark.parametrize("options", OPTIONS)
def test_gradient_equals_finite_differences(db, options):
    x, y = related(70, 3, 4)
    assert_allclose(gradient(db, x, y, *options), differences(x, y, *options), 1e-4, 1e-8)


def test_gradient_at_kinks_is_the_mean_of_both_sides(db):
    y = related(5)[1]
    tied_norms = np.array([[3, 4], [5, 0], [1, 1], [0, -2], [-1, 0.5]])
    duplicate_rows = np.array([[3, 4], [1, 1], [1, 1], [0, 0], [-1, 0.5]])
    for x in (tied_norms, duplicate_rows):
        assert_allclose(gradient(db, x, y), differences(x, y), 1e-4, 1e-7)
    assert not gradient(db, tied_norms, 3 * tied_norms).any()


def test_gradient_too_large_for_real_is_an_error(db):
    x, y = related(3)
    error = failure(db, "SELECT nsa_gradient(%s, %s)", x * 1e-44, y)
    assert error.sqlstate == "22003"
    assert "row 1" in error.message_primary


def test_a_space_with_no_scale_gives_null_and_a_notice(db):
    heard, (x, _) = notices(db), related(3)
    assert nsa(db, x, np.zeros((3, 2))) is None
    assert nsa(db, np.full((3, 2), 0.1), x, center=True) is None
    assert heard == [
        "nsa is NULL because the second space has scale 0",
        "nsa is NULL because the first space has scale 0",
    ]
    assert pointwise(db, x, np.array([[0], [0], [1]]), quantile=0.5) == [None] * 3
    assert scalar(db, "SELECT nsa_gradient('[[0],[0]]', '[[1],[2]]')") is None


def test_one_row_and_constant_rows_have_a_value_unless_centred(db):
    x, _ = related(4)
    assert nsa(db, x[:1], x[1:2]) == 0
    assert nsa(db, x[:1], x[1:2], center=True) is None
    expected = cdist(x, x).mean() / np.linalg.norm(x, axis=1).max()
    assert nsa(db, x, np.ones((4, 3))) == close_to(expected)


@pytest.mark.parametrize(
    ("call", "sqlstate", "message"),
    [
        ("nsa(x, '[[1]]')", "22000", "x has 3 rows, but y has 1"),
        ("nsa(x, x, 1.5)", "22023", "quantile must be between 0 and 1, but is 1.5"),
        ("nsa_gradient(x, x, 'NaN')", "22023", "quantile must be between 0 and 1, but is NaN"),
        ("local_nsa(x, x, 0)", "22023", "neighbors must be between 1 and 1024, but is 0"),
        ("geodesic_nsa(x, x, 3)", "22023", "less than the number of rows, 3, but is 3"),
        ("triplet_accuracy(x, x, -1)", "22023", "triplets must be between 1 and"),
        ("rtd(x, x, sample => 1025)", "22023", "sample must be between 2 and 1024, but is 1025"),
        ("rtd(x, x, trials => 0)", "22023", "trials must be between 1 and 10000, but is 0"),
    ],
)
def test_bad_arguments_are_named(db, call, sqlstate, message):
    error = failure(db, f"SELECT {call} FROM (VALUES ('[[1],[2],[4]]'::nodematrix)) v(x)")
    assert error.sqlstate == sqlstate
    assert message in error.message_primary


def test_the_memory_limit_counts_input_and_working_memory(db):
    x, y = related(1000, 64, 64)
    db.execute("SET graphhash.compare_memory = '400kB'")
    error = failure(db, "SELECT nsa(%s, %s)", x, y)
    assert error.sqlstate == "53400"
    assert "nsa_tables_estimate" in error.message_hint
    db.execute("SET graphhash.compare_memory = '600kB'")
    assert nsa(db, x, y) == close_to(reference.nsa(x, y))
    for measure in ("nsa_gradient", "geodesic_nsa", "rtd"):
        assert failure(db, f"SELECT {measure}(%s, %s)", x, y).sqlstate == "53400"


def test_long_work_is_cancelled_within_a_second(db):
    db.execute("CREATE TABLE spaces (name text, x nodematrix, y nodematrix)")
    db.execute("INSERT INTO spaces VALUES ('tall', %s, %s)", related(100_000, 16, 16))
    db.execute("INSERT INTO spaces VALUES ('wide', %s, %s)", related(2500, 2500, 2))
    for call, name in [
        ("nsa(x, y)", "tall"),
        ("nsa_gradient(x, y)", "tall"),
        ("cka(x, x)", "wide"),
        ("pairwise_correlation(x, y)", "tall"),
        ("triplet_accuracy(x, y, 2000000000)", "wide"),
        ("geodesic_nsa(x, y)", "tall"),
        ("geodesic_nsa(y, x)", "wide"),
        ("local_nsa(x, y)", "tall"),
        ("rtd(x, y, 1024)", "tall"),
    ]:
        assert seconds_to_cancel(db, f"SELECT {call} FROM spaces WHERE name = '{name}'") < 1.2, call
    x, y = related(100)
    assert nsa(db, x, y) == close_to(reference.nsa(x, y))
