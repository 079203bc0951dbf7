"""A coordinator and three shards, set up as docs/shards.md says, against one server's table."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from indexed import literal, random_graphs, random_query, sequentially
from queries import failure, scalar

from bench import reference
from graphhash import load
from graphhash._matrix import to_text
from harness import wait_until
from harness.shards import DATABASE, examples, sharded

GRAPHS = random_graphs(9000, seed=1, width=16, nodes=(1, 6))
[MATRIX] = random_graphs(1, seed=2, width=16, nodes=(4, 6))
QUERY = literal(MATRIX)
NULLS, COPIES = 5, 12
RECORDING = {
    "shared_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_analyze": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_format": "json",
}
FAMILY = "(ARRAY['amide', 'ester', 'ether'])[id % 3 + 1]"
PLAIN = f"SELECT id, embedding <-> {QUERY} AS d FROM molecules ORDER BY d LIMIT 10"
BALL = f"SELECT id FROM molecules WHERE embedding <@ graph_ball({QUERY}, 15)"

# Each distance, and the arguments that ask graphhash_nearest for it.
DISTANCES = {
    "edit": (f"embedding <-> {QUERY}", ""),
    "subgraph": (f"embedding @-> {QUERY}", ", insert_cost => 0"),
    "commuted": (f"{QUERY} <-@ embedding", ", 0, 1"),
    "costs": (f"embedding <-> graph_query({QUERY}, 0.1, 1 / 3.0)", ", 0.1, 1 / 3.0"),
}


def nearest(arguments="", k=10, query=QUERY):
    call = f"graphhash_nearest(NULL::molecules, {query}, {k}{arguments})"
    return f"SELECT (graph).id, distance FROM {call}"


@pytest.fixture(scope="module")
def shards(server):
    """`molecules` is sharded. `whole` is a local table with the same rows and no index."""
    with sharded(server, RECORDING) as shards, server.connect(DATABASE) as db:
        db.execute("CREATE TABLE whole (LIKE molecules)")
        load(db, "whole", [*GRAPHS, *[None] * NULLS, *[GRAPHS[0]] * COPIES])
        db.execute(f"UPDATE whole SET family = {FAMILY}, weight = id % 500")
        db.execute("INSERT INTO molecules TABLE whole; ANALYZE molecules")
        for shard in shards:
            with shard.connect(DATABASE) as remote:
                remote.execute("ANALYZE")
        yield shards
        assert [shard.crashes() for shard in shards] == [[], [], []]


@pytest.fixture
def db(server, shards):
    with server.connect(DATABASE) as connection:
        yield connection


@pytest.fixture
def scratch(db):
    """The same connection, in a transaction that is rolled back."""
    with db.transaction(force_rollback=True):
        yield db


def check_answer(db, found, distance, k=10, where="true"):
    """Fail unless `found` is the single table's answer, to the bit and ties aside."""
    ranked = sequentially(db, f"SELECT id, {distance} AS d FROM whole WHERE {where} ORDER BY d")
    assert [d for _, d in found] == [d for _, d in ranked[:k]]
    assert len(set(found) & set(ranked)) == len(found) > 0


def run_recorded(db, shards, statement):
    """A statement's rows, and each shard's own record of the one query that it was sent."""
    starts = [shard.log.stat().st_size for shard in shards]
    rows = db.execute(statement).fetchall()
    records = []
    for shard, start in zip(shards, starts, strict=True):
        log = shard.log.read_bytes()[start:].decode()
        [record] = re.findall(r"plan:\n(\t\{.*?\n\t\})", log, re.S)
        records.append(json.loads(record))
    return rows, records


def check_indexed(record, most_rows):
    """Fail unless the shard's index did the search, and was asked for no more than `most_rows`."""
    [scan] = record["Plan"].get("Plans", [record["Plan"]])
    assert scan["Index Name"].endswith("_embedding_idx")
    assert scan["Actual Rows"] <= most_rows


def check_limited(record, k=10):
    assert record["Query Text"].endswith(f" LIMIT {k}::bigint")
    assert record["Plan"]["Actual Rows"] == k


@contextmanager
def stalled(db, shards, statement):
    """Run a statement that stops at its first row on each shard until that shard is released.

    Yields its future, and a connection to each shard that releases it when closed.
    """
    gate = """
        CREATE OR REPLACE FUNCTION gate() RETURNS boolean LANGUAGE plpgsql COST 1
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
        CREATE POLICY gate ON molecules_0 USING (gate());
        ALTER TABLE molecules_0 ENABLE ROW LEVEL SECURITY;
        SELECT pg_advisory_lock(1)"""
    no_gate = "DROP POLICY gate ON molecules_0; ALTER TABLE molecules_0 DISABLE ROW LEVEL SECURITY"
    try:
        with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
            gates = [stack.enter_context(shard.connect(DATABASE)) for shard in shards]
            for shard, connection in zip(shards, gates, strict=True):
                connection.execute(shard.adapt(gate))
            yield pool.submit(lambda: db.execute(statement).fetchall()), gates
    finally:
        for shard in shards:
            with shard.connect(DATABASE) as remote:
                remote.execute(shard.adapt(no_gate))


def is_searching(gate):
    return scalar(gate, "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")


@pytest.mark.parametrize("name", DISTANCES)
def test_order_by_gives_one_servers_answer_from_each_shards_index(db, shards, name):
    distance, _ = DISTANCES[name]
    statement = f"SELECT id, {distance} AS d FROM molecules ORDER BY d LIMIT 10"
    found, records = run_recorded(db, shards, statement)
    check_answer(db, found, distance)
    for record in records:
        check_indexed(record, most_rows=100)


@pytest.mark.parametrize("name", DISTANCES)
def test_nearest_sends_the_limit_to_each_shards_index(db, shards, name):
    distance, arguments = DISTANCES[name]
    found, records = run_recorded(db, shards, nearest(arguments))
    check_answer(db, found, distance)
    for record in records:
        check_limited(record)
        check_indexed(record, most_rows=10)


def test_nearest_agrees_with_the_reference(db):
    expected = sorted(reference.edit_distance(graph, MATRIX) for graph in GRAPHS)[:10]
    found = [distance for _, distance in db.execute(nearest())]
    assert found == pytest.approx(expected, rel=reference.TOLERANCE)


@pytest.mark.parametrize("costs", ["1, 1", "0.5, 2"])
def test_a_ball_gives_one_servers_answer_from_each_shards_index(db, shards, costs):
    distance = f"graph_edit_distance(embedding, {QUERY}, {costs})"
    radius = scalar(db, f"SELECT {distance} FROM whole ORDER BY 1 OFFSET 19 LIMIT 1")
    ball = f"graph_ball({QUERY}, {radius!r}, {costs})"
    found, records = run_recorded(db, shards, f"SELECT id FROM molecules WHERE embedding <@ {ball}")
    expected = db.execute(f"SELECT id FROM whole WHERE {distance} <= {radius!r}::float8").fetchall()
    assert sorted(found) == sorted(expected)
    assert len(found) == 20
    for record in records:
        check_indexed(record, most_rows=20)


@pytest.mark.parametrize("options", ["", ", quantile => 0.9, center => true"])
def test_the_nsa_estimate_is_one_servers(scratch, options):
    scratch.execute("CREATE TEMP TABLE other (LIKE whole)")
    load(scratch, "other", [graph**2 for graph in GRAPHS])
    arguments = f"unmatched => 'skip', sample => 500, seed => 3{options}"
    estimate = f"SELECT * FROM nsa_tables_estimate(%s, 'other', {arguments})"
    [expected] = scratch.execute(estimate, ["whole"])
    [found] = scratch.execute(estimate, ["molecules"])
    assert found == pytest.approx(expected, rel=1e-6)
    assert expected[0] > 0.01


def test_a_filter_goes_to_the_shards_with_the_limit(db, shards):
    wanted = """, filter => '{"family": ["amide", "ester"], "weight": {"<": 300}}'"""
    found, records = run_recorded(db, shards, nearest(wanted))
    check_answer(db, found, f"embedding <-> {QUERY}", where="family <> 'ether' AND weight < 300")
    for record in records:
        check_limited(record)
        check_indexed(record, most_rows=10)


def test_a_shard_may_answer_a_narrow_filter_from_another_index(db, shards):
    found, records = run_recorded(db, shards, nearest(""", filter => '{"id": {"<": 6}}'"""))
    check_answer(db, found, f"embedding <-> {QUERY}", where="id < 6")
    for shard, record in zip(shards, records, strict=True):
        assert f"molecules_{shard.number}_pkey" in json.dumps(record["Plan"])


def test_a_filter_that_cannot_be_sent_gives_the_same_answer(scratch, shards):
    scratch.execute("""
        CREATE FUNCTION is_near(real, real) RETURNS boolean LANGUAGE plpgsql
            AS 'BEGIN RETURN abs($1 - $2) < 5; END';
        CREATE OPERATOR ~~~ (LEFTARG = real, RIGHTARG = real, FUNCTION = is_near)""")
    statement = nearest(""", filter => '{"weight": {"~~~": 100}}'""")
    found, records = run_recorded(scratch, shards, statement)
    check_answer(scratch, found, f"embedding <-> {QUERY}", where="weight BETWEEN 96 AND 104")
    assert not any("LIMIT" in record["Query Text"] for record in records)


@pytest.mark.parametrize("wanted", ["{}", '{"family": "amide", "weight": [0, 3, 6, 9, 12, 15]}'])
@pytest.mark.parametrize(
    "belief",
    [
        "UPDATE pg_class SET reltuples = -1, relpages = 0 WHERE relkind = 'f'",
        "UPDATE pg_class SET reltuples = 100, relpages = 10 WHERE relkind = 'f'",
        "UPDATE pg_class SET reltuples = 1e9, relpages = 1e8 WHERE relkind = 'f'",
    ],
)
def test_the_limit_is_sent_whatever_the_coordinator_believes(scratch, shards, belief, wanted):
    scratch.execute(belief)
    for record in run_recorded(scratch, shards, nearest(f", filter => '{wanted}'", k=5))[1]:
        check_limited(record, 5)


@pytest.mark.parametrize("k", [len(GRAPHS) + COPIES + 2, 20_000])
def test_nulls_come_last(db, k):
    found = db.execute(nearest(k=k)).fetchall()
    check_answer(db, found, f"embedding <-> {QUERY}", k)
    assert found[-1][1] is None


@pytest.mark.parametrize("k", [COPIES // 2, COPIES + 3])
def test_rows_that_tie_across_shards_each_come_once(db, k):
    query = literal(GRAPHS[0])
    holders = f"SELECT count(DISTINCT tableoid) FROM molecules WHERE embedding = {query}"
    assert scalar(db, holders) == 3
    found = db.execute(nearest(k=k, query=query)).fetchall()
    check_answer(db, found, f"embedding <-> {query}", k)


def require_async_subqueries(db):
    if db.info.server_version < 150000:
        pytest.skip("PostgreSQL 14 runs the branches of a UNION in turn")


@pytest.mark.parametrize("statement", [nearest(), BALL], ids=["nearest", "ball"])
def test_the_shards_search_at_the_same_time(db, shards, statement):
    if statement != BALL:
        require_async_subqueries(db)
    expected = db.execute(statement).fetchall()
    with stalled(db, shards, statement) as (result, gates):
        wait_until(lambda: all(map(is_searching, gates)), "every shard to be in its search", 20)
    assert sorted(result.result()) == sorted(expected)


def test_a_plain_order_by_asks_the_shards_in_turn(db, shards):
    with stalled(db, shards, PLAIN) as (_, gates):
        for turn, gate in enumerate(gates):
            wait_until(lambda gate=gate: is_searching(gate), "the shard's turn", 20)
            assert not any(map(is_searching, gates[turn + 1 :]))
            gate.close()


def test_a_local_partition_may_take_a_shards_place(scratch, shards):
    scratch.execute("""
        CREATE TABLE here (embedding nodematrix(16), weight real, family text, id bigint NOT NULL);
        INSERT INTO here SELECT embedding, weight, family, id FROM molecules_0;
        CREATE INDEX ON here USING graphhash (embedding);
        ANALYZE here;
        ALTER TABLE molecules DETACH PARTITION molecules_0;
        ALTER TABLE molecules ATTACH PARTITION here FOR VALUES WITH (MODULUS 3, REMAINDER 0)""")
    found, records = run_recorded(scratch, shards[1:], nearest())
    assert 10 <= scalar(scratch, "SELECT heap_rows_fetched FROM graphhash_last_scan()") < 1000
    check_answer(scratch, found, f"embedding <-> {QUERY}")
    for record in records:
        check_limited(record)

    require_async_subqueries(scratch)
    plans = []
    scratch.add_notice_handler(lambda notice: plans.append(notice.message_primary))
    scratch.execute("LOAD 'auto_explain'")
    for setting in ("log_min_duration = 0", "log_nested_statements = on", "log_level = notice"):
        scratch.execute(f"SET auto_explain.{setting}")
    scratch.execute(nearest())
    assert "".join(plans).count("Async Foreign Scan") == 2


def test_candidates_reach_a_shard_only_through_its_servers_options(db):
    def work(setup):
        with db.transaction(force_rollback=True):
            db.execute(setup)
            found = db.execute(nearest(query=far)).fetchall()
            assert len(set(found)) == 10
            assert found == sorted(found, key=lambda row: row[1])
            return [scalar(db, f"SELECT assignments_solved FROM last_scan_{n}") for n in range(3)]

    far = random_query(5, width=16, nodes=(7, 7))
    exact = work("SELECT")
    assert work("SET graphhash.candidates = 1") == exact
    [option] = examples("Approximate search")
    first, *others = work(option.replace("=32", "=1"))
    assert first < exact[0]
    assert others == exact[1:]


SEARCHES = {
    "nearest": nearest(),
    "order by": PLAIN,
    "ball": BALL,
    "estimate": "SELECT nsa_tables_estimate('molecules', 'whole', sample => 100)",
}


def test_a_shard_that_is_down_is_an_error_until_it_is_back(server, db, shards):
    expected = db.execute(nearest()).fetchall()
    shards[2].stop()
    try:
        with server.connect(DATABASE) as fresh:
            for connection in (db, fresh):
                for statement in SEARCHES.values():
                    error = failure(connection, statement)
                    assert error.message_primary == 'could not connect to server "shard2"'
    finally:
        shards[2].start()
    assert db.execute(nearest()).fetchall() == expected


@pytest.mark.parametrize("name", SEARCHES)
def test_a_shard_that_goes_down_during_a_search_is_an_error(db, shards, name):
    expected = db.execute(nearest()).fetchall()
    with stalled(db, shards, SEARCHES[name]) as (result, gates):
        gates[0].close()
        gates[1].close()
        wait_until(lambda: is_searching(gates[2]), "the last shard to be in its search", 20)
        shards[2].restart("immediate")
        gates[2].close()
    assert isinstance(result.exception(), psycopg.errors.ConnectionFailure)
    assert db.execute(nearest()).fetchall() == expected


def test_a_shard_refuses_a_row_that_belongs_elsewhere(scratch):
    stray = scalar(scratch, "SELECT min(id) FROM molecules_1")
    error = failure(scratch, f"INSERT INTO molecules_0 (id) VALUES ({stray})")
    assert "violates partition constraint" in error.message_primary


def test_the_documented_searches_run(db):
    cursor = psycopg.RawCursor(db)
    for statement in "".join(examples("Searching")).split(";")[:-1]:
        assert cursor.execute(statement, [to_text(GRAPHS[1])]).fetchall()
    assert min(db.execute(examples("Looking inside")[-1]).fetchone()) >= 10
