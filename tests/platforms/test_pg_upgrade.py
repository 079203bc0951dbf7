"""Tables and indexes answer the same after pg_upgrade. `make test-pg-upgrade` runs this."""

import os
from contextlib import contextmanager
from pathlib import Path

import graphs
import indexed
import models
import pytest
from indexed import sequentially, through_index
from queries import scalar
from releases import RELEASES, go_back, update, version_in

from harness import Cluster, Installation
from harness.installation import PROJECT

ROWS = 3000
SCHEMA = """
    CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
    CREATE TABLE items (
        id bigint, g labelgraph, embedding nodematrix(4), tenant text, mood mood, weight numeric,
        seen timestamptz
    ) WITH (autovacuum_enabled = off);
    CREATE TABLE hashed (id bigint, embedding nodematrix(4), weight numeric);
    CREATE TABLE parts (LIKE items) PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE UNLOGGED TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1)"""
INDEXES = """
    CREATE INDEX ON items USING graphhash (g, tenant, mood, weight, seen);
    CREATE INDEX ON items USING graphhash (embedding, tenant, mood, weight, seen);
    CREATE INDEX ON items USING graphhash ((graph_embed(g, model())::nodematrix(5)));
    CREATE INDEX ON hashed USING graphhash (embedding, weight) WITH (hash = 'fourier');
    CREATE INDEX ON parts USING graphhash (g, tenant)"""
FILTERS = [
    "true",
    "tenant = 'tenant 3'",
    "mood = 'glad' AND weight BETWEEN 2.5 AND 7",
    "seen < '2001-02-01' AND tenant IS NULL",
]
NEAREST = indexed.distances_to(indexed.random_query(7))
EMBEDDED = "graph_embed(g, model())::nodematrix(5) <-> graph_embed('CC(=O)Nc1ccccc1', model())"
CONDITIONS = [
    "g @> 'S(=O)(=O)N'",
    f"g ~= '{graphs.molecules(4)[3]}'",
    f"g <@ ged_ball('{graphs.molecules(4)[3]}', 4)",
    f"embedding <@ graph_ball({indexed.random_query(7)}, 15)",
]
SEARCHES = [
    *(f"SELECT id FROM items WHERE {a} AND {b} ORDER BY id" for a in CONDITIONS for b in FILTERS),
    *(f"SELECT {a} FROM items WHERE {b} ORDER BY 1 LIMIT 20" for a in NEAREST for b in FILTERS),
    *(f"SELECT {a} FROM hashed WHERE weight < 5 ORDER BY 1 LIMIT 20" for a in NEAREST),
    f"SELECT {EMBEDDED} FROM items ORDER BY 1 LIMIT 20",
    "SELECT id FROM parts WHERE g @> 'C#N' AND tenant = 'tenant 2' ORDER BY id",
]
CONTENTS = "SELECT items::text, graph_fingerprint(g) FROM items ORDER BY id"


@contextmanager
def cluster_of(variable):
    with Installation(Path(os.environ[variable]), project=None) as installation:
        installation.add(PROJECT / "build/staged")
        with Cluster(installation) as cluster:
            yield cluster


def add_rows(db, third):
    db.execute(f"""
        CREATE TEMPORARY TABLE fresh AS
        SELECT id, t.g, embedding, 'tenant ' || nullif(id % 7, 0) AS tenant,
               (enum_range(NULL::mood))[1 + id / 3 % 3] AS mood, id % 100 / 10.0 AS weight,
               timestamptz '2001-01-01' + id * interval '1 hour' AS seen
        FROM t JOIN matrices USING (id) WHERE id % 3 = {third};
        INSERT INTO items TABLE fresh;
        INSERT INTO parts TABLE fresh;
        INSERT INTO hashed SELECT id, embedding, weight FROM fresh;
        DROP TABLE fresh""")


def remove_rows(db, where):
    for table in ("items", "hashed", "parts"):
        db.execute(f"DELETE FROM {table} WHERE {where}")
        db.execute(f"VACUUM (ANALYZE, INDEX_CLEANUP on) {table}")


def fill(db):
    """Index a third of the rows by a build and a third by inserts, then vacuum some away."""
    graphs.create_table(db, graphs.molecules(ROWS))
    indexed.create_table(db, indexed.random_graphs(ROWS, 1), table="matrices")
    models.install(db, "model", models.molecule_model(1))
    db.execute(SCHEMA)
    add_rows(db, 0)
    db.execute(INDEXES)
    add_rows(db, 1)
    remove_rows(db, "id % 5 = 4")


def answers(db):
    """Those of the indexes, which must be sound and agree with sequential scans."""
    indexes = db.execute("""
        SELECT graphhash_check(indexrelid), indrelid::regclass::text
        FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
        WHERE amname = 'graphhash' AND relkind = 'i'""").fetchall()
    assert len(indexes) == 6
    for rows, table in indexes:
        assert rows == scalar(db, f"SELECT count(*) FROM {table}")
    found = {search: through_index(db, search) for search in SEARCHES}
    assert found == {search: sequentially(db, search) for search in SEARCHES}
    assert sum(map(bool, found.values())) > 0.75 * len(SEARCHES)
    return found


def pg_upgrade(old, new):
    """Leaves only the new cluster running."""
    old.stop()
    new.stop()
    # pg_upgrade wants both clusters to have checksums, or neither.
    for cluster in (old, new):
        if "checksum version: 0" in " ".join(cluster.run("pg_controldata", cluster.data).split()):
            owner = cluster.installation.as_owner()
            cluster.run("pg_checksums", "--enable", "--no-sync", cluster.data, **owner)
    new.run(
        "pg_upgrade",
        f"--old-bindir={old.installation.program('postgres').parent}",
        f"--old-datadir={old.data}",
        f"--new-datadir={new.data}",
        "--no-sync",
        **new.installation.as_owner() | {"cwd": new.folder},
    )
    new.start()


@pytest.fixture
def clusters():
    with cluster_of("OLD_PG_CONFIG") as old, cluster_of("NEW_PG_CONFIG") as new:
        yield old, new
        assert old.crashes() + new.crashes() == []


def test_both_types_and_their_indexes_survive(clusters):
    old, new = clusters
    with old.create_database("d") as db:
        fill(db)
        contents, before = db.execute(CONTENTS).fetchall(), answers(db)
        old_version = db.info.server_version

    pg_upgrade(old, new)

    with new.connect("d") as db:
        assert db.info.server_version // 10000 > old_version // 10000
        assert db.execute(CONTENTS).fetchall() == contents
        assert answers(db) == before
        add_rows(db, 2)
        remove_rows(db, "id % 5 = 0")
        assert answers(db) != before


@pytest.mark.parametrize("release", RELEASES)
def test_a_database_of_an_earlier_release_is_updated_afterwards(clusters, release):
    old, new = clusters
    search = f"SELECT id, {NEAREST[0]} FROM g ORDER BY 2 LIMIT 20"
    with old.create_database("d") as db:
        go_back(old.installation, db, release)
        indexed.create_indexed(db, indexed.random_graphs(ROWS, 1))
        before = sequentially(db, search)

    pg_upgrade(old, new)

    with new.connect("d") as db:
        assert version_in(db) == release
        assert through_index(db, search) == before
        update(db)
        assert through_index(db, search) == before
        assert scalar(db, "SELECT graphhash_check('g_index')") == ROWS
