"""Running a query under chosen planner settings, and asking how it ran."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from psycopg import sql
from psycopg.abc import Params
from psycopg.rows import TupleRow

from harness.cluster import Connection

Statement = sql.SQL | sql.Composed

# JIT compilation cannot speed up a call to a library, and would only add to the baseline's time.
SEQUENTIAL = {"enable_indexscan": "off", "enable_bitmapscan": "off", "jit": "off"}
SERIAL = SEQUENTIAL | {"max_parallel_workers_per_gather": "0"}


@contextmanager
def settings(connection: Connection, values: Mapping[str, str]) -> Iterator[None]:
    """Apply settings for a `with` block, which is one transaction."""
    with connection.transaction():
        for name, value in values.items():
            connection.execute("SELECT set_config(%s, %s, true)", [name, value])
        yield


def timed(
    connection: Connection, statement: Statement, parameters: Params | None = None
) -> tuple[list[TupleRow], float]:
    """A statement's rows and the seconds that the client waited, planning included."""
    start = time.perf_counter()
    # Never prepared: a cached plan would outlive a change of planner settings.
    cursor = connection.execute(statement, parameters, prepare=False)
    rows = cursor.fetchall() if cursor.description else []
    return rows, time.perf_counter() - start


def plan_nodes(
    connection: Connection, statement: Statement, parameters: Params | None = None
) -> list[dict[str, Any]]:
    """The nodes of a statement's plan as EXPLAIN's JSON has them, from the top down."""
    [([explained],)], _ = timed(
        connection, sql.SQL("EXPLAIN (FORMAT json) ") + statement, parameters
    )
    nodes = [explained["Plan"]]
    for node in nodes:
        nodes += node.get("Plans", [])
    return nodes


def require_index(
    connection: Connection, statement: Statement, parameters: Params | None = None
) -> None:
    """Fail unless an index supplies the statement's order by distance."""
    if not any("Order By" in node for node in plan_nodes(connection, statement, parameters)):
        raise AssertionError(f"the planner did not choose the index for {statement.as_string()}")
