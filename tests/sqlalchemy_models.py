"""Mapped classes with each of the types, and a session's work with them."""

import networkx as nx
import numpy as np
import pytest
import sqlalchemy as sa
from graphs import edit_distance
from graphs import graph as graph_json
from indexed import random_graphs
from sqlalchemy import orm

from bench import reference
from graphhash.sqlalchemy import LabelGraph, NodeMatrix


class Base(orm.DeclarativeBase):
    pass


class Graph(Base):
    __tablename__ = "g"
    __table_args__ = (sa.Index("g_index", "embedding", postgresql_using="graphhash"),)
    id = orm.mapped_column(sa.BigInteger, primary_key=True)
    embedding = orm.mapped_column(NodeMatrix(4))


class Molecule(Base):
    __tablename__ = "molecules"
    __table_args__ = (sa.Index("molecules_index", "g", postgresql_using="graphhash"),)
    id = orm.mapped_column(sa.BigInteger, primary_key=True)
    g = orm.mapped_column(LabelGraph)


def use_the_orm(connection, binary, wrap=np.array):
    """Insert, search and update, with matrices as `wrap` makes them."""
    graphs, query = random_graphs(40, seed=1), random_graphs(1, seed=2, nodes=(6, 6))[0]
    Base.metadata.create_all(connection)
    sent = []
    sa.event.listen(connection, "before_cursor_execute", lambda *event: sent.append(event[3]))
    session = orm.Session(connection)
    session.add_all(Graph(embedding=wrap(graph)) for graph in graphs)
    session.flush()
    session.expire_all()
    assert ("array(" in repr(sent)) == binary

    column, wrapped = Graph.embedding, wrap(query)
    for distance, costs in [
        (column.edit_distance(wrapped), (1, 1)),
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
    graph.embedding = wrapped
    assert np.array_equal(session.scalar(sa.select(third)), query)
    assert sa.Table("g", sa.MetaData(), autoload_with=connection).c.embedding.type.width == 4
    use_molecules(session)


def use_molecules(session):
    session.add_all(Molecule(g=g) for g in ["CCO", "c1ccccc1O", "CO", nx.path_graph(2), None])
    session.flush()
    session.expire_all()
    ethanol = session.get(Molecule, 1).g
    assert list(ethanol.nodes(data="label")) == [(0, "C"), (1, "C"), (2, "O")]

    def ids(condition):
        query = sa.select(Molecule.id).where(condition).order_by(Molecule.id)
        literal = query.compile(session.bind, compile_kwargs={"literal_binds": True})
        found = session.scalars(query).all()
        assert session.connection().exec_driver_sql(str(literal)).scalars().all() == found
        return found

    column = Molecule.g
    assert ids(column.contains("CO")) == [1, 2, 3]
    assert ids(column.contained_by(ethanol)) == [1, 3]
    assert ids(column.isomorphic("OC1=CC=CC=C1")) == [2]
    assert ids(column == nx.path_graph(2)) == [4]
    assert ids(column.contains('{"nodes": ["it\'s 100%"]}')) == []
    assert ids(column.fingerprint() == sa.func.graph_fingerprint(sa.cast("OC", LabelGraph))) == [3]
    reflected = sa.Table("molecules", sa.MetaData(), autoload_with=session.connection())
    assert isinstance(reflected.c.g.type, LabelGraph)

    assert ids(column.within("CN", 3)) == [1, 3, 4]
    assert ids(column.within("CN", 3, relabel_cost=1.5)) == [3]
    assert ids(column.within(ethanol, 1, delete_cost=0.5)) == [1, 3]
    assert ids(column.within("CO", 0, insert_cost=0)) == [1, 2, 3]
    search_by_edits(session)


def search_by_edits(session):
    stored = session.scalars(sa.select(sa.cast(Molecule.g, sa.Text)).where(Molecule.id < 5)).all()
    query = graph_json(["C", "N", "O"], [(0, 1, "-"), (1, 2, "=")])
    for costs in [(), (2, 0.5), (1, 1, 0.25), (0, 1, 3)]:
        distance = Molecule.g.edit_distance(query, *costs)
        nearest = sa.select(distance).order_by(distance).limit(4)
        expected = sorted(edit_distance(text, query, *costs) for text in stored)
        assert session.scalars(nearest).all() == expected
        literal = nearest.compile(session.bind, compile_kwargs={"literal_binds": True})
        plan = session.connection().exec_driver_sql(f"EXPLAIN {literal}").all()
        assert "molecules_index" in str(plan)
