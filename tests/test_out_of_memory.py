"""Short of memory, a statement gives its answer or error 53200, and harms nothing.

Each is run in new sessions, with more and more room, until it succeeds. The answer that it must
then give is the one without a limit, which other tests check. --memory-step makes the steps finer.
"""

import re

import graphs
import models
import numpy as np
import pytest
from indexed import FORCED, check_index, create_table, random_graphs, random_query
from queries import failure, scalar
from shortage import KB, MB, Limiter, outcome

from graphhash import load
from harness import Cluster

ROWS = 100_000
QUERY = random_query(1, width=16)
SETTINGS = FORCED | {
    "graphhash.threads": 2,
    "autovacuum": "off",
    "max_parallel_workers_per_gather": 0,
    "max_parallel_maintenance_workers": 0,
    "work_mem": "32MB",
}
# Starts the threads and sets their reserve aside, so that what fails later is the work itself.
WARM_UP = "SELECT nsa_gradient('[[1],[2]]', '[[1],[3]]'), graphhash_nearest_row(1)"


def of(name, expression):
    """A statement over two matrices x and y, whose answer is short.

    It is not md5, which reports a shortage in OpenSSL as an internal error.
    """
    return f"SELECT hashtext(({expression})::text) FROM spaces WHERE name = '{name}'"


def of_graphs(*expressions):
    """The same over labelgraphs: x is of the largest size, and y and z are near each other."""
    return f"SELECT hashtext(ROW({', '.join(expressions)})::text) FROM labelgraphs"


def each_row(name, function):
    return f"SELECT count(*), max(r::text) FROM spaces, {function} AS r WHERE name = '{name}'"


def search(where="true", order=f"embedding <-> {QUERY}", limit="ALL", table="g"):
    rows = f"SELECT {order} AS d FROM {table} WHERE {where} ORDER BY 1 LIMIT {limit}"
    return f"SELECT count(*), max(d) FROM ({rows}) AS found"


ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]
COMPARISONS = " || ".join(f"nodematrix_{name}(x, y)::text" for name in ORDERS)
WIDE_BALL = "embedding <@ graph_ball(array_fill(1, ARRAY[64, 1024])::nodematrix, 1e30)"
READS = {
    "text": of("tall", "nodematrix_in(nodematrix_out(x), 0, -1) = nodematrix(x, 1)"),
    "binary": of("wide", "nodematrix_send(x)"),
    "arrays": of("wide", "nodematrix_to_array(x)::numeric[]::nodematrix = x"),
    "jsonb": of("wide", "nodematrix_to_jsonb(x)::nodematrix = x"),
    "order": of("tall", f"{COMPARISONS} || nodematrix_cmp(x, y)"),
    "hashes": of("tall", "nodematrix_hash(x) + nodematrix_hash_extended(x, 1) / 2"),
    "shape": of("tall", "node_count(x) + node_dims(x)"),
    "rows": each_row("wide", "node_rows(x)"),
    "stack": "SELECT nodematrix_hash(nodematrix_agg(embedding)) FROM g",
    "edit": of("graphs", "graph_edit_distance(x, y) + graph_unit_distance(x, y)"),
    "subgraph": of("graphs", "subgraph_distance(x, y) + subgraph_distance_commuted(y, x)"),
    "transport": of("graphs", "transport_distance(x, y, 2, 1)"),
    "query": of("graphs", "graph_query_distance(x, graph_query(y, 2))"),
    "ball": of("graphs", "graph_in_ball(x, graph_ball(y, graphhash_radius(9, true)))"),
    "matching": each_row("graphs", "graph_matching(x, y)"),
    "coordinates": of("wide", "coordinate_distances(x, y)"),
    "nsa": of("clouds", "nsa(x, y, 0.9, true)"),
    "pointwise": each_row("clouds", "nsa_pointwise(x, y)"),
    "gradient": of("wide", "nodematrix_hash(nsa_gradient(x, y))"),
    "cka of tall": of("tall", "cka(x, y, true)"),
    "cka of wide": of("wide", "cka(x, y)"),
    "correlation": of("clouds", "pairwise_correlation(x, y)"),
    "triplets": of("tall", "triplet_accuracy(x, y)"),
    "geodesic": of("graphs", "geodesic_nsa(x, y, 200)"),
    "local": of("graphs", "local_nsa(x, y, 500)"),
    "rtd": of("clouds", "rtd(x, y, 400, 1)"),
    "procrustes": of("wide", "procrustes(x, y) + svcca(x, y)"),
    "procrustes map": """SELECT hashtext(procrustes_apply(s, rotation, scale, shift)::text)
        FROM spaces, CAST((y::real[])[:][:2] AS nodematrix) AS s, procrustes_map(s, x)
        WHERE name = 'wide'""",
    "rsa": of("graphs", "rsa(x, y) + distance_correlation(x, y) + compare_spaces(x, y)"),
    "overlap": of("graphs", "knn_overlap(x, y, 200), ARRAY(SELECT knn_overlap_pointwise(x, y))"),
    "by name": of(
        "graphs",
        """ARRAY(SELECT compare_measures()), ARRAY(SELECT compare_pointwise(x, y)),
           ARRAY(SELECT compare_report(x, y, '{cka}'))""",
    ),
    "statistics": of(
        "graphs",
        """compare_permutation_test(x, y, permutations => 20),
           compare_bootstrap(x, y, resamples => 9), compare_paired_test(x, y, x, resamples => 9)""",
    ),
    "tables by name": """SELECT compare_tables('few', 'few', 'cka'),
        hashtext(procrustes_tables_map('few', 'few')::text),
        (SELECT max(value) FROM compare_tables_pointwise('few', 'few')),
        (SELECT max(value) FROM compare_tables_report('few', 'few', '{svcca}')),
        compare_tables_permutation_test('few', 'few', 'cka', '{}', 2),
        compare_tables_bootstrap('few', 'few', 'cka', '{}', 2),
        compare_tables_paired_test('few', 'few', 'few', 'cka', '{}', 2)""",
    "wide arrays": """SELECT compare_agg(v, v, 'cka') FROM generate_series(1, 3) AS i,
                      array_fill(i, '{1000000}') AS v""",
    "aggregate": "SELECT nsa_agg(x, y) FROM spaces WHERE name = 'wide'",
    "tables": "SELECT nsa_tables('few', 'few', center => true)",
    "tables by row": "SELECT count(*), max(nsa) FROM nsa_tables_pointwise('few', 'few')",
    "estimate": "SELECT nsa_tables_estimate('g', 'g', quantile => 0.5, sample => 500)",
    "top 10": search(limit=10),
    "every row": search(),
    "within": search(f"embedding <@ graph_ball({QUERY}, 60)", "id"),
    "fourier": "SET graphhash.candidates = 20000; " + search(table="f", limit=10),
    "large graphs": search(order="embedding <-> (SELECT embedding FROM big LIMIT 1)", table="big"),
    "many conditions": search(" AND ".join([WIDE_BALL] * 12), "id", table="scales"),
    "nearest": f"SELECT max(distance) FROM graphhash_nearest(NULL::g, {QUERY}, 3000)",
    "recall": f"SELECT graphhash_recall('g_index', {QUERY}, 3000)",
    "check": "SELECT graphhash_check('f_index')",
    "info": "SELECT entries FROM graphhash_index_info('g_index')",
    "status": "SELECT state FROM graphhash_gpu_status() LEFT JOIN graphhash_last_scan() ON true",
    "graph forms": of_graphs(
        "labelgraph_in(labelgraph_out(x)) = labelgraph(labelgraph_to_jsonb(x))",
        "graph_from_json(x::jsonb), labelgraph_send(x), graph_input_error(x::text)",
        "graph_from_smiles(repeat('c1ccccc1', 5000))",
        "graph_from_edges(ARRAY(SELECT generate_series(1, 60000)), array_fill(1, ARRAY[60000]))",
    ),
    "graph parts": of_graphs(
        "graph_node_count(x), graph_edge_count(x), graph_is_directed(x)",
        "(SELECT count(*) FROM graph_nodes(x)), (SELECT count(*) FROM graph_edges(x))",
        "labelgraph_hash(x), labelgraph_hash_extended(x, 1)",
        *(f"labelgraph_{name}(x, y)" for name in [*ORDERS, "cmp"]),
    ),
    "graph matching": of_graphs(
        "graph_contains(x, y), graph_contained_in(x, y), graph_isomorphic(x, x)",
        "graph_fingerprint(x), ARRAY(SELECT subgraph_matches(x, y, false, 2))",
    ),
    "graph edits": of_graphs(
        "ged(y, z), ged_unit_distance(y, z), ged_query_distance(y, ged_query(z, 2))",
        "ged_in_ball(y, ged_ball(z, 2)), ged_bounds(x, y), (SELECT count(*) FROM ged_path(y, z))",
    ),
    "model forms": of_graphs(
        "graphmodel_send(graphmodel_in(graphmodel_out(model))), graphmodel(model::bytea)",
        "(SELECT width FROM graphmodel_info(model))",
        "(SELECT count(*) FROM graphmodel_labels(model))",
    ),
    "embedding": of_graphs(
        "nodematrix_hash(graph_embed(x, model))", "nodematrix_hash(graph_embed(x))"
    ),
    "graph search": search(order="g <-> 'Oc1ccccc1C(=O)NC1CCOCC1'", table="m", limit=10),
    "graph ball": search("g @> 'CC' AND g <@ ged_ball('Oc1ccccc1C(=O)NC1CC1', 7)", "id", table="m"),
    "graph recall": """SELECT ged_recall('m_index', g), (SELECT max(distance)
                       FROM ged_nearest(NULL::m, g, 2)) FROM m WHERE id = 1""",
    "statement": "SELECT graphhash_nearest_statement('m', NULL, 'g', '')",
    "validate": """SELECT bool_and(amvalidate(oid)) FROM pg_opclass
                   WHERE opcname IN ('nodematrix_ops', 'labelgraph_ops')""",
}


@pytest.fixture(scope="module")
def cluster(installation):
    rng = np.random.default_rng(1)
    with Cluster(installation, SETTINGS) as cluster:
        with cluster.create_database("d") as db:
            create_table(db, random_graphs(ROWS, 1, width=16), width=16)
            create_table(db, rng.normal(size=(12, 800, 16)), width=16, table="big")
            scales = [rng.normal(size=(2, 1024)) * 1.5**power for power in range(40)]
            create_table(db, scales, width=1024, table="scales")
            db.execute("""
                CREATE INDEX ON scales USING graphhash (embedding);
                CREATE INDEX g_index ON g USING graphhash (embedding);
                CREATE INDEX ON big USING graphhash (embedding);
                CREATE TABLE few AS SELECT * FROM g WHERE id < 500;
                CREATE TABLE f AS SELECT * FROM g WHERE id < 20000;
                CREATE INDEX f_index ON f USING graphhash (embedding) WITH (hash = fourier);
                CREATE TABLE spaces (name text, x nodematrix, y nodematrix);
                CREATE TABLE pair (id bigint PRIMARY KEY, embedding nodematrix)""")
            shapes = {"tall": (10**6, 1), "wide": (50, 16000), "graphs": (900, 4)}
            for name, shape in (shapes | {"clouds": (6000, 8)}).items():
                load(db, "pair", rng.normal(size=(2, *shape)))
                fill = """WITH gone AS (DELETE FROM pair RETURNING *) INSERT INTO spaces
                          SELECT %s, x.embedding, y.embedding FROM gone AS x, gone AS y
                          WHERE x.id < y.id"""
                db.execute(fill, [name])
            db.execute("ANALYZE g")
            graphs.create_indexed(db, graphs.molecules(10_000), "m")
            db.execute("""CREATE TABLE labelgraphs
                          (x labelgraph, y labelgraph, z labelgraph, model graphmodel)""")
            values = [graphs.cycle(65_535), graphs.path(400), graphs.cycle(400)]
            model = models.random_model(1, nodes=[f"{n:05}" for n in range(60_000)], layers=1)
            db.execute("INSERT INTO labelgraphs VALUES (%s, %s, %s, %s)", [*values, model])
        with cluster.connect("d") as bystander:
            yield cluster
            assert scalar(bystander, "SELECT count(*) FROM g") == ROWS
        assert cluster.crashes() == []


@pytest.fixture(scope="module")
def limiter(installation):
    with Limiter(installation) as limiter:
        yield limiter


def set_up(db, statements):
    """Runs all but the last, and returns that."""
    *others, last = statements.split("; ")
    for statement in others:
        db.execute(statement)
    return last


@pytest.fixture(params=["addresses", "data"])
def squeeze(request, cluster, limiter):
    """Runs a statement with more and more room. Returns its answer, and how often it had none."""
    step, limit = request.config.getoption("--memory-step"), request.param

    def squeeze(statement):
        headroom, failures = 64 * KB, 0
        while True:
            with cluster.connect("d") as db:
                db.execute(WARM_UP if limit == "data" else "LOAD 'graphhash'; LOAD 'plpgsql'")
                last = set_up(db, statement)
                with limiter.capped(db, limit, headroom):
                    found = outcome(db, last)
                if found != "53200":
                    assert isinstance(found, list), f"{found} with {headroom} bytes of room"
                    return found, failures
                assert scalar(db, "SELECT nsa('[[1],[2]]', '[[2],[4]]')") == 0
            headroom, failures = int(headroom * step), failures + 1
            assert headroom < 1000 * MB

    return squeeze


@pytest.mark.parametrize("name", READS)
def test_a_query_answers_or_runs_out(cluster, squeeze, name):
    found, _ = squeeze(READS[name])
    with cluster.connect("d") as db:
        assert found == outcome(db, set_up(db, READS[name])) != []


def test_those_queries_call_every_function(cluster):
    # The server alone can call one that takes `internal`, or that serves a type's modifier.
    callable_ = """SELECT DISTINCT proname FROM pg_proc JOIN pg_depend ON objid = pg_proc.oid
                   JOIN pg_extension AS e ON refobjid = e.oid AND extname = 'graphhash'
                   WHERE 'internal'::regtype <> ALL (proargtypes) AND proname !~ 'typmod'"""
    with cluster.connect("d") as db:
        functions = {name for (name,) in db.execute(callable_)}
    assert len(functions) > 40
    assert functions - set(re.findall(r"(\w+)\(", WARM_UP + " ".join(READS.values()))) == set()


@pytest.mark.parametrize("index", ["g_index", "f_index", "m_index"])
def test_a_build_that_runs_out_leaves_the_old_index(cluster, squeeze, index):
    _, failures = squeeze(f"SET maintenance_work_mem = '32MB'; REINDEX INDEX {index}")
    assert failures > 5
    with cluster.connect("d") as db:
        assert scalar(db, f"SELECT graphhash_check('{index}')") in (ROWS, 20000, 10000)


@pytest.mark.parametrize("hash", ["sorted", "fourier"])
def test_writes_that_run_out_lose_nothing(cluster, squeeze, hash):
    with cluster.connect("d") as db:
        db.execute(f"""
            DROP TABLE IF EXISTS w; CREATE TABLE w AS SELECT * FROM g WHERE id < 2000;
            CREATE INDEX w_index ON w USING graphhash (embedding) WITH (hash = {hash})""")
        file = cluster.folder / "rows"
        db.execute(f"COPY (SELECT id + {ROWS}, embedding FROM few) TO '{file}' (FORMAT binary)")
        failures = 0
        for statement, rows in [
            ("INSERT INTO w SELECT * FROM g WHERE id BETWEEN 2000 AND 3999", 4000),
            (f"COPY w FROM '{file}' (FORMAT binary)", 4500),
            ("DELETE FROM w WHERE id % 2 = 0; VACUUM w", 2250),
            ("ANALYZE w", 2250),
        ]:
            failures += squeeze(statement)[1]
            assert scalar(db, "SELECT graphhash_check('w_index')") == rows
        assert failures > 0
        assert check_index(db, "w", width=16) == 2250


@pytest.mark.parametrize("limit", ["addresses", "data"])
@pytest.mark.parametrize(
    ("statement", "megabytes"),
    [
        (of("clouds", "rtd(x, y, 1024, 1)"), 64),
        (of("tall", "nsa(x, y)"), 24),
        (of("clouds", "geodesic_nsa(x, y, 1000)"), 128),
    ],
)
def test_work_far_too_large_for_the_room_runs_out(cluster, limiter, limit, statement, megabytes):
    with cluster.connect("d") as db:
        db.execute("LOAD 'graphhash'")
        with limiter.capped(db, limit, megabytes * MB):
            assert [outcome(db, statement) for _ in range(3)] == ["53200"] * 3


@pytest.mark.parametrize("limit", ["addresses", "data"])
@pytest.mark.parametrize("megabytes", [1, 3, 7, 12])
def test_cursors_open_until_memory_runs_out(cluster, limiter, limit, megabytes):
    with cluster.connect("d") as db:
        expected = outcome(db, search(limit=10))
        db.execute("BEGIN")
        with limiter.capped(db, limit, megabytes * MB):
            for number in range(1000):
                nearest = f"SELECT id FROM g ORDER BY embedding <-> {QUERY}"
                found = outcome(db, f"DECLARE c{number} CURSOR FOR {nearest}; MOVE c{number}")
                if found != []:
                    break
        assert found == "53200"
        db.execute("ROLLBACK")
        assert outcome(db, search(limit=10)) == expected


def test_an_error_of_the_servers_own_gets_out_with_no_memory_left(cluster, limiter):
    # Stacking small arrays leaves the aggregate's contexts full just when they are refused more.
    groups = """SELECT count(*) FROM (SELECT nodematrix_agg(ARRAY[i]) FROM generate_series(1, 9000)
                AS i GROUP BY i) AS stacks"""
    found = []
    for headroom in range(0, 2 * MB, 100 * KB):
        with cluster.connect("d") as db:
            db.execute(WARM_UP)
            with limiter.capped(db, "data", headroom):
                found.append(outcome(db, groups))
    assert found[0] == "53200" and all(each in ("53200", [(9000,)]) for each in found)


def test_an_error_too_large_to_keep_becomes_out_of_memory(cluster, limiter):
    with cluster.connect("d") as db:
        db.execute("""
            CREATE FUNCTION loud() RETURNS real[] STABLE LANGUAGE plpgsql AS $$
            DECLARE t text = repeat('x', 300000);
            BEGIN RAISE 'loud' USING column = t, constraint = t, datatype = t, table = t; END $$;
            CREATE VIEW loud AS SELECT id, loud() AS embedding FROM few""")
    states = set()
    for headroom in range(0, 12 * MB, 192 * KB):
        with cluster.connect("d") as db:
            db.execute(WARM_UP)
            with limiter.capped(db, "data", headroom):
                error = failure(db, "SELECT nsa_tables('loud', 'few')")
            states.add(error.sqlstate)
            assert re.fullmatch(r"[ -~\n]*", error.context or "")
    assert states == {"53200", "P0001"}
