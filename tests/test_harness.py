"""The other tests are worth only as much as the servers that they run on."""

import os
import signal

import pytest

from harness import wait_until


def test_a_server_has_no_tcp_port(db):
    assert db.execute("SHOW listen_addresses").fetchone() == ("",)


def test_a_killed_backend_is_noticed_as_a_crash(new_cluster):
    cluster = new_cluster()
    assert cluster.crashes() == []
    with cluster.connect() as connection:
        os.kill(connection.info.backend_pid, signal.SIGKILL)
        wait_until(cluster.crashes, "the crash to be logged", timeout=10)


def test_a_standby_follows_its_primary_across_a_restart(new_cluster):
    primary = new_cluster({"work_mem": "5MB"})
    standby = new_cluster({"wal_retrieve_retry_interval": "100ms"}, primary=primary)
    primary.restart("immediate")
    primary.run("psql", "-c", "CREATE TABLE t AS SELECT 7")
    standby.catch_up()
    assert standby.run("psql", "-At", "-c", "TABLE t", "-c", "SHOW work_mem") == "7\n5MB\n"


def test_a_script_runs_under_its_wrapper_and_its_errors_are_raised(new_cluster):
    cluster = new_cluster()
    script = "CREATE TABLE t (mark text);\nCOPY t FROM PROGRAM 'printenv MARK';"
    cluster.run_alone(script, "postgres", wrapper=["env", "MARK=wrapped"])
    assert cluster.run("psql", "-At", "-c", "TABLE t") == "wrapped\n"
    with pytest.raises(RuntimeError, match="division by zero"):
        cluster.run_alone("SELECT 1 / 0", "postgres")
