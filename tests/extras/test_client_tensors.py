"""Tensors and PyTorch Geometric's batches go wherever arrays do."""

import asyncio

import numpy as np
import pytest
import sqlalchemy as sa
import torch
from client import connect_asyncpg, stored, url
from indexed import create_indexed, random_graphs
from psycopg import sql
from queries import scalar
from sqlalchemy_models import use_the_orm
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_dense_batch

import graphhash
from graphhash.sqlalchemy import register_engine
from harness.queries import require_index

X = np.array([[1, -2.5, 3], [0.25, 5, 6]])
X_TEXT = "[[1,-2.5,3],[0.25,5,6]]"
FORMS = {
    "tensor": torch.tensor(X),
    "half": torch.tensor(X).half(),
    "bfloat16": torch.tensor(X).bfloat16(),
    "transposed": torch.tensor(X.T.copy()).T,
    "with gradients": torch.tensor(X, requires_grad=True).bfloat16() * 1,
    "parameter": torch.nn.Parameter(torch.tensor(X).float()),
}
A, B = [[1, 2], [3, 4]], [[5, 6]]


def test_every_form_of_tensor_goes_through_psycopg(db):
    graphhash.register(db)
    for name, form in FORMS.items():
        for placeholder in ("%s", "%b", "%t"):
            assert scalar(db, f"SELECT {placeholder}::text", form) == X_TEXT, name


def test_every_form_of_tensor_goes_through_asyncpg(db):
    async def run():
        conn = await connect_asyncpg(db)
        await graphhash.register_asyncpg(conn)
        for name, form in FORMS.items():
            assert await conn.fetchval("SELECT $1::nodematrix::text", form) == X_TEXT, name
        await conn.close()

    asyncio.run(run())


def test_a_bad_tensor_is_explained(db):
    graphhash.register(db)
    with pytest.raises(ValueError, match="row 1, column 2 is NaN"):
        db.execute("SELECT %s", [torch.tensor([[1, torch.nan]]).bfloat16()])


def test_a_tensor_with_no_cast_uses_the_index(db):
    graphhash.register(db)
    graphs = random_graphs(2000, seed=1)
    create_indexed(db, graphs)
    db.execute("ANALYZE g")
    nearest = sql.SQL("SELECT id FROM g ORDER BY embedding <-> %s LIMIT 1")
    require_index(db, nearest, [torch.tensor(graphs[7])])
    assert scalar(db, nearest, torch.tensor(graphs[7])) == 7


@pytest.mark.parametrize("binary", [False, True])
def test_sqlalchemy_takes_tensors(db, binary):
    engine = sa.create_engine(url(db, "psycopg"))
    if binary:
        register_engine(engine)
    with engine.begin() as connection:
        use_the_orm(connection, binary, lambda graph: torch.tensor(graph, requires_grad=True))
    engine.dispose()


def test_every_layout_of_a_batch_gives_the_same_rows(db):
    graphs = [torch.tensor(A).float(), torch.empty(0, 2), torch.tensor(B).float()]
    data = Batch.from_data_list([Data(x=graph) for graph in graphs])
    x = data.x.requires_grad_().bfloat16()
    padded, mask = to_dense_batch(x, data.batch, fill_value=torch.nan)
    layouts = {
        "tensors": (graphs, {"ids": torch.arange(3)}),
        "ptr": (x, {"ptr": data.ptr}),
        "batch": (x, {"batch": data.batch}),
        "unsorted": (x[[0, 2, 1]], {"batch": [0, 2, 0], "layout": "batch"}),
        "mask": (padded, {"mask": mask}),
        "ones": (padded, {"mask": mask.long()}),
    }
    for table, (values, layout) in layouts.items():
        assert graphhash.load(db, table, values, **layout) == 3
        assert stored(db, table) == {0: A, 1: None, 2: B}, table


def test_pyg_data_goes_in_and_comes_back(db):
    graphhash.register(db, graphs="pyg")
    both_ways = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    data = Data(torch.eye(2)[[1, 0, 1]], both_ways, edge_type=torch.tensor([5, 5, 6, 6]))
    expected = {"nodes": ["1", "0", "1"], "edges": [[0, 1, "5"], [1, 2, "6"]]}
    assert scalar(db, "SELECT %s::jsonb", data) == expected
    back = scalar(db, "SELECT %s", data)
    assert back.edge_index.equal(both_ways) and back.edge_label == ["5", "5", "6", "6"]
    assert scalar(db, "SELECT %s::jsonb", back) == expected
    assert scalar(db, "SELECT graph_is_directed(%s)", Data(None, both_ways[:, :3], num_nodes=3))
    with pytest.raises(ValueError, match="x is neither one-hot nor one whole number"):
        db.execute("SELECT %s", [Data(torch.rand(3, 2), both_ways)])
