"""A parallel worker never runs a scan whose order it cannot compute."""

import subprocess
from pathlib import Path

import pytest
from indexed import sequentially
from psycopg import sql

from harness.installation import PROJECT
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


@pytest.fixture(scope="module")
def rival_hook(installation):
    ask = [installation.pg_config, "--includedir-server"]
    headers = subprocess.check_output(ask, text=True).strip()
    source, library = Path(__file__).with_name("rival_hook.c"), installation.root / "rival_hook.so"
    flags = ["-shared", "-fPIC", "-I", headers, "-idirafter", PROJECT / "scripts/include"]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    library.chmod(0o755)
    return str(library)


def check_lateral_search(db):
    statement = """SELECT q.id, near.* FROM queries AS q,
                   LATERAL (SELECT id, t.g <-> q.g FROM t ORDER BY 2) AS near"""
    expected = sequentially(db, statement)
    with settings(db, EAGER):
        assert sorted(db.execute(statement)) == sorted(expected)
        assert any("Order By" in node for node in plan_nodes(db, sql.SQL(statement)))


@pytest.mark.parametrize("hooks", ["on", "off"])
def test_a_distance_to_an_outer_row_is_left_to_the_leader(partitioned, hooks):
    partitioned.execute(f"SET graphhash.enable_hooks = {hooks}")
    check_lateral_search(partitioned)


def test_so_it_is_if_another_extension_makes_the_paths_anew(partitioned, rival_hook):
    partitioned.execute(sql.SQL("LOAD {}").format(rival_hook))
    check_lateral_search(partitioned)
