"""nodematrix and labelgraph as SQLAlchemy column types, with their operators."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from weakref import WeakSet

import numpy as np
import sqlalchemy as sa
from sqlalchemy import orm
from sqlalchemy.dialects.postgresql.base import ischema_names
from sqlalchemy.types import UserDefinedType

import graphhash
from graphhash import _graph
from graphhash._frozen import freeze
from graphhash._graph import GraphFormat, labelgraph
from graphhash._matrix import Matrix, as_matrix, from_text, to_text

__all__ = ["LabelGraph", "NodeMatrix", "register_engine"]

_binary_dialects: WeakSet[sa.Dialect] = WeakSet()  # each engine has its own


class NodeMatrix(UserDefinedType[Matrix]):
    """A `nodematrix(width)` column, which takes arrays and tensors and returns arrays."""

    cache_ok = True
    hashable = False
    render_bind_cast = True

    def __init__(self, width: int | None = None) -> None:
        self.width = width

    def get_col_spec(self, **_: Any) -> str:
        return "nodematrix" if self.width is None else f"nodematrix({self.width:d})"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], Matrix | str | None]:
        return lambda graph: as_matrix(graph) if dialect in _binary_dialects else to_text(graph)

    def literal_processor(self, dialect: sa.Dialect) -> Callable[[Any], str]:
        return lambda graph: f"'{text}'" if (text := to_text(graph)) else "NULL"

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda value: from_text(value) if isinstance(value, str) else value

    def compare_values(self, x: Any, y: Any) -> bool:
        return _are_same(x, y, as_matrix, np.array_equal)

    class Comparator(UserDefinedType.Comparator[Matrix]):
        def edit_distance(
            self, query: Any, insert_cost: float = 1, delete_cost: float = 1
        ) -> sa.ColumnElement[float]:
            """`column <-> query`"""
            operand = _matrix(query)
            if (insert_cost, delete_cost) != (1, 1):
                operand = sa.func.graph_query(operand, insert_cost, delete_cost)
            return self.expr.op("<->", return_type=sa.Double())(operand)

        def subgraph_distance(self, query: Any) -> sa.ColumnElement[float]:
            """`column @-> query`"""
            return self.expr.op("@->", return_type=sa.Double())(_matrix(query))

        def within(
            self, query: Any, radius: float, insert_cost: float = 1, delete_cost: float = 1
        ) -> sa.ColumnElement[bool]:
            """`column <@ graph_ball(query, radius, insert_cost, delete_cost)`"""
            ball = sa.func.graph_ball(_matrix(query), radius, insert_cost, delete_cost)
            return self.expr.bool_op("<@")(ball)

    comparator_factory = Comparator


class LabelGraph(UserDefinedType[Any]):
    """A `labelgraph` column, which takes SMILES, JSON, NetworkX graphs and PyG `Data`.

    It returns what `graphs` says: "networkx", "pyg" or "text".
    """

    cache_ok = True
    hashable = False
    render_bind_cast = True

    def __init__(self, graphs: GraphFormat = "networkx") -> None:
        self.graphs = _graph.checked_format(graphs)

    def get_col_spec(self, **_: Any) -> str:
        return "labelgraph"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[Any], str | None]:
        return lambda graph: None if graph is None else labelgraph(graph)

    def literal_processor(self, dialect: sa.Dialect) -> Callable[[Any], str]:
        quote = sa.String().literal_processor(dialect)  # type: ignore[no-untyped-call]
        return lambda graph: quote(labelgraph(graph))

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Any]:
        return lambda text: None if text is None else _graph.from_text(text, self.graphs)

    def compare_values(self, x: Any, y: Any) -> bool:
        return _are_same(x, y, labelgraph, str.__eq__)

    class Comparator(UserDefinedType.Comparator[Any]):
        def contains(self, other: Any, **_: Any) -> sa.ColumnElement[bool]:
            """`column @> other`"""
            return self.expr.bool_op("@>")(_labelgraph(other))

        def contained_by(self, other: Any) -> sa.ColumnElement[bool]:
            """`column <@ other`"""
            return self.expr.bool_op("<@")(_labelgraph(other))

        def isomorphic(self, other: Any) -> sa.ColumnElement[bool]:
            """`column ~= other`"""
            return self.expr.bool_op("~=")(_labelgraph(other))

        def edit_distance(
            self,
            query: Any,
            insert_cost: float = 1,
            delete_cost: float = 1,
            relabel_cost: float = 1,
        ) -> sa.ColumnElement[float]:
            """`column <-> query`"""
            operand, costs = _labelgraph(query), (insert_cost, delete_cost, relabel_cost)
            if costs != (1, 1, 1):
                operand = sa.func.ged_query(operand, *costs)
            return self.expr.op("<->", return_type=sa.Double())(operand)

        def within(
            self,
            query: Any,
            radius: float,
            insert_cost: float = 1,
            delete_cost: float = 1,
            relabel_cost: float = 1,
        ) -> sa.ColumnElement[bool]:
            """`column <@ ged_ball(query, radius, insert_cost, delete_cost, relabel_cost)`"""
            costs = insert_cost, delete_cost, relabel_cost
            return self.expr.bool_op("<@")(sa.func.ged_ball(_labelgraph(query), radius, *costs))

        def fingerprint(self) -> sa.ColumnElement[bytes]:
            """`graph_fingerprint(column)`"""
            return sa.func.graph_fingerprint(self.expr, type_=sa.LargeBinary())

    comparator_factory = Comparator


def _matrix(query: Any) -> sa.ColumnElement[Any]:
    return sa.type_coerce(query, NodeMatrix())


def _labelgraph(query: Any) -> sa.ColumnElement[Any]:
    return sa.type_coerce(query, LabelGraph())


def _are_same(x: Any, y: Any, form: Callable[[Any], Any], equal: Callable[..., Any]) -> bool:
    """Whether an assignment changed nothing. One object may have been changed in place."""
    if x is None or y is None or x is y:
        return x is None and y is None
    if isinstance(x, orm.LoaderCallableStatus) or isinstance(y, orm.LoaderCallableStatus):
        return False  # the old value was never loaded
    return equal(form(x), form(y))


@sa.event.listens_for(orm.Mapper, "mapper_configured")
def _refuse_changes_in_place(mapper: orm.Mapper[Any], _: type) -> None:
    """The session would not see them, and they would be lost."""
    keys = [
        attribute.key
        for attribute in mapper.column_attrs
        if isinstance(attribute.columns[0].type, NodeMatrix | LabelGraph)
    ]

    def on_load(state: orm.InstanceState[Any], _: Any, loaded: Any = None) -> None:
        for key in keys:
            if loaded is None or key in loaded:
                freeze(state.dict.get(key))

    for event in ("load", "refresh") if keys else ():
        sa.event.listen(mapper, event, on_load, raw=True)


def register_engine(engine: Any) -> None:
    """Make an `Engine` or `AsyncEngine`, on psycopg or asyncpg, send matrices in binary."""
    engine = getattr(engine, "sync_engine", engine)
    if engine.driver not in ("psycopg", "asyncpg"):
        raise ValueError(f"binary matrices need psycopg or asyncpg, not {engine.driver}")
    driver = graphhash.register_asyncpg if engine.driver == "asyncpg" else graphhash.register

    def register(conn: Any) -> Any:
        return driver(conn, "text")  # each LabelGraph has a format of its own

    def prepare(pooled: Any) -> None:
        if "graphhash" not in pooled.info:
            conn = pooled.dbapi_connection
            pooled.info["graphhash"] = (
                conn.run_async(register) if engine.dialect.is_async else register(conn)
            )

    # Not on connect, which connections in the pool are past, as those in use are past checkout.
    sa.event.listen(engine, "checkout", lambda conn, record, pooled: prepare(pooled))
    sa.event.listen(
        engine,
        "before_execute",
        lambda conn, clause, multi, params, options: prepare(conn.connection),
    )
    if engine.driver == "asyncpg":
        engine.dialect._invalidate_schema_cache()  # prepared statements keep their old codecs
    _binary_dialects.add(engine.dialect)


ischema_names.update(nodematrix=NodeMatrix, labelgraph=LabelGraph)  # for reflection
if find_spec("alembic"):
    import_module("graphhash._alembic")
