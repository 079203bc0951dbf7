"""The GPU changes no answer. These run on the host device, or with --gpu on a card."""

import re

import numpy as np
import pytest
from gpus import check_large_nsa, check_nsa, connect, create_hard_search, force_index, gpu_server
from indexed import (
    check_search,
    create_indexed,
    distances_to,
    last_scan,
    literal,
    random_graphs,
    random_query,
    through_index,
)
from queries import scalar
from spaces import close_to, notices, related, store

import graphhash
from bench import reference
from bench.nsa import clouds
from harness.gpu import status
from harness.installation import PROJECT

QUERY = random_query(1)


@pytest.fixture(scope="module")
def server(request):
    with gpu_server(request.config.getoption("--gpu")) as cluster:
        yield cluster


@pytest.fixture
def db(db):
    graphhash.register(db)
    db.execute("SET graphhash.gpu = require")
    return db


def bounded_on_gpu(db):
    """The distances that the last scan had the device compute."""
    scan = last_scan(db)
    assert scan["device"] == (status(db)["device"] if scan["device_assignments"] else "cpu")
    return scan["device_assignments"]


def jobs_of(db, work):
    before = status(db)["jobs_done"]
    work()
    return status(db)["jobs_done"] - before


def test_every_kind_of_search_equals_a_sequential_scan(db):
    graphs = random_graphs(400, 2)
    create_indexed(db, [*graphs, None, np.zeros((3, 4)), *graphs[:40], None])
    db.execute("DELETE FROM g WHERE id % 11 = 5")
    edit, subgraph, weighted = distances_to(QUERY)
    ball = f"embedding <@ graph_ball({QUERY}, 25)"
    other_ball = f"embedding <@ graph_ball({random_query(2)}, 30, 0.5)"
    for keys, where in [
        ([edit], "true"),
        ([subgraph], "true"),
        ([weighted], "id % 3 = 0"),
        ([subgraph, edit], "true"),
        ([edit], ball),
        ([subgraph, weighted], f"{ball} AND {other_ball}"),
    ]:
        for limit in (7, None):
            assert check_search(db, *keys, where=where, limit=limit)
            assert bounded_on_gpu(db) > 0
    assert check_search(db, where=f"{ball} AND {other_ball}")
    assert bounded_on_gpu(db) > 0


@pytest.mark.parametrize("scale", [1e-42, 1e7, 1e38])
def test_tight_bounds_and_extreme_values_keep_the_order(db, scale):
    # Single nodes and repeated rows, which differ in their last few places.
    rng = np.random.default_rng(3)
    bits = np.float32(scale).view(np.uint32)
    nudged = (bits + rng.integers(4, size=(300, 1, 4), dtype=np.uint32)).view(np.float32)
    graphs = [np.tile(row, (1 + number % 3, 1)) for number, row in enumerate(nudged)]
    create_indexed(db, [*graphs, -graphs[0], -graphs[1]])
    for distance in distances_to(literal(graphs[0])) + distances_to(literal(graphs[1])):
        check_search(db, distance)
        assert bounded_on_gpu(db) > 0


def test_more_ties_than_are_solved_at_once_keep_the_order(db):
    graphs = random_graphs(50, 9)
    create_indexed(db, [*graphs, *graphs[:2] * 700, None])
    edit, subgraph, _ = distances_to(QUERY)
    for keys in ([edit], [subgraph, edit]):
        assert len(check_search(db, *keys)) == 1451
        assert bounded_on_gpu(db) > 0


def test_a_radius_that_is_exactly_a_distance_keeps_its_row(db):
    create_indexed(db, random_graphs(100, 4))
    for key, radius in db.execute(f"SELECT id, embedding <-> {QUERY} FROM g LIMIT 20").fetchall():
        assert key in check_search(db, where=f"embedding <@ graph_ball({QUERY}, {radius!r})")
        assert bounded_on_gpu(db) > 0


def test_graphs_too_large_for_the_kernel_go_to_the_cpu(db):
    rng = np.random.default_rng(5)
    create_indexed(db, [rng.normal(size=(nodes, 4)) for nodes in (3, 95, 96, 97, 98, 200)])
    for nodes, expected in [(96, 3), (97, 0)]:
        check_search(db, f"embedding <-> {literal(rng.normal(size=(nodes, 4)))}")
        assert bounded_on_gpu(db) == expected


def test_rescans_cursors_and_a_small_work_mem(db):
    create_indexed(db, random_graphs(150, 6, width=512, nodes=(5, 12)), width=512)
    db.execute("SET work_mem = '64kB'")
    join = """SELECT q.id, n.d FROM g AS q, LATERAL (
                  SELECT embedding <-> q.embedding AS d FROM g ORDER BY 1 LIMIT 3) AS n
              WHERE q.id < 4"""
    found = through_index(db, join)
    assert bounded_on_gpu(db) > 0
    force_index(db)
    with db.transaction(), db.cursor("a") as a, db.cursor("b") as b:
        a.execute(join), b.execute(join)
        assert [(a.fetchone(), b.fetchone()) for _ in found] == [(row, row) for row in found]
    db.execute("SET graphhash.gpu = off")
    assert through_index(db, join) == found
    assert bounded_on_gpu(db) == 0


def test_approximate_search_still_returns_every_row_once(db):
    create_indexed(db, random_graphs(300, 7))
    db.execute("SET graphhash.candidates = 5")
    rows = through_index(db, f"SELECT id FROM g ORDER BY embedding <-> {QUERY}")
    assert sorted(rows) == [(key,) for key in range(300)]
    assert bounded_on_gpu(db) > 0
    assert 0 < scalar(db, f"SELECT graphhash_recall('g_index', {QUERY})") <= 1


def test_auto_sends_a_search_only_once_it_has_rejected_many_rows(db):
    db.execute("SET graphhash.gpu = auto")
    check_search(db, create_hard_search(db), limit=3, table="hard")
    assert bounded_on_gpu(db) >= 32
    assert last_scan(db)["assignments_solved"] < 200

    create_indexed(db, random_graphs(1000, 8), table="small")
    for limit in (10, None):
        check_search(db, f"embedding <-> {QUERY}", limit=limit, table="small")
        assert bounded_on_gpu(db) == 0


def test_auto_sends_only_a_large_nsa_and_off_none(db):
    db.execute("SET graphhash.gpu = auto")
    assert jobs_of(db, lambda: check_nsa(db)) == 0
    assert jobs_of(db, lambda: check_large_nsa(db)) == 1
    db.execute("SET graphhash.gpu = off")
    assert jobs_of(db, lambda: check_large_nsa(db)) == 0


def test_every_form_of_nsa_runs_on_the_device(db):
    x, y = related(150)
    x += 1000
    store(db, "a", x)
    store(db, "b", y)
    expected = reference.nsa_pointwise(x, y, 0.98, True)
    options = "quantile => 0.98, center => true"
    joined = "a JOIN b USING (id)"
    spaces = f"""(SELECT nodematrix_agg(a.embedding ORDER BY id) AS x,
                         nodematrix_agg(b.embedding ORDER BY id) AS y FROM {joined}) AS s"""
    for statement, values in [
        (f"SELECT nsa(x, y, {options}) FROM {spaces}", [expected.mean()]),
        (f"SELECT nsa FROM {spaces}, nsa_pointwise(x, y, {options})", expected),
        (f"SELECT nsa_agg(a.embedding, b.embedding, 0.98, true) FROM {joined}", [expected.mean()]),
        (f"SELECT nsa_tables('a', 'b', {options})", [expected.mean()]),
        (f"SELECT nsa FROM nsa_tables_pointwise('a', 'b', {options}) ORDER BY key", expected),
        (f"SELECT nsa FROM nsa_tables_estimate('a', 'b', {options})", [expected.mean()]),
    ]:
        before = status(db)["jobs_done"]
        assert [value for (value,) in db.execute(statement)] == close_to(list(values))
        assert status(db)["jobs_done"] == before + 1


def test_an_nsa_larger_than_the_window(db):
    x, y = related(260, 4096, 3)
    assert x.nbytes > 4 << 20
    found = scalar(db, "SELECT nsa(%s, %s)", x, y)
    assert found == close_to(reference.nsa(x, y))
    db.execute("SET graphhash.gpu = off")
    assert found != scalar(db, "SELECT nsa(%s, %s)", x, y)  # so the first was the device's own


def test_wide_spaces_that_nearly_agree_stay_on_the_device(db):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(200, 768)).astype(np.float32)
    y = x + np.float32(1e-4) * rng.normal(size=x.shape).astype(np.float32)
    found = [v for (v,) in db.execute("SELECT nsa FROM nsa_pointwise(%s, %s)", [x, y])]
    assert 1e-13 < np.abs(found - reference.nsa_pointwise(x, y)).max() < 1e-8


def test_nsa_for_which_the_grid_is_too_coarse_goes_to_the_cpu(db):
    x, _ = related(100)
    x[0] *= 1e-4
    for a, b, quantile in [(x, 3 * x, 0), (1e30 * x, x, 1)]:
        found = scalar(db, "SELECT nsa(%s, %s, %s)", a, b, quantile)
        assert found == close_to(reference.nsa(a, b, quantile))
    received = notices(db)
    assert scalar(db, "SELECT nsa(%s, %s)", x, 0 * x) is None
    assert received == ["nsa is NULL because the second space has scale 0"]


@pytest.mark.parametrize("mode", ["off", "require"])
@pytest.mark.parametrize(
    ("width", "sizes"),
    [
        (128, (1.983, 1.041)),
        (512, (1.976, 1.339)),
        (1024, (1.959, 1.339)),
        (1024, (1.814, 1.192)),
        (4096, (1.37, 1.06)),
    ],
)
def test_points_whose_roundings_all_go_one_way(db, mode, width, sizes):
    # Every squared difference is the same number, and the spaces differ only in scale.
    rows = 2 + int((2**23 / width) ** 0.5)  # enough for the CPU to try float32
    db.execute(f"SET graphhash.gpu = {mode}")
    for negative in (1, rows // 2):
        signs = np.repeat([[-1], [1]], [negative, rows - negative], axis=0) * np.ones(width)
        spaces = (size * signs for size in sizes)
        assert scalar(db, "SELECT max(nsa) FROM nsa_pointwise(%s, %s)", *spaces) == close_to(0)


@pytest.mark.parametrize("mode", ["off", "require"])
@pytest.mark.parametrize("shape", ["Gaussian", "clustered"])
def test_the_benchmarks_clouds_do_not_need_float64(db, mode, shape):
    x, y = clouds(300, shape)
    db.execute(f"SET graphhash.gpu = {mode}")
    found = [v for (v,) in db.execute("SELECT nsa FROM nsa_pointwise(%s, %s)", [x, y])]
    assert 1e-11 < np.abs(found - reference.nsa_pointwise(x, y)).max() < 1e-6


def test_parallel_workers_send_their_own_jobs(db):
    x, y = related(80)
    db.execute("CREATE TABLE pairs AS SELECT %s AS x, %s AS y FROM generate_series(1, 6)", [x, y])
    for setting in ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"):
        db.execute(f"SET {setting} = 0")
    db.execute("SET parallel_leader_participation = off")
    statement = "SELECT nsa(x, y) FROM pairs"
    assert scalar(db, f"EXPLAIN (ANALYZE, FORMAT json) {statement}")[0]["Plan"]["Workers Launched"]
    before = status(db)["jobs_done"]
    assert [value for (value,) in db.execute(statement)] == close_to([reference.nsa(x, y)] * 6)
    assert status(db)["jobs_done"] == before + 6


def test_the_example_in_the_manual(server, db):
    [example] = re.findall(r"```sql\n(.*?)```", (PROJECT / "docs/gpu.md").read_text(), re.S)
    with connect(server, "auto", db.info.dbname) as session:
        assert jobs_of(db, lambda: session.execute(example)) == 1
