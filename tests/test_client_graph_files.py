"""`graphhash load` on molecules and labelled graphs."""

import io
import json
import zipfile

import networkx as nx
import pytest
from loading import csv, feather, gzipped, parquet, saved
from queries import scalar

import graphhash

ETHANOL = {"nodes": ["C", "C", "O"], "edges": [[0, 1, "-"], [1, 2, "-"]]}
CYANIDE = {"nodes": ["C", "N"], "edges": [[0, 1, "#"]]}
MOLECULES = [(0, ETHANOL, "CCO", "ethyl alcohol"), (1, CYANIDE, "C#N", None)]
TABLE = "smiles,name\nCCO,ethyl alcohol\nC#N,\n"
COLUMNS = {"smiles": ["CCO", "C#N"], "name": ["ethyl alcohol", None]}
SMILES_FILES = {
    "smi": ("g.smi", "CCO ethyl alcohol\nC#N\n"),
    "smi, gzipped": gzipped("g.smi", "CCO ethyl alcohol\nC#N\n"),
    "smi, from Windows": ("G.SMI", "\ufeff# solvents\r\nCCO\tethyl alcohol\r\n\r\nC#N\t\r\n"),
    "smi, from RDKit": ("g.smi", "SMILES Name \nCCO ethyl alcohol\nC#N \n"),
    "smi, with commas": ("g.smi", 'CCO,"ethyl alcohol"\nC#N,\n'),
    "smi, tabs and quotes": ("g.smi", '"CCO"\t"ethyl alcohol"\t\n"C#N"\t""\t\n'),
    "smi, a tab or a space": ("g.smi", "CCO ethyl alcohol\nC#N\t\tnote\n"),
    "smi, SMILES last": ("g.smi", "name\tmw\tsmiles\nethyl alcohol\t46\tCCO\n\t27\tC#N\n"),
    "smi, long remarks": ("g.smi", "# a licence\n" * 600 + "CCO ethyl alcohol\nC#N\n"),
    "smi, empty rows": ("g.smi", '"",""\n,\nCCO,ethyl alcohol\n,\nC#N,\n'),
    "smi, from ChemAxon": ("g.smi", "CCO |$;;R1$| ethyl alcohol\nC#N\n"),
    "CSV": csv(TABLE),
    "CSV, gzipped": gzipped(*csv(TABLE)),
    "CSV, from Excel": csv(
        "\ufeffSolvents;\r\n;\r\n" + TABLE.replace(",", ";").replace("\n", "\r\n")
    ),
    "CSV, from pandas": csv(",SMILES,name\n0,CCO,ethyl alcohol\n1,C#N,\n"),
    "Parquet": parquet(**COLUMNS),
    "Feather": feather(**COLUMNS),
}
TU = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n2\n2\n",
    "node_labels": "C\nC\nO\nC\nN\n",
    "edge_labels": "-\n-\n-\n-\n#\n#\n",
    "graph_labels": "1\n-1\n",
    "node_attributes": "0.5\n" * 5,
}
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="d0" for="node" attr.name="label"><default>C</default></key>
<key id="d1" for="graph" attr.name="y" attr.type="int"/>
<graph id="a" edgedefault="directed"><data key="d1">5</data>
<node id="p"><data key="d0">O</data></node><node id="q"/><edge source="q" target="p"/></graph>
<graph id="b" edgedefault="undirected"><node id="p"/><edge source="p" target="r"/></graph>
</graphml>"""


def network(form, **attributes):
    graph = nx.Graph(**attributes)
    graph.add_nodes_from((("n", at), {"label": label}) for at, label in enumerate(form["nodes"]))
    graph.add_edges_from((("n", a), ("n", b), {"label": label}) for a, b, label in form["edges"])
    return graph


def node_link(graph, edges="edges"):
    return json.dumps(nx.node_link_data(graph, edges=edges))


@pytest.mark.parametrize("kind", SMILES_FILES)
def test_smiles_are_loaded_as_graphs_and_as_text(load, kind):
    assert load.run(*SMILES_FILES[kind]) is None
    assert load.rows("id, g::jsonb, smiles, name") == MOLECULES


@pytest.mark.parametrize("file", [("g.smi", "CCO\nC#N\n"), csv("smiles\nCCO\nC#N\n")])
def test_smiles_need_no_other_column(load, file):
    assert load.run(*file) is None
    assert load.rows("id, g::jsonb, smiles") == [row[:3] for row in MOLECULES]


@pytest.mark.parametrize("text", ["", "# a remark\n", ",", ";;\n;;\n", '"",""\n', "\t\n"])
def test_a_file_of_smiles_with_no_filled_cell_is_called_empty(load, text):
    assert "no graphs: it is empty" in load.run("g.smi", text)


def test_a_table_of_molecules_keeps_its_ids_and_columns_and_gets_its_index(load):
    file = csv("chembl_id,canonical_smiles,pIC50,target_id\nB2,[2H]OCC,6.5,1\nA1,C#N,,1\n")
    assert load.run(*file, "--index") is None
    assert load.rows("id, canonical_smiles, pic50, target_id, g @> 'CO'") == [
        ("A1", "C#N", None, 1, False),
        ("B2", "[2H]OCC", 6.5, 1, True),
    ]
    assert scalar(load.db, "SELECT indexdef FROM pg_indexes WHERE indexname = 'g_g_idx'").endswith(
        "USING graphhash (g)"
    )


def test_an_existing_table_takes_the_columns_that_it_has(load, capsys):
    load.db.execute("CREATE TABLE g (id serial, mol labelgraph, name text)")
    assert load.run(*csv(TABLE)) is None
    assert load.rows("id, mol::jsonb, name") == [(1, ETHANOL, "ethyl alcohol"), (2, CYANIDE, None)]
    assert "'smiles', which \"g\" lacks" in capsys.readouterr().err


def test_a_column_that_could_be_the_molecule_or_the_id_must_be_named(load):
    file = csv("mol_id,lab_id,smiles,parent_smiles\n1,5,CCO,C#N\n")
    assert "--smiles-column smiles, or --smiles-column parent_smiles" in load.run(*file)
    file = *file, "--smiles-column=parent_smiles"
    assert "--id-column mol_id, or --id-column lab_id, or --no-ids" in load.run(*file)
    assert load.run(*file, "--id-column=lab_id") is None
    assert load.rows("id, g::jsonb, smiles, mol_id") == [(5, CYANIDE, "CCO", 1)]


@pytest.mark.parametrize(("header", "column"), [("drug,pIC50,Class\n", "drug"), ("", "field1")])
def test_smiles_under_another_name_are_offered(load, header, column):
    file = csv(f"{header}CCO,1.5,a\nC#N,2.5,b\n")
    assert f"--smiles-column {column}" in load.run(*file)
    assert load.run(*file, f"--smiles-column={column}") is None
    assert load.rows("id, g::jsonb") == [(0, ETHANOL), (1, CYANIDE)]


def test_smiles_under_the_name_of_a_graphs_column_are_offered_in_a_warning(load, capsys):
    assert load(*csv("molecule,pIC50\nCCO,1.5\nC#N,2.5\n")) == {"CCO": [[1.5]], "C#N": [[2.5]]}
    assert "give --smiles-column molecule" in capsys.readouterr().err


def test_a_bad_record_is_named_by_its_line_or_skipped(load, capsys):
    file = csv('smiles,name\nCCO,"two\nlines"\n\nC1CC,open ring\n' + "C,ok\n" * 6000 + "Xx,\n")
    assert "g.csv: line 5: " in load.run(*file)
    assert load.run(*file, "--skip-bad") is None
    output = capsys.readouterr()
    skipped = [line.split(":")[1].strip() for line in output.err.splitlines() if "Skipped" in line]
    assert skipped == ["line 5", "line 6006"]
    assert "Loaded 6,001 graphs" in output.out and "Skipped 2." in output.out
    assert "every record is bad" in load.run("g.smi", "C1CC\n", "--skip-bad")


@pytest.mark.parametrize("edges", ["edges", "links"])
def test_node_link_json_as_networkx_writes_it(load, edges):
    graphs = network(ETHANOL, id=7, y=1), network(CYANIDE, id=3, y=0.5, tags=["toxic"])
    lines = [node_link(graph, edges) for graph in graphs]
    for file in [
        ("g.jsonl", "\n".join(lines)),
        gzipped("g.jsonl", "\ufeff" + "\r\n\r\n".join(lines)),
        ("g.json", f"[{', '.join(lines)}]"),
        ("g.json", "\n".join(lines)),
    ]:
        assert load.run(*file, "--mode=upsert") is None
        assert load.rows("id, g::jsonb, y, tags") == [
            (3, CYANIDE, 0.5, ["toxic"]),
            (7, ETHANOL, 1, None),
        ]
        load.db.execute("TRUNCATE g")


def test_bad_json_is_named_by_its_line(load, capsys):
    dangling = '{"nodes": [{"id": 1}], "edges": [{"source": 1, "target": 2}]}'
    lines = [json.dumps(CYANIDE), '{"nodes": [', dangling, '{"nodes": 1, "edges": [[0, 1]]}', "7"]
    assert "line 2: the JSON is not valid" in load.run("g.jsonl", "\n".join(lines))
    assert load.run("g.jsonl", None, "--skip-bad") is None
    assert load.rows("id, g::jsonb") == [(0, CYANIDE)]
    errors = capsys.readouterr().err
    assert all(f"Skipped:   line {line}: " in errors for line in (2, 3, 4, 5))


def test_an_attribute_that_could_be_the_label_must_be_named(load):
    file = (
        "g.jsonl",
        node_link(network(CYANIDE))
        .replace('"label": "C"', '"element": "C"')
        .replace('"label": "N"', '"element": "N"'),
    )
    assert "give --node-label element, or --node-label ''" in load.run(*file)
    assert "no edge has a 'bond'" in load.run(*file, "--node-label=element", "--edge-label=bond")
    assert load.run(*file, "--node-label=element") is None
    assert load.rows("g::jsonb") == [(CYANIDE,)]


def test_graphml_has_defaults_directions_and_several_graphs(load):
    assert "line 6: an edge ends at 'r', which is not a node" in load.run("g.graphml", GRAPHML)
    assert load.run(*gzipped("g.graphml", GRAPHML), "--skip-bad") is None
    expected = {"nodes": ["O", "C"], "edges": [[1, 0, ""]], "directed": True}
    assert load.rows("id, g::jsonb, y") == [("a", expected, 5)]
    assert "line 7: from here it is not XML" in load.run(
        "g.graphml", GRAPHML.replace('"r"', '"p"')[:-3]
    )


def test_graphml_in_an_unknown_encoding_is_refused(load):
    text = '<?xml version="1.0" encoding="UTG-8"?><graphml/>'
    assert "the XML declares an unknown encoding: UTG-8" in load.run("g.graphml", text)


def test_the_graph_itself_is_not_a_column_of_ids(load):
    assert "there is no column ''" in load.run("g.json", json.dumps(CYANIDE), "--id-column=")


def test_a_folder_of_graphml_as_networkx_writes_it(load):
    for name, form in ("m10", ETHANOL), ("m9", CYANIDE):
        graph = nx.convert_node_labels_to_integers(network(form))
        load.write(f"g/{name}.graphml", saved(lambda file, g: nx.write_graphml(g, file), graph))
    assert load.run("g", None) is None
    assert load.rows("id, g::jsonb, file") == [
        (0, CYANIDE, "m9.graphml"),
        (1, ETHANOL, "m10.graphml"),
    ]


def test_a_tudataset_in_a_folder_or_its_zip(load, capsys):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for part, text in TU.items():
            archive.writestr(f"DS/DS_{part}.txt", text.replace("\n", "\r\n"))
            load.write(f"DS/raw/DS_{part}.txt", text)
    for source in ("DS", None), ("DS.zip", file.getvalue()):
        assert load.run(*source) is None
        assert load.rows("id, g::jsonb, label") == [(1, ETHANOL, 1), (2, CYANIDE, -1)]
        assert "Left out:  'DS_node_attributes.txt'" in capsys.readouterr().err
        load.db.execute("DROP TABLE g")


@pytest.mark.parametrize(
    ("part", "old", "new", "message"),
    [
        ("A", "5, 4", "5, 5", "one way; give --directed, or --no-directed"),
        ("A", "5, 4", "5, 1", "DS_A.txt, line 6: the edge joins two graphs"),
        ("A", "2, 3", "0, 3", "DS_A.txt, line 3: expected 2 integers from 1 to 5, not '0, 3'"),
        ("node_labels", "O\n", "", "DS_node_labels.txt has 4 lines, and should have 5"),
    ],
)
def test_a_faulty_tudataset_is_explained(load, part, old, new, message):
    for name, text in (TU | {part: TU[part].replace(old, new)}).items():
        load.write(f"DS/DS_{name}.txt", text)
    assert message in load.run("DS", None)


def test_python_loads_smiles_networkx_graphs_and_paths(load):
    graphhash.load(load.db, "g", iter(["CCO", None]))
    graphhash.load(load.db, "g", [network(CYANIDE, smiles="N#C")])
    graphhash.load(load.db, "g", load.write("g.smi", "C#N"))
    assert load.rows("id, g::jsonb, smiles") == [
        (0, ETHANOL, "CCO"),
        (1, None, None),
        (2, CYANIDE, "N#C"),
        (3, CYANIDE, "C#N"),
    ]
