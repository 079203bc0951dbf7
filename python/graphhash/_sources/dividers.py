"""Finding, among named arrays, the one that divides the nodes into graphs."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from graphhash._matrix import Array
from graphhash._options import Layout
from graphhash._report import Report
from graphhash._sources import names as like
from graphhash._sources.batches import Sliceable, doubt_inverted, doubt_restarts, numbered_groups

RELEASED = ("ptr", "batch", "mask")  # the names that 0.1.0 knew, in its order of preference
UNDIVIDED = ("stack", "single", "vectors")
Arrays = Mapping[str, Sliceable]


class Divider(NamedTuple):
    name: str
    layout: Layout

    def options(self) -> dict[str, str]:
        return {"by": self.name, "layout": self.layout}


def by_name(arrays: Arrays, x: Sliceable) -> list[Divider]:
    """The arrays whose names and shapes say that they divide `x`."""
    found = []
    for name, array in arrays.items():
        layout = _layout_by_name(name)
        if layout and array is not x and layout in _layouts_by_shape(array, x):
            found.append(Divider(name, layout))
    rank = {name: at for at, name in enumerate(RELEASED)}
    found.sort(key=lambda each: (rank.get(each.name, len(rank)), each.layout != "groups"))
    # Beside another divider, a plain ids is the graphs' own, even if they have a node each.
    return [each for each in found if each.name not in ("id", "ids")] or found


def choose(arrays: Arrays, x: Sliceable, report: Report) -> Divider:
    """The divider of `x`, with no name if the layout needs no array."""
    layout, name = report.options.layout, report.options.by
    if layout is not None and layout in UNDIVIDED:
        report.options.allow(f"the {layout} layout", "columns", "id_column", "layout", "keep")
        return Divider("", layout)
    if name is not None and name not in arrays:
        raise report.refusal(f"there is no array {name!r}")
    if name is not None and layout is not None:
        return Divider(name, layout)
    named = [each for each in by_name(arrays, x) if name in (None, each.name)]
    if layout is not None:
        fitting = (e.name for e in named if layout in _layouts_by_shape(arrays[e.name], x))
        named = [Divider(each, layout) for each in fitting][:1]
    if not named:
        return _unnamed(arrays, x, report)
    if layout is None:
        _doubt(named, arrays, x, report)
    return named[0]


def values(divider: Divider, arrays: Arrays, x: Sliceable) -> Array:
    """Offsets may lack the last end or the first start, which a `ptr` may not."""
    by = arrays[divider.name][:]
    if divider.layout == "ptr" and divider.name != "ptr" and by.ndim == 1 and len(by):
        if by[0] == 0 and by[-1] < x.shape[0]:
            return np.append(by.astype(np.int64), x.shape[0])
        if by[0] > 0 and by[-1] == x.shape[0]:
            return np.append(0, by.astype(np.int64))
    return by


def _layout_by_name(name: str) -> Layout | None:
    tests: dict[Layout, bool] = {
        "ptr": like.is_ptr(name),
        "sizes": like.is_sizes(name),
        "batch": like.is_batch(name),
        "groups": like.is_graph(name) or like.is_ids(name),
        "mask": like.is_mask(name),
        "padding": like.is_padding(name),
    }
    return next(
        (layout for layout, fits in tests.items() if fits and not like.is_edges(name)), None
    )


def _layouts_by_shape(by: Sliceable, x: Sliceable) -> list[Layout]:
    if len(x.shape) == 3:
        if by.shape == x.shape[:2]:
            return ["mask", "padding"]
        return ["sizes"] if by.shape == x.shape[:1] and by.dtype.kind in "iu" else []
    if len(by.shape) != 1:
        return []
    offsets: list[Layout] = ["ptr", "sizes"] if by.dtype.kind in "iu" else []
    return [*offsets, "batch", "groups", "runs"] if by.shape == x.shape[:1] else offsets


def _fits(divider: Divider, arrays: Arrays, x: Sliceable) -> bool:
    """Whether the values of an array that is not called a divider could be one."""
    if arrays[divider.name].dtype.hasobject:
        return False
    by, nodes = values(divider, arrays, x), x.shape[-2]
    match divider.layout:
        case "ptr":
            is_rising = bool((by[1:] >= by[:-1]).all())
            return is_rising and len(by) > 1 and by[0] == 0 and by[-1] == nodes
        case "sizes":
            return by.sum() == nodes if len(x.shape) == 2 else by.max(initial=0) == nodes > 1
        case "groups":
            return by.dtype.kind in "iuUS"
        case "mask" | "padding":
            return bool(np.isin(by, (0, 1)).all())
    return False


def _unnamed(arrays: Arrays, x: Sliceable, report: Report) -> Divider:
    options = report.options
    for name in RELEASED:  # of the wrong shape, which dividing will explain
        if name in arrays and options.by in (None, name) and options.layout is None:
            return Divider(name, _layout_by_name(name) or "ptr")
    shaped = [
        Divider(name, layout)
        for name, array in arrays.items()
        for layout in _layouts_by_shape(array, x)
        if options.by in (None, name) and options.layout in (None, layout)
    ]
    fitting = [each for each in shaped if options.layout or _fits(each, arrays, x)]
    if len(fitting) == 1 and (options.by or options.layout):
        return fitting[0]
    remedies = [each.options() for each in fitting[:4]]
    if len(x.shape) == 3 and not (options.by or options.layout):
        labels = like.is_label, like.is_ids
        if rivals := [each for each in fitting if not any(test(each.name) for test in labels)]:
            problem = f"{rivals[0].name!r} may say which rows are padding"
            report.doubt(problem, *(each.options() for each in rivals), {"layout": "stack"})
        return Divider("", "stack")
    if len(x.shape) == 2 and len(arrays) == 1 and report.promised:
        report.warn("the rows are taken as one graph", {"layout": "single"}, {"layout": "vectors"})
        return Divider("", "single")
    raise report.refusal(
        f"an array of shape {x.shape} needs ptr, batch or the like to divide it into graphs",
        *(remedies or [{"by": "NAME"}]),
        {"layout": "single"},
        {"layout": "vectors"},
    )


def _doubt(named: list[Divider], arrays: Arrays, x: Sliceable, report: Report) -> None:
    first, *rest = named
    by = values(first, arrays, x)
    if report.options.by is None:
        rivals = [each for each in rest if not _agree(first, each, arrays, x)]
        masks = [name for name in arrays if like.is_mask(name) or like.is_padding(name)]
        masks = [name for name in masks if len(x.shape) == 2 and arrays[name].shape == x.shape[:1]]
        if rivals:
            problem = f"{first.name!r} and {rivals[0].name!r} give different graphs or ids"
            report.doubt(problem, *({"by": each.name} for each in (first, *rivals)))
        elif masks:
            problem = f"{masks[0]!r} may mark rows to leave out, and all rows are loaded"
            report.doubt(problem, {"by": first.name})
    if first.layout in ("batch", "groups"):
        doubt_restarts(by, first.name, first.layout, report)
        _doubt_numbers(first, by, report)
    elif first.layout == "mask":
        doubt_inverted(by, first.name, report)


def _doubt_numbers(divider: Divider, by: Array, report: Report) -> None:
    graphs = len(np.unique(by))
    if divider.layout == "groups" and graphs == len(by) > 1:
        problem = f"{divider.name!r} differs on every row, which makes each a graph of one node"
        report.doubt(problem, {"layout": "vectors"}, {"layout": "groups"})
    elif divider.layout == "batch" and by.dtype.kind in "iu" and by.max(initial=-1) >= graphs:
        problem = f"{divider.name!r} skips numbers, which are empty graphs unless it holds ids"
        report.doubt(problem, {"layout": "groups"}, {"layout": "batch"})


def _agree(first: Divider, other: Divider, arrays: Arrays, x: Sliceable) -> bool:
    a, b = (_membership(each, values(each, arrays, x), x) for each in (first, other))
    if other.layout == "groups" and first.layout != "groups":
        return np.array_equal(a, arrays[other.name][:])  # or else its ids would be lost
    return np.array_equal(a, b)


def _membership(divider: Divider, by: Array, x: Sliceable) -> Array:
    """Each node's graph, or for padded graphs, which rows are nodes."""
    if len(x.shape) == 3:
        if divider.layout == "sizes":
            return np.arange(x.shape[1]) < by[:, None]
        return (by != 0) == (divider.layout == "mask")
    if divider.layout in ("ptr", "sizes"):
        ends = by[1:] if divider.layout == "ptr" else by.cumsum()
        return np.searchsorted(ends, np.arange(x.shape[0]), side="right")
    return by if divider.layout == "batch" else numbered_groups(by)[1]
