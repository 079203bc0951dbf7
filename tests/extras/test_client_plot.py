"""The pictures put each number in its place."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from graphs import graph
from matplotlib.colors import same_color

import graphhash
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


def draw_path(db, *pair, graphs="networkx"):
    graphhash.register(db, graphs)
    [returned] = db.execute("SELECT %s::labelgraph, %s::labelgraph", pair)
    return plot.matching(db.execute("SELECT * FROM ged_path(%s, %s)", pair), *returned)


@pytest.mark.parametrize("graphs", ["networkx", "pyg", "text"])
def test_an_edit_path_shows_each_edit_on_the_side_that_has_it(db, graphs):
    """S becomes O, the bond of C and N becomes double, and F is added to N."""
    ax = draw_path(db, "FN=C(O)Cl", "ClC(S)N", graphs=graphs)
    names = {text.get_position(): text.get_text() for text in ax.texts}
    joins, graph_edges, circles, squares, query_edges, _, query_squares = ax.collections

    def ends(line):
        return "".join(sorted(names[tuple(place)] for place in line))

    def edited(edges):
        lines = zip(edges.get_segments(), edges.get_colors(), strict=True)
        return {ends(line) for line, color in lines if same_color(color, "tab:red")}

    def costs(dots):
        return {
            names[tuple(p)]: c for p, c in zip(dots.get_offsets(), dots.get_array(), strict=True)
        }

    assert sorted(map(ends, joins.get_segments())) == ["CC", "ClCl", "NN", "OS"]
    assert set(map(ends, graph_edges.get_segments())) == {"FN", "CN", "CO", "CCl"}
    assert (edited(graph_edges), edited(query_edges)) == ({"FN", "CN"}, {"CN"})
    assert costs(circles) == {"N": 0, "C": 0, "O": 1, "Cl": 0}
    assert (costs(squares), costs(query_squares)) == ({"F": 1}, {})
    assert "=" in names.values()
    assert ax.figure.axes[1].get_ylabel() == "cost, 4 in all"


def test_an_edit_path_shows_directions_and_loops(db):
    both_ways = graph(["a", "b"], [(0, 1), (1, 0), (1, 1)], directed=True)
    ax = draw_path(db, both_ways, graph(["a", "b"], [(0, 1)], directed=True))
    names = {text.get_position(): text.get_text() for text in ax.texts}
    heads = [(names[tuple(t.xy)], t.arrowprops["color"]) for t in ax.texts if hasattr(t, "xy")]
    assert heads == [("b", "0.15"), ("a", "tab:red"), ("b", "0.15")]
    loop = ax.collections[1].get_segments()[2]
    assert names[tuple(loop[0])] == "b" and np.allclose(loop[0], loop[-1]) and np.ptp(loop, 0).all()


@pytest.mark.parametrize(("pair", "squares"), [(("CO", graph(0)), 3), ((graph(0), "CO"), 6)])
def test_an_edit_path_may_begin_or_end_with_no_nodes(db, pair, squares):
    ax = draw_path(db, *pair)
    ax.figure.canvas.draw()
    assert ax.collections[squares].get_array().tolist() == [1, 1]


def test_graphs_of_one_node_can_be_drawn():
    assert np.isfinite(plot.matching([(1, 1, 0)], [], []).collections[0].get_segments()).all()


def test_rows_that_make_no_picture_are_refused():
    with pytest.raises(ValueError, match="no rows"):
        plot.heatmap([])
    with pytest.raises(ValueError, match="more than one row has 1 and 5"):
        plot.convergence([(1, 5, 0.1), (1, 5, 0.2)])
    with pytest.raises(ValueError, match="an edge ends at node 1, outside 0 to 0"):
        plot.matching([(1, 1, 0)], [[0], [1]], [])
    with pytest.raises(ValueError, match="or the 6 of ged_path"):
        plot.matching([("keep node", [1], [1], 0)], [], [])
    with pytest.raises(ValueError, match="only the server reads SMILES"):
        plot.matching([("keep node", [1], [1], "C", "C", 0)], "C", "C")
