"""Today's library reads and writes the matrices and their indexes that each release left."""

import struct

import numpy as np
import pytest
from indexed import check_search, index_info, literal, through_index
from queries import failure, scalar
from releases import RELEASES, files, matrices, stages
from releases.stored import archive, facts_of, plant, restore, shape

from bench import reference
from graphhash import load
from harness.queries import settings

KINDS = {
    "embedding <-> {}": (1, 1),
    "embedding @-> {}": (0, 1),
    "embedding <-> graph_query({}, 2, 0.5)": (2, 0.5),
}


@pytest.fixture(scope="module", params=stages(RELEASES), ids=" ".join)
def stage(request):
    return request.param


@pytest.fixture
def facts(release):
    return facts_of(release)


def rows_of(facts, table):
    return {id: graph and np.array(graph) for id, graph in facts["tables"][table]["rows"]}


def check_table(db, table, rows):
    """The table has these rows, and its index answers as a scan and as the reference do."""
    found = dict(db.execute(f"SELECT id, embedding::real[] FROM {table}"))
    assert found == {id: None if graph is None else graph.tolist() for id, graph in rows.items()}
    assert scalar(db, "SELECT graphhash_check(%s)", f"{table}_index") == len(rows)

    graphs = {id: graph for id, graph in rows.items() if graph is not None}
    query = next(graph for graph in graphs.values() if len(graph) == 3) + 0.25
    for kind, costs in KINDS.items():
        distance = kind.format(literal(query))
        expected = {id: reference.edit_distance(g, query, *costs) for id, g in graphs.items()}
        found = through_index(db, f"SELECT id, {distance} FROM {table} ORDER BY 2")
        assert dict(found[: len(graphs)]) == pytest.approx(expected, reference.TOLERANCE)
        assert sorted(found[len(graphs) :]) == [(id, None) for id in rows if id not in graphs]
        check_search(db, distance, table=table)
        check_search(db, distance, limit=10, table=table)

        radius = sorted(expected.values())[20] + 1 / 64  # distances are multiples of 1/16
        ball = f"embedding <@ graph_ball({literal(query)}, {radius}, {costs[0]}, {costs[1]})"
        inside = {id for id in graphs if expected[id] <= radius}
        assert set(check_search(db, where=ball, table=table)) == inside

    largest = max(graphs.values(), key=len)
    check_search(db, f"embedding <-> {literal(largest)}", limit=3, table=table)
    with settings(db, {"graphhash.candidates": "40"}):
        relaxed = through_index(db, f"SELECT id FROM {table} ORDER BY {distance}")
    assert sorted(id for (id,) in relaxed) == sorted(rows)


def check_forms(db, forms):
    select = "SELECT name, matrix::text, nodematrix_send(matrix), node_count(matrix) FROM forms"
    found = {name: rest for name, *rest in db.execute(select)}
    assert found.keys() == forms.keys()
    for name, form in forms.items():
        bits = np.array(form["bits"], ">u4")
        binary = struct.pack(">ii", *bits.shape) + bits.tobytes()
        assert binary.hex() == form["binary"]
        assert found[name] == [form["text"], binary, len(bits)], name


def test_the_recorded_indexes_were_split_and_vacuumed_and_have_every_kind_of_row(facts):
    assert {table["info"]["hash"] for table in facts["tables"].values()} == {"sorted", "fourier"}
    for name, table in facts["tables"].items():
        built, grown, vacuumed = (table["history"][at] for at in ("built", "grown", "vacuumed"))
        assert grown["buckets"] > built["buckets"], name  # only a split adds a bucket
        assert grown["entries"] > vacuumed["entries"] < table["info"]["entries"], name
        graphs = [graph for graph in rows_of(facts, name).values() if graph is not None]
        assert len(graphs) < len(table["rows"])
        width = table["info"]["width"]
        assert any(len(graph) > 127 and graph.size < 8000 for graph in graphs) or width >= 64
        assert any(graph.size > files.BLOCK for graph in graphs) or width <= 16
        if width >= 200:
            assert grown["directory_pages"] > built["directory_pages"], name


def test_values_read_back_to_the_bit_however_they_were_stored(stored, facts):
    check_forms(stored, facts["forms"])
    how = "SELECT name, pg_column_size(matrix), pg_column_compression(matrix) FROM forms"
    headers = {"short header": 1, "edges of float32": 1, "long header": 4, "toasted": 0}
    for name, size, compression in stored.execute(how):
        if "compressed" in name:
            assert compression == "pglz"
        else:
            assert size == headers[name] + 8 + 4 * np.size(facts["forms"][name]["bits"]), name
    toast = scalar(stored, "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'forms'")
    assert scalar(stored, f"SELECT count(DISTINCT chunk_id) FROM {toast}") == 2


def test_text_and_binary_forms_are_read_as_the_same_values(stored, facts):
    stored.execute("TRUNCATE forms")
    with stored.cursor().copy("COPY forms FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["text", "bytea"])
        for name, form in facts["forms"].items():
            copy.write_row([name, bytes.fromhex(form["binary"])])
    check_forms(stored, facts["forms"])
    stored.execute("TRUNCATE forms")
    for name, form in facts["forms"].items():
        stored.execute("INSERT INTO forms VALUES (%s, %s)", [name, form["text"]])
    check_forms(stored, facts["forms"])


def test_indexes_are_searched_as_they_were_left(stored, facts):
    for table, recorded in facts["tables"].items():
        check_table(stored, table, rows_of(facts, table))
        assert shape(index_info(stored, f"{table}_index")) == shape(recorded["info"])
        assert (
            index_info(stored, f"{table}_index")["format_version"]
            == recorded["info"]["format_version"]
        )
        stored.execute(f"REINDEX TABLE {table}")
        assert shape(index_info(stored, f"{table}_index")) != shape(recorded["info"])
        assert index_info(stored, f"{table}_index")["format_version"] == 3
        check_table(stored, table, rows_of(facts, table))


def test_indexes_take_inserts_splits_and_a_vacuum(stored, facts):
    for table, recorded in facts["tables"].items():
        index, rows = f"{table}_index", rows_of(facts, table)
        file = scalar(stored, "SELECT pg_relation_filenode(%s)", index)
        added = matrices.graphs_of(recorded["info"]["width"], 700, np.random.default_rng(1))
        added = [None, *(graph + number % 2 / 8 for number, graph in enumerate(added))]
        load(stored, table, added, first_id=10_000)
        rows |= dict(enumerate(added, 10_000))
        assert index_info(stored, index)["buckets"] > recorded["info"]["buckets"]
        assert scalar(stored, "SELECT graphhash_check(%s)", index) == len(rows)

        stored.execute(f"DELETE FROM {table} WHERE id % 2 = 0 AND id > 10")
        stored.execute(f"VACUUM (INDEX_CLEANUP ON) {table}")
        rows = {id: graph for id, graph in rows.items() if id % 2 or id <= 10}
        assert index_info(stored, index)["entries"] == len(rows)
        check_table(stored, table, rows)
        assert scalar(stored, "SELECT pg_relation_filenode(%s)", index) == file


def test_it_is_the_recorded_bytes_that_are_read(planted, release, facts):
    damaged = {}
    for table in facts["tables"]:
        pages = bytearray(archive(release)[f"{table}_index"])
        pages[files.BLOCK : 2 * files.BLOCK] = bytes(files.BLOCK)
        damaged[f"{table}_index"] = pages
    heap = archive(release)["forms"]
    damaged["forms"] = heap.replace(struct.pack("<2f", 1, -2.5), struct.pack("<2f", 1, 7))
    plant(planted, "damaged", release, damaged)
    with planted.connect("damaged") as db:
        for table in facts["tables"]:
            assert failure(db, f"SELECT graphhash_check('{table}_index')").sqlstate == "XX002"
        changed = scalar(db, "SELECT matrix::text FROM forms WHERE name = 'short header'")
        assert changed.startswith("[[1,7],")


@pytest.mark.parametrize(("release", "into"), stages(RELEASES, "fresh"))
def test_the_dump_restores(server, db, release, facts, into, tmp_path):
    restore(server, db, release, into, tmp_path)
    check_forms(db, facts["forms"])
    for table, recorded in facts["tables"].items():
        assert index_info(db, f"{table}_index")["hash"] == recorded["info"]["hash"]
        check_table(db, table, rows_of(facts, table))
    assert scalar(db, "SELECT graphhash_check('partial')") == 1
    searches = db.execute("SELECT ball::text, query::text, many::text FROM searches").fetchall()
    assert searches == [('("[[1,2]]",3,0.5,1)', "([[4]],1,2)", '{[[1]],"[[2,3]]"}')]
    nearest = {name: distances for name, *distances in db.execute("TABLE nearest")}
    assert nearest.keys() == {"long header", "compressed"}
    for name, distances in nearest.items():
        matrix = np.array(facts["forms"][name]["bits"], "u4").view("f4")
        edit = reference.edit_distance(matrix, np.ones((1, 3)))
        subgraph = reference.subgraph_distance(matrix, np.full((1, 3), 9))
        assert distances == pytest.approx([edit, subgraph], reference.TOLERANCE)
