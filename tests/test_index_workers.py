"""A parallel worker never runs a scan whose order it cannot compute."""

import pytest
from indexed import sequentially
from psycopg import sql

from harness.queries import plan_nodes, settings

# With no other way to read the partitions, an ordered scan of each goes into a Parallel Append.
EAGER = {
    "enable_seqscan": "off",
    "jit": "off",
    "cpu_index_tuple_cost": "10",
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "parallel_leader_participation": "off",
}
GRAPHS = {"nodematrix(1)": "ARRAY[n]", "labelgraph": "graph_from_smiles(repeat('C', 1 + n % 4))"}


@pytest.fixture(params=GRAPHS)
def partitioned(request, db):
    db.execute(f"""
        CREATE TABLE t (id integer, g {request.param}) PARTITION BY HASH (id);
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO t SELECT n, {GRAPHS[request.param]} FROM generate_series(1, 1000) AS n;
        CREATE INDEX ON t USING graphhash (g);
        CREATE TABLE queries AS SELECT * FROM t WHERE id < 3;
        ANALYZE""")
    return db


@pytest.mark.parametrize("hooks", ["on", "off"])
def test_a_distance_to_an_outer_row_is_left_to_the_leader(partitioned, hooks):
    db = partitioned
    statement = """SELECT q.id, near.* FROM queries AS q,
                   LATERAL (SELECT id, t.g <-> q.g FROM t ORDER BY 2) AS near"""
    expected = sequentially(db, statement)
    with settings(db, EAGER | {"graphhash.enable_hooks": hooks}):
        assert sorted(db.execute(statement)) == sorted(expected)
        assert any("Order By" in node for node in plan_nodes(db, sql.SQL(statement)))
