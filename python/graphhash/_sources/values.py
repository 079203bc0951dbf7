"""Which of a frame's columns hold the embedding. Those that are returned have been taken."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from graphhash._report import listed
from graphhash._sources import names as like
from graphhash._sources.roles import NAMELESS, Roles, grouping


def are_molecules(roles: Roles) -> bool:
    """Whether the frame is to be read for its SMILES, and not for an embedding."""
    options = roles.options
    if options.smiles_column is not None:
        return True
    smiles = roles.smiles()
    if not smiles or options.columns or options.layout or _lists(roles) or _series(roles):
        return False
    sample = roles.fields[smiles[0]].sample
    repeats = sum(a == b is not None for a, b in pairwise(sample))
    floats = [field.name for field in roles.fields if field.holds == "number"]
    if (
        any(map(like.is_node, roles.names))
        or sum(map(like.is_coordinate, roles.names)) > 1
        or (len(floats) > 1 and 3 * repeats >= len(sample))
    ):
        raise roles.report.refusal(
            "a row could be a molecule, or a node with its embedding",
            {"smiles_column": roles.names[smiles[0]]},
            {"columns": floats[:6] or ["NAME"]},
        )
    return True


def chosen_lists(roles: Roles) -> list[int]:
    """The values, if the options name them or they are in a column of lists."""
    if roles.options.columns:
        values = roles.matching(roles.options.columns, "columns")
    else:
        values = [roles.take(at) for at in _only_list(roles)]
    _refuse_namesakes(roles, values)
    if len(values) > 1 and any(roles.fields[at].is_list for at in values):
        raise _rival_embeddings(roles, values)
    return values


def implied_values(roles: Roles, graph: int | None) -> list[int]:
    """All the columns left, unless one stands out, as label would beside e0, e1 and e2."""
    rest = [
        at
        for at in roles.named_and_free()
        if not roles.is_kept(at)
        and not (roles.fields[at].is_index or like.is_node(roles.names[at]))
        and not (like.is_pandas_index(roles.names[at]) or _is_row_number(roles, at, graph))
    ]
    stems = {at: parts[0] for at in rest if (parts := like.numbered(roles.names[at]))}
    if stems and not roles.is_nameless:
        rest = [at for at in rest if at in stems or not _is_remark(roles, at)]
        sizes = Counter(stems.values())
        odd = [at for at in rest if sizes[stems.get(at, "?")] < max(sizes.values())]
    else:
        odd = [at for at in rest if _is_no_value(roles, at)]
    if odd:
        raise roles.report.refusal(*_not_values(roles, odd, rest))
    if not rest:
        raise roles.report.refusal(
            "no column holds an embedding or SMILES",
            *roles.as_molecules() or [{"smiles_column": "NAME"}],
        )
    if len(set(stems.values())) > 1 and len(set(stems.values())) < len(stems):
        _doubt_series(roles, rest, stems)
    elif len(set(stems.values())) != 1 or roles.is_nameless:
        _doubt_values(roles, rest, graph)
    _refuse_namesakes(roles, rest)
    return [roles.take(at) for at in roles.by_number(rest)]


def _refuse_namesakes(roles: Roles, values: list[int]) -> None:
    for name, times in Counter(roles.names[at].strip() for at in values).items():
        if times > 1:
            raise ValueError(f"there are {times} columns named {name!r}")


def _only_list(roles: Roles) -> list[int]:
    lists = [at for at in _lists(roles) if not roles.is_kept(at)]
    if len(lists) > 1 and any(roles.fields[at].has_fractions for at in lists):
        lists = [
            at
            for at in lists
            if roles.fields[at].has_fractions or like.is_features(roles.names[at])
        ]
    series = [at for at in _series(roles) if not roles.is_kept(at)]
    if len(lists) > 1:
        raise _rival_embeddings(roles, lists)
    if lists and len(series) > 1:
        roles.report.doubt(
            f"{roles.names[lists[0]]!r} or {listed([roles.names[at] for at in series], 4)}"
            " could be the embedding",
            {"columns": [roles.names[lists[0]]]},
            {"columns": _abridged(roles, series)},
        )
    return lists


def _lists(roles: Roles) -> list[int]:
    others = like.is_edges, like.is_mask, like.is_padding, like.is_label, like.is_ids
    lists = [at for at in roles.free if roles.fields[at].is_list]
    return [at for at in lists if not any(test(roles.names[at]) for test in others)]


def _series(roles: Roles) -> list[int]:
    """The columns such as e0, e1 and e2, as against IC50 and EC50."""
    parts = {at: like.numbered(roles.names[at]) for at in roles.free if roles.fields[at].is_number}
    found = {part for part in parts.values() if part}
    sizes = Counter(stem for stem, _ in found)
    stems = {s for s, at in found if at < 2 and ((s, at + 1) in found or (at, sizes[s]) == (0, 1))}
    return [at for at, part in parts.items() if part and part[0] in stems]


def _rival_embeddings(roles: Roles, rivals: list[int]) -> ValueError:
    names = [roles.names[at] for at in rivals]
    return roles.report.refusal(
        f"each of {listed(names)} could be the embedding",
        *({"columns": [name]} for name in names[:4]),
    )


def _doubt_series(roles: Roles, values: list[int], stems: dict[int, str]) -> None:
    """Of x0 and x1 beside h0 and h1."""
    series = [[at for at in values if stems[at] == stem] for stem in dict.fromkeys(stems.values())]
    roles.report.doubt(
        f"there are {len(series)} series of columns, and the embedding may be just one",
        *({"columns": _abridged(roles, columns)} for columns in (*series[:3], values)),
    )


def _doubt_values(roles: Roles, values: list[int], graph: int | None) -> None:
    """Of columns whose names do not show that they belong together."""
    groups = grouping(
        [0] * len(roles.fields[0].sample) if graph is None else roles.fields[graph].sample
    )
    has_floats = any(roles.fields[at].holds == "number" for at in values)
    has_axes = sum(like.is_coordinate(roles.names[at]) for at in values) > 1
    odd = []
    for at in values[:1] if roles.is_nameless else values:
        field = roles.fields[at]
        is_usual = (has_axes and like.is_coordinate(field.name)) or like.numbered(field.name)
        if len(values) == 1 or (is_usual and not roles.is_nameless):
            continue
        tests = like.is_position, like.is_label, like.is_mask, like.is_padding, like.is_sizes
        if (
            has_axes
            or any(test(field.name) for test in tests)
            or (has_floats and field.holds == "integer")
            or _follows_graphs(field.sample, groups)
        ):
            odd.append(at)
    if odd and not (roles.is_nameless and graph is not None and roles.fields[graph].is_distinct):
        problem, *remedies = _not_values(roles, odd, values)
        roles.report.doubt(problem, *remedies, {"columns": _abridged(roles, values)})


def _not_values(roles: Roles, odd: list[int], candidates: list[int]) -> tuple[Any, ...]:
    """The problem, and its remedies."""
    rest = _abridged(roles, [at for at in candidates if at not in odd]) or ["NAME"]
    names = [roles.names[at] for at in odd]
    graphs = [name for name in names if like.is_graph(name) or name == f"{NAMELESS}2"]
    return (
        f"{listed(names)} may not be part of the embedding",
        {"columns": rest},
        *({"id_column": name} for name in graphs[:2]),
        *roles.as_molecules(),
    )


def _abridged(roles: Roles, values: list[int]) -> list[str]:
    """Names, or a pattern that matches just these."""
    names = [roles.names[at].strip() for at in values]
    pattern = names[0].rstrip("0123456789") + "[0-9]*" if names else ""
    is_exact = like.matching(roles.names, range(len(roles.names)), pattern) == sorted(values)
    return [pattern] if len(names) > 4 and is_exact else names


def _is_remark(roles: Roles, at: int) -> bool:
    """Whether a column beside e0, e1 and e2 is surely not one of them."""
    field, is_id_chosen = roles.fields[at], roles.options.id_column is not None
    return not field.is_number or (is_id_chosen and like.is_graph(field.name))


def _is_no_value(roles: Roles, at: int) -> bool:
    name = roles.names[at]
    is_label = like.plain(name) in ("label", "class", "target")
    return like.is_graph(name) or is_label or not roles.fields[at].is_number


def _is_row_number(roles: Roles, at: int, graph: int | None) -> bool:
    """pandas' index, in a file without a header whose graph is in a later column."""
    return roles.is_nameless and at == 0 and bool(graph) and roles.fields[0].is_distinct


def _follows_graphs(cells: Sequence[Any], groups: list[int]) -> bool:
    """Whether a column is constant within each graph, or counts its nodes, as no embedding does."""
    last: dict[int, Any] = {}
    steps = set()
    for cell, group in zip(cells, groups, strict=True):
        if cell is not None and group in last:
            steps.add(cell - last[group])
        if cell is not None:
            last[group] = cell
    return steps in ({0}, {1})
