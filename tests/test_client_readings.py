"""A file with two readings is refused, or loads with a warning if 0.1.0 documented one of them."""

import shlex
from typing import NamedTuple

import numpy as np
import pytest
from loading import CLEAN, A, B, X, csv, feather, gzipped, npy, npz, parquet, range_index
from queries import scalar

import graphhash

NUMBERED, BY_ID, BY_NAME = {0: A, 1: B}, {7: A, 3: B}, {"CC": A, "C": B}
FEATURES = np.eye(3)
PADDED = [A, [*B, [9, 9]]]
ROW_NUMBERS = "id,smiles,e0,e1\n0,CC,1.5,-2\n1,CC,3,4.25\n2,C,5,0.125\n"


class Case(NamedTuple):
    file: tuple
    flags: str  # which the message must give
    right: dict


def nodes(header, *columns):
    """CLEAN with other columns before its values."""
    rows = [",".join(map(str, row)) for row in zip(*columns, *X.T, strict=True)]
    return csv("\n".join(filter(None, [header, *rows])))


WARNED = {
    "input features": Case(
        npz(x=FEATURES, embeddings=X, batch=[0, 0, 1]), "--columns embeddings", NUMBERED
    ),
    "a row number called id": Case(csv(ROW_NUMBERS), "--id-column smiles", BY_NAME),
    "an index and no header": Case(nodes("", [0, 1, 2], [7, 7, 3]), "--id-column field2", BY_ID),
    "nodes' numbers and no header": Case(
        nodes("", [7, 7, 3], [0, 1, 0]), "--columns field3 field4", BY_ID
    ),
    "joined batches": Case(
        npz(x=np.r_[X, X], batch=[0, 0, 1] * 2), "--layout runs", {0: A, 1: B, 2: A, 3: B}
    ),
    "joined batches in a table": Case(
        parquet(batch=[0, 0, 1] * 2, x=(A + B) * 2), "--layout runs", {0: A, 1: B, 2: A, 3: B}
    ),
    "a minibatch's number": Case(
        parquet(batch=[0, 0, 0], id=[7, 7, 3], x=A + B), "--id-column id", BY_ID
    ),
    "atoms' numbers": Case(nodes("graph,atom,x,y", [7, 7, 3], [1, 2, 1]), "--columns x y", BY_ID),
    "a graph's weight": Case(
        nodes("graph,mw,a,b", [7, 7, 3], [30.1, 30.1, 16.0]), "--columns a b", BY_ID
    ),
    "an integer among floats": Case(
        nodes("graph,charge,a,b", [7, 7, 3], [1, -1, 0]), "--columns a b", BY_ID
    ),
    "graph_ids": Case(npz(x=X, ptr=[0, 2, 3], graph_ids=[7, 3]), "--id-column graph_ids", BY_ID),
    "ids for each node": Case(npz(x=X, ptr=[0, 2, 3], mol_id=[7, 7, 3]), "--by mol_id", BY_ID),
    "ptr against batch": Case(npz(x=X, ptr=[0, 1, 3], batch=[0, 0, 1]), "--by batch", NUMBERED),
    "SMILES as ids": Case(parquet(smiles=["CC", "C"], x=[A, B]), "--id-column smiles", BY_NAME),
    "pandas' index": Case(parquet(range_index("cid"), x=[A, B]), "--id-column cid", BY_ID),
    "a filtered index": Case(parquet(range_index(None), x=[A, B]), "--id-column ''", BY_ID),
    "a mask of padding": Case(npz(x=PADDED, mask=[[0, 0], [0, 1]]), "--layout padding", NUMBERED),
    "padded lists": Case(
        parquet(x=PADDED, num_nodes=[2, 1]), "--by num_nodes --layout sizes", NUMBERED
    ),
    "a column of masks": Case(
        parquet(x=PADDED, mask=[[True, True], [True, False]]), "--by mask --layout mask", NUMBERED
    ),
    "masked rows": Case(
        parquet(graph=[7, 7, 3, 3], valid=[1, 1, 1, 0], x=[*A, *B, [9, 9]]),
        "--by valid --layout mask",
        BY_ID,
    ),
    "a batch of ids": Case(npz(x=X, batch=[7, 7, 3]), "--layout groups", BY_ID),
    "two series": Case(nodes("graph,x0,x1,h0,h1", [7, 7, 3], *X.T), "--columns h0 h1", BY_ID),
    "a label called y": Case(nodes("graph,y,a,b", [7, 7, 3], [0, 0, 1]), "--columns a b", BY_ID),
    "a row number beside ids": Case(
        parquet(id=[0, 1], cid=[7, 3], x=[A, B]), "--id-column cid", BY_ID
    ),
    "ids within splits": Case(
        parquet(graph=[5, 5, 6] * 2, split=["train"] * 3 + ["test"] * 3, x=(A + B) * 2),
        "--layout runs",
        {0: A, 1: B, 2: A, 3: B},
    ),
    "arrays for splits": Case(npz(train=A, test=B), "--layout arrays", {"train": A, "test": B}),
    "arrays of one shape": Case(npz(mu=A, sd=A), "--layout arrays", {"mu": A, "sd": A}),
    "a number beside coordinates": Case(
        nodes("graph,charge,x,y", [7, 7, 3], [0.5, -0.25, 0.75]), "--columns x y", BY_ID
    ),
    "graphs within a minibatch": Case(
        parquet(batch=[0, 0, 0], sample=["CC", "CC", "C"], x=A + B), "--id-column sample", BY_NAME
    ),
    "sizes under any name": Case(
        parquet(id=[7, 3], x=PADDED, n=[2, 1]), "--by n --layout sizes", BY_ID
    ),
    "a mask under any name": Case(
        parquet(x=PADDED, m=[[True, True], [True, False]]), "--by m --layout mask", NUMBERED
    ),
    "vectors": Case(npy(X), "--layout vectors", dict(enumerate(A + B))),
    "pooled vectors": Case(
        parquet(id=[0, 1, 2], x=A + B), "--layout vectors", dict(enumerate(A + B))
    ),
}
REFUSED = {
    "input features": Case(parquet(x=[B, B], node_emb=[A, B]), "--columns node_emb", NUMBERED),
    "a pooled embedding": Case(
        parquet(id=[7, 3], embedding=A, node_embeddings=[A, B]), "--columns node_embeddings", BY_ID
    ),
    "two layers": Case(npz(h1=X + 1, h2=X, ptr=[0, 2, 3]), "--columns h2", NUMBERED),
    "edges": Case(npz(emb=X, edge_index=[[0, 1], [1, 2]]), "--layout single", {0: A + B}),
    "an unnamed divider": Case(npz(z=X, cuts=[0, 2, 3]), "--by cuts --layout ptr", NUMBERED),
    "an unnamed mask": Case(
        npz(z=PADDED, m=[[True, True], [True, False]]), "--by m --layout mask", NUMBERED
    ),
    "names": Case(npz(z=X, ptr=[0, 2, 3], names=["CC", "C"]), "--id-column names", BY_NAME),
    "SMILES as ids": Case(feather(smiles=["CC", "C"], x=[A, B]), "--id-column smiles", BY_NAME),
    "a row number called id": Case(gzipped(*csv(ROW_NUMBERS)), "--id-column smiles", BY_NAME),
    "nodes by SMILES": Case(
        nodes("smiles,e0,e1", ["CC", "CC", "C"]), "--id-column smiles", BY_NAME
    ),
    "vectors": Case(npz(z=X, ids=[0, 1, 2]), "--layout vectors", dict(enumerate(A + B))),
    "an index and names": Case(
        nodes("", [0, 1, 2], ["CC", "CC", "C"]), "--id-column field2", BY_NAME
    ),
    "pandas' index": Case(nodes(",0,1", [7, 7, 3]), "--id-column ''", BY_ID),
    "no graph's column": Case(("g.txt", "1.5 -2\n3 4.25\n"), "--layout single", {0: A}),
}


def check_settled(load, case, message, capsys):
    assert f" {case.flags}," in message.replace("\n", ",") + ","
    load.db.execute("DROP TABLE IF EXISTS g")
    assert load(*case.file, *shlex.split(case.flags)) == case.right
    assert "Warning" not in capsys.readouterr().err


@pytest.mark.parametrize("kind", WARNED)
def test_a_documented_reading_loads_and_its_warning_gives_the_other(load, kind, capsys):
    assert load.run(*WARNED[kind].file) is None
    [warning] = [line for line in capsys.readouterr().err.splitlines() if "Warning" in line]
    check_settled(load, WARNED[kind], warning, capsys)


@pytest.mark.parametrize("kind", REFUSED)
def test_any_other_is_refused_with_what_was_found_and_the_flags(load, kind, capsys):
    refusal = load.run(*REFUSED[kind].file)
    assert "\nFound: " in refusal
    check_settled(load, REFUSED[kind], refusal, capsys)


def test_a_dry_run_says_what_it_chose_and_left_out_and_writes_nothing(load, capsys):
    file = parquet(id=[7, 3], split=["train", "test"], mw=[30.1, 16.0], embedding=[A, B])
    assert load.run(*file, "--dry-run") is None
    assert capsys.readouterr().out.splitlines() == [
        "Embedding: 'embedding', with a row for each graph",
        "Ids:       'id'",
        "Left out:  'split', 'mw' (see --keep split mw)",
        "Width:     2",
        "Nodes:     1 to 2 a graph, 1.5 on average",
        "Would load 2 graphs.",
    ]
    assert scalar(load.db, "SELECT to_regclass('g')") is None
    assert "line 3" in load.run(*csv(CLEAN.replace("4.25", "")), "--dry-run")


def test_in_python_a_doubt_is_a_warning_at_the_callers_line(load):
    with pytest.warns(UserWarning, match="starts again at 0.*layout='runs'") as caught:
        graphhash.load(load.db, "g", np.r_[X, X], batch=[0, 0, 1] * 2)
    assert caught[0].filename == __file__
    assert graphhash.load(load.db, "g", np.r_[X, X], batch=[0, 0, 1] * 2, layout="runs") == 4
