"""Bringing back the database that a release left, from its files or from its dump."""

import json
from functools import cache

from harness import Cluster
from releases import RELEASED, files, go_back, update

SHAPE = ["entries", "buckets", "signature_pages", "copy_pages", "free_pages", "bytes"]


@cache
def archive(release):
    return files.unpack(RELEASED / release / "stored.tar.xz")


@cache
def facts_of(release):
    return json.loads(archive(release)["facts.json"])


def shape(info):
    return [info[column] for column in SHAPE]


def plant(cluster, dbname, release, replaced=None):
    """Make a database with the release's SQL objects, and its files but for those `replaced`."""
    with cluster.create_database(dbname) as db:
        go_back(cluster.installation, db, release)
        for statement in facts_of(release)["schema"]:
            db.execute(statement)
    files.plant(cluster, dbname, facts_of(release)["oids"], archive(release) | (replaced or {}))


def planted_cluster(installation, release):
    """The body of a fixture."""
    with Cluster(installation) as cluster:
        plant(cluster, "released", release)
        yield cluster
        assert cluster.crashes() == []


def planted_copy(cluster, stage):
    """The same, with a copy of that database. Its last writes are flushed before it goes."""
    cluster.run("psql", "-c", "CREATE DATABASE copy TEMPLATE released")
    with cluster.connect("copy") as db:
        if stage == "updated":
            update(db)
        yield db
    cluster.run("psql", "-c", "CHECKPOINT")
    cluster.drop_database("copy")


def restore(server, db, release, into, folder):
    """Restore the dump into a database at one of the release's stages, or into a `fresh` one."""
    if into == "fresh":
        db.execute("DROP EXTENSION graphhash")
    else:
        go_back(server.installation, db, release)
    dump = folder / "dump"
    dump.write_bytes(archive(release)["dump"])
    server.run("pg_restore", "--exit-on-error", f"--dbname={db.info.dbname}", dump)
    if into == "updated":
        update(db)
