"""A damaged index gives an error that names it, and never a crash or a hang.

The files are edited while the server is stopped. Only data checksums could notice a changed number
within a signature, so right answers are required only after damage to a page as a whole.
"""

import struct

import numpy as np
import psycopg
import pytest
from indexed import check_index, create_table, random_graphs, random_query
from queries import failure, scalar

from graphhash import load
from harness import Cluster

BLOCK = 8192
SERVER_HEADER, OUR_HEADER = 24, 16
MAGIC = SERVER_HEADER + OUR_HEADER
VERSION = MAGIC + 4
HASH = MAGIC + 32
FEATURES = MAGIC + 300
GRAPHS = [None, *random_graphs(899, seed=1)]
MORE_GRAPHS = random_graphs(400, seed=2)


@pytest.fixture(scope="module")
def cluster(installation):
    with Cluster(installation, {"statement_timeout": "60s"}) as cluster:
        # PostgreSQL 18 turns checksums on, and they would catch the damage before we could.
        if cluster.run("psql", "-Atc", "SHOW data_checksums") == "on\n":
            cluster.stop()
            cluster.run("pg_checksums", "--disable", cluster.data, **installation.as_owner())
            cluster.start()
        yield cluster
        assert cluster.crashes() == []


@pytest.fixture
def damaged(cluster):
    """Makes the tables g0, g1 and so on, lets each edit loose on one's index, and connects."""

    def damaged(edits, hash="sorted"):
        with cluster.create_database("damaged") as db:
            create_table(db, GRAPHS)
            files = []
            for number in range(len(edits)):
                db.execute(f"""
                    CREATE TABLE g{number} WITH (autovacuum_enabled = off) AS TABLE g;
                    CREATE INDEX index{number} ON g{number} USING graphhash (embedding)
                        WITH (hash = {hash})
                """)
                files.append(scalar(db, f"SELECT pg_relation_filepath('index{number}')"))
        cluster.stop()
        for file, edit in zip(files, edits, strict=True):
            pages = np.fromfile(cluster.data / file, np.uint8).reshape(-1, BLOCK)
            edited = edit(pages)
            (pages if edited is None else edited).tofile(cluster.data / file)
        cluster.start()
        return cluster.connect("damaged")

    yield damaged
    cluster.drop_database("damaged")


def uses(db, number, search):
    """Each way to use an index, in an order in which the later ones do not hide the earlier."""
    table = f"g{number}"
    return [
        lambda: search(db, table),
        lambda: db.execute(f"SELECT graphhash_index_info('index{number}')"),
        lambda: db.execute(f"SELECT graphhash_check('index{number}')"),
        lambda: load(db, table, MORE_GRAPHS, first_id=1000),
        lambda: search(db, table),
        lambda: (
            db.execute(f"DELETE FROM {table} WHERE id % 3 > 0") and db.execute(f"VACUUM {table}")
        ),
        lambda: search(db, table),
    ]


def errors_of(db, number, search=check_index):
    """Uses an index in every way, and returns the errors, each of which must name it."""
    errors = []
    for use in uses(db, number, search):
        try:
            use()
        except psycopg.Error as error:
            assert f'"index{number}"' in error.diag.message_primary
            errors.append(error.diag)
    return errors


def overwrite(block, offset, data):
    def edit(pages):
        pages[block % len(pages), offset : offset + len(data)] = np.frombuffer(data, np.uint8)

    return edit


def test_an_index_of_graphs_that_denies_its_long_records_is_damaged(cluster):
    with cluster.create_database("graphs") as db:
        db.execute("CREATE TABLE t (g labelgraph); CREATE INDEX i ON t USING graphhash (g)")
        path = cluster.data / scalar(db, "SELECT pg_relation_filepath('i')")
    cluster.stop()
    with path.open("r+b") as file:
        file.seek(FEATURES)
        file.write(struct.pack("=I", 0))
    cluster.start()
    with cluster.connect("graphs") as db:
        assert failure(db, "INSERT INTO t VALUES ('CC')").sqlstate == "XX002"
    cluster.drop_database("graphs")


def test_an_unknown_format_version_is_an_error_that_reindex_or_drop_clears(damaged):
    with damaged([overwrite(0, VERSION, struct.pack("=I", 999))] * 2) as db:
        errors = errors_of(db, 0)
        assert [error.sqlstate for error in errors] == ["0A000"] * 7
        assert all("format version 999" in error.message_primary for error in errors)
        assert scalar(db, "SELECT count(*) FROM g1") == len(GRAPHS)
        db.execute("DROP INDEX index0; REINDEX INDEX index1")
        assert check_index(db, "g1") == len(GRAPHS)


def test_an_unknown_feature_is_an_error_that_names_it_and_that_reindex_clears(damaged):
    with damaged([overwrite(0, FEATURES, struct.pack("=I", 1 << 20))]) as db:
        errors = errors_of(db, 0)
        assert [error.sqlstate for error in errors] == ["0A000"] * 7
        assert all("has feature 20," in error.message_primary for error in errors)
        db.execute("REINDEX INDEX index0")
        assert check_index(db, "g0") == scalar(db, "SELECT count(*) FROM g0") > 0


def test_an_index_without_its_metapage_fails_at_every_use(damaged):
    edits = [overwrite(0, MAGIC, b"????"), overwrite(0, 0, bytes(BLOCK)), lambda pages: pages[:0]]
    with damaged(edits) as db:
        for number in range(len(edits)):
            assert [error.sqlstate for error in errors_of(db, number)] == ["XX002"] * 7


def test_impossible_parameters_of_the_hash_fail_at_every_use(damaged):
    costs, reach, bandwidth, bits, nodes = (HASH + offset for offset in (8, 24, 32, 48, 52))
    changes = [(HASH, struct.pack("=Q", 99)), (costs, bytes(16))]
    changes += [(at, struct.pack("=d", bad)) for at in (reach, bandwidth) for bad in (0, np.nan)]
    changes += [(at, struct.pack("=I", bad)) for at in (bits, nodes) for bad in (0, 1 << 31)]
    with damaged([overwrite(0, *change) for change in changes], "fourier") as db:
        for number in range(len(changes)):
            assert [error.sqlstate for error in errors_of(db, number)] == ["XX002"] * 7


def test_a_broken_tree_of_the_learned_hash_fails_checks_and_writes_but_not_exact_search(damaged):
    first_fork = 2, SERVER_HEADER + OUR_HEADER
    edits = [overwrite(*first_fork, struct.pack("=I", 16)), overwrite(*first_fork, bytes(1000))]
    with damaged(edits, "fourier") as db:
        for number in range(len(edits)):
            errors = errors_of(db, number)
            assert [error.sqlstate for error in errors] == ["XX002"] * 2


def test_a_page_that_is_lost_or_misplaced_gives_an_error_or_the_right_answer(damaged):
    rng = np.random.default_rng(3)

    def misplace(source, target):
        def edit(pages):
            pages[target % len(pages)] = pages[source % len(pages)]

        return edit

    blocks = [1, 2, -1, -2, *rng.integers(-12, 0, 4)]
    edits = [overwrite(block, 0, bytes(BLOCK)) for block in blocks]
    edits += [overwrite(block, SERVER_HEADER, rng.bytes(BLOCK - SERVER_HEADER)) for block in blocks]
    edits += [misplace(source, block) for block in blocks for source in (0, block - 1)]
    edits += [lambda pages, keep=keep: pages[:keep] for keep in (1, 2, -1, -5)]
    with damaged(edits) as db:
        for number in range(len(edits)):
            assert failure(db, f"SELECT graphhash_check('index{number}')").sqlstate == "XX002"
            assert {error.sqlstate for error in errors_of(db, number)} == {"XX002"}


def test_an_entry_that_overruns_its_page_is_an_error_and_not_a_shorter_page(damaged):
    def edit(pages):
        signatures = pages[:, SERVER_HEADER : SERVER_HEADER + 2].view(np.uint16)[:, 0] == 3
        cell_count = SERVER_HEADER + OUR_HEADER + 16
        pages[signatures, cell_count : cell_count + 2] = 255

    with damaged([edit]) as db:
        assert [error.sqlstate for error in errors_of(db, 0)] == ["XX002"] * 7


def test_scattered_bytes_never_crash_or_hang_the_server(damaged):
    def scatter(seed):
        def edit(pages):
            # Headers and pointers gather at the start of a page, and are mostly small numbers.
            rng = np.random.default_rng(seed)
            count, reach = rng.choice([2, 10, 200]), rng.choice([OUR_HEADER, 128, 8000])
            places = (
                rng.integers(1, len(pages), count),
                SERVER_HEADER + rng.integers(0, reach, count),
            )
            pages[places] = rng.integers(0, rng.choice([4, len(pages), 256]), count)

        return edit

    def search(db, table):
        db.execute("SET enable_seqscan = off; SET enable_sort = off; SET jit = off")
        for operator in ("<->", "@->"):
            db.execute(f"SELECT id FROM {table} ORDER BY embedding {operator} {random_query(4)}")

    with damaged([scatter(seed) for seed in range(60)]) as db:
        errors = [error for number in range(60) for error in errors_of(db, number, search)]
    assert {error.sqlstate for error in errors} == {"XX002"}


def test_an_index_that_has_used_all_its_numbers_says_so_and_loses_nothing(damaged):
    next_bucket = MAGIC + 24
    with damaged([overwrite(0, next_bucket, struct.pack("=Q", 2**58 - 1))]) as db:
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="run out of numbers"):
            load(db, "g0", MORE_GRAPHS * 3, first_id=1000)
        assert check_index(db, "g0") == len(GRAPHS)
        db.execute("REINDEX INDEX index0")
        load(db, "g0", MORE_GRAPHS * 3, first_id=1000)
