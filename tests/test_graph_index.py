"""The index of labelgraph: containment both ways, and isomorphism."""

import pytest
from graphs import (
    SCANS,
    check_condition,
    clique,
    create_indexed,
    create_table,
    cycle,
    graph,
    insert,
    molecules,
    path,
    random_graphs,
)
from indexed import index_info, last_scan, uses_index
from psycopg import sql
from queries import failure, scalar, seconds_to_cancel

from harness.queries import plan_nodes, settings

GROUPS = ["c1ccncc1", "S(=O)(=O)N", "C(=O)N1CCOCC1", "C(F)(F)F", "C1CC1", "C#N", "O.O.O.O", "I"]


def check_all(db, queries, table="t"):
    """Returns the hits of every operator, for every query."""
    conditions = [f"g {operator} %s::labelgraph" for operator in ("@>", "<@", "~=")]
    found = [check_condition(db, c, query, table=table) for query in queries for c in conditions]
    db.execute("SELECT graphhash_check(%s)", [f"{table}_index"])
    return sum(map(len, found))


def test_molecules_are_found_as_a_scan_finds_them(db):
    smiles = molecules(5000)
    create_indexed(db, [*smiles, *GROUPS, None])
    assert check_all(db, [*GROUPS, *smiles[:5]]) > 2000
    assert check_condition(db, "g @> 'c1ccncc1' AND g @> 'C#N' AND id %% 2 = 0")
    assert check_condition(db, "g @> 'CC' AND g <@ 'CC1CC1'") == [5004]
    assert check_condition(db, "'C#N' <@ g") == check_condition(db, "g @> 'C#N'")


def test_any_graphs_are_found_in_an_index_grown_from_nothing(db):
    create_indexed(db, [])
    graphs = [*random_graphs(3000, 0, most_nodes=8), None, clique(300), path(65_535), cycle(9000)]
    insert(db, graphs)
    queries = [*random_graphs(25, 1, most_nodes=4), *graphs[:10], clique(5), path(8000), cycle(3)]
    assert check_all(db, queries) > 3000
    assert index_info(db, "t_index")["buckets"] > 10

    db.execute("DELETE FROM t WHERE id % 3 > 0")
    db.execute("UPDATE t SET g = 'CC' WHERE id % 30 = 0")
    assert check_all(db, queries[:8]) > 100
    db.execute("VACUUM t")
    insert(db, random_graphs(1000, 2), first=5000)
    assert check_all(db, queries) > 1000


def test_a_bitmap_combines_with_others(db):
    create_indexed(db, molecules(3000))
    assert check_condition(db, "g @> 'Br' AND g @> 'F'")
    for condition in ["g @> 'Br' OR g @> 'C#N'", "g @> ANY ('{Br,C#N}')"]:
        statement = f"SELECT count(*) FROM t WHERE {condition}"
        with settings(db, SCANS["bitmap"]):
            assert uses_index(db, statement)
            expected = "SELECT count(*) FILTER (WHERE g @> 'Br' OR g @> 'C#N') FROM t"
            assert scalar(db, statement) == scalar(db, expected) > 0


def test_a_join_searches_for_each_pattern(db):
    create_indexed(db, molecules(3000))
    create_table(db, [*GROUPS, None], "patterns")
    statement = """SELECT p.id, (SELECT count(*) FROM t WHERE t.g @> p.g) FROM patterns AS p
                   ORDER BY p.id"""
    expected = [len(check_condition(db, "g @> %s::labelgraph", group)) for group in GROUPS]
    with settings(db, SCANS["plain"]):
        assert uses_index(db, statement)
        assert [count for _, count in db.execute(statement)] == [*expected, 0]


def test_an_index_may_be_partial_and_on_an_expression(db):
    db.execute("CREATE TABLE t (id bigint, g text)")
    insert(db, molecules(2000))
    db.execute("CREATE INDEX ON t USING graphhash (graph_from_smiles(g)) WHERE id > 500")
    assert check_condition(db, "graph_from_smiles(g) @> 'C#N' AND id > 500")


def test_a_rare_fragment_reads_little_and_nothing_of_the_table(db):
    create_indexed(db, molecules(20_000))
    hits = scalar(db, "SELECT count(*) FROM t WHERE g @> 'c1ccc2c(c1)oc1ccccc12'")
    work = last_scan(db)
    assert 0 < hits <= work["copies_read"] < 3 * hits
    assert work["signatures_read"] < 10_000 and work["heap_rows_fetched"] == 0


def test_the_planner_estimates_nine_queries_in_ten_within_a_factor_of_ten(db):
    create_indexed(db, molecules(20_000))
    queries = [*GROUPS, "c1cscn1", "c1ccc2ncccc2c1", "NC(=O)N", "c1nnco1", "BrCBr", "C1CCCCCCC1"]
    good = 0
    for query in queries:
        statement = sql.SQL("SELECT * FROM t WHERE g @> {}").format(query)
        hits, estimate = db.execute(statement).rowcount, plan_nodes(db, statement)[0]["Plan Rows"]
        good += 0.1 <= estimate / max(hits, 1) <= 10
    assert good >= 0.9 * len(queries)


def test_options_are_refused(db):
    create_table(db, [])
    error = failure(db, "CREATE INDEX ON t USING graphhash (g) WITH (hash = fourier)")
    assert (error.sqlstate, error.message_hint) == ("22023", "Remove the WITH clause.")


@pytest.mark.parametrize("scan", SCANS.values(), ids=SCANS)
def test_a_hopeless_row_does_not_hold_up_a_cancel(db, scan):
    edges = [(a, b) for a in range(120) for b in range(a) if a % 12 != b % 12]
    create_indexed(db, [graph(120, edges)])
    for name, value in scan.items():
        db.execute(f"SET {name} = {value}")
    assert seconds_to_cancel(db, f"SELECT * FROM t WHERE g @> '{clique(13)}'") < 1.2


def test_the_index_is_right_on_a_standby_and_after_a_crash(new_cluster):
    primary, smiles = new_cluster(), molecules(3000)
    with primary.create_database("graphs") as db:
        create_indexed(db, smiles[:500])
        standby = new_cluster(primary=primary)
        insert(db, [*smiles[500:], clique(200)], first=500)
        db.execute("DELETE FROM t WHERE id % 5 = 0")
        db.execute("VACUUM t")
        insert(db, smiles[:300], first=4000)
        hits = check_all(db, GROUPS)
        standby.catch_up()
        primary.kill()
    primary.start()
    for cluster in (primary, standby):
        with cluster.connect("graphs") as db:
            assert check_all(db, GROUPS) == hits > 0
