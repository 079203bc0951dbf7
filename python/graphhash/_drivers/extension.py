"""The extension's types: where a database has them, and how their values travel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import psycopg
from psycopg.abc import Buffer

from graphhash import _graph, _matrix
from graphhash._graph import GraphFormat

# By way of the extension, whose schema need not be on the search_path. Release 0.1.0 has one type.
FIND_TYPES = """
    SELECT n.nspname, t.typname = 'labelgraph', t.oid, t.typarray
    FROM pg_catalog.pg_extension AS e
    JOIN pg_catalog.pg_namespace AS n ON n.oid = e.extnamespace
    JOIN pg_catalog.pg_type AS t ON t.typnamespace = n.oid
    WHERE e.extname = 'graphhash' AND t.typname IN ('nodematrix', 'labelgraph')
      AND t.typtype = 'b'"""


class Oids(NamedTuple):
    oid: int
    array_oid: int


class Extension(NamedTuple):
    schema: str
    types: dict[str, Oids]


class Codec(NamedTuple):
    classes: list[type | str]  # by name, those whose package need not be installed
    to_text: Callable[[Any], str | None]
    to_binary: Callable[[Any], bytes | None]
    from_text: Callable[[str], Any]
    from_binary: Callable[[Buffer], Any]


def codecs(graphs: GraphFormat) -> dict[str, Codec]:
    _graph.checked_format(graphs)
    return {
        "nodematrix": Codec(
            [np.ndarray, "torch.Tensor"],
            _matrix.to_text,
            _matrix.to_binary,
            _matrix.from_text,
            _matrix.from_binary,
        ),
        "labelgraph": Codec(
            ["networkx.classes.graph.Graph", "torch_geometric.data.data.Data"],
            _graph.labelgraph,
            _graph.to_binary,
            lambda text: _graph.from_text(text, graphs),
            lambda data: _graph.from_binary(data, graphs),
        ),
    }


def found(rows: Sequence[Any]) -> Extension:
    if not rows:
        raise psycopg.ProgrammingError(
            "this database lacks the extension: have a superuser run CREATE EXTENSION graphhash"
        )
    types = {"labelgraph" if is_graph else "nodematrix": Oids(*oids) for _, is_graph, *oids in rows}
    return Extension(rows[0][0], types)
