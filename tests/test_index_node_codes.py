"""Node codes: graphs made of a few hundred recurring nodes, as a model's are."""

import numpy as np
import pytest
from indexed import (
    check_search,
    create_indexed,
    distances_to,
    index_info,
    last_scan,
    literal,
    through_index,
)
from queries import failure, scalar

from graphhash import load

WIDTH = 16
NODES = np.random.default_rng(0).exponential(size=(300, WIDTH))


def recurring_graphs(count, seed, nodes=(10, 20), noise=1e-3):
    """Their columns sort much alike, so that signatures can tell little."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(*nodes, count, endpoint=True)
    graphs = (rng.choice(NODES, size) for size in sizes)
    return [np.float32(graph + rng.normal(0, noise, graph.shape)) for graph in graphs]


@pytest.mark.parametrize("grown", [False, True], ids=["built", "grown"])
def test_node_codes_keep_most_rows_from_their_quantized_matrices_and_the_table(db, grown):
    graphs = recurring_graphs(6000, seed=1)
    create_indexed(db, [] if grown else graphs, WIDTH)
    if grown:
        load(db, "g", graphs)
    assert scalar(db, "SELECT graphhash_check('g_index')") == 6000
    query = literal(recurring_graphs(1, seed=2)[0])
    for distance in distances_to(query):
        check_search(db, distance, limit=10)
    through_index(db, f"SELECT id FROM g ORDER BY embedding <-> {query} LIMIT 10")
    work = last_scan(db)
    assert work["copies_read"] < work["signatures_read"] / 3
    assert work["heap_rows_fetched"] < work["copies_read"] / 3


def test_every_row_comes_in_order_from_buckets_that_are_read_again_and_again(db):
    create_indexed(db, [None, *recurring_graphs(3000, seed=3, nodes=(1, 8), noise=0.05)], WIDTH)
    query = literal(recurring_graphs(1, seed=4, nodes=(4, 4))[0])
    for distance in distances_to(query):
        assert len(check_search(db, distance)) == 3001
        check_search(db, distance, where=f"embedding <@ graph_ball({query}, 60)")


@pytest.mark.parametrize("nodes", [31, 32, 33, 127, 128])
def test_sizes_at_the_edges_of_a_table_and_of_having_node_codes(db, nodes):
    create_indexed(db, recurring_graphs(80, seed=5, nodes=(nodes - 2, nodes + 2)), WIDTH)
    assert scalar(db, "SELECT graphhash_check('g_index')") == 80
    for distance in distances_to(literal(recurring_graphs(1, seed=6, nodes=(nodes, nodes))[0])):
        check_search(db, distance)


def test_writers_take_turns_at_adding_centroids(db, server):
    create_indexed(db, [], WIDTH)
    with server.connect(db.info.dbname) as other:
        for turn in range(20):
            graphs = recurring_graphs(50, seed=turn, noise=0.3)
            load([db, other][turn % 2], "g", graphs, first_id=50 * turn)
    assert index_info(db)["centre_pages"] > 2
    assert scalar(db, "SELECT graphhash_check('g_index')") == 1000


def test_centroids_added_to_a_copy_that_is_rolled_back_are_forgotten(new_cluster, installation):
    cluster = new_cluster()
    with cluster.create_database("moved") as db, cluster.connect("moved") as other:
        db.execute(f"CREATE TABLESPACE elsewhere LOCATION '{installation.private_folder()}'")
        create_indexed(db, recurring_graphs(200, seed=7, noise=0.3), WIDTH)
        graphs = recurring_graphs(100, seed=8, noise=0.3)
        with db.transaction(force_rollback=True):
            db.execute("ALTER INDEX g_index SET TABLESPACE elsewhere")
            load(db, "g", graphs, first_id=200)
        load(other, "g", recurring_graphs(600, seed=9, noise=0.3), first_id=300)
        load(db, "g", graphs, first_id=200)
        assert scalar(db, "SELECT graphhash_check('g_index')") == 900


def test_check_catches_node_codes_that_are_not_their_rows(db):
    # The same signature and quantized matrix, from a value changed too little for either to show.
    define = """CREATE OR REPLACE FUNCTION f(bigint) RETURNS nodematrix IMMUTABLE LANGUAGE sql
                RETURN CASE WHEN $1 = 2000 THEN '[[1,{}]]'::nodematrix ELSE '[[1,0.3]]' END"""
    db.execute("CREATE TABLE g AS SELECT generate_series(1, 2000)::bigint AS id")
    db.execute(define.format(0.3))
    db.execute("CREATE INDEX g_index ON g USING graphhash ((f(id)::nodematrix(2)))")
    db.execute(define.format(0.300001))
    db.execute("ALTER INDEX g_index RESET (hash)")  # so that the session forgets the inlined body
    assert (
        "the entry's codes are wrong"
        in failure(db, "SELECT graphhash_check('g_index')").message_primary
    )
