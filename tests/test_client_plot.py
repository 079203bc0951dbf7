"""The pictures put each number in its place."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from graphhash import plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_heat_map_has_the_first_models_layers_down_the_side():
    ax = plot.heatmap([("in", 1, 0.1), ("in", 2, 0.2), ("in", 3, None), ("hidden", 2, 0.4)])
    assert ax.images[0].get_array().tolist() == [[0.1, 0.2, None], [None, 0.4, None]]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["in", "hidden"]
    assert {text.get_text(): text.get_position() for text in ax.texts}["0.200"] == (1, 0)


def test_each_layer_has_a_curve_in_order_of_epoch():
    ax = plot.convergence([(1, 20, 0), (2, 10, 0.5), (1, 10, 0.25)])
    curves = {line.get_label(): line.get_xydata().tolist() for line in ax.lines}
    assert curves == {"1": [[10, 0.25], [20, 0]], "2": [[10, 0.5]]}


def test_lines_follow_the_edges_and_the_matching(db):
    rows = db.execute("SELECT * FROM graph_matching('[[3],[1],[7]]', '[[7],[3]]')")
    ax = plot.matching(rows, [[0], [1]], [], graph_labels="abc", query_labels="CA")
    names = {text.get_position(): text.get_text() for text in ax.texts}
    joins, graph_edges, _, squares, query_edges, *_ = ax.collections

    def ends(lines):
        return sorted(names[tuple(a)] + names[tuple(b)] for a, b in lines.get_segments())

    assert (ends(joins), ends(graph_edges), ends(query_edges)) == (["aA", "cC"], ["ab"], [])
    assert [names[tuple(place)] for place in squares.get_offsets()] == ["b"]
    assert squares.get_array().tolist() == [1]


def test_graphs_of_one_node_can_be_drawn():
    assert np.isfinite(plot.matching([(1, 1, 0)], [], []).collections[0].get_segments()).all()


def test_rows_that_make_no_picture_are_refused():
    with pytest.raises(ValueError, match="no rows"):
        plot.heatmap([])
    with pytest.raises(ValueError, match="more than one row has 1 and 5"):
        plot.convergence([(1, 5, 0.1), (1, 5, 0.2)])
    with pytest.raises(ValueError, match="an edge ends at node 1, outside 0 to 0"):
        plot.matching([(1, 1, 0)], [[0], [1]], [])
