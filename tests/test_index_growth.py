"""An index stays small and quick as rows come and go. Effort is counted in buffers and rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from indexed import (
    check_index,
    create_indexed,
    index_info,
    last_scan,
    random_graphs,
    random_query,
    through_index,
)
from queries import failure, scalar

from graphhash import load
from harness import wait_until


def search_effort(db, table, scale):
    """The signatures and the heap rows that twenty searches read."""
    effort = np.zeros(2)
    for seed in range(20):
        query = random_query(seed + 100, scale=scale)
        through_index(db, f"SELECT id FROM {table} ORDER BY embedding <-> {query} LIMIT 10")
        counters = last_scan(db)
        effort += counters["signatures_read"], counters["heap_rows_fetched"]
    return effort


def index_buffers(db, statement):
    """How many times a statement touches a buffer of `g_index`."""
    fetched = "SELECT pg_stat_get_xact_blocks_fetched('g_index'::regclass)"
    with db.transaction():
        before = scalar(db, fetched)
        db.execute(statement)
        return scalar(db, fetched) - before


def test_an_index_grown_from_empty_searches_nearly_as_well_as_one_built_afterwards(db):
    create_indexed(db, [], table="grown")
    for scale in (1, 1e6):
        graphs = random_graphs(10_000, seed=1, scale=scale)
        db.execute("TRUNCATE grown; DROP TABLE IF EXISTS built")
        load(db, "grown", graphs)
        create_indexed(db, graphs, table="built")
        grown, built = search_effort(db, "grown", scale), search_effort(db, "built", scale)
        assert all(grown < [3, 1.5] * built)
        assert grown[0] < 20 * len(graphs) / 2
        assert check_index(db, "grown", scale=scale) == len(graphs)


def test_an_insert_after_a_vacuum_costs_no_more_in_a_larger_index(db):
    costs = []
    for rows in (2000, 20_000):
        db.execute("DROP TABLE IF EXISTS g, large")
        create_indexed(db, random_graphs(rows, seed=2, nodes=(3, 3)))
        db.execute("DELETE FROM g WHERE id % 10 = 0")
        db.execute("VACUUM g")
        db.execute("CREATE TABLE large (LIKE g)")
        load(db, "large", random_graphs(200, seed=3, nodes=(200, 200)), first_id=rows)
        costs.append(index_buffers(db, "INSERT INTO g TABLE large") / 200)
    assert costs[1] < 1.5 * costs[0] < 45


def test_rounds_of_delete_vacuum_and_reload_leave_the_size_level(db):
    create_indexed(db, random_graphs(4000, seed=0))
    sizes = []
    for turn in range(1, 11):
        db.execute("DELETE FROM g WHERE id IN (SELECT id FROM g ORDER BY id LIMIT 2000)")
        db.execute("VACUUM g")
        load(db, "g", random_graphs(2000, seed=turn), first_id=2000 + 2000 * turn)
        sizes.append(index_info(db)["bytes"])
    assert sizes[-1] < 1.2 * sizes[1]
    assert check_index(db) == index_info(db)["entries"] == 4000


@pytest.fixture
def mostly_deleted(db):
    create_indexed(db, random_graphs(20_000, seed=4))
    db.execute("DELETE FROM g WHERE id % 10 <> 0")


@pytest.mark.usefixtures("mostly_deleted")
def test_a_vacuum_of_most_rows_touches_each_page_a_few_times(db):
    pages = index_info(db)["bytes"] // 8192
    touched = """SELECT idx_blks_hit + idx_blks_read, n_tup_del, vacuum_count
                 FROM pg_statio_user_indexes JOIN pg_stat_user_tables USING (relid)
                 WHERE indexrelname = 'g_index'"""
    before = published(db, touched, (18_000, 0))
    db.execute("VACUUM g")
    db.execute("DELETE FROM g WHERE id = 0")
    assert pages <= published(db, touched, (18_001, 1)) - before < 20 * pages
    assert scalar(db, "SELECT reltuples FROM pg_class WHERE relname = 'g_index'") == 2000


def published(db, statement, marks):
    """The first column of some statistics, once the others show that they are up to date."""
    wait_until(lambda: db.execute(statement).fetchone()[1:] == marks, "statistics")
    return db.execute(statement).fetchone()[0]


def test_a_parallel_vacuum_removes_dead_rows_from_each_index(db):
    create_indexed(db, random_graphs(3000, seed=5))
    db.execute("CREATE INDEX twin ON g USING graphhash (embedding)")
    db.execute("DELETE FROM g WHERE id % 3 = 0; SET min_parallel_index_scan_size = 0")
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute("VACUUM (PARALLEL 2, VERBOSE) g")
    assert any("launched 2 parallel vacuum workers" in notice for notice in notices)
    assert index_info(db)["entries"] == index_info(db, "twin")["entries"] == check_index(db) == 2000


def test_a_vacuum_cancelled_within_the_index_leaves_it_right(db, server, mostly_deleted):
    db.execute("ALTER TABLE g DROP CONSTRAINT g_pkey")
    with server.connect(db.info.dbname) as vacuumer, ThreadPoolExecutor() as pool:
        vacuumer.execute("SET vacuum_cost_delay = 1; SET vacuum_cost_limit = 1")
        vacuum = pool.submit(failure, vacuumer, "VACUUM g")
        wait_until(lambda: index_info(db)["entries"] < 20_000, "the vacuum to reach the index")
        vacuumer.cancel()
        assert vacuum.result().sqlstate == "57014"
    assert index_info(db)["entries"] > 2000
    assert check_index(db) == scalar(db, "SELECT graphhash_check('g_index')") == 2000
    db.execute("VACUUM g")
    assert index_info(db)["entries"] == 2000
