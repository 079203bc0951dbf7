"""What `make package` builds, installed as users install it. `make test-packages` runs this."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import indexed
import pytest
from indexed import sequentially, through_index
from manual import examples, page, rows_shown
from queries import scalar
from releases import VERSION, update, version_in

from harness import Cluster, Installation
from harness.installation import PROJECT

PACKAGES = PROJECT / "build/dist"
EXAMPLE, *_ = examples(page("README.md"), "sql")
CLIENT = """
import json, sys
import graphhash, psycopg

with psycopg.connect(autocommit=True) as connection:
    cursor = connection.execute(sys.stdin.read())
    while cursor.nextset():
        pass
    rows = cursor.fetchall()
    graphhash.register(connection)
    [(matrix,)] = connection.execute("SELECT '[[1,2]]'::nodematrix")
print(json.dumps([graphhash.__file__, rows, matrix.tolist()]))
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


def dpkg(installation, *arguments):
    """dpkg, with a private copy of PostgreSQL as its root and a database of its own in that.

    The database begins as the system's list of packages, so dependencies are checked.
    """
    database = installation.root / "var/lib/dpkg"
    if not database.exists():
        (database / "info").mkdir(parents=True)
        shutil.copy("/var/lib/dpkg/status", database)
        shutil.copy("/var/lib/dpkg/info/format", database / "info")
    private = [f"--root={installation.root}", f"--admindir={database}", f"--log={database}/log"]
    return output("dpkg", *private, "--force-not-root", "--force-bad-path", *arguments)


def package_for(cluster):
    return f"postgresql-{(cluster.data / 'PG_VERSION').read_text().strip()}-graphhash"


def install(cluster, folder=PACKAGES, version=VERSION):
    [deb] = folder.glob(f"{package_for(cluster)}_{version}-*.deb")
    dpkg(cluster.installation, "--install", deb)


def check_example(cluster):
    cluster.run("createdb", "readme")
    psql = ["--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", "readme"]
    printed = cluster.run("psql", *psql, input=EXAMPLE).splitlines()
    assert printed == ["|".join(map(str, row)) for row in rows_shown(EXAMPLE)] != []


@pytest.fixture
def cluster():
    """A server that has no graphhash."""
    with Installation(project=None) as installation, Cluster(installation) as cluster:
        with pytest.raises(RuntimeError, match="graphhash"):
            cluster.run("psql", "--command=CREATE EXTENSION graphhash")
        yield cluster
        assert cluster.crashes() == []


def test_the_deb_runs_the_first_example_and_is_removed_without_a_trace(cluster):
    install(cluster)
    check_example(cluster)
    dpkg(cluster.installation, "--purge", package_for(cluster))
    assert list(cluster.installation.root.rglob("*graphhash*")) == []


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_client_runs_the_first_example_and_loads_a_file(cluster, tmp_path, source):
    install(cluster)
    [wheel] = PACKAGES.glob(f"graphhash-{VERSION}-*.whl")
    requirement = wheel if source == "wheel" else f"git+{PROJECT.as_uri()}#subdirectory=python"
    away = {"cwd": tmp_path, "env": cluster.environment() | {"PYTHONPATH": ""}}
    programs = tmp_path / "venv/bin"
    output(sys.executable, "-m", "venv", programs.parent)
    output(programs / "pip", "install", "--quiet", requirement, **away)

    module, rows, matrix = json.loads(
        output(programs / "python", "-c", CLIENT, input=EXAMPLE, **away)
    )
    assert programs.parent in Path(module).parents
    assert list(map(tuple, rows)) == rows_shown(EXAMPLE) != []
    assert matrix == [[1, 2]]

    (tmp_path / "few.smi").write_text("CCO\nCC#N\nN#CC#N\n")
    output(programs / "graphhash", "load", "few.smi", "--table", "few", "--index", **away)
    with cluster.connect() as db:
        assert through_index(db, "SELECT count(*) FROM few WHERE g @> 'C#N'") == [(2,)]


def test_an_upgrade_from_the_last_releases_deb_keeps_the_data(cluster):
    searches = [
        f"SELECT id, {distance} FROM g ORDER BY 2 LIMIT 20"
        for distance in indexed.distances_to(indexed.random_query(7))
    ]

    def state(db):
        found = [through_index(db, search) for search in searches]
        assert found == [sequentially(db, search) for search in searches]
        rows = db.execute("TABLE g ORDER BY id").fetchall()
        assert scalar(db, "SELECT graphhash_check('g_index')") == len(rows)
        return found, rows

    install(cluster, Path(os.environ["OLD_PACKAGES"]), version="*")
    with cluster.create_database("d") as db:
        assert version_in(db) != VERSION
        indexed.create_indexed(db, indexed.random_graphs(3000, 1))
        db.execute("DELETE FROM g WHERE id % 5 = 0")
        db.execute("VACUUM g")
        before = state(db)
        install(cluster)
        assert state(db) == before, "a session that has the old library goes on working"

    with cluster.connect("d") as db:
        assert state(db) == before
        update(db)
        assert state(db) == before
    cluster.restart()
    with cluster.connect("d") as db:
        assert state(db) == before
        db.execute("INSERT INTO g SELECT -id, embedding FROM g WHERE id % 5 = 1")
        db.execute("DELETE FROM g WHERE id > 0 AND id % 5 = 1")
        db.execute("VACUUM g")
        after = state(db)
        db.execute("REINDEX INDEX g_index")
        assert state(db) == after
    check_example(cluster)
