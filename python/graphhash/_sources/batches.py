"""Cutting an array of nodes, in any of the usual layouts, into its graphs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from graphhash._matrix import Array, as_array
from graphhash._options import Layout
from graphhash._records import Kind, Record, Source
from graphhash._report import Report
from graphhash._sources.cells import as_list, typed_id
from graphhash._sources.numbers import number, read_list

VECTORS_AT_ONCE = 1024


class Sliceable(Protocol):
    """An array, which may be in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, rows: slice, /) -> Array: ...


def of_values(values: Iterable[Any], total: int | None, kind: Kind = "matrix") -> Source:
    return Source(kind, map(Record, values), total)


def divide(x: Sliceable, layout: Layout, name: str = "", by: Array | None = None) -> Source:
    """The graphs in `x`, where `by` is the array that the layout needs, and `name` its name."""
    if layout == "single" or layout == "vectors":
        if len(x.shape) != 2:
            raise ValueError(f"the {layout} layout needs two dimensions, not shape {x.shape}")
        return of_values([x[:]], 1) if layout == "single" else _vectors(x)
    if by is None or layout in ("mask", "padding") or (layout == "sizes" and len(x.shape) == 3):
        return _padded(x, layout, name, by)
    if len(x.shape) != 2:
        raise ValueError(f"with {name}, x must have shape (nodes, width), not {x.shape}")
    if by.ndim != 1 or (by.size and by.dtype.kind not in "iu" and layout not in ("groups", "runs")):
        raise ValueError(f"{name} must be a vector of integers, not {by.dtype} of shape {by.shape}")
    if layout == "ptr":
        return _by_ptr(x, name, by)
    if layout == "sizes":
        if (by < 0).any() or by.sum() != x.shape[0]:
            raise ValueError(f"{name} must add up to {x.shape[0]}, the nodes, not to {by.sum()}")
        return _by_ptr(x, name, np.append(0, by.cumsum(dtype=np.int64)))
    if len(by) != x.shape[0]:
        raise ValueError(f"{name} has {len(by)} entries, but x has {x.shape[0]} rows")
    if layout == "runs":
        return _by_ptr(x, name, np.append(run_starts(by), len(by)))
    if layout == "groups":
        ids, batch = numbered_groups(by)
        return _by_batch(x, name, batch).with_ids(as_ids(ids))
    return _by_batch(x, name, by)


def as_ids(ids: Array) -> list[Any]:
    ids = ids.ravel()
    try:
        return list(map(typed_id, as_list(np.char.decode(ids) if ids.dtype.kind == "S" else ids)))
    except UnicodeDecodeError as error:
        raise ValueError(f"the id {error.object!r} is not UTF-8; save ids as strings") from None


def run_starts(labels: Array) -> Array:
    return np.flatnonzero(np.append(len(labels) > 0, labels[1:] != labels[:-1]))


def numbered_groups(labels: Array) -> tuple[Array, Array]:
    """The distinct labels as they first appear, and each label's place among them."""
    distinct, firsts, inverse = np.unique(labels, return_index=True, return_inverse=True)
    order = firsts.argsort()
    return distinct[order], order.argsort()[inverse]


def doubt_restarts(labels: Array, name: str, layout: Layout, report: Report) -> None:
    """Batches that were joined end to end each number their graphs from the start."""
    if labels.ndim == 1 and labels.dtype.kind in "iuf" and len(labels) and labels[0] in (0, 1):
        falls = labels[1:] < labels[:-1]
        if falls.any() and (labels[1:][falls] == labels[0]).all():
            report.doubt(
                f"{name!r} starts again at {labels[0]}, as where batches were joined, and equal"
                " numbers would make one graph",
                {"layout": "runs"},
                {"layout": layout},
            )


def doubt_inverted(mask: Array, name: str, report: Report) -> None:
    """PyTorch's attention layers take masks that are true on padding, which comes last."""
    if mask.ndim == 2 and not mask.all() and (mask[:, 1:] >= mask[:, :-1]).all():
        problem = f"{name!r} is true only on last rows, as a mask of the padding would be"
        report.doubt(problem, {"layout": "padding"}, {"layout": "mask"})


def without_padding(rows: Array, marks: Any, layout: Layout | None) -> Array:
    """One graph's nodes, by its mask or its size."""
    if isinstance(marks, str):
        flags = marks.lower().replace("true", "1").replace("false", "0")
        marks = number(marks) if layout == "sizes" else read_list(flags)
    marks = as_array(marks)
    if layout == "sizes":
        if marks.shape or marks.item() not in range(len(rows) + 1):
            raise ValueError(f"its size is {marks}, but it has {len(rows)} rows")
        return rows[: int(marks)]
    _check_mask(marks, rows.shape[:1], "the mask")
    return rows[(marks != 0) == (layout == "mask")]


def _vectors(x: Sliceable) -> Source:
    starts = range(0, x.shape[0], VECTORS_AT_ONCE)
    rows = (row for start in starts for row in x[start : start + VECTORS_AT_ONCE])
    return of_values(rows, x.shape[0], "vector")


def _by_ptr(x: Sliceable, name: str, ptr: Array) -> Source:
    nodes = x.shape[0]
    if len(ptr) == 0 or ptr[0] != 0 or ptr[-1] != nodes:
        ends = f"runs from {ptr[0]} to {ptr[-1]}" if len(ptr) else "is empty"
        raise ValueError(f"{name} must run from 0 to {nodes}, the rows of x, but it {ends}")
    if (falls := ptr[1:] < ptr[:-1]).any():
        at = falls.argmax() + 1
        raise ValueError(
            f"{name} must not decrease, but {name}[{at}] is {ptr[at]} after {ptr[at - 1]}"
        )
    return of_values((x[start:end] for start, end in pairwise(map(int, ptr))), len(ptr) - 1)


def _by_batch(x: Sliceable, name: str, batch: Array) -> Source:
    # Gaps are empty graphs, so ids mistaken for a batch would load as a sea of NULLs.
    if len(batch) and not 0 <= batch.min() <= batch.max() < len(batch) + 1000:
        raise ValueError(
            f"{name} must number the graphs from 0, but it runs from {batch.min()} to {batch.max()}"
        )
    ptr = np.append(0, np.bincount(batch.astype(np.intp, copy=False)).cumsum())
    if (batch[1:] >= batch[:-1]).all():
        return _by_ptr(x, name, ptr)
    whole, order = x[:], np.argsort(batch, kind="stable")
    return of_values((whole[order[start:end]] for start, end in pairwise(ptr)), len(ptr) - 1)


def _padded(x: Sliceable, layout: Layout, name: str, by: Array | None) -> Source:
    if len(x.shape) != 3:
        raise ValueError(
            f"an array of shape {x.shape} is not (graphs, nodes, width);"
            " one of (nodes, width) needs ptr or batch to divide it into graphs"
        )
    if by is not None and layout == "sizes":
        if by.shape != x.shape[:1] or not np.isin(by, range(x.shape[1] + 1)).all():
            raise ValueError(f"{name} must be {x.shape[0]} integers from 0 to {x.shape[1]}")
        by, layout = np.arange(x.shape[1]) < by[:, None], "mask"
    if by is not None:
        _check_mask(by, x.shape[:2], name)

    def matrices() -> Iterator[Array]:
        for graph in range(x.shape[0]):
            [rows] = x[graph : graph + 1]
            yield rows if by is None else rows[(by[graph] != 0) == (layout == "mask")]

    return of_values(matrices(), x.shape[0])


def _check_mask(mask: Array, shape: tuple[int, ...], name: str) -> None:
    if mask.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {mask.shape}")
    if mask.dtype != bool and ((mask != 0) & (mask != 1)).any():
        raise ValueError(f"{name} must be true or 1 for a node, and false or 0 for padding")
