"""The other measures, each against SciPy, GUDHI or its definition in NumPy."""

import gudhi
import numpy as np
import pytest
from queries import scalar
from scipy.sparse.csgraph import connected_components, csgraph_from_dense, shortest_path
from scipy.spatial.distance import cdist, pdist
from scipy.stats import pearsonr
from spaces import exactly, notices, on_a_grid, related, rotated

import graphhash
from bench import reference


@pytest.fixture
def measure(db):
    graphhash.register(db)

    def call(name, *arguments):
        return scalar(db, f"SELECT {name}({', '.join(['%s'] * len(arguments))})", *arguments)

    return call


def unbiased_hsic(x, y):
    """Song et al. (2012), from Gram matrices with their diagonals removed."""
    n = len(x)
    k, m = (a.astype("f8") @ a.T * (1 - np.eye(n)) for a in (x, y))
    total = np.trace(k @ m) + k.sum() * m.sum() / (n - 1) / (n - 2) - 2 * (k @ m).sum() / (n - 2)
    return total / n / (n - 3)


@pytest.mark.parametrize("shape", [(4, 2, 3), (600, 8, 5), (520, 300, 257), (300, 600, 7)])
def test_cka_equals_its_definitions(measure, shape):
    x, y = related(*shape)
    assert measure("cka", x, y) == exactly(reference.linear_cka(x, y))
    debiased = unbiased_hsic(x, y) / np.sqrt(unbiased_hsic(x, x) * unbiased_hsic(y, y))
    assert measure("cka", x, y, True) == exactly(debiased)
    assert measure("cka", x + 1e5, y) == exactly(reference.linear_cka(x + 1e5, y))


def test_cka_of_a_rotated_or_rescaled_copy_is_one(measure):
    x, _ = related(50)
    for copy in (1e18 * x, 1e-30 * rotated(x), 5e37 * x):
        assert measure("cka", x, copy) == exactly(1)
        assert measure("cka", copy, copy, True) == exactly(1)


def test_only_debiased_cka_is_near_zero_for_independent_spaces(measure):
    rng = np.random.default_rng(0)
    spaces = [(rng.normal(size=(40, 128)), rng.normal(size=(40, 64))) for _ in range(50)]
    assert abs(np.mean([measure("cka", x, y, True) for x, y in spaces])) < 0.02
    assert np.mean([measure("cka", x, y) for x, y in spaces]) > 0.6


@pytest.mark.parametrize("rows", [3, 65, 900])
def test_pairwise_correlation_equals_scipy(measure, rows):
    x, y = related(rows)
    nearly_equidistant = (np.eye(rows) + 1e-5 * related(rows, rows)[0]).astype("f4")
    for a in (x, x + 1e4, nearly_equidistant):
        expected = pearsonr(pdist(a), pdist(y)).statistic
        assert measure("pairwise_correlation", a, y) == pytest.approx(expected, abs=1e-9)


def all_triplets(x, y):
    i, j, k = np.indices([len(x)] * 3)
    a, b = cdist(x, x), cdist(y, y)
    return ((a[i, j] < a[i, k]) == (b[i, j] < b[i, k]))[(i != j) & (j != k) & (i != k)].mean()


def test_triplet_accuracy_is_exact_when_it_can_take_every_triplet(measure):
    for x, y in (related(3), related(30), on_a_grid(20)):
        assert measure("triplet_accuracy", x, y) == exactly(all_triplets(x, y))


def test_triplet_accuracy_samples_by_its_seed(measure):
    x, y = related(100)
    first, again, other = (measure("triplet_accuracy", x, y, 100_000, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert [first, other] == pytest.approx([all_triplets(x, y)] * 2, abs=0.006)


def nearest(distances, k):
    others = distances + np.diag(np.full(len(distances), np.inf))
    return np.argsort(others, kind="stable")[:, :k]


def local_nsa(x, y, k):
    neighbors = nearest(cdist(x, x), k)
    a, b = (np.take_along_axis(cdist(m, m), neighbors, 1) + 1e-7 for m in (x, y))
    return np.mean((np.log10(a / a[:, -1:]).mean(1) - np.log10(b / b[:, -1:]).mean(1)) ** 2)


@pytest.mark.parametrize("k", [1, 2, 10, 199])
def test_local_nsa_equals_its_definition(measure, k):
    for x, y in (related(200), on_a_grid(200)):
        assert measure("local_nsa", x, y, k) == exactly(local_nsa(x, y, k))


def geodesic_nsa(x, y, k):
    straight, b = cdist(x, x), cdist(y, y)
    linked = np.zeros(straight.shape, bool)
    np.put_along_axis(linked, nearest(straight, k), True, 1)
    while (components := connected_components(linked, directed=False))[0] > 1:
        apart = components[1][:, None] != components[1]
        linked.flat[np.where(apart, straight, np.inf).argmin()] = True
    graph = csgraph_from_dense(np.where(linked, straight, np.inf), null_value=np.inf)
    a = shortest_path(graph, directed=False)
    return np.abs(2 * a / a.max() - 2 * b / b.max()).mean()


@pytest.mark.parametrize("k", [1, 3, 12])
def test_geodesic_nsa_equals_scipy_also_where_components_must_be_joined(measure, k):
    x, y = related(200, 3, 2)
    islands = (x + 30 * related(200, 3, seed=1)[0].round().clip(0, 1)).astype("f4")
    for a, b in ((x, y), (islands, y), on_a_grid(200)):
        assert measure("geodesic_nsa", a, b, k) == exactly(geodesic_nsa(a, b, k))


def test_geodesic_nsa_is_zero_for_an_unrolled_curve(measure):
    t = np.linspace(0, 5, 300)[:, None]
    arc = np.hstack([np.cos(t), np.sin(t)])
    assert measure("geodesic_nsa", arc, t, 2) < 1e-4
    assert measure("nsa", arc, t) > 0.1


def cross_barcode_length(a, b):
    """On the graph of 2n + 1 vertices by which Barannikov et al. define it."""
    n = len(a)
    upper = np.where(np.tri(n, k=-1, dtype=bool), np.inf, a)
    zeros, never = np.zeros((n, 1)), np.full((n, 1), np.inf)
    weights = np.block(
        [
            [a, upper.T, zeros],
            [upper, np.minimum(a, b), never],
            [zeros.T, never.T, np.zeros((1, 1))],
        ]
    )
    tree = gudhi.SimplexTree.create_from_array(weights, max_filtration=1e30)
    tree.collapse_edges()
    tree.expansion(2)
    tree.compute_persistence(homology_coeff_field=2, persistence_dim_max=True)
    return np.diff(tree.persistence_intervals_in_dimension(1).reshape(-1, 2)).sum()


def rtd(x, y):
    a, b = (d / np.quantile(d, 0.9) for d in (cdist(x, x), cdist(y, y)))
    return (cross_barcode_length(a, b) + cross_barcode_length(b, a)) / 2


def test_rtd_equals_gudhi(measure):
    t = np.linspace(0, 2 * np.pi, 80, endpoint=False, dtype="f4")[:, None]
    circle_and_line = (np.hstack([np.cos(t), np.sin(t)]), t)
    cases = [related(rows, seed=rows) for rows in (2, 3, 4, 9, 30, 64, 130)]
    unrelated = (related(70, 2, seed=1)[0], related(70, 30, seed=2)[0])
    for x, y in [*cases, circle_and_line, unrelated, on_a_grid(12), on_a_grid(70)]:
        assert measure("rtd", x, y) == exactly(rtd(x, y))


def test_rtd_averages_over_seeded_samples(measure):
    x, y = related(7)
    first, again, other = (measure("rtd", x, y, 6, 2000, seed) for seed in (1, 1, 2))
    assert first == again != other
    samples = [rtd(np.delete(x, row, 0), np.delete(y, row, 0)) for row in range(7)]
    assert first == pytest.approx(np.mean(samples), abs=4 * np.std(samples) / np.sqrt(2000))


SPREAD = "[[1],[2],[4],[8]]"
CONSTANT = "[[0.1],[0.1],[0.1],[0.1]]"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("cka('[[1]]', '[[2]]')", "it needs at least 2 rows"),
        ("cka('[[1],[2],[4]]', '[[1],[2],[4]]', true)", "it needs at least 4 rows"),
        (f"cka('{SPREAD}', '{CONSTANT}')", "the second space has scale 0"),
        (
            f"cka('[[0],[0],[0],[1]]', '{SPREAD}', true)",
            "the first space has no variance left after debiasing",
        ),
        ("pairwise_correlation('[[1],[2]]', '[[1],[2]]')", "it needs at least 3 rows"),
        (
            "pairwise_correlation('[[1,0,0],[0,1,0],[0,0,1]]', '[[1],[2],[4]]')",
            "all distances in the first space are equal",
        ),
        ("triplet_accuracy('[[1],[2]]', '[[1],[2]]')", "it needs at least 3 rows"),
        (f"geodesic_nsa('{CONSTANT}', '{SPREAD}', 2)", "the first space has scale 0"),
        (f"rtd('{SPREAD}', '{CONSTANT}')", "the second space has scale 0"),
        ("rtd('[[1]]', '[[1]]')", "it needs at least 2 rows"),
    ],
)
def test_an_undefined_measure_is_null_with_a_notice_that_says_why(db, call, reason):
    heard = notices(db)
    assert scalar(db, f"SELECT {call}") is None
    assert heard == [f"{call.split('(')[0]} is NULL because {reason}"]
