"""CREATE INDEX keeps within its memory, reports its progress and can be cancelled."""

import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from indexed import check_index, check_search, create_table, literal, random_graphs
from queries import failure, scalar

CREATE_INDEX = "CREATE INDEX g_index ON g USING graphhash (embedding)"
PROGRESS = """SELECT phase, blocks_done, tuples_done, tuples_total
              FROM pg_stat_progress_create_index WHERE pid = %s"""
SCANNING, FILLING = "building index: scanning table", "building index: filling buckets"
WIDTH = 256  # each row's signature is 512 bytes


def create_wide_table(db, rows):
    rng = np.random.default_rng(1)
    create_table(db, rng.normal(size=(rows, 3, WIDTH)).astype(np.float32), WIDTH)


def private_bytes(session):
    status = Path(f"/proc/{session.info.backend_pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+) kB", status)[1]) << 10


@pytest.fixture
def builder(server, db):
    with server.connect(db.info.dbname) as connection:
        connection.execute("SET maintenance_work_mem = '1MB'; SELECT '[[1]]'::nodematrix")
        yield connection


def test_a_build_far_larger_than_its_memory_stays_within_it_and_reports_progress(db, builder):
    rows = 20_000  # 60 MB of TOASTed matrices, and 10 MB of signatures
    create_wide_table(db, rows)
    before, memory, progress = private_bytes(builder), [], []
    with ThreadPoolExecutor() as pool:
        build = pool.submit(builder.execute, CREATE_INDEX)
        while not wait([build], timeout=0.002).done:
            memory.append(private_bytes(builder))
            progress += db.execute(PROGRESS, [builder.info.backend_pid])
        build.result()
    # Beside its budget, a build holds up to three batches of 1 MB, as its threads' timing has it.
    assert max(memory) - before < 7 << 20

    assert len({blocks for phase, blocks, _, _ in progress if phase == SCANNING}) > 1
    filled = [(done, total) for phase, _, done, total in progress if phase == FILLING and done]
    assert filled == sorted(filled)
    assert filled[0][0] < filled[-1][0] <= filled[-1][1] == rows
    assert scalar(db, "SELECT graphhash_check('g_index')") == rows
    check_search(db, f"embedding <-> {literal(np.ones((2, WIDTH)))}", limit=10)


@pytest.mark.parametrize("phase", [SCANNING, FILLING])
def test_a_build_can_be_cancelled_in_either_phase_and_leaves_nothing(db, builder, phase):
    create_wide_table(db, 10_000)
    with ThreadPoolExecutor() as pool:
        build = pool.submit(failure, builder, CREATE_INDEX)
        cancel = f"SELECT pg_cancel_backend(%s) FROM ({PROGRESS}) AS p WHERE phase = %s"
        arguments = [builder.info.backend_pid] * 2 + [phase]
        while not (db.execute(cancel, arguments).rowcount or build.done()):
            pass
        assert build.result().sqlstate == "57014"
    assert scalar(builder, "SELECT count(*) FROM pg_ls_tmpdir()") == 0
    builder.execute(f"{CREATE_INDEX} WHERE id < 100")
    assert scalar(builder, "SELECT graphhash_check('g_index')") == 100


def test_a_build_obeys_the_limit_on_temporary_files(db, builder):
    create_table(db, random_graphs(20_000, seed=2))
    builder.execute("SET temp_file_limit = '100kB'")
    assert "temp_file_limit" in failure(builder, CREATE_INDEX).message_primary
    builder.execute(f"RESET temp_file_limit; {CREATE_INDEX}")
    assert check_index(builder) == 20_000


def test_identical_rows_that_no_clustering_can_divide_are_built_and_grown(db, builder):
    create_table(db, [[[1, 2, 3, 4]]] * 15_000)
    builder.execute(CREATE_INDEX)
    builder.execute("INSERT INTO g SELECT id + 15000, embedding FROM g WHERE id < 2000")
    assert check_index(builder) == scalar(db, "SELECT graphhash_check('g_index')") == 17_000
