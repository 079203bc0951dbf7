"""The worker and its helper when things go wrong. They run on the host device."""

import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psycopg
import pytest
from gpus import (
    LONG_NSA,
    NEAREST,
    build_driver,
    check_large_nsa,
    check_nsa,
    complaints,
    connect,
    create_hard_search,
    device_of_search,
    force_index,
    has_ended,
    helper_pid,
    installation_with,
    readable_libraries,
    wait_for,
    worker_pid,
)
from indexed import check_search, create_indexed, last_scan, random_graphs, sequentially
from queries import failure, scalar, seconds_to_cancel

from harness import Cluster, Installation, wait_until
from harness.cluster import children
from harness.gpu import HOST_HELPER, PRELOAD, status, wait_until_ready

SMALL_NSA = "SELECT nsa('[[1],[2],[4]]', '[[1],[3],[4]]')"
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGUSR1]


@pytest.fixture(scope="module")
def host_installation():
    with installation_with(HOST_HELPER) as installation:
        yield installation


@pytest.fixture(scope="module")
def shared_cluster(host_installation):
    # Segments are then files, which a test can count.
    settings = PRELOAD | {"dynamic_shared_memory_type": "mmap"}
    with Cluster(host_installation, settings) as cluster:
        with cluster.create_database("d") as db:
            create_indexed(db, random_graphs(300, 1))
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Newly started, with an empty log. It must not crash."""
    shared_cluster.stop()
    shared_cluster.log.write_text("")
    inject(shared_cluster, "")
    shared_cluster.start()
    yield shared_cluster
    assert shared_cluster.crashes() == []
    assert not re.search("panicked|WARNING", shared_cluster.log.read_text())


@pytest.fixture
def session(cluster):
    """Opens connections with a given graphhash.gpu."""
    with ExitStack() as stack:
        yield lambda mode="require": stack.enter_context(connect(cluster, mode))


@pytest.fixture
def db(session):
    db = session()
    assert wait_until_ready(db) == "host"
    return db


@pytest.fixture
def long_job(session, db):
    """Starts an NSA that outlasts the test. Returns its backend's id and its future error."""
    pool, backends = ThreadPoolExecutor(40), []

    def start(statement=LONG_NSA, mode="require"):
        active, client = status(db)["jobs_active"], session(mode)
        backends.append(client)
        pid, error = client.info.backend_pid, pool.submit(failure, client, statement)
        wait_for(db, jobs_active=active + 1)
        return pid, error

    yield start
    for client in backends:
        if not client.closed:
            client.cancel_safe()
    pool.shutdown()


def inject(cluster, fault):
    (cluster.data / "gpu-fault").write_text(fault)


def segments(cluster):
    return set((cluster.data / "pg_dynshmem").iterdir())


def takes_under(seconds, work):
    start = time.monotonic()
    work()
    return time.monotonic() - start < seconds


def test_concurrent_clients_each_get_their_own_answers(cluster, session, db):
    before = segments(cluster)

    def work(seed):
        client = session()
        for turn in range(3):
            check_nsa(client, rows=60 + seed, seed=turn)
            assert device_of_search(client) == "host"

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(work, range(12)))
    assert status(db)["jobs_done"] >= 72
    assert status(db).items() >= {"jobs_failed": 0, "jobs_active": 0, "reason": None}.items()
    wait_until(lambda: segments(cluster) == before, "the segments to go")


def test_a_long_nsa_starves_nobody(db, long_job):
    jobs = [long_job()[1] for _ in range(2)]
    check_nsa(db)
    assert device_of_search(db) == "host"
    assert not any(job.done() for job in jobs)


def test_auto_leaves_a_crowded_queue_and_require_waits_in_it(cluster, session, db):
    helper = helper_pid(db)
    os.kill(helper, signal.SIGSTOP)
    with ThreadPoolExecutor(33) as pool:
        waiting = [
            pool.submit(scalar, client, SMALL_NSA) for client in [session() for _ in range(33)]
        ]
        wait_for(db, jobs_active=33)
        check_large_nsa(session("auto"))
        os.kill(helper, signal.SIGCONT)
        assert [job.result() for job in waiting] == [pytest.approx(1 / 9)] * 33
    assert complaints(cluster) == ["the GPU's queue is full"]


def test_clients_that_go_leave_no_slot_and_no_segment(cluster, db, long_job):
    before, worker = segments(cluster), worker_pid(db)
    for function, sqlstate in [("pg_cancel_backend", "57014"), ("pg_terminate_backend", "57P01")]:
        pid, error = long_job()
        db.execute(f"SELECT {function}({pid})")
        assert error.result(timeout=1).sqlstate == sqlstate
    assert seconds_to_cancel(db, LONG_NSA) < 1.2

    # The client's process dies, which the server learns only from the socket.
    client = cluster.connect("d", options="-c client_connection_check_interval=50")
    wait_for(db, jobs_active=0)
    client.pgconn.send_query(LONG_NSA.encode())
    wait_for(db, jobs_active=1)
    client.close()

    wait_for(db, jobs_active=0)
    wait_until(lambda: segments(cluster) == before, "the segments to go")
    check_nsa(db)
    assert worker_pid(db) == worker


def test_a_storm_of_signals_gives_right_answers_or_their_own_errors(cluster, db):
    before, helper, is_over = segments(cluster), helper_pid(db), threading.Event()
    force_index(db)
    search = f"SELECT {NEAREST} FROM g ORDER BY 1 LIMIT 5"
    expected = sequentially(db, search)

    def work(_):
        answers = 0
        while not is_over.is_set():
            # A cancel or a termination, which may also come while connecting.
            with suppress(psycopg.OperationalError), connect(cluster, "require") as client:
                force_index(client)
                while not is_over.is_set():
                    assert client.execute(search).fetchall() == expected
                    assert scalar(client, SMALL_NSA) == pytest.approx(1 / 9)
                    answers += 1
        return answers

    rng = random.Random(0)
    victim = """SELECT pg_reload_conf(), {}(pid) FROM pg_stat_activity
                WHERE datname = 'd' AND pid <> pg_backend_pid() AND wait_event_type = 'Extension'
                LIMIT 1"""
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(work, range(4))
        try:
            for _ in range(100):
                time.sleep(rng.uniform(0, 0.03))
                statement = victim.format(rng.choice(["pg_cancel_backend", "pg_terminate_backend"]))
                wait_until(lambda s=statement: db.execute(s).rowcount, "a client to wait")
        finally:
            is_over.set()
        assert sum(answers) > 0
    wait_for(db, jobs_active=0, jobs_failed=0)
    wait_until(lambda: segments(cluster) == before, "the segments to go")
    assert helper_pid(db) == helper
    # One that exits just before its signal is warned of.
    cluster.log.write_text(re.sub("WARNING:  PID.*", "", cluster.log.read_text()))


def test_a_cancel_caught_in_a_transaction_frees_the_slot_at_once(db):
    with db.transaction():
        db.execute("SET LOCAL statement_timeout = '1s'")
        body = LONG_NSA.replace("SELECT", "PERFORM")
        db.execute(f"DO $$ BEGIN {body}; EXCEPTION WHEN query_canceled THEN NULL; END $$")
        db.execute("RESET statement_timeout")
        assert status(db)["jobs_active"] == 0
        check_nsa(db)


def test_a_terminated_worker_takes_its_helper_along_and_comes_back(cluster, session, db, long_job):
    worker, helper = worker_pid(db), helper_pid(db)
    _, error = long_job()
    db.execute("SELECT pg_cancel_backend(%s), pg_reload_conf()", [worker])
    check_nsa(db)
    assert (worker_pid(db), helper_pid(db)) == (worker, helper)

    db.execute("SELECT pg_terminate_backend(%s)", [worker])
    assert error.result().message_primary.endswith("the GPU worker is not running")
    assert error.result().sqlstate == "55000"
    wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper to be reaped", timeout=5)
    wait_for(db, state="ready", jobs_active=0)
    assert worker_pid(db) != worker
    check_nsa(db)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGABRT], ids=["killed", "crashed"])
def test_a_dead_helper_is_replaced_and_auto_finishes_on_the_cpu(
    cluster, session, db, long_job, end
):
    worker, helper = worker_pid(db), helper_pid(db)
    _, error = long_job()
    with ThreadPoolExecutor() as pool:
        fallback = pool.submit(check_large_nsa, session("auto"))
        wait_for(db, jobs_active=2)
        os.kill(helper, end)
        fallback.result()
    assert error.result().sqlstate == "58000"
    wait_for(db, state="ready", jobs_failed=2, jobs_active=0)
    assert worker_pid(db) == worker
    assert helper_pid(db) != helper
    check_nsa(db)
    [complaint] = complaints(cluster)
    assert complaint.startswith(f"the helper process ended with signal: {end}")


def test_a_hung_helper_blocks_nothing_and_is_replaced(cluster, session, db, long_job):
    helper = helper_pid(db)
    _, error = long_job()
    os.kill(helper, signal.SIGSTOP)
    assert seconds_to_cancel(db, SMALL_NSA) < 1.2
    db.execute("CREATE DATABASE x")
    assert takes_under(5, lambda: db.execute("DROP DATABASE x"))
    assert error.result().message_primary.endswith("the helper process did not answer")
    assert has_ended(helper)
    wait_for(db, state="ready")
    check_nsa(db)


def test_a_device_error_restarts_only_the_helper(cluster, session, db):
    worker, helper = worker_pid(db), helper_pid(db)
    inject(cluster, "error")
    error = failure(db, SMALL_NSA)
    assert error.message_primary == "could not use the GPU: injected: error"
    assert error.sqlstate == "58000"
    check_large_nsa(session("auto"))
    inject(cluster, "")
    wait_for(db, state="ready")
    check_nsa(db)
    assert worker_pid(db) == worker
    assert helper_pid(db) != helper


def test_a_helper_that_cannot_start_is_logged_once_and_tried_again(cluster, session, db):
    inject(cluster, "no start")
    cluster.restart()
    db = session()
    wait_for(db, state="restarting", reason="injected: no start", device=None)
    time.sleep(1.5)
    check_large_nsa(session("auto"))
    inject(cluster, "")
    wait_for(db, state="ready")
    assert complaints(cluster) == ["injected: no start"]


def test_no_device_memory_falls_back_and_is_logged_once(cluster, session, db):
    helper = helper_pid(db)
    inject(cluster, "no memory")
    for _ in range(2):
        check_large_nsa(session("auto"))
    force_index(db)
    assert failure(db, f"SELECT id FROM g ORDER BY {NEAREST}").sqlstate == "53200"
    assert complaints(cluster) == ["injected: no memory"]
    assert status(db).items() >= {"state": "ready", "jobs_failed": 3, "jobs_done": 0}.items()
    assert helper_pid(db) == helper


def test_a_search_goes_on_with_the_cpu_when_the_device_fails(cluster, session, db):
    auto = session("auto")
    with auto.transaction(force_rollback=True):
        distance = create_hard_search(auto)
        inject(cluster, "no memory")
        check_search(auto, distance, limit=3, table="hard")
        assert last_scan(auto)["device"] == "cpu"
    assert status(db)["jobs_failed"] == 1


def test_a_cursor_whose_device_fails_between_batches_keeps_every_row(cluster, session, db):
    auto = session("auto")
    with auto.transaction(force_rollback=True), auto.cursor("rows") as cursor:
        # The last 250 are first looked at when only some of the others have been returned.
        distance = create_hard_search(auto, [*np.linspace(0, 0.9, 250), *[1.05] * 250])
        statement = f"SELECT id, {distance} FROM hard ORDER BY 2"
        expected = sequentially(auto, statement)
        force_index(auto)
        found = cursor.execute(statement).fetchmany(3)
        batches = status(db)["jobs_done"]
        assert batches > 0
        inject(cluster, "error")
        found += cursor.fetchall()
    assert found == expected
    assert status(db).items() >= {"jobs_done": batches, "jobs_failed": 1}.items()
    assert complaints(cluster) == ["injected: error"]


def test_no_shared_memory_falls_back(cluster, session, db):
    auto, folder = session("auto"), cluster.data / "pg_dynshmem"
    folder.chmod(0o500)
    try:
        with auto.transaction():
            check_large_nsa(auto)
            # The error was rolled back in a subtransaction, which has ended.
            assert scalar(auto, "SELECT count(*) FROM g") == 300
        assert failure(db, SMALL_NSA).sqlstate == "53200"
    finally:
        folder.chmod(0o700)
    [complaint] = complaints(cluster)
    assert "shared memory segment" in complaint
    auto.execute("SET graphhash.gpu = require")
    assert seconds_to_cancel(auto, LONG_NSA) < 1.2


def test_a_bound_that_is_too_high_is_an_error_and_not_a_wrong_order(cluster, db):
    inject(cluster, "wrong answers")
    force_index(db)
    error = failure(db, f"SELECT id FROM g ORDER BY {NEAREST} LIMIT 5")
    assert error.message_primary.startswith("the GPU gave a bound of")


@pytest.mark.parametrize("helper_is", ["idle", "busy", "hung"])
def test_drop_database_and_shutdown_are_prompt(cluster, db, long_job, helper_is):
    worker, helper = worker_pid(db), helper_pid(db)
    if helper_is != "idle":
        long_job()
    db.execute("CREATE DATABASE x")
    assert takes_under(5, lambda: db.execute("DROP DATABASE x"))
    if helper_is == "hung":
        os.kill(helper, signal.SIGSTOP)
    assert takes_under(5, cluster.stop)
    assert has_ended(worker)
    assert has_ended(helper)


@pytest.mark.parametrize("how", ["immediate stop", "killed postmaster", "killed backend"])
def test_a_crash_leaves_no_process_and_all_works_after_it(cluster, session, db, long_job, how):
    worker, helper = worker_pid(db), helper_pid(db)
    backend, error = long_job()
    everyone = [*children(cluster.pid), helper]
    if how == "killed backend":
        os.kill(backend, signal.SIGKILL)
    elif how == "killed postmaster":
        os.kill(cluster.pid, signal.SIGKILL)
    else:
        cluster.stop("immediate")
    error.result()
    wait_until(lambda: has_ended(worker) and has_ended(helper), "both to end", timeout=5)
    if how == "killed backend":
        wait_until(lambda: cluster.log.read_text().count("worker is ready") == 2, "recovery")
    else:
        db.close()
        wait_until(lambda: all(map(has_ended, everyone)), "the server to end")
        cluster.restart()

    db = session()
    assert wait_until_ready(db) == device_of_search(db) == "host"
    assert status(db)["jobs_active"] == 0
    cluster.log.write_text("")


def test_a_standby_has_a_worker_of_its_own(cluster, db):
    with Cluster(cluster.installation, primary=cluster) as standby:
        with connect(standby, "require") as replica:
            assert wait_until_ready(replica) == device_of_search(replica) == "host"
            check_nsa(replica)
            db.execute("CREATE DATABASE x")
            db.execute("DROP DATABASE x")
            standby.catch_up()
            assert scalar(replica, "SELECT pg_promote()")
            check_nsa(replica)
        assert standby.crashes() == []
    assert status(db)["jobs_done"] == 0


def test_the_helper_shares_memory_with_the_worker_alone(db):
    def shared(pid):
        maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
        return {line.split(maxsplit=5)[5] for line in maps if line.split()[1] == "rw-s"}

    check_nsa(db)
    [window] = shared(helper_pid(db))
    assert window in shared(worker_pid(db)) - shared(db.info.backend_pid)


def test_an_ordinary_user_may_use_the_gpu_but_not_stop_the_worker(db):
    worker = worker_pid(db)
    with db.transaction(force_rollback=True):
        db.execute("CREATE ROLE someone; SET ROLE someone")
        check_nsa(db)
        assert status(db)["jobs_done"] == 1
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.execute("SELECT pg_terminate_backend(%s)", [worker])


def check_cpu_answers(cluster, state, reason):
    with connect(cluster, "auto") as auto, connect(cluster, "require") as require:
        wait_for(auto, state=state)
        assert re.search(reason, status(auto)["reason"])
        for _ in range(2):
            check_large_nsa(auto)
        assert device_of_search(auto) == "cpu"
        force_index(require)
        for statement in (SMALL_NSA, f"SELECT id FROM g ORDER BY {NEAREST}"):
            error = failure(require, statement)
            assert error.sqlstate == "55000"
            assert re.search(reason, error.message_primary)
        assert complaints(cluster) == [status(auto)["reason"]]
    assert cluster.crashes() == []
    cluster.log.write_text("")


@pytest.mark.parametrize(("kernel", "name"), [("assignments", "assignment"), ("nsa", "NSA")])
def test_a_device_that_fails_its_self_test_is_not_used(cluster, kernel, name):
    cluster.stop()
    inject(cluster, f"inexact {kernel}")
    cluster.start()
    check_cpu_answers(cluster, "unavailable", f"failed its self-test: the {name} kernel gave")


@pytest.mark.parametrize(
    ("driver", "reason"),
    [
        ({"major": 11}, "is for CUDA 11, and 12 or later is needed"),
        pytest.param({"takes_code": False}, "cannot load code for sm_86", marks=pytest.mark.nvrtc),
    ],
)
def test_a_driver_that_cannot_run_the_kernels_is_given_up_once(driver, reason):
    with Installation() as installation:
        build_driver(installation.root, **driver)
        wrapper = ["env", f"LD_LIBRARY_PATH={readable_libraries(installation)}"]
        with Cluster(installation, PRELOAD, wrapper=wrapper) as cluster:
            with cluster.create_database("d") as db:
                create_indexed(db, random_graphs(300, 1))
            check_cpu_answers(cluster, "unavailable", reason)


@pytest.mark.nvrtc
def test_the_installed_helper_with_no_worker_no_driver_no_device_and_a_device(new_cluster):
    cluster = new_cluster(wrapper=["env", "CUDA_VISIBLE_DEVICES="])
    with cluster.create_database("d") as db:
        create_indexed(db, random_graphs(300, 1))
    check_cpu_answers(cluster, "stopped", "not in shared_preload_libraries")

    cluster.settings |= PRELOAD
    cluster.restart()
    # The second is for a machine that has a driver.
    check_cpu_answers(cluster, "unavailable", "driver .* not installed|no CUDA device")

    libraries = f"LD_LIBRARY_PATH={readable_libraries(cluster.installation)}"
    build_driver(cluster.installation.root)
    cluster.wrapper = ["env", "CUDA_VISIBLE_DEVICES=", libraries]
    cluster.restart()
    with cluster.connect("d") as db:
        wait_for(db, state="unavailable")
        worker = worker_pid(db)
        time.sleep(1.5)
        assert (worker_pid(db), children(worker)) == (worker, [])
    check_cpu_answers(cluster, "unavailable", "there is no CUDA device")

    cluster.wrapper = ["env", "-u", "CUDA_VISIBLE_DEVICES", libraries]
    cluster.restart()
    with connect(cluster, "require") as db:
        assert wait_until_ready(db) == device_of_search(db) == "cuda: emulator"
        # The stand-in has 128 MB, so this fails unless the memory of cancelled jobs is freed.
        wide = "SELECT nsa_agg(array_fill(i, '{1000}'), ARRAY[i]) FROM generate_series(1, %s) AS i"
        assert failure(db, wide, 17_000).sqlstate == "53200"
        with connect(cluster, "require") as client, ThreadPoolExecutor() as pool:
            for _ in range(2):
                error = pool.submit(failure, client, wide, 9000)
                wait_for(db, jobs_active=1)
                check_nsa(db)
                client.cancel_safe()
                assert error.result().sqlstate == "57014"

        threads = list(Path(f"/proc/{helper_pid(db)}/task").iterdir())
        assert len(threads) == 2
        for thread in threads:
            blocked = int(re.search(r"SigBlk:\s*(\w+)", (thread / "status").read_text())[1], 16)
            assert all(blocked >> (number - 1) & 1 for number in SIGNALS)
        assert len(list(Path(f"/proc/{worker_pid(db)}/task").iterdir())) == 1
