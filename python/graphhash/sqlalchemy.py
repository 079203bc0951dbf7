"""nodematrix as an SQLAlchemy column type, with the distance operators."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import ischema_names
from sqlalchemy.types import UserDefinedType

import graphhash
from graphhash._matrix import Matrix, as_matrix, from_text, to_text

__all__ = ["NodeMatrix", "register_engine"]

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
        return np.array_equal(as_matrix(x), as_matrix(y))  # type: ignore[arg-type]

    class Comparator(UserDefinedType.Comparator[Matrix]):
        def edit_distance(
            self, query: Any, insert_cost: float = 1, delete_cost: float = 1
        ) -> sa.ColumnElement[float]:
            """`column <-> query`"""
            operand = _operand(query)
            if (insert_cost, delete_cost) != (1, 1):
                operand = sa.func.graph_query(operand, insert_cost, delete_cost)
            return self.expr.op("<->", return_type=sa.Double())(operand)

        def subgraph_distance(self, query: Any) -> sa.ColumnElement[float]:
            """`column @-> query`"""
            return self.expr.op("@->", return_type=sa.Double())(_operand(query))

        def within(
            self, query: Any, radius: float, insert_cost: float = 1, delete_cost: float = 1
        ) -> sa.ColumnElement[bool]:
            """`column <@ graph_ball(query, radius, insert_cost, delete_cost)`"""
            ball = sa.func.graph_ball(_operand(query), radius, insert_cost, delete_cost)
            return self.expr.bool_op("<@")(ball)

    comparator_factory = Comparator


def _operand(query: Any) -> sa.ColumnElement[Any]:
    return sa.type_coerce(query, NodeMatrix())


def register_engine(engine: Any) -> None:
    """Make an `Engine` or `AsyncEngine`, on psycopg or asyncpg, send matrices in binary."""
    engine = getattr(engine, "sync_engine", engine)
    if engine.driver not in ("psycopg", "asyncpg"):
        raise ValueError(f"binary matrices need psycopg or asyncpg, not {engine.driver}")
    register = graphhash.register_asyncpg if engine.driver == "asyncpg" else graphhash.register

    # Not on connect, which connections already in the pool are past.
    @sa.event.listens_for(engine, "checkout")
    def prepare(conn: Any, record: Any, _: Any) -> None:
        if "graphhash" not in record.info:
            record.info["graphhash"] = (
                conn.run_async(register) if engine.dialect.is_async else register(conn)
            )

    _binary_dialects.add(engine.dialect)


ischema_names["nodematrix"] = NodeMatrix  # for reflection
