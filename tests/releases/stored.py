"""Bringing back the database that a release left, from its files or from its dump."""

import json
from functools import cache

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
