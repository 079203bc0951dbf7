"""The labelgraph type: its forms, its constructors, its parts and its limits."""

import json

import pytest
from graphs import clique, create_table, graph, path, random_graphs
from queries import failure, scalar, seconds_to_cancel

ACETALDEHYDE = '{"nodes": ["C", "C", "O"], "edges": [[0, 1, "-"], [1, 2, "="]]}'


def text_of(db, expression, *parameters):
    return scalar(db, f"SELECT ({expression})::labelgraph::text", *parameters)


@pytest.mark.parametrize("key", ["links", "edges"])
def test_node_link_json_is_read_under_either_key(db, key):
    document = {"nodes": [{"id": "p"}, {"id": "q"}], key: [{"source": "p", "target": "q"}]}
    for cast in ("text", "jsonb"):
        found = text_of(db, f"%s::{cast}", json.dumps(document))
        assert found == '{"nodes": ["", ""], "edges": [[0, 1, ""]]}'


def test_each_constructor_gives_the_same_value(db):
    document = {
        "nodes": [{"id": n, "element": label} for n, label in zip([7, 3, 5], "CCO", strict=True)],
        "edges": [{"source": 3, "target": 7, "bond": "-"}, {"source": 3, "target": 5, "bond": "="}],
    }
    for expression in [
        "'CC=O'",
        "graph_from_smiles('[13CH3][C@H]=O')",
        f"graph_from_json('{json.dumps(document)}', 'element', edge_label => 'bond')",
        "graph_from_edges('{3,3,7}', '{7,5,3}', '{7,3,5}', '{C,C,O}', '{-,=,-}')",
        "graph_from_edges('{1,2}', '{2,9}', node_labels => '{C,C,O}', edge_labels => '{-,=}')",
    ]:
        assert text_of(db, expression) == ACETALDEHYDE


def test_graphs_come_from_tables_of_nodes_and_edges(db):
    statement = """
        SELECT graph_from_edges(array_agg(a), array_agg(b), directed => true)::text
        FROM (VALUES (20, 10), (10, 20), (20, 20)) AS edges (a, b)"""
    expected = (
        '{"nodes": ["", ""], "edges": [[0, 1, ""], [1, 0, ""], [1, 1, ""]], "directed": true}'
    )
    assert scalar(db, statement) == expected
    assert scalar(db, f"{statement} WHERE false") is None
    assert text_of(db, "graph_from_edges(NULL, NULL, '{4}')") == '{"nodes": [""], "edges": []}'


def test_values_survive_every_form(db, restore):
    graphs = [*random_graphs(200, 0), graph(['é"\\\n', "日本", "x" * 255]), path(65_535)]
    create_table(db, graphs)
    for text, (stored, as_jsonb) in zip(
        graphs, db.execute("SELECT g::text, g::jsonb FROM t ORDER BY id"), strict=True
    ):
        assert json.loads(stored) == as_jsonb
        assert as_jsonb.get("directed", False) == json.loads(text)["directed"]
    assert scalar(
        db, "SELECT bool_and(g = g::text::labelgraph AND g::jsonb = g::text::jsonb) FROM t"
    )
    assert scalar(db, "SELECT bool_and(g = g::jsonb::labelgraph) FROM t")
    db.execute("CREATE TABLE u (LIKE t)")
    with db.cursor().copy("COPY t TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    with db.cursor().copy("COPY u FROM STDIN (FORMAT binary)") as copy:
        copy.write(data)
    everything = "SELECT id, g::text FROM {} ORDER BY id"
    expected = db.execute(everything.format("t")).fetchall()
    with restore() as restored:
        assert restored.execute(everything.format("u")).fetchall() == expected


def test_the_binary_form_is_a_version_and_the_text(db):
    assert scalar(db, "SELECT labelgraph_send('CC=O')") == b"\x01" + ACETALDEHYDE.encode()


def test_rows_count_from_one(db):
    assert db.execute("SELECT * FROM graph_nodes('CC=O')").fetchall() == [
        (1, "C"),
        (2, "C"),
        (3, "O"),
    ]
    assert db.execute("SELECT * FROM graph_edges('CC=O')").fetchall() == [(1, 2, "-"), (2, 3, "=")]
    counts = (
        "SELECT graph_node_count(g), graph_edge_count(g), graph_is_directed(g) FROM t ORDER BY id"
    )
    create_table(db, ["CC=O", graph(0, directed=True), clique(1000)])
    assert db.execute(counts).fetchall() == [(3, 2, False), (0, 0, True), (1000, 499_500, False)]


def test_equality_includes_the_order_of_nodes(db):
    create_table(db, ["CCO", "OCC", "C(C)O", "[CH3][CH2][OH]", None])
    groups = "SELECT array_agg(id ORDER BY id) FROM t GROUP BY g"
    for hashing, sorting in [("on", "off"), ("off", "on")]:
        db.execute(f"SET enable_hashagg = {hashing}; SET enable_sort = {sorting}")
        assert sorted(db.execute(groups)) == [([0, 3],), ([1],), ([2],), ([4],)]
        assert scalar(db, "SELECT count(*) FROM (SELECT DISTINCT g FROM t) AS d") == 4


def test_a_molecule_takes_under_a_hundred_bytes(db):
    create_table(db, ["CC(=O)NCC1CN(c2ccc(N3CCOCC3)c(F)c2)C(=O)O1"])
    assert scalar(db, "SELECT pg_column_size(g) FROM t") < 100


@pytest.mark.parametrize(
    ("expression", "sqlstate", "words"),
    [
        ("'C1CC'::labelgraph", "22P02", "2"),
        ("'C%%1CC%%1'::labelgraph", "22P02", "SMILES"),
        ("graph_from_smiles('C*')", "22P02", "position 2"),
        ("graph_from_smiles('{\"nodes\": 1}')", "22P02", "SMILES"),
        ("'{\"nodes\": 1'::labelgraph", "22P02", "column 11"),
        ("'[1]'::jsonb::labelgraph", "22P02", "must be an object"),
        ("'{\"nodes\": 65536}'::labelgraph", "54000", "65535"),
        ("graph_from_smiles(repeat('C', 65536))", "54000", "65535"),
        ("graph_from_edges('{1}', '{1}', NULL, ARRAY[repeat('x', 256)])", "54000", "255"),
        ("graph_from_edges('{1,2}', '{2,1}', edge_labels => '{a,b}')", "22000", "from 2 to 1"),
        ("graph_from_edges('{1}', '{2}', '{1}')", "22000", "no node 2"),
        ("graph_from_edges('{1}', '{}')", "22000", "targets has length 0"),
        ("graph_from_edges('{1,NULL}', '{1,1}')", "22004", "element 2 of sources"),
    ],
)
def test_bad_input_is_refused_with_its_cause(db, expression, sqlstate, words):
    error = failure(db, f"SELECT {expression}, %s", 1)
    assert error.sqlstate == sqlstate
    assert words in error.message_primary


def test_bad_input_can_be_found_without_an_error(db):
    assert scalar(db, "SELECT graph_input_error('CCO')") is None
    message = failure(db, "SELECT 'C1CC'::labelgraph").message_primary
    assert scalar(db, "SELECT graph_input_error('C1CC')") == message
    if db.info.server_version >= 160000:
        assert not scalar(db, "SELECT pg_input_is_valid('C1CC', 'labelgraph')")


def test_labels_are_the_same_in_any_encoding(server, db):
    fingerprint = """SELECT graph_fingerprint('{"nodes": ["é"]}')"""
    db.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with server.connect("latin", client_encoding="UTF8") as latin:
        latin.execute("CREATE EXTENSION graphhash")
        assert scalar(latin, fingerprint) == scalar(db, fingerprint)
        value = "graph_from_edges(NULL, NULL, '{1}', '{é}')"
        assert scalar(latin, f"SELECT label FROM graph_nodes({value})") == "é"
        assert scalar(latin, f"SELECT {value}::jsonb") == {"nodes": ["é"], "edges": []}
        assert text_of(latin, value) == '{"nodes": ["é"], "edges": []}'
        assert failure(latin, r"""SELECT '{"nodes": ["\u65e5"]}'::labelgraph""").sqlstate == "22P05"
    server.drop_database("latin")


@pytest.mark.parametrize(
    "work", ["g::text", "g::jsonb", "g::text::labelgraph", "graph_fingerprint(g)"]
)
def test_work_on_the_largest_graphs_can_be_cancelled(db, work):
    create_table(db, [clique(1400)])
    assert seconds_to_cancel(db, f"SELECT count({work}) FROM t, generate_series(1, 1000)") < 1.2
