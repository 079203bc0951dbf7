"""Servers for the tests. They run the library in target/release as it is, and never build it."""

import itertools
from contextlib import ExitStack
from pathlib import Path

import pytest
from releases import update
from releases.stored import plant

from harness import Cluster, Installation

EXTRAS = Path(__file__).parent / "extras"
database_numbers = itertools.count(1)
collect_ignore = ["platforms"]  # each module there has a make target, which builds what it needs


def pytest_addoption(parser):
    parser.addoption("--crashes", type=int, default=12, help="how often to kill a loaded server")
    parser.addoption("--load-seconds", type=float, default=18, help="how long mixed load lasts")
    parser.addoption("--queries", type=int, default=800, help="how many random queries to compare")
    parser.addoption("--seed", type=int, default=0, help="the seed of their first table")
    parser.addoption("--memory-step", type=float, default=2, help="how fast a limit is raised")
    parser.addoption("--gpu", action="store_true", help="use a real GPU, not the host device")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if EXTRAS in item.path.parents:
            item.add_marker(pytest.mark.torch)


@pytest.fixture(scope="session")
def installation():
    with Installation() as installation:
        yield installation


@pytest.fixture(scope="session")
def server(installation):
    """The cluster that most tests share. A crash in it fails the run."""
    with Cluster(installation) as cluster:
        yield cluster
        assert cluster.crashes() == []


@pytest.fixture
def db(server):
    """An autocommit connection to a new database that has the extension."""
    name = f"test_{next(database_numbers)}"
    with server.create_database(name) as connection:
        yield connection
    server.drop_database(name)


@pytest.fixture(scope="session")
def loads_db(server):
    with server.create_database("loads") as connection:
        yield connection
    server.drop_database("loads")


@pytest.fixture
def load(loads_db, tmp_path):
    """The `graphhash load` command. Its many small loads share one database."""
    from loading import Command

    yield Command(loads_db, tmp_path)
    loads_db.execute("DROP TABLE IF EXISTS g")


@pytest.fixture
def restore(server, db):
    """Dumps `db` as SQL, restores that into a new database, and connects to it."""
    name = f"{db.info.dbname}_restored"
    db.execute(f"CREATE DATABASE {name}")

    def restore(*options):
        dump = server.run("pg_dump", *options, db.info.dbname)
        server.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", name, input=dump)
        return server.connect(name)

    yield restore
    server.drop_database(name)


@pytest.fixture
def new_cluster(installation):
    """Starts clusters for this test alone, which it may crash. Takes `Cluster`'s arguments."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(Cluster(installation, *args, **kwargs))


@pytest.fixture(scope="module")
def release(stage):
    """A module that wants this or the next two gives `stage` the values of `releases.stages`."""
    return stage[0]


@pytest.fixture(scope="module")
def planted(installation, release):
    """A server with the files that the release left."""
    with Cluster(installation) as cluster:
        plant(cluster, "released", release)
        yield cluster
        assert cluster.crashes() == []


@pytest.fixture
def stored(planted, stage):
    """A copy of that database. Its last writes are flushed before it goes."""
    planted.run("psql", "-c", "CREATE DATABASE copy TEMPLATE released")
    with planted.connect("copy") as db:
        if stage[1] == "updated":
            update(db)
        yield db
    planted.run("psql", "-c", "CHECKPOINT")
    planted.drop_database("copy")
