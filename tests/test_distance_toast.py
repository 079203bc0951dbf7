"""Distances between values in every stored form, and what reading them costs."""

import numpy as np
import pytest
from queries import buffers_read, scalar

from bench import reference
from graphhash import load

FORMS = {
    "in_line": "SET STORAGE plain",
    "out_of_line": "SET STORAGE external",
    "pglz": "SET STORAGE extended, ALTER embedding SET COMPRESSION pglz",
    "pglz_in_line": "SET STORAGE main, ALTER embedding SET COMPRESSION pglz",
}
QUERY_CALLS = [
    "embedding <-> {}",
    "{} <-> embedding",
    "embedding @-> {}",
    "{} <-@ embedding",
    "graph_edit_distance(embedding, {}, 2)",
    "embedding <-> graph_query({}, 2)",
    "embedding <@ graph_ball({}, 2)",
    "coordinate_distances(embedding, {})",
    "(SELECT sum(cost) FROM graph_matching(embedding, {}))",
]


def test_every_stored_form_gives_the_same_distances(db):
    # Few distinct values, so that they compress. Sizes repeat, so that stored forms look alike.
    rng = np.random.default_rng(1)
    graphs = [rng.integers(0, 3, (nodes, 16)) for nodes in [1, 1, 5, 60, 60, 60, 120, 120]]
    expected = [reference.edit_distance(c, q, 2) for q in graphs for c in graphs]
    for form, storage in FORMS.items():
        # The boolean leaves a value with a short length word off any alignment.
        db.execute(f"CREATE TABLE {form} (id bigint, pad bool DEFAULT true, embedding nodematrix)")
        db.execute(f"ALTER TABLE {form} ALTER embedding {storage}")
        load(db, form, graphs)
        compression = f"SELECT pg_column_compression(embedding) FROM {form} WHERE id = 7"
        assert scalar(db, compression) == ("pglz" if "pglz" in form else None)
        assert scalar(db, f"SELECT sum(node_count(embedding)) FROM {form}") == 427

        for distance in [
            "graph_edit_distance(c.embedding, q.embedding, 2)",
            "c.embedding <-> graph_query(q.embedding, 2)",
            "c.embedding <-> ROW(q.embedding, 2, 1)::graph_query",
        ]:
            scan = f"SELECT c.id, {distance} AS distance FROM {form} AS c OFFSET 0"
            join = f"SELECT distance FROM {form} AS q, LATERAL ({scan}) AS c ORDER BY q.id, c.id"
            assert [row[0] for row in db.execute(join)] == expected


@pytest.fixture
def large_query(db):
    """Fifty small graphs in `g`, and in `queries` one of 1 MB, which fills 130 pages."""
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    db.execute("CREATE TABLE queries (id bigint, embedding nodematrix)")
    rng = np.random.default_rng(2)
    load(db, "g", rng.normal(size=(50, 1, 256)))
    load(db, "queries", [rng.normal(size=(1024, 256))])


@pytest.mark.usefixtures("large_query")
def test_a_stored_query_is_fetched_once_for_all_rows(db):
    for call in QUERY_CALLS:
        expression = call.format("(SELECT embedding FROM queries)")
        assert 130 < buffers_read(db, f"SELECT {expression} FROM g") < 260, call


@pytest.mark.usefixtures("large_query")
def test_a_stored_graph_query_or_ball_is_fetched_once_for_all_rows(db):
    db.execute("""
        CREATE TABLE saved AS
            SELECT graph_query(embedding) AS query, graph_ball(embedding, 1e9) AS ball FROM queries
    """)
    for expression in ["embedding <-> query", "embedding <@ ball"]:
        assert 130 < buffers_read(db, f"SELECT {expression} FROM g, saved") < 260
    same = "g.embedding <-> query = g.embedding <-> q.embedding AND g.embedding <@ ball"
    assert scalar(db, f"SELECT every({same}) FROM g, saved, queries AS q")


def test_a_scan_does_not_keep_the_graphs_that_it_has_read(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", np.ones((300, 8, 4096)))
    # The subquery runs at the last row, while the scan's memory is still allocated.
    memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts"
    scan = f"SELECT embedding <-> embedding, CASE WHEN id = 299 THEN ({memory}) END FROM g"
    before = scalar(db, memory)
    *_, (_, during) = db.execute(scan)
    assert during - before < 4 << 20
