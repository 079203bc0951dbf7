"""The permutation test, the bootstrap interval and the paired test."""

from itertools import combinations, permutations

import numpy as np
import pytest
from psycopg.types.json import Jsonb
from queries import failure, scalar
from scipy import stats
from scipy.spatial.distance import cdist, pdist
from spaces import close_to, notices, related, store

import graphhash
from bench import comparing, reference


@pytest.fixture
def db(db):
    graphhash.register(db)
    return db


def row(db, function, *arguments):
    cursor = db.execute(
        f"SELECT * FROM {function}({', '.join(['%s'] * len(arguments))})", arguments
    )
    return dict(zip((column.name for column in cursor.description), cursor.fetchone(), strict=True))


def distance_correlation(x, y):
    centring = np.eye(len(x)) - 1 / len(x)
    a, b = (centring @ cdist(s, s) @ centring for s in (x, y))
    return np.sqrt(np.sum(a * b) / np.linalg.norm(a) / np.linalg.norm(b))


def overlap(x, y):
    a, b = (np.argsort(cdist(s, s))[:, 1:3] for s in (x, y))
    return np.mean(a[:, :, None] == b[:, None, :]) * 2


# One for each way in which permutations are computed.
REFERENCES = [
    ("nsa", {"quantile": 0.5, "center": True}, lambda x, y: reference.nsa(x, y, 0.5, True)),
    ("pairwise_correlation", {}, lambda x, y: np.corrcoef(pdist(x), pdist(y))[0, 1]),
    ("rsa", {"metric": "euclidean"}, lambda x, y: stats.spearmanr(pdist(x), pdist(y)).statistic),
    ("distance_correlation", {}, distance_correlation),
    ("knn_overlap", {"neighbors": 2}, overlap),
    ("cka", {}, reference.linear_cka),
]


@pytest.mark.parametrize(("measure", "options", "statistic"), REFERENCES)
def test_the_permutation_test_nears_the_exact_one(db, measure, options, statistic):
    x, y = related(5, seed=2)[0], related(5, seed=3)[1]
    null = np.array([statistic(x, y[list(order)]) for order in permutations(range(5))])
    sign = 1 if measure == "nsa" else -1
    found = row(db, "compare_permutation_test", x, y, measure, Jsonb(options), 20_000)
    assert found["value"] == close_to(null[0])
    assert found["p_value"] == pytest.approx(np.mean(sign * (null - null[0]) < 1e-9), abs=0.012)
    assert found["null_mean"] == pytest.approx(null.mean(), abs=0.03 * null.std())
    assert found["null_sd"] == pytest.approx(null.std(), rel=0.03)


def test_kept_distances_give_nsas_exact_mean_over_permutations(db):
    x, y = related(600)
    a, b = (np.sort(pdist(s) / np.linalg.norm(s, axis=1).max()) for s in (x, y))
    # Each distance meets each other equally often, so the mean gap follows from the two CDFs.
    grid = np.sort(np.concatenate([a, b]))
    f, g = (np.searchsorted(d, grid[:-1], "right") / len(d) for d in (a, b))
    expected = np.sum((f + g - 2 * f * g) * np.diff(grid)) * (1 - 1 / len(x))
    found = row(db, "compare_permutation_test", x, y)
    assert found["null_mean"] == pytest.approx(expected, abs=4 * found["null_sd"] / np.sqrt(999))
    assert found["p_value"] == 1 / 1000


def test_permutations_that_change_nothing_are_no_evidence(db):
    x, _ = related(12)
    for measure in ("nsa", "cka", "procrustes", "distance_correlation"):
        assert row(db, "compare_permutation_test", x, np.eye(12), measure)["p_value"] == 1, measure


def test_the_bootstrap_nears_that_of_all_halves(db):
    x, y = related(11)
    halves = np.array([reference.nsa(x[h], y[h]) for h in map(list, combinations(range(11), 5))])
    errors, value = (halves - halves.mean()) * np.sqrt(5 / 6), reference.nsa(x, y)
    found = row(db, "compare_bootstrap", x, y, "nsa", "{}", 20_000, 0.8)
    expected = [value, *(value + np.quantile(errors, [0.1, 0.9])), errors.std()]
    assert list(found.values()) == pytest.approx(expected, abs=0.07 * errors.std())


def test_the_standard_error_is_near_that_of_scipys_bootstrap(db):
    x, y = related(400)
    ordinary = stats.bootstrap(
        [np.arange(400)],
        lambda rows: reference.linear_cka(x[rows], y[rows]),
        n_resamples=1000,
        method="percentile",
        rng=0,
    )
    found = row(db, "compare_bootstrap", x, y, "cka")
    assert found["std_error"] == pytest.approx(ordinary.standard_error, rel=0.15)


@pytest.mark.parametrize("name", ["nsa, quantile 0.9", "cka", "knn_overlap"])
def test_all_three_are_calibrated_on_null_data(db, name):
    comparing.create_samples(db, 200, 40)
    permuted, covered, paired = comparing.calibration(db, *comparing.CALIBRATED[name]).values()
    assert 0.01 <= permuted <= 0.1 and 0.88 <= covered < 1 and 0 < paired <= 0.1


@pytest.mark.parametrize("measure", ["nsa", "cka", "knn_overlap"])
def test_the_paired_test_finds_the_nearer_space_in_either_direction(db, measure):
    x, _ = related(200)
    near, far = (x + size * related(200, seed=seed)[0] for seed, size in [(1, 0.2), (2, 0.6)])
    found = row(db, "compare_paired_test", x, near, far, measure, "{}", 199)
    values = [scalar(db, f"SELECT {measure}(%s, %s)", x, other) for other in (near, far)]
    assert list(found.values())[:3] == [*values, values[0] - values[1]]
    assert found["low"] < found["difference"] < found["high"] and found["low"] * found["high"] > 0
    assert found["p_value"] == 1 / 200
    for y, z in [(far, near), (near, near), (near, 3 * near), (3 * near, near)]:
        assert row(db, "compare_paired_test", x, y, z, measure, "{}", 199)["p_value"] == 1


def test_a_seed_gives_one_result_on_any_threads_and_from_tables(db):
    spaces = [*related(60), related(60, seed=1)[1]]
    for seed, (table, space) in enumerate(zip("abc", spaces, strict=True)):
        order = np.random.default_rng(seed).permutation(60)
        store(db, table, space[order], ids=order)
    for test, count in [("permutation_test", 2), ("bootstrap", 2), ("paired_test", 3)]:

        def results(form, sources, seed, test=test, count=count):
            call = f"{form}_{test}({'%s, ' * count} measure, '{{}}', 20, seed => %s)"
            statement = f"SELECT t.* FROM compare_measures(), {call} t WHERE measure <> 'rtd'"
            return db.execute(statement, [*sources[:count], seed]).fetchall()

        db.execute("SET graphhash.threads = 1")
        first = results("compare", spaces, 1)
        db.execute("SET graphhash.threads = 5")
        assert first == results("compare_tables", "abc", 1) != results("compare", spaces, 2)
        assert None not in np.ravel(first)


def test_ties_among_neighbours_do_not_make_unrelated_spaces_seem_related(db):
    x, y = np.eye(5)[np.random.default_rng(0).integers(5, size=(2, 200))]
    found = row(db, "compare_permutation_test", x, y, "knn_overlap", "{}", 199)
    assert found["p_value"] > 0.05
    assert abs(found["value"] - found["null_mean"]) < 3 * found["null_sd"]


def test_rtd_is_resampled_only_with_a_sample_that_a_half_can_give(db):
    x, y = related(20)
    call = "SELECT std_error FROM compare_bootstrap(%s, %s, 'rtd', %s, 20)"
    assert scalar(db, call, x, y, Jsonb({"sample": 10})) > 0
    error = failure(db, call, x, y, Jsonb({"sample": 11}))
    assert error.sqlstate == "22023"
    assert "sample must be at most half of the rows" in error.message_primary


def test_three_tables_are_joined_by_key(db):
    x, y = related(30)
    z = related(30, seed=1)[1]
    for table, space in [("a", x), ("b", y[:25]), ("c", z)]:
        store(db, table, space)
    db.execute(
        """DELETE FROM c WHERE id < 3;
           ALTER TABLE c RENAME id TO n; ALTER TABLE c RENAME embedding TO e"""
    )
    test = """SELECT * FROM compare_tables_paired_test(
                  'a', %s, 'c', key_c => 'n', embedding_c => 'e', unmatched => %s)"""
    expected = row(db, "compare_paired_test", x[3:25], y[3:25], z[3:25])
    assert db.execute(test, ["b", "skip"]).fetchone() == tuple(expected.values())
    message = failure(db, test, "a", "error").message_primary
    assert message == "key (id)=(0) has an embedding in public.a, but none in public.c"
    db.execute("INSERT INTO c SELECT * FROM c WHERE n = 9")
    assert failure(db, test, "b", "skip").message_primary == "key (n)=(9) is repeated in public.c"


def test_too_little_data_gives_null_and_bad_arguments_an_error(db):
    heard, (x, y) = notices(db), related(12)
    assert row(db, "compare_bootstrap", x, y, "knn_overlap")["low"] is None
    assert row(db, "compare_paired_test", x[:5], y[:5], y[:5])["p_value"] is None
    assert heard == [
        "knn_overlap is NULL because a half of the rows is too small or too uniform",
        "nsa is NULL because it needs at least 6 rows",
    ]
    db.execute("SET graphhash.compare_memory = '1MB'")
    for call, sqlstate, message in [
        ("permutation_test(x, x, permutations => 1)", "22023", "between 2 and 1000000, but is 1"),
        ("permutation_test(x, x)", "53400", "exceeds graphhash.compare_memory"),
        ("bootstrap(x, x, confidence => 95)", "22023", "confidence must be above 0 and below 1"),
        ("paired_test(x, x, x, resamples => -1)", "22023", "resamples must be between"),
        ("paired_test(x, x, '[[1]]')", "22000", "500 in the first space, 1 in the third"),
    ]:
        error = failure(db, f"SELECT compare_{call} FROM (VALUES (%s)) v(x)", related(500)[0])
        assert (error.sqlstate, message in error.message_primary) == (sqlstate, True), call
