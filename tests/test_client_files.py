"""The `graphhash load` command, on each kind of file of embeddings."""

import signal
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from client import start_python, stored
from loading import CLEAN, A, B, X, csv, feather, gzipped, npy, npz, parquet, range_index, saved
from pyarrow.feather import write_feather
from queries import scalar

from harness import wait_until


def with_unknown_compression(archive):
    at = archive.index(b"PK\x01\x02") + 10
    return archive[:at] + b"\x63" + archive[at + 1 :]


def with_wild_offset():
    """A Feather file whose second node would end far beyond the values."""
    table = pa.table({"id": [1, 1, 1], "x": [[1.5]] * 3})
    file = saved(lambda file: write_feather(table, file, compression="uncompressed"))
    return file.replace(np.int32([0, 1, 2, 3]).tobytes(), np.int32([0, 1, 1 << 30, 3]).tobytes())


def with_no_columns():
    return saved(lambda file: write_feather(pa.table({"id": [1, 2]}).select([]), file))


FIXED = pa.list_(pa.list_(pa.float32(), 2))
PADDED = np.array([A, [*B, [np.nan] * 2]])
BY_POSITION = {
    "ptr": npz(x=X, ptr=[0, 2, 3], batch=[0, 0, 1], y=np.array([{}, {}])),
    "by column": npz(x=np.asfortranarray(X, ">f2"), ptr=[0, 2, 3]),
    "batch": npz(x=X[[0, 2, 1]], batch=[0, 1, 0]),
    "mask": npz(x=PADDED, mask=[[1, 1], [1, 0]]),
    "unnamed arrays": npz(A, B),
    "Parquet": parquet(graph=[A, B]),
    "z": npz(z=X, batch=[0, 0, 1], edge_index=[[0, 1], [1, 0]], y=[3, 4]),
    "embeddings": npz(embeddings=X, ptr=[0, 2, 3], pooled=[[0.0, 1], [2, 3]]),
    "num_nodes": npz(h=X, num_nodes=[2, 1]),
    "offsets": npz(h=X, offsets=[0, 2, 3]),
    "offsets without the end": npz(h=X, offsets=[0, 2]),
    "lengths": npz(h=PADDED, lengths=[2, 1]),
    "padding": npz(h=PADDED, key_padding_mask=[[False, False], [False, True]]),
    "Feather": feather(embedding=[A, B], edge_index=[[[0], [1]], []]),
    "no ids": csv(CLEAN, "--no-ids"),
    "Parquet, unnamed index": parquet(range_index(None), x=[A, B]),
}
BY_ID = {
    "ptr": npz(x=X, ptr=[0, 2, 3], ids=[7, 3]),
    "named arrays": npz(**{"7": A, "3": B}),
    "Parquet graphs": parquet(smiles=["CC", "C"], id=[7, 3], embedding=pa.array([A, B], FIXED)),
    "Parquet lists": parquet(graph_id=[7, 3, 7], node=[1, 0, 0], x=[A[1], B[0], A[0]]),
    "Parquet columns": parquet(
        e0=X[:, 0], e1=X[:, 1], graph=[7.0, 7, 3], __index_level_0__=X[:, 0]
    ),
    "Parquet, chosen": (*parquet(key=[7, 3], a=[B, B], b=[A, B]), "--id-column=key", "--columns=b"),
    "Parquet, pandas' index": parquet(range_index("graph"), x=[A, B]),
    "clean": csv(CLEAN),
    "graph_id": npz(z=X[[0, 2, 1]], graph_id=[7, 3, 7]),
    "graph_ids": npz(z=X, ptr=[0, 2, 3], graph_ids=[[7], [3]]),
    "Parquet decimals": parquet(id=[Decimal("7.0"), Decimal("3.0")], embedding=[A, B]),
    "Feather": feather(graph=[7, 7, 3], x=A + B),
    "Feather, pandas' index": feather(range_index("cid"), x=[A, B]),
    "gzip": gzipped(*csv(CLEAN)),
    "Unicode minus": csv(CLEAN.replace("-", "−")),
    "divided by spaces": ("g.txt", CLEAN.replace(",", "  ")),
    "savetxt, as it comes": ("g.txt", saved(np.savetxt, np.c_[[7, 7, 3], X])),
    "savetxt, a header": ("g.txt", saved(np.savetxt, np.c_[[7, 7, 3], X], header="graph a b")),
    "lists": csv('graph,x\n7,"[1.5, -2]"\n7,"[3, 4.25]"\n3,"[5, 0.125]"\n'),
    "lists of lists": csv(f"id;x\n7;{A}\n3;{B}\n"),
    "NumPy's print": csv(f'id,x\n7,"{X[:2]}"\n3,"{X[2:]}"\n'),
    "lists of arrays": csv(f'id,x\n7,"{list(np.float32(A))}"\n3,"{list(np.float32(B))}"\n'),
    "lists of scalars": csv(f'id,x\n7,"{list(X[0])}"\n7,"{list(X[1])}"\n3,"{list(X[2])}"\n'),
    "names of nodes": csv("graph,node,e0,e1\n7,C2,1.5,-2\n7,C1,3,4.25\n3,N1,5,0.125\n"),
    "capitals": ("G.CSV", CLEAN.upper()),
    "Excel": csv("\ufeff" + CLEAN.replace("\n", "\r\n")),
    "old Mac": csv(CLEAN.replace("\n", "\r")),
    "decimal commas": csv("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")),
    "quoted commas": csv('graph,e0,e1\n7,"1,5",-2\n7,3,"4,25"\n3,5,"0,125"'),
    "UTF-16": csv(CLEAN.replace(",", "\t").encode("utf-16"), "--encoding=utf-16"),
    "spaces": csv(CLEAN.replace(",", " , ").replace("graph", " Graph ID")),
    "title": csv("Graph; embeddings,,\nid,42,\n,,\n\n" + CLEAN),
    "empty rows and columns": csv("," + CLEAN.replace("\n", ",,\n\n,,,,\n,")),
    "two files joined": csv(CLEAN.replace("3,5", "graph,e0,e1\n3,5")),
    "pandas": csv(",Unnamed: 0,graph,0,1\n0,0,7.0,1.5,-2.0\n1,1,7.0,3.0,4.25\n2,2,3.0,5.0,0.125\n"),
    "pandas' index as id": csv(CLEAN.replace("graph", ""), "--id-column="),
    "no header": csv(CLEAN.partition("\n")[2]),
    "savetxt": csv(saved(np.savetxt, np.c_[[7, 7, 3], X], delimiter=",", header="graph,a,b")),
    "remarks": csv("graph,element,e0,e1\n7,C,1.5,-2\n7,,3,4.25\n3,N,5,0.125\n"),
    "a remark like a heading": csv(
        ",id,kind,e0,e1\n0,7,molecule,1.5,-2\n1,7,molecule,3,4.25\n2,3,molecule,5,0.125\n"
    ),
    "two series": csv(CLEAN.replace("e0,e1", "mean1,spread1")),
    "apart": csv("graph,e0,e1\n7,1.5,-2\n3,5,0.125\n7,3,4.25\n"),
    "shuffled": csv("e10,Node,e2,graph\n4.25,10,3,7\n0.125,0,5,3\n-2,9,1.5,7\n"),
    "chosen": csv("k,y,e0,e1\n7,a,1.5,-2\n7,a,3,4.25\n3,b,5,.125", "--id-column=K", "--columns=e*"),
}
TEXT_IDS = {
    "npz": npz(**{"007": A, "7": B}),
    "npz bytes": npz(x=X, ptr=[0, 2, 3], id=[b"007", b"7"]),
    "Parquet": parquet(id=pa.array(["007", "7"]).dictionary_encode(), embedding=[A, B]),
    "CSV": csv("id,e0,e1\n007,1.5,-2\n007,3,4.25\n7,5,0.125\n"),
}
FAULTS = {
    "graph 7: row 2, column 1 is NaN": npz(**{"7": [[1], [np.nan]]}),
    "graph 1: row 1, column 1 is 1e+39, too large": npy([[[1.0]], [[1e39]]]),
    "array x holds pickled objects": npz(x=np.array([A, B], object), ptr=[0, 2]),
    "the file holds pickled objects": npy(np.array([A, B], object)),
    "needs ptr, batch or the like": npz(x=X),
    "the arrays differ in width, 'a' 2 and 'b' 3": npz(a=A, b=[[1.0, 2, 3]]),
    "num_nodes must add up to 3, the nodes, not to 4": npz(z=X, num_nodes=[2, 2]),
    "two or three dimensions, and not shape (2,)": npy([1.5, 2]),
    "column 2 (e1) is '(2)', not a number": csv(CLEAN.replace("-2", "(2)")),
    "line 4: 'Run 5' stands among numbered": csv(f"id;x\n7;{A}\n3;{B}\nRun 5;\n"),
    "damaged or cut short": ("g.csv.gz", gzipped(*csv(CLEAN))[1][:-9]),
    "line 2 has no numbers, as a row of units": csv(CLEAN.replace("e1\n", "e1\n,Å,eV\n")),
    "line 3: graph 7: row 2, the node's number is empty": csv("id,node,x\n7,1,2\n7,,3\n"),
    "line 3: a quote is never closed": csv(CLEAN.replace("7,3", '7,"3')),
    "x was cut short with ...": csv('id,x\n1,"[1.5 2.5]"\n1,"[1.5 ... 2.5]"'),
    "x has 1 values in row 2, but 2 in row 1": csv('id,x\n1,"[[1.5, 2], [3]]"'),
    "--node-label n does not apply to arrays": (*npz(A, B), "--node-label=n"),
    "cut short of its shape": ("g.npy", npy(X)[1][:-1]),
    "not in NumPy's format": ("g.npy", CLEAN),
    "damaged, or not from np.savez": ("g.npz", npz(A, B)[1][:-30]),
    "no graphs: there is nothing below its header": csv("graph,e0\n"),
    "no graphs: it is empty": csv(""),
    "the first 50 lines are empty": csv("\n" * 50 + "graph,x\n1,2\n"),
    "no graphs: it has only remarks": csv("# 1,2\n", "--id-column=field1"),
    "the file is not in NumPy's format": ("g.npy", npy(X)[1].replace(b"}", b" ")),
    "file is not in NumPy's format": ("g.npy", npy(X)[1].replace(b"(3, 2), ", b"(-3, 2),")),
    "compression method is not supported": ("g.npz", with_unknown_compression(npz(A)[1])),
    "note of its index is damaged": parquet({"pandas": '{"index_columns": [{}]}'}, x=[A]),
    "no graphs: it has no columns": ("g.feather", with_no_columns()),
    "text is damaged: it is not Unicode": npz(x=[A, A], ids=np.uint32([65, 1 << 21]).view("U1")),
    r"the id b'\xe9' is not UTF-8": npz(x=[A, A], ids=[b"a", b"\xe9"]),
    "Offset invariant failure": ("g.feather", with_wild_offset()),
    "expected a name that ends in": ("g.xlsx", ""),
    "Parquet magic bytes not found": ("g.parquet", CLEAN),
    "graph 3: row 1, column 2 is NaN": parquet(id=[7, 3], embedding=[A, [[1, None]]]),
    "graph 3: node 2 has width 1, but the first has 2": parquet(id=[3], x=[[[1, 2], [3]]]),
    "row 3: graph 3: row 2, the node has no values": parquet(id=[3, 4, 3], x=[*A, None]),
    "row 2: the graph's id is null": parquet(id=[1, None], x=[A, B]),
    "pandas' index 'id' has 2 ids, for 1 rows": parquet(range_index("id"), x=[A]),
    "give --columns a, or --columns b": parquet(a=[A], b=[B]),
    "column 'e0' is string": parquet(id=[1], e0=["1"]),
    "line 3: graph 7: row 2, column 2 (e1) is '#N/A', not": csv(CLEAN.replace("4.25", "#N/A")),
    "line 3: graph 7: row 2, column 2 (e1) is empty": csv(CLEAN.replace(",4.25", "")),
    "line 4: graph 3: row 1, column 1 (e0) is 5e+38, too": csv(CLEAN.replace(",5,", ",5e38,")),
    "line 2: graph 7: row 1, column 2 (e1) is NaN": csv(CLEAN.replace("-2", "nan")),
    "line 2: graph 7: row 1, field 4, '-2', is under no heading": csv(CLEAN.replace(".", ",")),
    "line 3: the graph's id is empty": csv(CLEAN.replace("7,3", ",3")),
    "'1.234' on line 2 has a point and '0,5' on line 3": csv("id;x\n1;1.234\n1;0,5"),
    "'1,234' on line 2 could mark decimals or thousands": csv('id,x\n1,"1,234"\n1,5'),
    "'label' may not be part of the embedding": csv("graph,label,e0\n1,0,2"),
    "'pIC50' may not be part of the embedding": csv("graph,pIC50,e0,e1\n1,6.5,2,3"),
    "none of 'key', 'kind', 'e0' says which graph": csv("key,kind,e0\n7,molecule,1.5\n3,salt,2"),
    "field 4, 'compound', is under no heading": csv("graph,e0,e1\n1,7,8,compound"),
    "2 columns named 'e0'": csv("graph,e0,e0\n1,0,2"),
    "each of 'user_id', 'id' could name the graph": csv("user_id,id,e0\n1,0,2"),
    "none of 'e0', 'e1' says which graph": csv("Title\ne0,e1\n1,2"),
    "there is no column 'key'": csv(CLEAN, "--id-column=key"),
    "could be data or pandas' numbers": csv("0,1,2\n7,1.5,2"),
    "'1.5' looks like a value": csv("1.5,2\n3,4"),
    "'1.2E+11' looks like a value, or a rounded number": csv(CLEAN.replace("7", "1.2E+11")),
    "'Total' stands among numbered graphs": csv(CLEAN + "Total,9.5,2.375"),
    "'Total' looks like a summary row": csv("graph,x\na,1\nb,2\nTotal,3"),
    "graph 1: node 0 is there more than once": csv("graph,node,x\n1,0,5\n1,0,6"),
    "not utf-8; give --encoding": csv(CLEAN.encode("utf-16")),
    "unknown encoding: utf-9": csv(CLEAN, "--encoding=utf-9"),
}


@pytest.mark.parametrize("kind", BY_POSITION)
def test_graphs_without_ids_are_numbered(load, kind, capsys):
    assert load(*BY_POSITION[kind]) == {0: A, 1: B}
    assert load(*BY_POSITION[kind]) == {0: A, 1: B, 2: A, 3: B}
    assert capsys.readouterr().out.endswith("Loaded 2 graphs into g, with ids 2 to 3.\n")


@pytest.mark.parametrize("kind", BY_ID)
def test_graphs_keep_their_ids(load, kind, capsys):
    assert load(*BY_ID[kind]) == {7: A, 3: B}
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.parametrize("kind", TEXT_IDS)
def test_leading_zeros_make_ids_text(load, kind):
    assert load(*TEXT_IDS[kind]) == {"007": A, "7": B}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_and_nothing_is_loaded(load, message):
    assert message in load(*FAULTS[message])


def test_binary_and_long_decimal_ids_lose_nothing(load):
    assert load(*parquet(id=[b"\xff\0", b"7"], x=[A, B])) == {b"\xff\0": A, b"7": B}
    load.db.execute("DROP TABLE g")
    assert load(*parquet(id=[Decimal(7), Decimal(10**20)], x=[A, B])) == {"7": A, f"{10**20}": B}


def test_a_folder_is_read_in_the_order_of_its_numbers_with_its_partitions(load):
    load.write("g/fold=1/part-10.parquet", parquet(x=[B])[1])
    load.write("g/fold=1/part-9.parquet", parquet(x=[A])[1])
    load.write("g/fold=2/part-0.parquet", parquet(x=[A])[1])
    load.write("g/_SUCCESS", "")
    assert load("g", None, "--keep=fold") == {0: A, 1: B, 2: A}
    assert load.rows("id, fold") == [(0, 1), (1, 1), (2, 2)]
    load.write("g/fold=2/part-1.parquet", parquet(z=[A])[1])
    assert "fold=2/part-1.parquet has 'x', 'z'" in load("g", None)


def test_node2vecs_file_is_one_graph_or_a_table_of_vectors(load):
    file = "g.emb", "3 2\n1 3 4.25\n0 1.5 -2\n2 5 0.125\n"
    assert "--layout single, or --layout vectors" in load(*file)
    assert load(*file, "--layout=single") == {0: A + B}
    load.db.execute("DROP TABLE g")
    assert load(*file, "--layout=vectors", "--id-column=node") == dict(enumerate(A + B))


def test_npy_holds_graphs_of_one_size_or_one_graph(load):
    assert load(*npy([A, A[::-1]])) == {0: A, 1: A[::-1]}
    assert load(*npy(B))[2] == B


def test_graphs_with_no_nodes_are_null(load):
    assert load(*npz(x=X, ptr=[0, 0, 3])) == {0: None, 1: A + B}
    assert load(*parquet(x=[None, [], B])) == {0: None, 1: A + B, 2: None, 3: None, 4: B}


def test_loading_the_same_ids_twice_changes_nothing(load):
    load(*csv(CLEAN))
    assert "Key (id)=(7) already exists" in load(*csv(CLEAN.replace("e1\n", "e1\n9,0,0\n")))
    assert stored(load.db) == {7: A, 3: B}


def test_memory_does_not_grow_with_the_file(server, db, tmp_path):
    script = """if True:
        import graphhash.__main__
        graphhash.__main__.main()
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""

    def peak_kilobytes(graphs):
        x = np.broadcast_to(np.float32(1), (64 * graphs, 256))
        np.savez(tmp_path / "g.npz", x=x, ptr=np.arange(graphs + 1) * 64)
        command = start_python(server, db, "-c", script, "load", tmp_path / "g.npz", "--table=g")
        return int(command.communicate()[0].split()[-1])

    assert peak_kilobytes(800) < peak_kilobytes(8) + 10_000  # the larger file has 51,200


def test_ctrl_c_leaves_the_table_as_it_was(server, db, tmp_path):
    db.execute("""CREATE TABLE g (id bigint, embedding nodematrix,
                                  CHECK (id < 10 OR pg_sleep(600) IS NOT NULL))""")
    np.save(tmp_path / "g.npy", np.ones((500, 64, 64), np.float32))
    command = start_python(server, db, "-m", "graphhash", "load", tmp_path / "g.npy", "--table=g")
    try:
        asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        wait_until(lambda: scalar(db, asleep), "the load to stall")
        command.send_signal(signal.SIGINT)
        output, errors = command.communicate(timeout=20)
        assert (output, errors.splitlines()[-1]) == ("", "graphhash: interrupted")
    finally:
        command.kill()
        db.execute(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        )
    assert command.returncode == 130
    assert stored(db) == {}
