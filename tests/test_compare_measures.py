"""Procrustes, SVCCA, RSA, distance correlation and overlap, against SciPy and statsmodels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from queries import failure, scalar
from scipy import linalg, spatial
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from spaces import exactly, notices, on_a_grid, related, rotated, store

import graphhash

# Rows and widths: tall, wide on either side or both, and more than one block of a product.
SHAPES = [(3, 1, 2), (200, 8, 5), (200, 5, 8), (30, 70, 4), (30, 260, 50), (300, 270, 260)]


@pytest.fixture
def db(db):
    graphhash.register(db)
    return db


def padded(*spaces):
    width = max(space.shape[1] for space in spaces)
    return [np.pad(s.astype("f8"), [(0, 0), (0, width - s.shape[1])]) for s in spaces]


def singular(rows=60):
    """Spaces with repeated and constant columns, far from the origin."""
    x, y = related(rows, 3, 4)
    return np.hstack([x, x, np.ones((rows, 2), "f4")]) + 100, np.hstack([y, 2 * y])


@pytest.mark.parametrize(
    "spaces", [*(related(*shape) for shape in SHAPES), singular(), singular(7)]
)
def test_procrustes_and_its_map_equal_scipy(db, spaces):
    x, y = padded(*spaces)
    *_, disparity = spatial.procrustes(x, y)
    distance = scalar(db, "SELECT procrustes(%s, %s)", *spaces)
    assert 1 - (1 - distance**2 / 2) ** 2 == exactly(disparity)

    turn, fit = linalg.orthogonal_procrustes(x - x.mean(0), y - y.mean(0))
    [(rotation, scale, image)] = db.execute(
        """SELECT rotation, scale, procrustes_apply(x, rotation, scale, shift)
           FROM (VALUES (%s, %s)) v(x, y), procrustes_map(x, y)""",
        spaces,
    )
    assert rotation.shape == (spaces[0].shape[1], spaces[1].shape[1])
    assert_allclose(linalg.svdvals(rotation), 1, atol=1e-5)
    assert scale == exactly(fit / np.sum((x - x.mean(0)) ** 2))
    if np.linalg.matrix_rank(x - x.mean(0)) <= np.linalg.matrix_rank(y - y.mean(0)) or len(x) > 60:
        # Otherwise there are other maps that are just as good.
        expected = scale * (x - x.mean(0)) @ turn + y.mean(0)
        assert_allclose(image, expected[:, : image.shape[1]], atol=1e-4)


def test_a_map_fitted_on_shared_items_moves_the_others(db):
    x, _ = related(100)
    y = 3 * rotated(x) + 5
    store(db, "a", x)
    store(db, "b", y[:50])
    moved = """SELECT procrustes_apply(%s, rotation, scale, shift)
               FROM procrustes_tables_map('a', 'b', unmatched => 'skip')"""
    assert_allclose(scalar(db, moved, x[50:]), y[50:], atol=1e-4)


def main_components(space, variance):
    scores, lengths, _ = linalg.svd(space - space.mean(0, "f8"), full_matrices=False)
    shares = np.cumsum(lengths**2) / np.sum(lengths**2)
    return scores[:, : np.searchsorted(shares, variance - 1e-12) + 1]


@pytest.mark.parametrize("spaces", [*(related(*shape) for shape in SHAPES), singular()])
def test_svcca_is_the_mean_cosine_of_scipys_subspace_angles(db, spaces):
    for variance in (0.5, 0.99, 1):
        angles = linalg.subspace_angles(*(main_components(space, variance) for space in spaces))
        found = scalar(db, "SELECT svcca(%s, %s, %s)", *spaces, variance)
        assert found == pytest.approx(np.cos(angles).mean(), abs=1e-7)


@pytest.mark.parametrize("metric", ["correlation", "cosine", "euclidean"])
@pytest.mark.parametrize("rows", [3, 130, 1100])
def test_rsa_equals_scipy(db, rows, metric):
    x, y = related(rows)
    expected = spearmanr(pdist(x, metric), pdist(y, metric)).statistic
    assert scalar(db, "SELECT rsa(%s, %s, %s)", x, y, metric) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("rows", [20, 1100])
def test_rsa_gives_tied_distances_their_mean_rank(db, rows):
    x, y = on_a_grid(rows)
    expected = spearmanr(pdist(x), pdist(y)).statistic
    assert scalar(db, "SELECT rsa(%s, %s, 'euclidean')", x, y) == exactly(expected)


# From statsmodels 0.15.0: stats.dist_dependence_measures.distance_correlation.
@pytest.mark.parametrize(
    ("rows", "expected"),
    [(5, 0.9433100298779107), (150, 0.4858588720024115), (900, 0.48348519480251806)],
)
def test_distance_correlation_equals_statsmodels(db, rows, expected):
    i = np.arange(rows)[:, None]
    x = i * np.array([3, 7, 11]) % 23
    y = (x[:, :2] - 11) ** 2 + i % 5
    assert scalar(db, "SELECT distance_correlation(%s, %s)", x, y) == exactly(expected)


def overlaps(x, y, k, metric):
    apart = np.diag(np.full(len(x), np.inf))
    a, b = (np.argsort(cdist(s, s, metric) + apart, kind="stable")[:, :k] for s in (x, y))
    return [len(set(a) & set(b)) / k for a, b in zip(a, b, strict=True)]


@pytest.mark.parametrize(
    ("spaces", "metric"),
    [
        *((related(300), m) for m in ("euclidean", "cosine", "correlation")),
        (on_a_grid(300), "euclidean"),
    ],
)
def test_neighbour_overlap_equals_that_of_scipys_distances(db, spaces, metric):
    for k in (1, 10, 299):
        expected, arguments = overlaps(*spaces, k, metric), [*spaces, k, metric]
        rows = db.execute("SELECT * FROM knn_overlap_pointwise(%s, %s, %s, %s)", arguments)
        assert rows.fetchall() == list(enumerate(expected, 1))
        assert scalar(db, "SELECT knn_overlap(%s, %s, %s, %s)", *arguments) == exactly(
            np.mean(expected)
        )


@pytest.mark.parametrize("factor", [1e-35, 1, 1e37])
def test_a_rotated_and_rescaled_copy_is_alike(db, factor):
    x, _ = related(80)
    [found] = db.execute(
        """SELECT 1 - procrustes(x, y), svcca(x, y), rsa(x, y, 'cosine'),
               distance_correlation(x, y), knn_overlap(x, y) FROM (VALUES (%s, %s)) v(x, y)""",
        [x, factor * rotated(x)],
    )
    assert found == pytest.approx([1] * 5, abs=1e-6)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("procrustes(x, flat)", "the second space has scale 0"),
        ("procrustes_map(flat, x)", "the first space has scale 0"),
        ("svcca(flat, x)", "the first space has scale 0"),
        ("distance_correlation(x, flat)", "the second space has scale 0"),
        ("rsa(x, flat, 'euclidean')", "all distances in the second space are equal"),
        ("rsa(flat, x)", "row 1 of the first space is constant, and has no correlation"),
        ("knn_overlap(x, x, 1, 'cosine')", "row 2 of the first space is zero, and has no cosine"),
        ("knn_overlap(x, x, 3)", "it needs at least 4 rows"),
    ],
)
def test_an_undefined_measure_is_null_with_a_notice(db, call, reason):
    heard = notices(db)
    rows = "VALUES ('[[1,2],[0,0],[4,1]]'::nodematrix, '[[0.1],[0.1],[0.1]]'::nodematrix)"
    assert scalar(db, f"SELECT {call} FROM ({rows}) v(x, flat)") is None
    assert heard == [f"{call.split('(')[0]} is NULL because {reason}"]


@pytest.mark.parametrize(
    ("call", "sqlstate", "message"),
    [
        ("svcca(x, x, 0)", "22023", "variance must be above 0 and at most 1, but is 0"),
        ("svcca(x, x, 'NaN')", "22023", "variance must be above 0"),
        ("rsa(x, x, 'l1')", "22023", 'euclidean, cosine or correlation, but is "l1"'),
        ("knn_overlap(x, x, 0)", "22023", "neighbors must be between 1 and 1024"),
        ("procrustes_map(x, '[[1]]')", "22000", "x has 3 rows, but y has 1"),
        ("procrustes_map('[[1e38],[1.1e38]]', '[[-3e38],[3e38]]')", "22003", "the map is out of"),
        ("procrustes_apply(x, x, 1, x)", "22000", "x has width 1, but the rotation takes 3"),
        ("procrustes_apply(x, '[[1]]', 1, x)", "22000", "shift must be one row of width 1"),
        ("procrustes_apply(x, '[[1]]', 'NaN', '[[0]]')", "22023", "scale must be finite"),
        ("procrustes_apply(x, '[[1]]', 1e38, '[[0]]')", "22003", "row 3 is out of range"),
    ],
)
def test_bad_arguments_are_named(db, call, sqlstate, message):
    error = failure(db, f"SELECT {call} FROM (VALUES ('[[1],[2],[4]]'::nodematrix)) v(x)")
    assert error.sqlstate == sqlstate
    assert message in error.message_primary
