"""Arrays and tensors to and from nodematrix's text and binary forms."""

import json
import struct
import sys
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Matrix = NDArray[np.float32]

HEADER = struct.Struct(">ii")
NETWORK_FLOAT = np.dtype(">f4")
MAX_WIDTH = 16_000
MAX_VALUES = 50_000_000


def as_array(value: ArrayLike) -> Array:
    """A NumPy view or copy of an array, of nested lists, or of a tensor on any device."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value
    torch = sys.modules.get("torch")  # whoever holds a tensor has imported it
    if torch and isinstance(value, torch.Tensor):
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()  # NumPy has no bfloat16
        return value.numpy(force=True)
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise ValueError("the array has masked values: fill them, or leave their rows out")
    array = np.asarray(value.as_py() or [] if hasattr(value, "as_py") else value)  # from Arrow
    if array.dtype.hasobject and array.ndim == 1 and len(array) and np.ndim(array[0]):
        return np.array(list(map(as_array, array)))  # pandas and polars hold an array of rows
    return array


def as_matrix(graph: ArrayLike | None) -> Matrix | None:
    """A graph as finite float32 values, or None if it has no nodes."""
    if graph is None:
        return None
    given = as_array(graph)
    if given.shape[:1] == (0,):
        return None
    if given.ndim != 2:
        raise ValueError(f"expected a matrix with a row for each node, not shape {given.shape}")
    if not 0 < given.shape[1] <= MAX_WIDTH or given.size > MAX_VALUES:
        raise ValueError(
            f"a matrix has 1 to {MAX_WIDTH:,} columns and at most {MAX_VALUES:,} values,"
            f" but this has shape {given.shape}"
        )
    matrix = given if given.dtype == np.float32 else _rounded(given)
    finite = np.isfinite(matrix)
    if np.count_nonzero(finite) < matrix.size:
        row, column = np.argwhere(~finite)[0]
        raise ValueError(f"row {row + 1}, column {column + 1} {fault(given[row, column])}")
    return matrix


def fault(value: float) -> str:
    """Why float32 has no finite number for `value`."""
    if np.isfinite(value):
        return f"is {value}, too large for float32"
    return "is NaN" if np.isnan(value) else "is infinite"


def _rounded(given: Array) -> Matrix:
    if not np.can_cast(given.dtype, np.float32, "same_kind"):
        raise ValueError(f"expected real numbers, not values of type {given.dtype}")
    with np.errstate(over="ignore", under="ignore"):
        return given.astype(np.float32)


def to_binary(graph: ArrayLike | None) -> bytes | None:
    if (matrix := as_matrix(graph)) is None:
        return None
    return HEADER.pack(*matrix.shape) + matrix.astype(NETWORK_FLOAT).tobytes()


def to_binaries(graphs: list[Array]) -> list[bytes | None]:
    """`to_binary` of graphs of one width, all at once. An error does not say which is at fault."""
    if len(graphs) <= 1 or (stacked := to_binary(np.concatenate(graphs))) is None:
        return list(map(to_binary, graphs))
    _, width = HEADER.unpack_from(stacked)
    ends = accumulate((4 * graph.size for graph in graphs), initial=HEADER.size)
    return [
        HEADER.pack(len(graph), width) + stacked[start:end] if start < end else None
        for graph, (start, end) in zip(graphs, pairwise(ends), strict=True)
    ]


def from_binary(data: bytes | bytearray | memoryview) -> Matrix:
    values = np.frombuffer(data, NETWORK_FLOAT, offset=HEADER.size)
    return values.reshape(HEADER.unpack_from(data)).astype(np.float32)


def to_text(graph: ArrayLike | None) -> str | None:
    if (matrix := as_matrix(graph)) is None:
        return None
    return json.dumps(matrix.tolist(), separators=(",", ":"))


def from_text(text: str) -> Matrix:
    # The one float32 whose shortest digits round to its neighbour by way of float64.
    text = text.replace("7.038531e-26", "7.0385307e-26")
    return np.array(json.loads(text, parse_int=float), np.float32)  # as an int, -0 loses its sign
