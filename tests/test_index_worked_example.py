"""The worked example in docs/index.md follows from the page's formulas, and the server agrees."""

import json
import re

import numpy as np
from manual import examples, rows_shown, section
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from bench import reference

EXAMPLE = section("docs/index.md", "## A worked example")
[SCRIPT] = examples(EXAMPLE, "sql")


def matrices(text):
    return [np.array(json.loads(found)) for found in re.findall(r"\[\[.*?\]\]", text)]


*GRAPHS, QUERY = matrices(SCRIPT)
[CENTROIDS] = matrices(EXAMPLE[EXAMPLE.index("the centroids are") :].split("\n\n")[0])


def shown(label):
    """The numbers in each column of the one table row that has this label."""
    [row] = re.findall(rf"^\| {re.escape(label)} \|(.*)\|$", EXAMPLE, re.M)
    return [[int(number) for number in re.findall(r"\d+", column)] for column in row.split("|")]


def signature(graph):
    """The example has no negative value, and no rank above 3."""
    assert graph.min() >= 0 and len(graph) <= 3
    ranked = -np.sort(-graph, axis=0)
    return np.column_stack([ranked[0], ranked[1:].sum(0)]).ravel()


def node_codes(graph):
    distances = cdist(graph, CENTROIDS, "cityblock")
    return distances.argmin(1), distances.min(1)


def costs(graph):
    graph, query = reference.padded(graph, QUERY)
    return cdist(query, graph, "cityblock")


def costs_by_codes(graph):
    graph, query = reference.padded(graph, QUERY)
    centroids, residuals = node_codes(graph)
    return np.maximum(cdist(query, CENTROIDS[centroids], "cityblock") - residuals, 0)


def row_minima(matrix):
    return matrix.min(1).sum()


def all_minima(matrix):
    return row_minima(matrix) + (matrix - matrix.min(1, keepdims=True)).min(0).sum()


def cheapest(matrix):
    return matrix[linear_sum_assignment(matrix)].sum()


CASCADE = {
    "Node codes, quick": lambda graph: row_minima(costs_by_codes(graph)),
    "Signature": lambda graph: np.abs(signature(QUERY) - signature(graph)).sum(),
    "Node codes, close": lambda graph: all_minima(costs_by_codes(graph)),
    "Quantized matrix": lambda graph: all_minima(costs(graph)),
    "Auction, with the best prices": lambda graph: cheapest(costs(graph)),
    "Exact distance": lambda graph: reference.edit_distance(graph, QUERY),
}


def test_what_is_stored_follows_from_the_graphs():
    codes = [node_codes(graph) for graph in GRAPHS]
    assert shown("Signature s(G)") == [signature(graph).tolist() for graph in GRAPHS]
    assert shown("Centroid of each node") == [centroids.tolist() for centroids, _ in codes]
    assert shown("Residual of each node") == [residuals.tolist() for _, residuals in codes]


def test_the_region_holds_the_signatures_and_gives_the_bounds_shown():
    signatures, query = np.array([signature(graph) for graph in GRAPHS]), signature(QUERY)
    low, high, centre = signatures.min(0), signatures.max(0), signatures.mean(0)
    radius = np.abs(signatures - centre).sum(1).max()
    assert shown("The query's signature") == [query.tolist()]
    assert shown("The box's low and high corners") == [[*low, *high]]
    assert shown("The ball's centre and radius") == [[*centre, radius]]
    assert shown("Bound by the box") == [[np.abs(query - query.clip(low, high)).sum()]]
    assert shown("Bound by the ball") == [[max(np.abs(query - centre).sum() - radius, 0)]]


def test_the_cost_matrices_shown_are_those_of_the_second_graph():
    rows = [shown(f"Query node {number + 1}") for number in range(len(QUERY))]
    by_codes, exact = map(list, zip(*rows, strict=True))
    assert by_codes == costs_by_codes(GRAPHS[1]).tolist()
    assert exact == costs(GRAPHS[1]).tolist()


def test_the_prices_shown_raise_the_second_graphs_bound_to_its_distance():
    prices = np.array(json.loads(f"[{re.search(r'the prices .([^)]*)', EXAMPLE)[1]}]"))
    assert all_minima(costs(GRAPHS[1]) + prices) - prices.sum() == cheapest(costs(GRAPHS[1]))


def test_each_bound_follows_from_its_formula_and_none_exceeds_the_distance():
    for label, formula in CASCADE.items():
        assert shown(label) == [[formula(graph)] for graph in GRAPHS], label
        assert np.less_equal(shown(label), shown("Exact distance")).all(), label


def test_the_index_returns_the_order_and_the_distances_shown(db):
    db.execute("SET enable_seqscan = off")
    cursor = db.execute(SCRIPT)
    while cursor.nextset():
        pass
    distances = [(id, distance) for id, [distance] in enumerate(shown("Exact distance"), 1)]
    assert cursor.fetchall() == rows_shown(SCRIPT) == sorted(distances, key=lambda row: row[1])
    assert db.execute("SELECT signatures_read FROM graphhash_last_scan()").fetchall() == [(3,)]
