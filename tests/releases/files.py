"""Taking the files of tables and indexes from one server, and giving them to another.

A heap's pages have the same layout in every supported PostgreSQL, so it travels with its index, and
the rows keep their places. Freezing frees it of its first server's transaction ids. Positions in
the WAL, checksums and the TOAST table's OID are replaced when it is planted.
"""

import re
import struct
import tarfile
from io import BytesIO

from queries import scalar

BLOCK = 8192
LSN, PRUNE_XID = slice(0, 8), slice(20, 24)
FORKS = ["", "_fsm"]
# With each table, its TOAST table and its graphhash index.
RELATIONS = """
    WITH tables AS (
        SELECT oid, relname, reltoastrelid FROM pg_class
        WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace)
    SELECT relname::text, oid FROM tables
    UNION ALL SELECT relname || '.toast', reltoastrelid FROM tables
    UNION ALL SELECT relname::text, c.oid FROM pg_class AS c JOIN pg_am AS a ON a.oid = relam
        WHERE amname = 'graphhash'"""


def pack(path, members):
    with tarfile.open(path, "w:xz", preset=9) as archive:
        for name, data in sorted(members.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, BytesIO(data))


def unpack(path):
    with tarfile.open(path) as archive:
        return {entry.name: archive.extractfile(entry).read() for entry in archive}


def locate(cluster, db):
    """The OID of each relation, and the path of each of its files, by name."""
    oids, paths = dict(db.execute(RELATIONS)), {}
    for name, oid in oids.items():
        path = scalar(db, "SELECT pg_relation_filepath(%s::oid)", oid)
        paths |= {f"{name}{fork}": cluster.data / f"{path}{fork}" for fork in FORKS}
    return oids, paths


def take(cluster, db):
    """The OIDs of a database's relations, and the contents of their files."""
    db.execute("VACUUM (FREEZE, INDEX_CLEANUP ON)")
    db.execute("CHECKPOINT")
    oids, paths = locate(cluster, db)
    return oids, {name: path.read_bytes() for name, path in paths.items() if path.exists()}


def plant(cluster, dbname, old_oids, files):
    """Put files in place of those of the same relations, which are empty. Restarts the server."""
    with cluster.connect(dbname) as db:
        oids, paths = locate(cluster, db)
        has_checksums = scalar(db, "SHOW data_checksums") == "on"
    assert oids.keys() == old_oids.keys()
    owner = cluster.installation.as_owner()

    cluster.stop()
    for name in paths.keys() & files.keys():
        pages = _without_history(files[name])
        if (toast := f"{name}.toast") in oids:
            pages = _repoint(pages, old_oids[toast], oids[toast])
        paths[name].write_bytes(pages)
        paths[name].chmod(0o666)  # we may be root, and the server is not
    # Turning checksums on computes them for every page.
    for switch in ["--disable"] * has_checksums + ["--enable"]:
        cluster.run("pg_checksums", switch, "--no-sync", cluster.data, **owner)
    cluster.start()

    with cluster.connect(dbname) as db:
        for name in oids:
            if name.endswith(".toast"):
                db.execute(f"REINDEX TABLE {scalar(db, 'SELECT %s::oid::regclass', oids[name])}")


def _without_history(file):
    pages = bytearray(file)
    for start in range(0, len(pages), BLOCK):
        header = memoryview(pages)[start:]
        header[LSN], header[PRUNE_XID] = bytes(8), bytes(4)
    return bytes(pages)


def _repoint(heap, old, new):
    """A TOAST pointer is two marks, two sizes, the value's OID and the TOAST table's."""
    pointer = re.compile(rb"(\x01\x12.{12})" + re.escape(struct.pack("<I", old)), re.S)
    return pointer.sub(lambda found: found[1] + struct.pack("<I", new), heap)
