"""Reading a frame, in which a row is a molecule, a graph's matrix, a vector or a node."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from graphhash._graph import labelgraph
from graphhash._matrix import as_array
from graphhash._records import Kind, Record, Source
from graphhash._report import Report, listed
from graphhash._sources.batches import without_padding
from graphhash._sources.frame import Frame, Survey
from graphhash._sources.nodes import read_nodes
from graphhash._sources.roles import Roles
from graphhash._sources.values import are_molecules, chosen_lists, implied_values

MASKING = ("mask", "padding", "sizes")


@contextmanager
def read_frame(frame: Frame, report: Report) -> Iterator[Source]:
    roles, options = Roles(frame.fields, report), report.options
    if are_molecules(roles):
        with read_graphs(frame, report) as source:
            yield source
        return
    options.allow("an embedding", "columns", "id_column", "node_column", "by", "layout", "keep")
    is_vectors = options.layout == "vectors"
    if not is_vectors and not any(field.holds == "matrix" for field in frame.fields):
        with read_nodes(frame, roles, None) as source:
            yield source
        return
    values = chosen_lists(roles)
    if is_vectors:
        yield _vectors(frame, roles, values)
    elif values and frame.fields[values[0]].holds == "matrix":
        yield _matrices(frame, roles, values[0])
    else:
        with read_nodes(frame, roles, values) as source:
            yield source


@contextmanager
def read_graphs(frame: Frame, report: Report, graphs: int | None = None) -> Iterator[Source]:
    """`graphs` is the column of labelgraphs, if they are not a column of SMILES to be found."""
    roles, options = Roles(frame.fields, report), report.options
    if graphs is None:
        options.allow("SMILES", "smiles_column", "id_column", "keep")
        graphs = _smiles_column(roles)
        report.chose("Graphs", f"the SMILES in {roles.names[graphs]!r}")
    else:
        roles.take(graphs)
        del report.found[graphs]
    is_text = graphs in roles.free
    id = roles.ids_of_graphs()
    if id == graphs and not is_text:  # the frame's column of graphs has the empty name
        raise report.refusal(f"there is no column {options.id_column!r}")
    report.chose_ids(None if id is None else repr(roles.names[id]))
    if is_text and options.keep is not None:
        roles.take(graphs)
    kept = roles.kept(by_default=True)
    asked = [options.keep is not None] * len(kept)
    if is_text and graphs not in (*kept, id) and options.keep != [""]:
        kept, asked = [*kept, graphs], [*asked, False]
    survey = frame.survey(id, kept)
    others = [o._replace(requested=r) for o, r in zip(survey.others, asked, strict=True)]

    def records() -> Iterator[Record]:
        for place, (graph, *cells), fault in frame.rows([graphs, *kept, *_some(id)], []):
            yield _record(fault or _text(graph), place, cells, id, survey)

    yield Source("graph", records(), survey.total, id is not None, others)


def _smiles_column(roles: Roles) -> int:
    """It stays free, to be loaded as text too."""
    if (name := roles.options.smiles_column) is not None:
        roles.free = sorted([*roles.free, at := roles.named(name)])
        return at
    if len(found := roles.smiles()) != 1:
        names = [roles.names[at] for at in found]
        raise roles.report.refusal(
            f"each of {listed(names)} could be the molecule" if found else "no column is of SMILES",
            *({"smiles_column": name} for name in names or ["NAME"]),
        )
    return found[0]


def _text(graph: Any) -> str | ValueError | None:
    try:
        return (
            graph if graph is None or isinstance(graph, ValueError) else labelgraph(graph) or None
        )
    except ValueError as error:
        return error


def _vectors(frame: Frame, roles: Roles, values: list[int]) -> Source:
    roles.options.allow("vectors", "columns", "id_column", "layout", "keep")
    id = roles.ids()
    values = values or implied_values(roles, id)
    roles.report.chose("Vectors", listed([roles.names[at] for at in values], 6))
    return _by_row("vector", frame, roles, id, values, None)


def _matrices(frame: Frame, roles: Roles, values: int) -> Source:
    report, options = roles.report, roles.options
    options.allow("a column of matrices", "columns", "id_column", "by", "layout", "keep")
    if options.layout not in (None, "stack", *MASKING):
        raise ValueError(f"{options.spell(layout=options.layout)} does not apply to matrices")
    if (options.by is None) == (options.layout in MASKING):
        raise report.refusal(
            "padding needs a column and a layout", {"by": "NAME", "layout": "mask"}
        )
    by = None if options.by is None else roles.named(options.by)
    if options.layout is None and (masks := roles.masks(values)):
        problem = f"{listed([mask['by'] for mask in masks])} may say which rows are padding"
        report.doubt(problem, *masks, {"layout": "stack"})
    id = roles.ids()
    report.chose("Embedding", f"{roles.names[values]!r}, with a row for each graph")
    return _by_row("matrix", frame, roles, id, [values], by)


def _by_row(
    kind: Kind, frame: Frame, roles: Roles, id: int | None, values: list[int], by: int | None
) -> Source:
    roles.report.chose_ids(None if id is None else repr(roles.names[id]))
    kept = roles.kept()
    survey = frame.survey(id, kept)

    def records() -> Iterator[Record]:
        for place, cells, value in frame.rows([*kept, *_some(id), *_some(by)], values):
            if by is not None:
                *cells, marks = cells
                value = _unpadded(value, marks, roles)
            record = _record(value, place, cells, id, survey)
            yield (
                record
                if record.id is None
                else record._replace(place=f"{place}: graph {record.id}")
            )

    return Source(kind, records(), survey.total, id is not None, survey.others)


def _unpadded(matrix: Any, marks: Any, roles: Roles) -> Any:
    if matrix is None or isinstance(matrix, ValueError):
        return matrix
    try:
        return without_padding(as_array(matrix), marks, roles.options.layout)
    except ValueError as error:
        return error


def _record(value: Any, place: str, cells: Any, id: int | None, survey: Survey) -> Record:
    """The id is the last of the cells, if there is one."""
    if id is None:
        return Record(value, None, cells, place)
    try:
        return Record(value, survey.read_id(cells[-1]), cells[:-1], place)
    except ValueError as error:
        return Record(value if isinstance(value, ValueError) else error, None, (), place)


def _some(at: int | None) -> list[int]:
    return [] if at is None else [at]
