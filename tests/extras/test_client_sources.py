"""Loading what pandas, polars, PyTorch, PyG and RDKit hold and write."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import safetensors.torch
import torch
from client import stored
from loading import A, B, X, gzipped, parquet, saved
from rdkit import Chem
from torch_geometric.data import Batch, Data

import graphhash

BY_ID = {7: A, 3: B}
GRAPHS = {"id": [7, 3], "split": ["train", None], "embedding": [A, B]}
NODES = {"graph": [7, 3, 7], "node": [1, 0, 0], "e0": [3, 5, 1.5], "e1": [4.25, 0.125, -2]}
CO = {"nodes": ["0", "1"], "edges": [[0, 1, ""]]}
PAIR = torch.tensor([[0, 1], [1, 0]])


def loaded(load, graphs, **options):
    load.db.execute("DROP TABLE IF EXISTS g")
    graphhash.load(load.db, "g", graphs, **options)
    return stored(load.db)


def pt(value):
    return "g.pt", saved(lambda file: torch.save(value, file))


@pytest.mark.parametrize("read", [pd.read_parquet, pl.read_parquet, pa.parquet.read_table])
def test_a_data_frame_or_its_column_loads_as_it_was_read(load, read):
    frame = read(load.write(*parquet(**GRAPHS)))
    assert loaded(load, frame["embedding"]) == {0: A, 1: B}
    assert loaded(load, frame["embedding"], ids=frame["id"]) == BY_ID
    assert loaded(load, frame, keep="split") == BY_ID
    assert load.rows("id, split") == [(3, None), (7, "train")]
    assert loaded(load, read(load.write(*parquet(**NODES)))) == BY_ID


@pytest.mark.parametrize("wrap", [np.array, torch.tensor])
def test_cells_may_be_arrays_and_a_named_index_is_the_ids(load, wrap):
    frame = pd.DataFrame({"cid": [7, 3, 9], "emb": [wrap(A), wrap(B), None]})
    assert loaded(load, frame.set_index("cid")) == BY_ID | {9: None}
    with pytest.raises(ValueError, match="give id_column='', or no_ids=True"):
        loaded(load, frame[["emb"]].iloc[[2, 0]])


def test_what_pandas_and_polars_write(load):
    writers = {
        "a.csv": pd.DataFrame(NODES).to_csv,
        "b.csv.gz": pd.DataFrame(NODES).to_csv,
        "c.csv": pd.DataFrame(GRAPHS).to_csv,
        "d.feather": pd.DataFrame(GRAPHS).to_feather,
        "e.parquet": pd.DataFrame(GRAPHS).set_index("id").to_parquet,
        "f": lambda path: pd.DataFrame(NODES).to_parquet(path, partition_cols=["graph"]),
        "g.arrow": pl.DataFrame(GRAPHS, strict=False).write_ipc,
        "h.parquet": pl.DataFrame(GRAPHS, strict=False).write_parquet,
    }
    for name, write in writers.items():
        write(load.folder / name)
        assert loaded(load, load.folder / name) == BY_ID, name


def test_a_data_frame_of_smiles(load):
    frame = pd.DataFrame({"smiles": ["CO", None], "n": pd.array([None, 2], "Int64")})
    graphhash.load(load.db, "g", frame.assign(day=pd.to_datetime(["2024-02-01", None])))
    assert load.rows("id, graph_node_count(g), smiles, n, day::date::text") == [
        (0, 2, "CO", None, "2024-02-01"),
        (1, None, None, 2, None),
    ]


def test_a_batch_or_a_list_of_data_loads_as_it_is(load):
    graphs = [Data(torch.tensor(A), PAIR, y=1, id=7), Data(torch.tensor(B), PAIR[:, :0], y=0, id=3)]
    batch = Batch.from_data_list(graphs)
    assert loaded(load, graphs) == loaded(load, batch, keep="y") == BY_ID
    assert load.rows("id, y") == [(3, 0), (7, 1)]
    batch.emb = batch.x * 2
    with pytest.raises(ValueError, match="give columns=\\['x'\\], or columns=\\['emb'\\]"):
        loaded(load, batch)
    assert loaded(load, batch, columns="emb")[3] == [[10, 0.25]]


def test_data_with_one_hot_features_may_be_labelled_graphs(load):
    graphs = [Data(torch.eye(2), PAIR, y=torch.tensor([y])) for y in (4, 4)]
    with pytest.raises(ValueError, match="give columns='x', or node_label='x'"):
        graphhash.load(load.db, "g", graphs)
    graphhash.load(load.db, "g", Batch.from_data_list(graphs), node_label="x")
    assert load.rows("id, g::jsonb, y") == [(0, CO, 4), (1, CO, 4)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_safetensors_and_pt(load, dtype):
    x, ptr = torch.tensor(X, dtype=dtype), torch.tensor([0, 2, 3])
    together = {"z": x, "ptr": ptr, "ids": torch.tensor([7, 3])}
    apart = {"7": x[:2].clone(), "3": x[2:].clone()}
    for tensors in together, apart:
        for file in ("g.safetensors", safetensors.torch.save(tensors)), pt(tensors):
            assert load(*file) == BY_ID
            load.db.execute("DROP TABLE g")
    assert load(*pt([x[:2], x[2:]])) == {0: A, 1: B}


@pytest.mark.parametrize("by_row", [False, True])
def test_a_pt_file_may_hold_columns_or_rows(load, by_row):
    columns = {"id": torch.tensor([7, 3]), "emb": [torch.tensor(A), torch.tensor(B)], "y": [1, 0]}
    rows = [{name: column[at] for name, column in columns.items()} for at in (0, 1)]
    torch.save(rows if by_row else columns | {"epoch": 5}, load.folder / "g.pt")
    assert load("g.pt", None, "--keep=y") == {7: A, 3: B}
    assert load.rows("id, y") == [(3, 0), (7, 1)]


def test_a_pt_file_that_needs_unpickling_or_is_damaged_is_refused(load):
    assert "not safe to read" in load(*pt(pd.Timestamp(0)))
    assert "damaged, or not from torch.save" in load("g.pt", pt(torch.ones(9))[1][:-99])
    assert "damaged, or not safetensors" in load("g.safetensors", "nothing of the kind")


def test_an_sd_file_with_its_properties_and_a_bad_molecule(load):
    blocks = []
    for smiles, name in ("c1ccccc1O", "phenol"), ("C(C)(C)(C)(C)C", "bad"), ("C#N", ""):
        molecule = Chem.MolFromSmiles(smiles, sanitize=name != "bad")
        molecule.UpdatePropertyCache(strict=False)
        molecule.SetProp("_Name", name)
        molecule.SetProp("pKa", str(len(name) + 0.5))
        blocks.append(Chem.SDWriter.GetText(molecule, kekulize=name != "bad"))
    text = "".join(blocks).replace("\n", "\r\n")
    assert f"line {blocks[0].count(chr(10)) + 1}: Explicit valence" in load.run("g.sdf", text)
    assert load.run(*gzipped("g.sdf", text), "--skip-bad") is None
    assert load.rows("id, name, pka, smiles, g ~= 'OC1=CC=CC=C1'") == [
        (0, "phenol", 6.5, "Oc1ccccc1", True),
        (2, None, 0.5, "C#N", False),
    ]
