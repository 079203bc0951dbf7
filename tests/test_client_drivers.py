"""Arrays and tensors through psycopg, asyncpg and SQLAlchemy."""

import asyncio

import asyncpg
import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
import torch
from client import start_python
from indexed import create_indexed, random_graphs
from psycopg import sql
from psycopg.rows import dict_row
from queries import scalar
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import create_async_engine

import graphhash
from bench import reference
from graphhash.sqlalchemy import NodeMatrix, register_engine
from harness.queries import require_index

X = np.array([[1, -2.5, 3], [0.25, 5, 6]])
X_TEXT = "[[1,-2.5,3],[0.25,5,6]]"
FORMS = {
    "float64": X,
    "float16": X.astype(np.float16),
    "big-endian": X.astype(">f4"),
    "by column": np.asfortranarray(X, np.float32),
    "backwards": np.float32(X[::-1, ::-1])[::-1, ::-1],
    "every other": np.float32(X).repeat(2, axis=1)[:, ::2],
    "tensor": torch.tensor(X),
    "half": torch.tensor(X).half(),
    "bfloat16": torch.tensor(X).bfloat16(),
    "transposed": torch.tensor(X.T.copy()).T,
    "with gradients": torch.tensor(X, requires_grad=True).bfloat16() * 1,
    "parameter": torch.nn.Parameter(torch.tensor(X).float()),
}


def connect_asyncpg(db):
    return asyncpg.connect(host=db.info.host, user=db.info.user, database=db.info.dbname)


def url(db, driver):
    where = {"host": db.info.host}
    return sa.URL.create(f"postgresql+{driver}", db.info.user, database=db.info.dbname, query=where)


def test_importing_the_package_imports_no_extra(server, db):
    python = start_python(server, db, "-c", "import sys, graphhash.__main__; print(*sys.modules)")
    modules = set(python.communicate()[0].split())
    assert "graphhash" in modules
    assert not modules & {"torch", "sqlalchemy", "asyncpg", "pyarrow", "matplotlib", "scipy"}


def test_every_form_of_array_and_tensor_goes_in(db):
    graphhash.register(db)
    for name, form in FORMS.items():
        for placeholder in ("%s", "%b", "%t"):
            assert scalar(db, f"SELECT {placeholder}::text", form) == X_TEXT, name
    assert psycopg.ClientCursor(db).execute("SELECT %s::text", [X]).fetchone() == (X_TEXT,)
    assert scalar(db, "SELECT %s::text", [X, X[:1]]) == f'{{"{X_TEXT}","[[1,-2.5,3]]"}}'
    assert scalar(db, "SELECT %s IS NULL", X[:0])


@pytest.mark.parametrize("binary", [False, True])
def test_every_bit_comes_back(db, binary):
    graphhash.register(db)
    bits = np.random.default_rng(0).integers(2**32, size=(200, 50), dtype=np.uint32)
    bits[~np.isfinite(bits.view(np.float32))] = 0
    bits[0, :5] = 0x8000_0000, 1, 0x7F7F_FFFF, 0x15AE_43FD, 0x95AE_43FD  # the last are 7.038531e-26
    [(result,)] = db.execute("SELECT %s", [bits.view(np.float32)], binary=binary)
    assert result.dtype == np.float32 and result.flags.writeable
    assert np.array_equal(result.view(np.uint32), bits)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.array([[1, 2], [3, 1e39]]), r"row 2, column 2 is 1e\+39, too large for float32"),
        (torch.tensor([[1, torch.nan]]).bfloat16(), "row 1, column 2 is NaN"),
        (np.ones(3), r"not shape \(3,\)"),
        (np.ones((2, 2), complex), "not values of type complex128"),
        (np.broadcast_to(0.0, (10**6, 10**3)), "at most 50,000,000 values"),
    ],
)
def test_a_bad_parameter_is_explained(db, value, message):
    graphhash.register(db)
    with pytest.raises(ValueError, match=message):
        db.execute("SELECT %s", [value])


def test_a_tensor_with_no_cast_uses_the_index(db):
    graphhash.register(db)
    graphs = random_graphs(2000, seed=1)
    create_indexed(db, graphs)
    db.execute("ANALYZE g")
    nearest = sql.SQL("SELECT id FROM g ORDER BY embedding <-> %s LIMIT 1")
    require_index(db, nearest, [torch.tensor(graphs[7])])
    assert scalar(db, nearest, torch.tensor(graphs[7])) == 7


def test_registering_finds_the_type_in_any_schema_and_leaves_no_transaction(server, db):
    db.execute('CREATE SCHEMA "Ext"; ALTER EXTENSION graphhash SET SCHEMA "Ext"')
    with server.connect(db.info.dbname, autocommit=False, row_factory=dict_row) as conn:
        graphhash.register(conn)
        assert conn.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        assert conn.execute("SELECT %s::text AS x", [X]).fetchone() == {"x": X_TEXT}


def test_a_missing_extension_is_named(server):
    with server.connect() as conn, pytest.raises(psycopg.Error, match="CREATE EXTENSION graphhash"):
        graphhash.register(conn)


def test_async_psycopg(server, db):
    async def run():
        async with await psycopg.AsyncConnection.connect(server.conninfo(db.info.dbname)) as conn:
            await graphhash.register(conn)
            cursor = await conn.execute("SELECT %s::text, %s", [FORMS["half"], X], binary=True)
            return await cursor.fetchone()

    text, array = asyncio.run(run())
    assert (text, array.tolist()) == (X_TEXT, X.tolist())


def test_asyncpg(db):
    db.execute("CREATE SCHEMA ext; ALTER EXTENSION graphhash SET SCHEMA ext")

    async def run():
        conn = await connect_asyncpg(db)
        await graphhash.register_asyncpg(conn)
        for name, form in {**FORMS, "lists": X.tolist(), "text": X_TEXT}.items():
            text, array = await conn.fetchrow("SELECT $1::ext.nodematrix::text, $1", form)
            assert (text, array.tolist()) == (X_TEXT, X.tolist()), name
        with pytest.raises(asyncpg.DataError, match="pass None for a graph with no nodes"):
            await conn.fetch("SELECT $1::ext.nodematrix", X[:0])
        await conn.close()

    asyncio.run(run())


class Base(orm.DeclarativeBase):
    pass


class Graph(Base):
    __tablename__ = "g"
    __table_args__ = (sa.Index("g_index", "embedding", postgresql_using="graphhash"),)
    id = orm.mapped_column(sa.BigInteger, primary_key=True)
    embedding = orm.mapped_column(NodeMatrix(4))


def use_the_orm(connection, binary):
    graphs, query = random_graphs(40, seed=1), random_graphs(1, seed=2, nodes=(6, 6))[0]
    Base.metadata.create_all(connection)
    sent = []
    sa.event.listen(connection, "before_cursor_execute", lambda *event: sent.append(event[3]))
    session = orm.Session(connection)
    session.add_all(Graph(embedding=torch.tensor(graph)) for graph in graphs)
    session.flush()
    session.expire_all()
    assert ("array(" in repr(sent)) == binary

    column, tensor = Graph.embedding, torch.tensor(query, requires_grad=True)
    for distance, costs in [
        (column.edit_distance(tensor), (1, 1)),
        (column.edit_distance(query.tolist(), 0.5, 2), (0.5, 2)),
        (column.subgraph_distance(query), (0, 1)),
    ]:
        expected = sorted(reference.edit_distance(graph, query, *costs) for graph in graphs)
        found = session.scalars(sa.select(distance).order_by(distance).limit(5)).all()
        assert found == pytest.approx(expected[:5], rel=1e-5)
        session.execute(sa.text("SET enable_seqscan = off"))
        nearest = sa.select(Graph.id).order_by(distance).limit(5)
        literal = nearest.compile(connection, compile_kwargs={"literal_binds": True})
        assert "g_index" in str(connection.exec_driver_sql(f"EXPLAIN {literal}").all())
    ball = column.within(query, (expected[9] + expected[10]) / 2, insert_cost=0)
    assert len(session.scalars(sa.select(Graph).where(ball)).all()) == 10

    third = sa.select(column).where(Graph.id == 3).scalar_subquery()
    graph = session.scalar(sa.select(Graph).order_by(column.edit_distance(third)).limit(1))
    assert np.array_equal(graph.embedding, graphs[2])
    graph.embedding = graphs[2].copy()
    assert not session.is_modified(graph)
    graph.embedding = tensor
    assert np.array_equal(session.scalar(sa.select(third)), query)
    assert sa.Table("g", sa.MetaData(), autoload_with=connection).c.embedding.type.width == 4


@pytest.mark.parametrize("binary", [False, True])
def test_sqlalchemy(db, binary):
    engine = sa.create_engine(url(db, "psycopg"))
    engine.connect().close()
    if binary:
        register_engine(engine)
    with engine.begin() as connection:
        use_the_orm(connection, binary)
    engine.dispose()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_async_sqlalchemy(db, driver, binary):
    async def run():
        engine = create_async_engine(url(db, driver))
        if binary:
            register_engine(engine)
        async with engine.begin() as connection:
            await connection.run_sync(use_the_orm, binary)
        await engine.dispose()

    asyncio.run(run())
