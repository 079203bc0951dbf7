"""Named arrays, as in an .npz, a dict or a PyG `Batch`: which is the embedding, or the ids."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from graphhash._matrix import as_array
from graphhash._records import Source
from graphhash._report import Report, listed
from graphhash._sources import dividers
from graphhash._sources import names as like
from graphhash._sources.batches import Sliceable, as_ids, divide, of_values
from graphhash._sources.cells import TypedColumn, as_list
from graphhash._sources.dividers import Arrays
from graphhash._sources.numbers import is_bigint

MANY = 8  # arrays, which are then graphs whatever one of them is called


def read_arrays(arrays: Arrays, report: Report) -> Source:
    options = report.options
    options.allow("arrays", "columns", "id_column", "by", "layout", "keep")
    report.found = [f"{name!r} {array.dtype} {array.shape}" for name, array in arrays.items()]
    if options.id_column is not None and options.id_column not in arrays:
        raise report.refusal(f"there is no array {options.id_column!r}")
    rest = [name for name in arrays if name not in ("id", "ids", options.id_column)]
    if not rest:
        return of_values([], 0)
    if options.layout == "arrays" or _are_graphs(rest, arrays, report):
        source, used = _each_a_graph(rest, arrays, report), rest
    else:
        source, used = _divided(arrays, report)
    free = [name for name in arrays if name not in used]
    source = _with_ids(source, free, arrays, report)
    per_graph = [name for name in free if arrays[name].shape[:1] == (source.total,)]
    for name in _kept(per_graph, report):
        free.remove(name)
        array = arrays[name][:]
        cells = as_list(array.ravel() if array.shape[1:] == (1,) else array)
        source = source.with_other(TypedColumn(cells).other(name), cells)
    report.left_out(free, keepable=[name for name in free if name in per_graph])
    return source


def _are_graphs(names: list[str], arrays: Arrays, report: Report) -> bool:
    """Whether each array is a graph."""
    options = report.options
    if options.columns or options.by or options.layout or {"", "x", *dividers.RELEASED} & {*names}:
        return False
    matrices = {name: arrays[name] for name in names if arrays[name].shape[:1] != (0,)}
    if any(len(array.shape) != 2 for array in matrices.values()):
        return False
    roles = like.is_features, like.is_edges, like.is_label, like.is_mask, like.is_padding
    if len(names) <= MANY and any(test(name) for name in names for test in roles):
        return False
    remedies: list[dict[str, Any]] = [{"columns": ["NAME"]}, {"layout": "arrays"}]
    widths = {array.shape[1]: name for name, array in reversed(matrices.items())}
    if len(widths) > 1:
        shown = " and ".join(f"{name!r} {width}" for width, name in sorted(widths.items())[:3])
        raise report.refusal(f"the arrays differ in width, {shown}, as graphs cannot", *remedies)
    if len(names) == 1:
        problem = "the rows are taken as one graph"
        report.doubt(problem, {"layout": "arrays"}, {"layout": "vectors"})
    elif parts := [name for name in names if like.is_part(name)]:
        report.doubt(f"{listed(parts, 4)} may each hold many graphs, and not one", *remedies)
    elif len({array.dtype.kind == "f" for array in matrices.values()}) > 1:
        report.doubt("only some arrays are of floats, so each may not be a graph", *remedies)
    elif _are_alike(matrices) and not all(map(like.numbered, names)):
        problem = f"{listed(names, 4)} have one shape, so they may embed the same nodes"
        report.doubt(problem, *remedies)
    return True


def _are_alike(matrices: Arrays) -> bool:
    return 1 < len(matrices) <= MANY and len({array.shape for array in matrices.values()}) == 1


def _each_a_graph(names: list[str], arrays: Arrays, report: Report) -> Source:
    report.chose("Embedding", "an array for each graph")
    source = of_values((arrays[name][:] for name in names), len(names))
    if all(re.fullmatch(r"arr_\d+", name) for name in names):  # np.savez made them up
        return source
    return source.with_ids(map(int, names) if all(map(is_bigint, names)) else names)


def _divided(arrays: Arrays, report: Report) -> tuple[Source, list[str]]:
    name = _embedding(arrays, report)
    x = arrays[name]
    if x.dtype.hasobject:
        x[:0]  # a file's array refuses to be unpickled
    if len(x.shape) not in (2, 3):
        raise ValueError(f"an embedding has two or three dimensions, and not shape {x.shape}")
    report.chose("Embedding", f"{repr(name) if name else 'the array'}, of shape {x.shape}")
    divider = dividers.choose(arrays, x, report)
    if not divider.name:
        report.chose("Divided", f"as {divider.layout}")
        return divide(x, divider.layout), [name]
    report.chose("Divided", f"by {divider.name!r}, as {divider.layout}")
    source = divide(x, divider.layout, divider.name, dividers.values(divider, arrays, x))
    return source, [name, divider.name]


def _embedding(arrays: Arrays, report: Report) -> str:
    options, names = report.options, list(arrays)
    is_released = "x" in arrays and any(name in arrays for name in dividers.RELEASED)
    report.promised &= is_released or names == [""]
    if options.columns:
        found = [name for name in options.columns if name in arrays] or [
            names[at]
            for pattern in options.columns
            for at in like.matching(names, range(len(names)), pattern)
        ]
        if len(found) != 1:
            spelled = options.spell(columns=list(options.columns))
            raise report.refusal(f"{spelled} must match one array, and not {len(found)}")
        return found[0]
    found = [name for name in names if _could_be_embedding(name, arrays[name])]
    if any(arrays[name].dtype.kind == "f" for name in found):
        found = [n for n in found if arrays[n].dtype.kind == "f" or like.is_features(n)]
    if options.layout not in dividers.UNDIVIDED:
        found = [name for name in found if _has_nodes(arrays[name], arrays)] or found
    if len(names) == 1:
        return names[0]
    if "x" in arrays and (report.promised or not found):
        found = ["x", *(name for name in found if name != "x")]
    if not found:
        raise report.refusal("no array could be an embedding", {"columns": ["NAME"]})
    if len(found) > 1:
        remedies: list[dict[str, Any]] = [{"columns": [name]} for name in found[:4]]
        problem = f"each of {listed(found)} could be the embedding"
        if all(len(array.shape) == 2 for array in arrays.values()):
            remedies.append({"layout": "arrays"})
        report.doubt(problem + ", and 'x' is taken" * report.promised, *remedies)
    return found[0]


def _could_be_embedding(name: str, array: Sliceable) -> bool:
    others = like.is_edges, like.is_label, like.is_mask, like.is_padding, like.is_ids
    is_numeric = len(array.shape) in (2, 3) and array.dtype.kind in "fiu"
    return is_numeric and not any(test(name) for test in others)


def _has_nodes(x: Sliceable, arrays: Arrays) -> bool:
    """As against an array with a row for each graph, such as a pooled embedding."""
    for name, layout in dividers.by_name(arrays, x):
        if layout in ("ptr", "sizes") and len(x.shape) == 2:
            by = arrays[name][:]
            fits = by.sum() == x.shape[0] if layout == "sizes" else by.max(initial=0) <= x.shape[0]
            if fits and (layout == "sizes" or name != "ptr" or x.shape[0] in by[-1:]):
                return True
        elif layout != "groups" or len(np.unique(arrays[name][:])) < x.shape[0]:
            return True
    return len(x.shape) == 3


def _with_ids(source: Source, free: list[str], arrays: Arrays, report: Report) -> Source:
    """Takes the array of ids out of `free`."""
    options = report.options
    name = options.id_column or next((name for name in ("ids", "id") if name in free), None)
    if not options.wants_ids:
        name, source = None, source._replace(has_ids=False)
    elif name is None and not source.has_ids:
        asked = [pattern for pattern in options.keep or () if pattern != "*"]
        rivals = [n for n in free if n not in asked and _could_be_ids(n, arrays[n], source.total)]
        clear = [name for name in rivals if like.is_ids(name) or like.is_graph(name)]
        if len(clear) == 1 and not report.promised:
            [name] = clear
        elif rivals:
            report.doubt(
                f"{listed(rivals)} could be the ids, or the graphs could be numbered",
                *({"id_column": name} for name in rivals[:3]),
                {"no_ids": True},
            )
    if name is None or name not in free:
        report.chose_ids("the graphs' own names" if source.has_ids else None)
        return source
    free.remove(name)
    report.chose_ids(repr(name))
    return source.with_ids(as_ids(arrays[name][:]))


def _could_be_ids(name: str, array: Sliceable, graphs: int | None) -> bool:
    others = like.is_label, like.is_sizes, like.is_ptr, like.is_batch, like.is_edges
    if array.shape not in ((graphs,), (graphs, 1)) or any(test(name) for test in others):
        return False
    if array.dtype.hasobject or array.dtype.kind == "f":
        return like.is_ids(name) or like.is_title(name)
    return array.dtype.kind in "iuUS" and len(np.unique(array[:])) == graphs


def _kept(names: list[str], report: Report) -> list[str]:
    kept = []
    for pattern in filter(None, report.options.keep or ()):
        found = like.matching(names, range(len(names)), pattern)
        if not found and pattern != "*":
            spelled = report.options.spell(keep=[pattern])
            raise report.refusal(f"{spelled} matches no array with a value for each graph")
        kept += [names[at] for at in found]
    return list(dict.fromkeys(kept))


def as_arrays(values: Mapping[Any, Any]) -> Arrays:
    """What is no array becomes one of no dimensions, which can only be left out."""
    arrays = {}
    for name, value in values.items():
        try:
            arrays[str(name)] = as_array(value)
        except (ValueError, TypeError):
            arrays[str(name)] = np.array(None)
    return arrays
