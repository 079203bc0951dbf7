"""The same library and the same index give the same bits on a CPU with fewer instructions."""

import platform

import numpy as np
import pytest
from indexed import create_indexed, distances_to, literal, random_graphs
from queries import scalar

SHAPE = {"width": 19, "nodes": (1, 20)}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the emulated CPUs are x86-64")
@pytest.mark.parametrize("cpu", ["qemu64", "max,-avx512f"], ids=["SSE2", "AVX2"])
def test_an_index_built_here_is_searched_and_extended_on_an_older_cpu(new_cluster, cpu):
    graphs = random_graphs(300, seed=1, **SHAPE)
    graphs += [1e7 + np.round(graph[:1]) for graph in graphs[:50]]  # their bounds are tight
    searches = [
        f"(SELECT {distance} AS distance FROM g WHERE id >= 0 ORDER BY 1 LIMIT 60)"
        for query in (graphs[0] * 1.1, graphs[-1])
        for distance in distances_to(literal(query))
    ]
    answers = f"SELECT array_agg(distance) FROM ({' UNION ALL '.join(searches)}) AS s"

    cluster = new_cluster()
    with cluster.create_database("d") as db:
        create_indexed(db, graphs, SHAPE["width"])
        db.execute("ALTER TABLE g DROP CONSTRAINT g_pkey; SET enable_indexscan = off")
        expected = scalar(db, answers)
    script = f"""
        SET enable_seqscan = off; SET enable_sort = off; SET jit = off;
        CREATE TABLE emulated AS {answers};
        CREATE TABLE work AS SELECT * FROM graphhash_last_scan();
        SELECT graphhash_check('g_index');
        INSERT INTO g SELECT -1 - id, embedding FROM g;
        CREATE INDEX built_there ON g USING graphhash (embedding);"""
    cluster.run_alone(script, "d", ["qemu-x86_64", "-cpu", cpu])

    with cluster.connect("d") as db:
        assert scalar(db, "TABLE emulated") == expected
        assert scalar(db, "SELECT heap_rows_fetched FROM work") >= len(expected)
        for index in ("g_index", "built_there"):
            assert scalar(db, "SELECT graphhash_check(%s)", index) == 2 * len(graphs)
