"""Reranking on several threads: the same answers, and no trouble from signals."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from indexed import check_search, create_indexed, distances_to, through_index, uses_index
from queries import failure, scalar, seconds_to_cancel

from harness import wait_until

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGUSR1]
QUERY = "(SELECT embedding FROM g WHERE id = 0)"
THREADED = (
    "SET graphhash.threads = 3; SET enable_seqscan = off; SET enable_sort = off; SET jit = off"
)
ENDLESS = """SELECT count(*) FROM g AS q, generate_series(1, 1e6) AS turn,
             LATERAL (SELECT turn FROM g ORDER BY g.embedding <-> q.embedding LIMIT 30) AS n"""
CANCEL = "pg_cancel_backend", "canceling statement due to user request"
TERMINATE = "pg_terminate_backend", "terminating connection due to administrator command"


def create_large_graphs(db, count=40, nodes=160):
    """Graphs with no quantized matrix and much the same signature, so reranking does the work."""
    create_indexed(db, np.random.default_rng(1).normal(size=(count, nodes, 64)), width=64)


def helper_threads(pid):
    """The /proc status of each thread of a backend but its main one."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [(task / "status").read_text() for task in tasks if task.name != str(pid)]


def is_computing(pid):
    return any("State:\tR" in status for status in helper_threads(pid))


def wait_for_threaded_search(db, pid):
    # Threads spin for a moment after a statement has ended, and an idle backend ignores a cancel.
    active = "SELECT state = 'active' FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: scalar(db, active, pid) and is_computing(pid), "the threads to start")


def test_the_thread_count_changes_no_answer_and_no_order_of_ties(db):
    db.execute("SET graphhash.threads = 1")
    create_large_graphs(db)
    db.execute("INSERT INTO g SELECT id + 100, embedding FROM g WHERE id < 10")
    answers = []
    for threads in (1, 8):
        db.execute(f"SET graphhash.threads = {threads}")
        answers.append([check_search(db, distance) for distance in distances_to(QUERY)])
        assert len(helper_threads(db.info.backend_pid)) == (0 if threads == 1 else threads)
    assert answers[0] == answers[1]


def test_no_session_gets_more_threads_than_the_cap(server, db):
    for cap, expected in [(0, max(8, len(os.sched_getaffinity(0)))), (2, 2), (20, 20)]:
        with server.connect(db.info.dbname) as session:
            session.execute(f"SET graphhash.max_threads = {cap}; SET graphhash.threads = 256")
            session.execute("SELECT nsa_agg(ARRAY[i], ARRAY[i]) FROM generate_series(1, 100) i")
            # A control group may allow fewer CPUs than the process sees.
            assert min(8, expected) <= len(helper_threads(session.info.backend_pid)) <= expected


def test_helper_threads_block_the_servers_signals(db):
    create_large_graphs(db)
    db.execute(THREADED)
    through_index(db, f"SELECT id FROM g ORDER BY embedding <-> {QUERY}")
    statuses = helper_threads(db.info.backend_pid)
    assert len(statuses) == 3
    for status in statuses:
        blocked = int(re.search(r"SigBlk:\s*(\w+)", status)[1], 16)
        assert all(blocked >> (number - 1) & 1 for number in SIGNALS)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_timeout_stops_a_long_rerank_and_the_next_search_is_right(db, threads):
    # These share one signature, so they are reranked together, and each pair takes seconds.
    rng = np.random.default_rng(2)
    graph = rng.normal(size=(4000, 2))
    create_indexed(db, [rng.permuted(graph, axis=0) for _ in range(4)], width=2)
    db.execute(f"{THREADED}; SET graphhash.threads = {threads}; SET work_mem = '1GB'")
    search = f"SELECT id FROM g ORDER BY embedding <-> {QUERY}"
    assert uses_index(db, search)
    assert seconds_to_cancel(db, search) < 2
    assert len(helper_threads(db.info.backend_pid)) == (0 if threads == 1 else threads)
    wait_until(lambda: not is_computing(db.info.backend_pid), "the threads to go idle", timeout=2)
    check_search(db, "embedding <-> '[[1,2]]'")


def test_cancel_terminate_and_reload_during_threaded_searches(new_cluster):
    cluster = new_cluster(wrapper=["env", "RUST_BACKTRACE=1"])
    with cluster.create_database("d") as db, ThreadPoolExecutor() as pool:
        create_large_graphs(db)
        for _ in range(25):
            with cluster.connect("d") as session:
                session.execute(f"{THREADED}; SET statement_timeout = '60s'")
                pid = session.info.backend_pid
                for function, message in [CANCEL, CANCEL, TERMINATE]:
                    search = pool.submit(failure, session, ENDLESS)
                    wait_for_threaded_search(db, pid)
                    db.execute(f"SELECT pg_reload_conf(), {function}({pid})")
                    assert search.result().message_primary == message
                    assert search.result().message_detail is None
        others = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT count(*) FROM g %'"
        wait_until(lambda: scalar(db, others) == 0, "the sessions to exit")
        db.execute(THREADED)
        check_search(db, f"embedding <-> {QUERY}", limit=5)
    assert cluster.crashes() == []
    assert "panicked" not in cluster.log.read_text()
