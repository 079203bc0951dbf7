"""Today's library reads and writes the graphs, models and filter columns that each release left."""

import json

import pytest
from graphs import SCANS, all_matches, check_condition, edit_distance, graph, insert, unpack
from indexed import check_search, index_info, through_index
from psycopg import sql
from queries import failure, scalar
from releases import RELEASES, files, filters, labelled, stages
from releases.stored import archive, facts_of, plant, restore, shape

from harness.queries import plan_nodes, settings

WITH_GRAPHS = RELEASES[1:]
QUERIES = [
    graph(["a", "b", "a"], [(0, 1, "x"), (1, 2, "x")]),
    graph(["a", "a"], [(1, 0, "x"), (1, 1, "x")], directed=True),
]


@pytest.fixture(scope="module", params=stages(WITH_GRAPHS), ids=" ".join)
def stage(request):
    return request.param


@pytest.fixture
def facts(release):
    return facts_of(release)["graphs"]


def check_graphs(db, rows):
    """The table has these rows, and its index answers as a scan and as brute force do."""
    assert dict(db.execute("SELECT id, g::text FROM graphs")) == rows
    assert scalar(db, "SELECT graphhash_check('graphs_index')") == len(rows)
    assert scalar(db, "SELECT graphhash_check('graphs_embedded')") == sum(id < 100 for id in rows)

    def search(condition, query):
        return check_condition(db, condition, query, table="graphs")

    small = {text for text in rows.values() if text and len(unpack(text)[0]) <= 4}
    for query in QUERIES:
        distances = {text: edit_distance(text, query) for text in small}
        truths = {
            "g @> %s::labelgraph": {text for text in small if all_matches(text, query)},
            "g <@ %s::labelgraph": {text for text in small if all_matches(query, text)},
            "g <@ ged_ball(%s, 2)": {text for text in small if distances[text] <= 2},
        }
        for condition, true in truths.items():
            found = [id for id in search(condition, query) if rows[id] in small]
            assert found == sorted(id for id in rows if rows[id] in true) != []
        nearest = through_index(db, f"SELECT g <-> '{query}' FROM graphs ORDER BY 1 LIMIT 30")
        expected = sorted(distances[text] for text in rows.values() if text in small)[:30]
        assert [distance for (distance,) in nearest] == expected

    assert search("g @> %s::labelgraph", "c1ccccc1")
    for text in {text for id, text in rows.items() if id < 20 and text}:
        assert {id for id in rows if rows[id] == text} <= set(search("g ~= %s::labelgraph", text))


def check_derived(db, facts):
    """Each graph is read, printed, hashed, ordered and embedded as it was."""
    models = db.execute("SELECT name, model::bytea FROM models")
    assert {name: file.hex() for name, file in models} == facts["models"]
    recorded = f"SELECT input, g, {', '.join(labelled.DERIVED)} FROM derived ORDER BY input"
    recorded = db.execute(recorded).fetchall()
    assert len(recorded) > 800
    for source in ("g", "input::labelgraph", "text_form::labelgraph"):
        again = f"{labelled.DERIVE} FROM (SELECT input, {source} AS g FROM derived) AS read"
        assert db.execute(f"{again} ORDER BY input").fetchall() == recorded


def check_filters(db):
    """For each value of each column, the indexes keep the rows that a scan keeps."""
    count = scalar(db, "SELECT count(*) FROM filtered")
    for index in ("filtered_index", "filtered_graphs"):
        assert scalar(db, "SELECT graphhash_check(%s)", index) == count > 0
    for column, kind in filters.COLUMNS.items():
        operators = ["="] if kind in ("text", "bpchar", "phase") else ["=", "<"]
        tests = [f"{op} '{value}'" for op in operators for value in filters.VALUES[kind]]
        for test in [*tests, "IS NULL"]:
            where = f"{column} {test}"
            found = check_search(db, "embedding <-> '[[3,4]]'", where=where, table="filtered")
            assert check_condition(db, f"g @> 'CO' AND {where}", table="filtered") == sorted(found)
            assert found or test.startswith("<")
        with settings(db, SCANS["plain"]):
            [scan] = plan_nodes(db, sql.SQL(f"SELECT FROM filtered WHERE g @> 'CO' AND {where}"))
        assert column in scan["Index Cond"]


def test_the_recorded_index_was_split_and_vacuumed_and_has_every_kind_of_row(facts):
    built, grown, vacuumed = (facts["history"][at] for at in ("built", "grown", "vacuumed"))
    assert grown["directory_pages"] > built["directory_pages"]
    assert grown["entries"] > vacuumed["entries"] < facts["info"]["entries"]
    graphs = [json.loads(text) for _, text in facts["rows"] if text]
    assert len(graphs) < len(facts["rows"])
    assert {value.get("directed", False) for value in graphs} == {False, True}
    assert any(len(value["nodes"]) + len(value["edges"]) > files.BLOCK for value in graphs)


def test_what_was_made_of_each_graph_is_made_again(stored, facts):
    check_derived(stored, facts)


def test_binary_forms_are_read_as_the_same_values(stored, facts):
    stored.execute("CREATE TABLE copied (input text, g labelgraph, model graphmodel)")
    forms = stored.execute("SELECT input, binary_form FROM derived").fetchall()
    with stored.cursor().copy("COPY copied FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["text", "bytea", "bytea"])
        for form in forms:
            copy.write_row([*form, None])
        copy.write_row([None, None, bytes.fromhex(facts["models"]["edit"])])
    assert (
        stored.execute("SELECT input, g FROM derived EXCEPT SELECT input, g FROM copied").rowcount
        == 0
    )
    assert (
        scalar(stored, "SELECT model::bytea FROM copied WHERE g IS NULL").hex()
        == facts["models"]["edit"]
    )


def test_indexes_are_searched_as_they_were_left(stored, facts):
    check_graphs(stored, dict(facts["rows"]))
    assert shape(index_info(stored, "graphs_index")) == shape(facts["info"])
    check_filters(stored)


def test_indexes_take_inserts_splits_and_a_vacuum(stored, facts):
    insert(stored, labelled.small_graphs(6000, 4), 10_000, "graphs")
    filters.insert(stored, 10_000, 10_600)
    assert index_info(stored, "graphs_index")["buckets"] > facts["info"]["buckets"]
    added = stored.execute("SELECT id, g::text FROM graphs WHERE id >= 10000").fetchall()
    for table in ("graphs", "filtered"):
        stored.execute(f"DELETE FROM {table} WHERE id % 2 = 0")
        stored.execute(f"VACUUM (INDEX_CLEANUP ON) {table}")
    check_graphs(stored, {id: text for id, text in [*facts["rows"], *added] if id % 2})
    check_filters(stored)


def test_it_is_the_recorded_bytes_that_are_read(planted, release):
    indexes, damaged = ["graphs_index", "graphs_embedded", "filtered_index", "filtered_graphs"], {}
    for index in indexes:
        damaged[index] = bytearray(archive(release)[index])
        damaged[index][files.BLOCK : 2 * files.BLOCK] = bytes(files.BLOCK)
    plant(planted, "damaged", release, damaged)
    with planted.connect("damaged") as db:
        for index in indexes:
            assert failure(db, f"SELECT graphhash_check('{index}')").sqlstate == "XX002"


@pytest.mark.parametrize(("release", "into"), stages(WITH_GRAPHS, "fresh"))
def test_the_dump_restores(server, db, release, facts, into, tmp_path):
    restore(server, db, release, into, tmp_path)
    check_graphs(db, dict(facts["rows"]))
    check_derived(db, facts)
    check_filters(db)
    same = """SELECT ball = ged_ball('C', 3, 0.5), query = ged_query('N', 1, 2), many = '{CC,O}',
                  md5(nodematrix_send(embedding)) = (SELECT edit FROM derived WHERE input = 'CC')
              FROM edits"""
    assert db.execute(same).fetchall() == [(True, True, True, True)]
