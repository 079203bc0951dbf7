"""NSALoss against the extension."""

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from spaces import close_to, related

import graphhash
from graphhash.torch import NSALoss

X, Y = related(41)
CROSS = np.float32([[3, 4], [-3, -4], [4, -3], [-4, 3], [1, 0], [-1, 0], [0, 0]])
SPACES = {
    "ordinary": (X, Y),
    "far from the origin": (X + 1000, Y),
    "duplicate rows": (np.repeat(X[:8], 3, axis=0), Y[:24]),
    "duplicates on both sides": (np.tile(X[:8], (2, 1)), np.tile(Y[:8], (2, 1))),
    "tied norms and a zero row": (CROSS, Y[:7]),
    "a scaled copy, so that every gap is a tie": (CROSS, 3 * CROSS),
    "two rows": (X[:2], Y[:2]),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("case", SPACES)
def test_value_and_gradients_are_those_of_sql(db, case, dtype):
    graphhash.register(db)
    query = """
        SELECT nsa(x, y, q, c), nsa_gradient(x, y, q, c), nsa_gradient(y, x, q, c)
        FROM (VALUES (%s, %s, %s::float8, %s)) AS arguments (x, y, q, c)"""
    for quantile in 1, 0.98, 0.5, 0.3:
        for center in False, True:
            [(value, *gradients)] = db.execute(query, (*SPACES[case], quantile, center))
            x, y = (torch.tensor(m, dtype=dtype, requires_grad=True) for m in SPACES[case])
            loss = NSALoss(quantile, center)(x, y)
            loss.backward()
            assert loss.item() == close_to(value)
            for ours, theirs in zip((x.grad, y.grad), gradients, strict=True):
                np.testing.assert_allclose(ours, theirs, atol=1e-7 + 1e-5 * abs(theirs).max())


def test_given_geodesics_score_as_sqls_own_do(db):
    graphhash.register(db)
    [(expected,)] = db.execute("SELECT geodesic_nsa(%s, %s, 6)", (X, Y))
    distances = cdist(X, X)
    paths = shortest_path(distances * (distances.argsort().argsort() <= 6), directed=False)
    y, paths, loss = torch.tensor(Y).double(), torch.tensor(paths), NSALoss(geodesic=True)
    assert loss(y, paths).item() == close_to(expected)
    assert loss(y, paths, x_scale=loss.scale(y), y_scale=paths.max() / 2) == loss(y, paths)
    assert torch.autograd.gradcheck(lambda y: loss(y, paths), y.requires_grad_())


def test_with_fixed_scales_batches_average_to_the_whole():
    x, y, loss = torch.tensor(X[:8]), torch.tensor(Y[:8]), NSALoss()
    scales = {"x_scale": loss.scale(x), "y_scale": float(loss.scale(y))}
    batches = torch.combinations(torch.arange(8), 3)
    whole = loss(x, y).item() * (2 / 3) / (7 / 8)  # a batch has more of the zeros at i = j
    assert np.mean([loss(x[b], y[b], **scales) for b in batches]) == close_to(whole)
    assert np.mean([loss(x[b], y[b]) for b in batches]) != pytest.approx(whole, rel=0.05)


def test_one_row_scores_0_and_nan_is_passed_on():
    assert NSALoss()(torch.ones(1, 2), torch.ones(1, 3)) == 0
    assert NSALoss()(torch.tensor([[1], [torch.nan]]), torch.eye(2)).isnan()


def test_half_precision_is_computed_in_single():
    x, y = torch.tensor(X).bfloat16().requires_grad_(), torch.tensor(Y)
    loss = NSALoss()(x, y)
    loss.backward()
    assert loss == NSALoss()(x.float(), y)
    assert x.grad.abs().sum() > 0


@pytest.mark.parametrize(
    ("options", "x", "y", "message"),
    [
        ({"quantile": 98}, X, Y, "quantile must be from 0 to 1, not 98"),
        ({"geodesic": True, "center": True}, X, Y, "geodesic NSA does not use"),
        ({}, X, Y[:3], "x has 41 rows, but y has 3"),
        ({}, X[0], Y, r"x must be a matrix .* not \(8,\)"),
        ({}, X[:0], Y[:0], r"x must be a matrix .* not \(0, 8\)"),
        ({}, X, 0 * Y, "the scale of y is 0"),
        ({"center": True}, np.full_like(X, 0.1), Y, "the scale of x is 0"),
        ({"geodesic": True}, X, Y, "y must be 41 × 41 distances, not 41 × 5"),
        ({"geodesic": True}, X[:2], [[0, np.inf], [np.inf, 0]], "is its graph connected"),
    ],
)
def test_bad_input_is_named(options, x, y, message):
    with pytest.raises(ValueError, match=message):
        NSALoss(**options)(torch.tensor(x), torch.tensor(y))
