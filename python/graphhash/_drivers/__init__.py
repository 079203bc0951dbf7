"""Teaching a database driver the nodematrix and labelgraph types."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, overload

import psycopg

from graphhash._drivers import for_psycopg, for_psycopg2
from graphhash._graph import GraphFormat

if TYPE_CHECKING:
    from psycopg2.extensions import connection as Psycopg2


@overload
def register(conn: "psycopg.Connection[Any] | Psycopg2", graphs: GraphFormat = ...) -> None: ...
@overload
def register(
    conn: psycopg.AsyncConnection[Any], graphs: GraphFormat = ...
) -> Coroutine[Any, Any, None]: ...
def register(conn: Any, graphs: GraphFormat = "networkx") -> Coroutine[Any, Any, None] | None:
    """Teach a psycopg or psycopg2 connection graphhash's types. If it is async, await the result.

    Arrays and tensors go as nodematrix, and come back as arrays. NetworkX graphs and PyG `Data` go
    as labelgraph, and come back as `graphs` says.
    """
    if isinstance(conn, psycopg.AsyncConnection):
        return for_psycopg.register_async(conn, graphs)
    if for_psycopg2.is_connection(conn):
        for_psycopg2.register(conn, graphs)
    elif hasattr(conn, "adapters"):
        for_psycopg.register(conn, graphs)
    else:
        raise TypeError(
            f"expected a connection of psycopg or psycopg2, not {type(conn).__name__};"
            " see register_asyncpg and graphhash.sqlalchemy.register_engine"
        )
    return None
