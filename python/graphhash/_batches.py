"""Cutting a batch, in any of PyTorch Geometric's layouts, into its graphs."""

from collections.abc import Iterable, Iterator, Sized
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from graphhash._matrix import Array, as_array


class Sliceable(Protocol):
    """An array, which may be in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice, /) -> Array: ...


class Graphs(NamedTuple):
    """What a load reads, once. `total` is the number of graphs, where that is known."""

    matrices: Iterable[ArrayLike | None]
    total: int | None
    ids: Iterable[Any] | None = None


def from_memory(graphs: Any, **layout: ArrayLike | None) -> Graphs:
    given = {name: as_array(value) for name, value in layout.items() if value is not None}
    if given or hasattr(graphs, "shape"):
        x = as_array(graphs)
        if given or x.dtype != object:
            return split(x, given)
    return Graphs(graphs, len(graphs) if isinstance(graphs, Sized) else None)


def split(x: Sliceable, layout: dict[str, Array]) -> Graphs:
    """The graphs in `x`, where `layout` holds `ptr`, `batch`, `mask` or nothing."""
    if len(layout) > 1:
        raise ValueError(f"give one of ptr, batch and mask, not {' and '.join(layout)}")
    if "ptr" in layout:
        return _by_ptr(x, layout["ptr"])
    if "batch" in layout:
        return _by_batch(x, layout["batch"])
    return _padded(x, layout.get("mask"))


def _by_ptr(x: Sliceable, ptr: Array) -> Graphs:
    nodes = _node_count(x, "ptr", ptr)
    if len(ptr) == 0 or ptr[0] != 0 or ptr[-1] != nodes:
        ends = f"runs from {ptr[0]} to {ptr[-1]}" if len(ptr) else "is empty"
        raise ValueError(f"ptr must run from 0 to {nodes}, the rows of x, but it {ends}")
    if (falls := ptr[1:] < ptr[:-1]).any():
        at = falls.argmax() + 1
        raise ValueError(f"ptr must not decrease, but ptr[{at}] is {ptr[at]} after {ptr[at - 1]}")
    return Graphs((x[start:end] for start, end in pairwise(map(int, ptr))), len(ptr) - 1)


def _by_batch(x: Sliceable, batch: Array) -> Graphs:
    nodes = _node_count(x, "batch", batch)
    if len(batch) != nodes:
        raise ValueError(f"batch has {len(batch)} entries, but x has {nodes} rows")
    # Gaps are empty graphs, so ids mistaken for a batch would load as a sea of NULLs.
    if nodes and not 0 <= batch.min() <= batch.max() < nodes + 1000:
        raise ValueError(
            f"batch must number the graphs from 0, but it runs from {batch.min()} to {batch.max()}"
        )
    ptr = np.append(0, np.bincount(batch.astype(np.intp, copy=False)).cumsum())
    if (batch[1:] >= batch[:-1]).all():
        return _by_ptr(x, ptr)
    whole, order = x[:], np.argsort(batch, kind="stable")
    return Graphs((whole[order[start:end]] for start, end in pairwise(ptr)), len(ptr) - 1)


def _node_count(x: Sliceable, name: str, index: Array) -> int:
    if len(x.shape) != 2:
        raise ValueError(f"with {name}, x must have shape (nodes, width), not {x.shape}")
    if index.ndim != 1 or (index.size and index.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be a vector of integers, not {index.dtype} of shape {index.shape}"
        )
    return x.shape[0]


def _padded(x: Sliceable, mask: Array | None) -> Graphs:
    if len(x.shape) != 3:
        raise ValueError(
            f"an array of shape {x.shape} is not (graphs, nodes, width);"
            " one of (nodes, width) needs ptr or batch to divide it into graphs"
        )
    if mask is not None and mask.shape != x.shape[:2]:
        raise ValueError(f"mask must have shape {x.shape[:2]}, not {mask.shape}")
    if mask is not None and mask.dtype != bool and ((mask != 0) & (mask != 1)).any():
        raise ValueError("mask must be true or 1 for a node, and false or 0 for padding")

    def matrices() -> Iterator[Array]:
        for number in range(x.shape[0]):
            [rows] = x[number : number + 1]
            yield rows if mask is None else rows[mask[number] != 0]

    return Graphs(matrices(), x.shape[0])
