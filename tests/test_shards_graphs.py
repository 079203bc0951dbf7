"""Edit distance on a labelgraph column that is spread over three shards."""

import pytest
from graphs import edit_distance, graph, molecules, random_graphs
from test_shards import RECORDING, check_limited, run_recorded

from harness.shards import DATABASE, examples, sharded

SMALL = random_graphs(900, seed=1, most_nodes=4, directed=False)
QUERY = graph(["a", "b", "b", "a"], [(0, 1, "x"), (1, 2, "y"), (2, 3, "x"), (3, 3, "y")])
MOLECULES = molecules(6000)
ADD_COLUMN, ADD_INDEX, SEARCHES = examples("Labelled graphs")


@pytest.fixture(scope="module")
def shards(server):
    """A shard that scanned its molecules would take hours, were it not for the timeout."""
    with sharded(server, RECORDING | {"statement_timeout": "60s"}) as shards:
        with server.connect(DATABASE) as db:
            db.execute(ADD_COLUMN)
        for shard in shards:
            with shard.connect(DATABASE) as remote:
                remote.execute(ADD_COLUMN + shard.adapt(ADD_INDEX))
        yield shards
        assert [shard.crashes() for shard in shards] == [[], [], []]


@pytest.fixture
def db(server, shards):
    with server.connect(DATABASE) as connection:
        yield connection


def fill(db, shards, graphs, analyze=True):
    db.execute("DELETE FROM molecules")
    with db.cursor().copy("COPY molecules (id, weight, g) FROM STDIN") as copy:
        for number, text in enumerate(graphs):
            copy.write_row((number, number % 500, text))
    if analyze:
        db.execute("ANALYZE molecules")
        for shard in shards:
            with shard.connect(DATABASE) as remote:
                remote.execute("ANALYZE")


def check_indexed(record, most_rows):
    nodes = [record["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", [])
    assert any(node.get("Index Name", "").endswith("_g_idx") for node in nodes), record
    assert not any(node["Node Type"] == "Sort" for node in nodes), record
    assert record["Plan"]["Actual Rows"] <= most_rows


def nearest(db, shards, query, arguments=""):
    """Fail unless each shard's index was asked for just ten rows."""
    call = f"ged_nearest(NULL::molecules, '{query}', 10{arguments})"
    found, records = run_recorded(db, shards, f"SELECT (graph).id, distance FROM {call}")
    for record in records:
        check_limited(record)
        check_indexed(record, most_rows=10)
    return found


@pytest.mark.parametrize("analyze", [False, True])
def test_nearest_sends_the_limit_to_each_shards_index(db, shards, analyze):
    fill(db, shards, SMALL, analyze)
    light = """, filter => '{"weight": {"<": 300}}'"""
    for costs, wanted in [((1, 1, 1), ""), ((0, 1, 1), ""), ((2, 0.5, 0.25), light)]:
        found = nearest(db, shards, QUERY, "".join(f", {cost}" for cost in costs) + wanted)
        kept = [number for number in range(len(SMALL)) if not wanted or number % 500 < 300]
        expected = {number: edit_distance(SMALL[number], QUERY, *costs) for number in kept}
        assert [distance for _, distance in found] == sorted(expected.values())[:10]
        assert dict(found).items() <= expected.items() and len(dict(found)) == 10


def test_the_manuals_searches_give_one_servers_answers_from_the_indexes(db, shards):
    fill(db, shards, MOLECULES)
    db.execute("""
        CREATE TEMP TABLE whole AS TABLE molecules;
        CREATE INDEX ON whole USING graphhash (g); ANALYZE whole""")
    *conditions, top = [
        statement.replace("$1", f"'{MOLECULES[0]}'") for statement in SEARCHES.split(";")[:-1]
    ]
    for statement in conditions:
        found, records = run_recorded(db, shards, statement)
        assert sorted(found) == sorted(db.execute(statement.replace("molecules", "whole"))) != []
        for record in records:
            check_indexed(record, most_rows=len(found))

    found, records = run_recorded(db, shards, top)
    expected = db.execute("SELECT g <-> %s FROM whole ORDER BY 1 LIMIT 10", [MOLECULES[0]])
    assert [(distance,) for _, distance in found] == expected.fetchall()
    for record in records:
        check_limited(record)
        check_indexed(record, most_rows=10)
