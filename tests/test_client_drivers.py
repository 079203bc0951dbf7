"""Arrays and graphs through psycopg, asyncpg and SQLAlchemy."""

import asyncio
from contextlib import closing

import asyncpg
import networkx as nx
import numpy as np
import psycopg
import psycopg2
import pytest
import sqlalchemy as sa
from client import connect_asyncpg, start_python, url
from indexed import create_indexed, random_graphs
from psycopg import sql
from psycopg.rows import dict_row
from psycopg2.extras import RealDictCursor
from queries import scalar
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import create_async_engine
from sqlalchemy_models import Base, Graph, Molecule, use_the_orm

import graphhash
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
}

ARROW = nx.DiGraph()
ARROW.add_nodes_from([("b", {"label": "é"}), ("a", {"label": 7})])
ARROW.add_edges_from([("a", "b", {"label": "it's"}), ("b", "b")])
ARROW_FORM = {"nodes": ["é", "7"], "edges": [[0, 0, ""], [1, 0, "it's"]], "directed": True}


def form(graph):
    edges = sorted(map(list, graph.edges(data="label")))
    labels = [graph.nodes[node]["label"] for node in range(len(graph))]
    return {"nodes": labels, "edges": edges, "directed": graph.is_directed()}


def test_importing_the_package_imports_no_extra(server, db):
    python = start_python(server, db, "-c", "import sys, graphhash.__main__; print(*sys.modules)")
    modules = set(python.communicate()[0].split())
    assert "graphhash" in modules
    assert not modules & {"torch", "sqlalchemy", "asyncpg", "pyarrow", "networkx", "scipy"}


def test_every_form_of_array_goes_in(db):
    graphhash.register(db)
    for name, array in FORMS.items():
        for placeholder in ("%s", "%b", "%t"):
            assert scalar(db, f"SELECT {placeholder}::text", array) == X_TEXT, name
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
        (np.float16([[1, np.nan]]), "row 1, column 2 is NaN"),
        (np.ones(3), r"not shape \(3,\)"),
        (np.ones((2, 2), complex), "not values of type complex128"),
        (np.broadcast_to(0.0, (10**6, 10**3)), "at most 50,000,000 values"),
    ],
)
def test_a_bad_parameter_is_explained(db, value, message):
    graphhash.register(db)
    with pytest.raises(ValueError, match=message):
        db.execute("SELECT %s", [value])


@pytest.mark.parametrize("placeholder", ["%s", "%t"])
def test_a_networkx_graph_goes_in_and_comes_back(db, placeholder):
    graphhash.register(db)
    query = f"SELECT g, g::jsonb FROM (SELECT {placeholder} AS g) AS given"
    [(graph, seen)] = db.execute(query, [ARROW], binary=placeholder == "%s")
    assert form(graph) == seen == ARROW_FORM
    graphhash.register(db, graphs="text")
    assert scalar(db, "SELECT %s", nx.Graph()) == '{"nodes": [], "edges": []}'


def test_any_attribute_may_be_the_label(db):
    graph = nx.Graph([(0, 1, {"bond": "=", "label": "x"})])
    nx.set_node_attributes(graph, {0: "O", 1: "C"}, "element")
    assert scalar(
        db, "SELECT 'C=O'::labelgraph ~= %s", graphhash.labelgraph(graph, "element", "bond")
    )


def test_an_array_with_no_cast_uses_the_index(db):
    graphhash.register(db)
    graphs = random_graphs(2000, seed=1)
    create_indexed(db, graphs)
    db.execute("ANALYZE g")
    nearest = sql.SQL("SELECT id FROM g ORDER BY embedding <-> %s LIMIT 1")
    require_index(db, nearest, [graphs[7]])
    assert scalar(db, nearest, graphs[7]) == 7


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
            cursor = await conn.execute("SELECT %s::text, %s", [FORMS["float16"], X], binary=True)
            return await cursor.fetchone()

    text, array = asyncio.run(run())
    assert (text, array.tolist()) == (X_TEXT, X.tolist())


def test_asyncpg(db):
    db.execute("CREATE SCHEMA ext; ALTER EXTENSION graphhash SET SCHEMA ext")

    async def run():
        conn = await connect_asyncpg(db)
        await graphhash.register_asyncpg(conn)
        for name, array in {**FORMS, "lists": X.tolist(), "text": X_TEXT}.items():
            text, back = await conn.fetchrow("SELECT $1::ext.nodematrix::text, $1", array)
            assert (text, back.tolist()) == (X_TEXT, X.tolist()), name
        assert form(await conn.fetchval("SELECT $1::ext.labelgraph", ARROW)) == ARROW_FORM
        assert await conn.fetchval("SELECT ext.graph_node_count($1)", "CCO") == 3
        unnested = "SELECT array_agg(x::text) FROM unnest($1::ext.nodematrix[]) AS x"
        given = [X, X[:1].tolist(), None, X_TEXT]
        assert await conn.fetchval(unnested, given) == [X_TEXT, "[[1,-2.5,3]]", None, X_TEXT]
        assert await conn.fetchval(unnested, np.array([X, X])) == [X_TEXT] * 2
        [[first], [second]] = await conn.fetchval("SELECT $1::ext.nodematrix[]", [[X], [None]])
        assert (first.tolist(), second) == (X.tolist(), None)
        assert await conn.fetchval("SELECT $1::ext.nodematrix[]", []) == []
        first, second = await conn.fetchval("SELECT $1::ext.labelgraph[]", [ARROW, "CCO"])
        assert (form(first), len(second)) == (ARROW_FORM, 3)
        with pytest.raises(asyncpg.DataError, match="pass None for a graph with no nodes"):
            await conn.fetch("SELECT $1::ext.nodematrix", X[:0])
        await conn.close()

    asyncio.run(run())


def test_psycopg2(db):
    db.execute('CREATE SCHEMA "100%"; ALTER EXTENSION graphhash SET SCHEMA "100%"')
    with closing(psycopg2.connect(db.info.dsn, cursor_factory=RealDictCursor)) as conn:
        graphhash.register(conn)
        assert conn.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        cursor = conn.cursor()
        for name, array in FORMS.items():
            cursor.execute("SELECT %s::text AS x", [array])
            assert cursor.fetchone() == {"x": X_TEXT}, name
        cursor.execute("SELECT %s AS xs, %s AS g, %s AS nothing", [[X, X], ARROW, X[:0]])
        xs, graph, nothing = cursor.fetchone().values()
        assert np.array_equal(xs, [X, X]) and form(graph) == ARROW_FORM and nothing is None


def test_what_is_no_connection_is_refused_by_name(db):
    engine = sa.create_engine(url(db, "psycopg"))
    with pytest.raises(TypeError, match="psycopg or psycopg2, not Engine"):
        graphhash.register(engine)
    with pytest.raises(TypeError, match="psycopg or psycopg2, not Engine"):
        graphhash.load(engine, "g", [X])


@pytest.mark.parametrize(("driver", "binary"), [("psycopg", 0), ("psycopg", 1), ("psycopg2", 0)])
def test_sqlalchemy(db, driver, binary):
    engine = sa.create_engine(url(db, driver))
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


@pytest.mark.parametrize("driver", ["psycopg", "asyncpg"])
def test_an_engine_may_be_registered_after_it_has_run_queries(db, driver):
    async def run():
        engine = create_async_engine(url(db, driver))
        query = sa.select(sa.literal(X, NodeMatrix()))
        async with engine.connect() as in_use:
            async with engine.connect() as pooled:
                await pooled.scalar(query)
            await in_use.scalar(query)
            register_engine(engine)
            async with engine.connect() as pooled:
                found = [await each.scalar(query) for each in (pooled, in_use)]
        await engine.dispose()
        return found

    assert np.array_equal(asyncio.run(run()), [X, X])


@pytest.fixture
def session(db):
    engine = sa.create_engine(url(db, "psycopg"))
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        yield session
    engine.dispose()


def test_the_orm_assigns_to_a_column_that_is_expired_or_deferred(db, session):
    session.add_all([row := Graph(embedding=np.ones((1, 4))), molecule := Molecule(g="C")])
    session.commit()
    row.embedding, molecule.g = np.full((1, 4), 2), "CC"
    session.commit()
    assert scalar(db, "SELECT embedding FROM g") == "[[2,2,2,2]]"
    assert scalar(db, "SELECT g ~= 'CC' FROM molecules")
    session.expunge_all()
    session.scalar(sa.select(Graph).options(orm.defer(Graph.embedding))).embedding = None
    session.commit()
    assert scalar(db, "SELECT embedding FROM g") is None


def test_the_orm_saves_or_refuses_a_change_in_place(db, session):
    session.add_all([row := Graph(embedding=np.ones((1, 4))), molecule := Molecule(g="CO")])
    session.flush()
    row.embedding *= 3  # still the caller's own array
    session.commit()
    assert scalar(db, "SELECT embedding FROM g") == "[[3,3,3,3]]"
    with pytest.raises(ValueError, match="read-only"):
        row.embedding *= 2
    session.expunge(row)
    with pytest.raises(ValueError, match="read-only"):
        session.scalar(sa.select(Graph)).embedding[0, 0] = 2
    assert session.scalar(sa.select(Graph.embedding)).flags.writeable

    with pytest.raises(nx.NetworkXError, match="Frozen"):
        molecule.g.add_edge(0, 0)
    for attributes in molecule.g.nodes[1], molecule.g.edges[1, 0]:
        with pytest.raises(TypeError, match="change a copy"):
            attributes["label"] = "N"
    changed = molecule.g.copy()
    changed.nodes[1]["label"] = "N"
    molecule.g = changed
    session.commit()
    assert scalar(db, "SELECT g ~= 'CN' FROM molecules")
