"""Servers whose GPU worker runs the host device, the real helper or a stand-in for the driver."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from indexed import FORCED, check_search, create_indexed, last_scan, literal, random_query
from queries import scalar
from spaces import close_to, related

import graphhash
from bench import reference
from harness import Cluster, Installation, wait_until
from harness.cluster import children
from harness.gpu import HOST_HELPER, PRELOAD, library_path, nvrtc_folders, status, wait_until_ready
from harness.installation import PROJECT

WORKER = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'graphhash GPU worker'"
NEAREST = f"embedding <-> {random_query(1)}"
# Minutes of work for the host device.
LONG_NSA = """SELECT nsa_agg(ARRAY[sin(i), cos(2 * i)], ARRAY[cos(i)])
              FROM generate_series(1, 150000) AS i"""


@contextmanager
def installation_with(helper):
    """An installation that has another program in the place of its helper."""
    with Installation() as installation:
        shutil.copy(helper, installed_helper(installation))
        installed_helper(installation).chmod(0o755)
        yield installation


def installed_helper(installation):
    [path] = installation.root.rglob("graphhash-gpu")
    return path


@contextmanager
def gpu_server(real):
    """A server whose worker is ready, on a real GPU or else on the host device."""
    with Installation() if real else installation_with(HOST_HELPER) as installation:
        wrapper = ["env", f"LD_LIBRARY_PATH={readable_libraries(installation)}"] if real else []
        with Cluster(installation, PRELOAD, wrapper=wrapper) as cluster:
            with cluster.create_database("first") as db:
                assert wait_until_ready(db).startswith("cuda: " if real else "host")
            yield cluster
            assert cluster.crashes() == []


def readable_libraries(installation):
    """A library path that begins in the installation, where servers may read a copy of NVRTC."""
    for folder in nvrtc_folders()[:1]:
        for library in folder.glob("libnvrtc*"):
            if ".alt." not in library.name:
                shutil.copy(library, installation.root)
    return library_path(installation.root)


def build_driver(folder, major=12, takes_code=True):
    """Build the stand-in for libcuda, and return the library path on which it comes first."""
    source = PROJECT / "crates/gpu/trials/emulator/libcuda.cpp"
    flags = ["-std=c++17", "-O2", "-ffp-contract=off", "-shared", "-fPIC", "-Wl,-z,nodelete"]
    flags += [f"-DCUDA_MAJOR={major}", f"-DTAKES_CODE={takes_code:d}"]
    subprocess.run(["c++", *flags, source, "-o", folder / "libcuda.so"], check=True)
    return library_path(folder)


def connect(cluster, mode, database="d"):
    db = cluster.connect(database, options=f"-c graphhash.gpu={mode} -c statement_timeout=60s")
    graphhash.register(db)
    return db


def force_index(db):
    for setting in FORCED.items():
        db.execute("SELECT set_config(%s, %s, false)", setting)


def check_nsa(db, rows=100, seed=0):
    x, y = related(rows, seed=seed)
    assert scalar(db, "SELECT nsa(%s, %s)", x, y) == close_to(reference.nsa(x, y))


def check_large_nsa(db):
    """Large enough for `auto` to send. Repeated rows keep the reference quick."""
    x, y = related(50, 1000, 1000)
    found = scalar(db, "SELECT nsa(%s, %s)", np.tile(x, (11, 1)), np.tile(y, (11, 1)))
    assert found == close_to(reference.nsa(x, y))


def create_hard_search(db, shifts=(0,) * 260):
    """Fill a table `hard`, and return a distance to search by.

    It has a graph for each of `shifts`. Each value is about 1 from the query's before it is
    shifted, but the index's bounds see only the shift.
    """
    rng = np.random.default_rng(8)
    graph = rng.normal(size=(90, 128))
    graph[0, 0] = 500  # so that a quantized matrix rounds the other values away
    graphs = [rng.permuted(graph, axis=0) + shift for shift in shifts]
    create_indexed(db, graphs, width=128, table="hard")
    return f"embedding <-> {literal(graph)}"


def device_of_search(db):
    check_search(db, NEAREST, limit=5)
    return last_scan(db)["device"]


def worker_pid(db):
    wait_until(lambda: db.execute(WORKER).rowcount == 1, "the worker to start")
    return scalar(db, WORKER)


def helper_pid(db):
    [pid] = children(worker_pid(db))
    return pid


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def wait_for(db, **expected):
    wait_until(lambda: expected.items() <= status(db).items(), f"the status {expected}")


def complaints(cluster):
    """The reasons that the log gives for not using the GPU."""
    marker = "LOG:  graphhash could not use the GPU: "
    lines = cluster.log.read_text().splitlines()
    return [line.partition(marker)[2] for line in lines if marker in line]
