"""The index never changes an answer."""

import numpy as np
import pytest
from indexed import (
    FORCED,
    check_index,
    check_search,
    create_indexed,
    create_table,
    distances_to,
    last_scan,
    literal,
    random_graphs,
    random_query,
    sequentially,
    through_index,
    uses_index,
)
from queries import failure, scalar

from bench import reference
from graphhash import load
from harness.queries import settings

COSTS = [(1, 1), (0, 1), (1, 0), (0.3, 2.5), (1e-30, 1e30)]
QUERY = random_query(2)


@pytest.fixture
def graphs(db):
    """An indexed table of many buckets, with NULLs, graphs of zeros and repeated graphs."""
    graphs = random_graphs(2000, seed=1)
    graphs += [None, np.zeros((2, 4)), *graphs[:20]] * 5
    create_indexed(db, graphs)
    return graphs


@pytest.mark.parametrize("costs", COSTS[:4])
def test_the_nearest_rows_are_those_of_the_reference(db, graphs, costs):
    [query] = random_graphs(1, seed=3)
    exact = sorted(reference.edit_distance(g, query, *costs) for g in graphs if g is not None)
    distance = "embedding <-> graph_query({}, {}, {})".format(literal(query), *costs)
    found = through_index(db, f"SELECT {distance} FROM g ORDER BY 1 LIMIT 50")
    assert [row[0] for row in found] == pytest.approx(exact[:50], rel=1e-5)


def test_every_operator_orders_as_a_sequential_scan_does(db, graphs):
    for matrix in [graphs[0], np.zeros((1, 4)), -graphs[1], *random_graphs(2, 4, nodes=(5, 30))]:
        query = literal(matrix)
        distances = [f"embedding {operator} {query}" for operator in ("<->", "@->")]
        distances += [f"{query} {operator} embedding" for operator in ("<->", "<-@")]
        distances += [f"embedding <-> graph_query({query}, {i}, {d})" for i, d in COSTS]
        for distance, limit in zip(distances, [1, 10, 300] * 3, strict=True):
            check_search(db, distance, limit=limit)


def test_a_search_with_no_limit_returns_every_row_and_nulls_last(db, graphs):
    for distance in distances_to(QUERY):
        found = check_search(db, distance)
        assert len(found) == len(graphs)
        assert [graphs[i] for i in found[-5:]] == [None] * 5


@pytest.mark.parametrize("width", [1, 3, 16, 33, 64, 65, 128, 129, 1024, 1025, 4096])
def test_signed_values_of_any_width_and_scale(db, width):
    rng = np.random.default_rng(width)
    shapes = [(nodes, width) for nodes in rng.integers(1, 10, 300)]
    graphs = [rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4) for shape in shapes]
    create_indexed(db, graphs[:150], width)
    load(db, "g", graphs[150:], first_id=150)
    for distance in distances_to(literal(graphs[0] * 1.01)):
        check_search(db, distance, limit=20)


@pytest.mark.usefixtures("graphs")
def test_the_reversed_subgraph_distance_is_not_taken_for_the_indexed_one(db):
    with settings(db, FORCED):
        for distance in [f"{QUERY} @-> embedding", f"embedding <-@ {QUERY}"]:
            assert not uses_index(db, f"SELECT id FROM g ORDER BY {distance} LIMIT 1")


def test_later_keys_break_the_ties_of_earlier_ones(db):
    rng = np.random.default_rng(5)
    create_indexed(db, [None, *rng.integers(0, 3, (1500, 2, 4))])
    first, second, third = (literal(matrix) for matrix in rng.integers(0, 3, (3, 2, 4)))
    keys = [f"embedding @-> {first}", f"embedding <-> {second}", f"embedding <-> {third}"]
    null = "embedding <-> (SELECT NULL::nodematrix)"
    for order in [keys, keys[::-1], [null, *keys], [keys[0], null, keys[1]]]:
        check_search(db, *order, limit=40)
        check_search(db, *order)


def test_with_ties_returns_every_tied_row(db, graphs):
    order = f"ORDER BY embedding <-> {literal(graphs[3])}"
    found = through_index(db, f"SELECT id FROM g {order} FETCH FIRST 2 ROWS WITH TIES")
    assert sorted(found) == [(i,) for i, graph in enumerate(graphs) if graph is graphs[3]]


@pytest.mark.usefixtures("graphs")
@pytest.mark.parametrize("costs", COSTS)
def test_a_ball_holds_the_rows_up_to_and_at_its_radius(db, costs):
    arguments = "{}, {}".format(*costs)
    distance = f"embedding <-> graph_query({QUERY}, {arguments})"
    exact = [d for (d,) in sequentially(db, f"SELECT {distance} FROM g") if d is not None]
    edges = [float(d) for d in np.sort(exact)[[0, 30, 1000]]]
    for radius in [-1, 0, *edges, *np.nextafter(edges, 0).tolist(), np.inf]:
        ball = f"embedding <@ graph_ball({QUERY}, '{radius!r}', {arguments})"
        assert len(check_search(db, where=ball)) == sum(d <= radius for d in exact)


@pytest.mark.usefixtures("graphs")
def test_balls_combine_with_each_other_an_order_and_a_filter(db):
    other = random_query(6)
    near = f"embedding <@ graph_ball({QUERY}, 40)"
    both = f"{near} AND embedding <@ graph_ball({other}, 6, insert_cost => 0)"
    assert 0 < len(check_search(db, where=both)) < len(check_search(db, where=near)) < 2000
    for distance in [f"embedding <-> {QUERY}", *distances_to(other)]:
        check_search(db, distance, where=near)
        check_search(db, distance, where=f"{both} AND id % 3 = 0", limit=10)


def test_a_filter_or_a_large_limit_never_leaves_the_answer_short(db):
    create_indexed(db, random_graphs(8000, seed=7))
    for distance in distances_to(QUERY):
        farthest = sequentially(db, f"SELECT id FROM g ORDER BY {distance} DESC LIMIT 30")
        tagged = f"id + 0 IN ({', '.join(str(i) for (i,) in farthest)})"
        assert len(check_search(db, distance, where=tagged, limit=10)) == 10
        assert len(check_search(db, distance, limit=5000)) == 5000


@pytest.mark.usefixtures("graphs")
def test_dead_rows_never_leave_the_answer_short(db):
    db.execute(
        f"DELETE FROM g WHERE id IN (SELECT id FROM g ORDER BY embedding <-> {QUERY} LIMIT 800)"
    )
    for change in [
        "SELECT",
        "UPDATE g SET id = id + 10000",
        f"BEGIN; INSERT INTO g SELECT generate_series(1, 500), {QUERY}; ROLLBACK",
    ]:
        db.execute(change)
        for distance in distances_to(QUERY):
            assert len(check_search(db, distance, limit=10)) == 10


def test_a_null_query_orders_nothing_and_a_null_ball_holds_nothing(db, graphs):
    for distance in [
        *distances_to("(SELECT NULL::nodematrix)"),
        f"embedding <-> ROW({QUERY}, NULL, 1)::graph_query",
    ]:
        assert len(check_search(db, distance, limit=3)) == 3
        assert len(check_search(db, distance)) == len(graphs)
        assert check_search(db, distance, where=f"embedding <@ graph_ball({QUERY}, 20)")
    for ball in ["(SELECT NULL::graph_ball)", f"ROW({QUERY}, NULL, 1, 1)::graph_ball"]:
        assert check_search(db, where=f"embedding <@ {ball}") == []


def test_counting_rows_does_not_use_the_index_but_could(db, graphs):
    db.execute("ALTER TABLE g DROP CONSTRAINT g_pkey")
    db.execute("DELETE FROM g WHERE id < 10")
    db.execute("VACUUM g")
    db.execute("DELETE FROM g WHERE id < 20")
    count = "SELECT count(*) FROM g"
    # From PostgreSQL 18 on, a bitmap scan at any cost beats a scan that is disabled.
    with settings(db, FORCED | {"enable_bitmapscan": "off"}):
        assert not uses_index(db, count)
    with settings(db, FORCED | {"seq_page_cost": "1e200"}):
        assert uses_index(db, count)
        assert scalar(db, count) == len(graphs) - 20


@pytest.mark.parametrize("kind", ["one node", "identical rows", "tiny gaps", "extremes"])
def test_distances_never_decrease_where_the_bounds_are_tight(db, kind):
    rng = np.random.default_rng(8)
    graphs = {
        "one node": rng.normal(size=(600, 1, 4)),
        "identical rows": rng.normal(size=(600, 1, 4)).repeat(9, axis=1),
        "tiny gaps": 1e7 + rng.integers(-3, 4, (600, 3, 4)),
        "extremes": rng.choice([0, 1e-45, -1e-38, 1, 3e38, -3e38], (600, 3, 4)),
    }[kind]
    create_indexed(db, graphs[:300])
    load(db, "g", graphs[300:], first_id=300)
    for query in graphs[:3]:
        for distance in distances_to(literal(query)):
            check_search(db, distance)


@pytest.mark.parametrize("shape", [(1, 1), (32, 64), (2000, 128), (3, 1024), (8192, 1)])
def test_matrices_of_every_size_are_found(db, shape):
    rng = np.random.default_rng(9)
    large, small = rng.normal(size=shape), rng.normal(size=(30, 1, shape[1]))
    create_indexed(db, [large, *small], width=shape[1])
    load(db, "g", [large + 1], first_id=31)
    for distance in distances_to(literal(small[0])):
        assert len(check_search(db, distance)) == 32
    if len(large) < 8192:
        stored = "(SELECT embedding FROM g WHERE id = 0)"
        assert through_index(db, f"SELECT id FROM g ORDER BY embedding <-> {stored} LIMIT 1") == [
            (0,)
        ]
    assert scalar(db, "SELECT graphhash_check('g_index')") == 32


@pytest.mark.usefixtures("graphs")
def test_a_bad_query_gets_the_operators_own_error(db):
    for clause in [
        "ORDER BY embedding <-> '[[1,2,3]]'",
        "ORDER BY embedding @-> array_fill(1, '{8193,4}')::nodematrix",
        f"ORDER BY embedding <-> ROW({QUERY}, -1, 1)::graph_query",
        f"ORDER BY embedding <-> graph_query({QUERY}, 1e308, 1e308)",
        f"WHERE embedding <@ (SELECT ROW({QUERY}, 'NaN', 1, 1)::graph_ball)",
        f"WHERE embedding <@ graph_ball('[[1]]', 1) ORDER BY embedding <-> {QUERY}",
    ]:
        errors = []
        for plan in ["enable_indexscan", "enable_seqscan"]:
            db.execute(f"RESET ALL; SET {plan} = off")
            error = failure(db, f"SELECT id FROM g {clause}")
            errors.append((error.sqlstate, error.message_primary))
        assert uses_index(db, f"SELECT id FROM g {clause}")
        assert errors[0] == errors[1]
    check_index(db)


def test_a_row_that_a_filter_rejects_cannot_overflow_the_search(db):
    create_indexed(db, [[[1]], [[3e38]], [[2]], None], width=1)
    distance = "embedding <-> graph_query('[[0]]', 1e300)"
    for keys in [[distance], [distance, "embedding <-> '[[5]]'"]]:
        assert check_search(db, *keys, where="id <> 1") == [0, 2, 3]
    ball = "embedding <@ graph_ball('[[0]]', 'Infinity', 1e300)"
    assert sorted(check_search(db, where=f"id <> 1 AND {ball}")) == [0, 2]


@pytest.mark.parametrize(("radius", "rows"), [("inf", [0, 1]), ("1.7976931348623157e308", [1])])
def test_a_distance_that_overflows_is_within_only_an_infinite_ball(db, radius, rows):
    create_indexed(db, [[[3e38]], [[-3e38]]], width=1)
    ball = f"embedding <@ graph_ball('[[-3e38]]', '{radius}', 1e300, 1e300)"
    assert sorted(check_search(db, where=ball)) == rows


@pytest.mark.parametrize("options", ["hash = 'sorted'", "hash = 'fourier'"])
def test_the_widest_matrices_are_pruned_through_payloads_of_many_pages(db, options):
    shape = {"width": 4096, "nodes": (5, 12)}
    create_table(db, random_graphs(60, 0, **shape), width=4096)
    db.execute(f"CREATE INDEX g_index ON g USING graphhash (embedding) WITH ({options})")
    db.execute("INSERT INTO g SELECT id + 60, embedding FROM g; DELETE FROM g WHERE id < 30")
    db.execute("VACUUM g")
    check_search(db, f"embedding <-> {random_query(1, **shape)}", limit=2)
    assert last_scan(db)["assignments_solved"] < 20
    assert scalar(db, "SELECT graphhash_check('g_index')") == 90
