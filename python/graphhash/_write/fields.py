"""Ids and other cells in the forms that the server reads."""

import json
import math
import operator
import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

from graphhash import _graph, _matrix
from graphhash._drivers.wire import NULL
from graphhash._records import Other
from graphhash._sources.numbers import is_bigint
from graphhash._write.catalog import Column

INTEGER_BYTES = {"int2": 2, "int4": 4, "int8": 8}

# A row's label in messages, as its name and place, and then its fields.
Packed = tuple[Any, str, list[bytes]]


def as_text(type: str, field: bytes) -> str | None:
    """A field in the text form of its type."""
    data = field[4:]
    if field == NULL:
        return None
    if type in INTEGER_BYTES:
        return str(int.from_bytes(data, signed=True))
    match type:
        case "uuid":
            return data.hex()
        case "bytea":
            return _text(data)
        case "nodematrix":
            return _matrix.to_text(_matrix.from_binary(data))
        case "labelgraph":
            return _graph.from_binary(data, "text")
    return data.decode()


def id_encoder(column: Column) -> Callable[[Any], bytes] | None:
    """What gives an id's binary form, or raises an error if the column would change it.

    A numeric goes as text.
    """
    if column.category == "S":
        return lambda id: (id if isinstance(id, str) else _spelled(id)).encode()
    if column.type == "uuid":
        return lambda id: (UUID(bytes=id) if isinstance(id, bytes) else UUID(str(id))).bytes
    if column.type == "bytea":
        return lambda id: id.encode() if isinstance(id, str) else bytes(memoryview(id))
    if column.type == "numeric":
        return lambda id: (id if isinstance(id, str) else _spelled(id)).encode()
    if size := INTEGER_BYTES.get(column.type):
        return lambda id: _integer(id).to_bytes(size, signed=True)
    return None


def _spelled(id: Any) -> str:
    if isinstance(id, bytes):
        return id.decode()
    return str(id if isinstance(id, UUID) else operator.index(id))


def _integer(id: Any) -> int:
    return int(id) if isinstance(id, str) and is_bigint(id) else operator.index(id)


def text_encoder(other: Other, column: Column) -> Callable[[Any], bytes | None]:
    """What gives a cell as the text that the column's type reads."""

    def encode(cell: Any) -> bytes | None:
        value = cell if cell is None or column.category == "S" else other.parse(cell)
        if value is None:
            return None
        if column.type in ("json", "jsonb") and (other.type == "jsonb" or type(value) is not str):
            return _json(value).encode()
        text = _array(value) if column.category == "A" and type(value) is list else _text(value)
        # pandas makes floats of the integers in a column that has gaps.
        return (re.sub(r"\.0*$", "", text) if column.type in INTEGER_BYTES else text).encode()

    return encode


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return _json(value) if isinstance(value, bool | list | tuple | dict) else str(value)


def _json(value: Any) -> str:
    return json.dumps(_finite(value), default=_text, ensure_ascii=False)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are strings, as PostgreSQL's to_json makes them."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def _array(value: Any) -> str:
    if isinstance(value, list):
        return "{" + ",".join(map(_array, value)) + "}"
    return "NULL" if value is None else '"' + re.sub(r'["\\]', r"\\\g<0>", _text(value)) + '"'
