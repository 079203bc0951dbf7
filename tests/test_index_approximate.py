"""graphhash.candidates relaxes the order of a scan, and nothing else."""

import numpy as np
import pytest
from indexed import (
    check_search,
    create_indexed,
    distances_to,
    last_scan,
    random_graphs,
    random_query,
    sequentially,
    through_index,
)
from queries import failure, scalar

ROWS = 5000
SHAPE = {"width": 8, "nodes": (10, 12)}
QUERY = random_query(7, **SHAPE)


@pytest.fixture(scope="module")
def loaded(server):
    """Graphs with no families, whose bounds are loose, with some NULLs and many dead rows."""
    rng = np.random.default_rng(0)
    graphs = [rng.exponential(size=(rng.integers(10, 13), 8)) for _ in range(ROWS)]
    with server.create_database("approximate") as db:
        create_indexed(db, [*graphs, None, None], SHAPE["width"])
        db.execute("DELETE FROM g WHERE id % 3 = 1")
        yield db
    server.drop_database("approximate")


@pytest.fixture
def db(loaded):
    yield loaded
    loaded.execute("RESET ALL")


@pytest.mark.parametrize("candidates", [1, 50])
@pytest.mark.parametrize("distance", distances_to(QUERY), ids=["edit", "subgraph", "costs"])
def test_every_row_comes_once_with_nulls_last(db, distance, candidates):
    db.execute(f"SET graphhash.candidates = {candidates}")
    for where in ["true", "id % 500 = 0"]:
        statement = f"SELECT id, {distance} AS d FROM g WHERE {where} ORDER BY d"
        found, expected = through_index(db, statement), sequentially(db, statement)
        assert sorted(found) == sorted(expected)
        assert [d is None for _, d in found] == [d is None for _, d in expected]


def test_a_ball_holds_the_same_rows(db):
    db.execute("SET graphhash.candidates = 1")
    [(radius,)] = sequentially(
        db, f"SELECT embedding <-> {QUERY} FROM g ORDER BY 1 OFFSET 40 LIMIT 1"
    )
    ball = f"embedding <@ graph_ball({QUERY}, {radius!r})"
    inside = check_search(db, where=ball)
    assert len(inside) == 41
    ordered = through_index(db, f"SELECT id FROM g WHERE {ball} ORDER BY embedding @-> {QUERY}")
    assert sorted(row for (row,) in ordered) == sorted(inside)


def test_more_candidates_buy_recall_as_graphhash_recall_reports(db):
    statement = f"SELECT embedding <-> {QUERY} AS d FROM g ORDER BY d LIMIT 20"
    farthest = sequentially(db, statement)[-1][0]
    recalls, fetched = [], []
    for candidates in [1, 100, ROWS, 0]:
        db.execute(f"SET graphhash.candidates = {candidates}")
        recalls.append(np.mean([d <= farthest for (d,) in through_index(db, statement)]))
        fetched.append(last_scan(db)["heap_rows_fetched"])
        assert scalar(db, f"SELECT graphhash_recall('g_index', {QUERY}, 20)") == recalls[-1]
    assert recalls[0] < recalls[1] <= recalls[2] == recalls[3] == 1
    assert fetched[0] < fetched[1] < fetched[3]


def test_recall_takes_costs_and_checks_its_arguments(db):
    assert scalar(db, f"SELECT graphhash_recall('g_index', {QUERY}, insert_cost => 0)") == 1
    assert failure(db, f"SELECT graphhash_recall('g_index', {QUERY}, 0)").sqlstate == "22023"
    assert failure(db, "SELECT graphhash_recall('g_index', '[[1]]')").sqlstate == "22000"
    assert failure(db, f"SELECT graphhash_recall('g_pkey', {QUERY})").sqlstate == "42809"
    db.execute("SET ROLE pg_read_all_data")
    assert failure(db, f"SELECT graphhash_recall('g_index', {QUERY})").sqlstate == "42501"
    db.execute("RESET ROLE")


def test_recall_of_an_index_with_no_graph_is_null(db):
    create_indexed(db, [None], table="nothing")
    [query] = random_graphs(1, seed=0)
    assert (
        scalar(db, "SELECT graphhash_recall('nothing_index', %s::nodematrix)", query.tolist())
        is None
    )
