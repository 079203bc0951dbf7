"""All that release 0.2.0 adds for pictures and PyTorch. What training learns may change."""

import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import torch
from torch_geometric.data import Data

import graphhash
from graphhash import plot
from graphhash.torch import GraphModel

conn = psycopg.connect("", autocommit=True)


def use_pyg():
    graphhash.register(conn, graphs="pyg")
    data = Data(z=torch.tensor([6, 8]), edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=2)
    [(text, same)] = conn.execute("SELECT %(g)s::text, %(g)s", {"g": data})
    print("pyg", text, same.node_label, same.edge_label, same.edge_index.tolist())


def use_pictures():
    graphhash.register(conn)
    [pair] = conn.execute("SELECT 'NCOF'::labelgraph, 'NCS'::labelgraph")
    edits = conn.execute("SELECT * FROM ged_path(%s, %s)", pair)
    print("edits", sorted(text.get_text() for text in plot.matching(edits, *pair).texts))


def use_models():
    model = GraphModel(
        node_labels="CO", edge_labels="-", task="subgraph", width=3, hidden=16, layers=2
    )
    [texts] = conn.execute("SELECT 'CCO'::labelgraph::text, 'C=N'::labelgraph::text")
    graphs = model.prepare(graphs=texts)
    model.centre(graphs=graphs)
    padded, rows = model.forward(graphs=graphs), model.rows(graphs=graphs)
    print("shapes", list(padded.shape), list(rows.shape), rows.requires_grad)

    file = model.to_bytes()
    print("info", conn.execute("SELECT * FROM graphmodel_info(%s::graphmodel)", [file]).fetchone())
    [(served,)] = conn.execute("SELECT graph_embed('CCO', %s::graphmodel)", [file])
    print("same", (GraphModel.from_bytes(data=file)(graphs)[0].numpy() == served).all())


def use_the_train_command(folder):
    conn.execute("""
        CREATE TABLE chains AS SELECT graph_from_smiles(atom || repeat('C', n)) AS graph
        FROM unnest('{O,N,F,S}'::text[]) AS atom, generate_series(1, 6) AS n""")
    file = Path(folder, "model.safetensors")
    source = ["--table", "chains", "--column", "graph", "--task", "subgraph"]
    flags = ["--pairs", "1000", "--seed", "1", "--out", file, "--install", "trained"]
    command = [sys.executable, "-m", "graphhash", "train", *source, *flags]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    check = """SELECT trained()::bytea = %s, task, width,
                   graph_embed('OCCC', trained()) @-> graph_embed('CO', trained())
               FROM graphmodel_info(trained())"""
    print("trained", conn.execute(check, [file.read_bytes()]).fetchone())


use_pyg()
use_pictures()
use_models()
with tempfile.TemporaryDirectory() as scratch:
    use_the_train_command(scratch)
conn.close()
