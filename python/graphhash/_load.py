"""Bulk loading: from a source, through its binary form, to a table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from uuid import UUID

import psycopg
from numpy.typing import ArrayLike

from graphhash._options import Layout, Mode, Options
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources import read
from graphhash._sources.cells import TypedColumn, as_list
from graphhash._write import Loaded, write
from graphhash._write.rows import encode

if TYPE_CHECKING:
    from psycopg2.extensions import connection as Psycopg2


def load(
    conn: "psycopg.Connection[Any] | Psycopg2",
    table: str,
    graphs: Any,
    *,
    ptr: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    ids: Iterable[int | str | UUID] | None = None,
    first_id: int | None = None,
    progress: bool | None = None,
    columns: str | Sequence[str] | None = None,
    id_column: str | None = None,
    no_ids: bool = False,
    node_column: str | None = None,
    smiles_column: str | None = None,
    node_label: str | None = None,
    edge_label: str | None = None,
    directed: bool | None = None,
    by: str | None = None,
    layout: Layout | None = None,
    keep: str | Sequence[str] | Mapping[str, Iterable[Any]] | None = None,
    encoding: str = "utf-8-sig",
    into: str | None = None,
    key: str = "id",
    mode: Mode = "insert",
    index: bool = False,
    skip_bad: bool = False,
    dry_run: bool = False,
) -> int:
    """Add graphs to a table, all or none, and return how many. The table is created if absent.

    `graphs` is the path of a file or folder, a DataFrame, a PyG `Batch`, a dict of arrays, or an
    iterable of matrices, SMILES, NetworkX graphs or PyG `Data`. It may also be one array of shape
    (nodes, width) with `ptr` or `batch`, or of shape (graphs, nodes, width), perhaps with `mask`.

    Without ids, the id column's default numbers the graphs, or else they follow the table's largest
    id, from 0. `keep` names other columns to load, or maps their names to a value for each graph.
    The arguments from `columns` on are the flags of `graphhash load`, whose help explains them.
    """
    if ids is not None and first_id is not None:
        raise ValueError("give ids or first_id, not both")
    options = Options(
        columns=_names(columns),
        id_column=id_column,
        no_ids=no_ids or ids is not None,
        node_column=node_column,
        smiles_column=smiles_column,
        node_label=node_label,
        edge_label=edge_label,
        directed=directed,
        by=by,
        layout=layout,
        keep=None if isinstance(keep, Mapping) else _names(keep),
        encoding=encoding,
        into=into,
        key=key,
        mode=mode,
        first_id=first_id,
        index=index,
        skip_bad=skip_bad,
        dry_run=dry_run,
        progress=progress,
    )
    report = Report(options)
    with read(graphs, report, ptr=ptr, batch=batch, mask=mask) as source:
        if ids is not None:
            source = source.with_ids(ids.tolist() if hasattr(ids, "tolist") else ids)
        for name, values in keep.items() if isinstance(keep, Mapping) else ():
            cells = as_list(values)
            source = source.with_other(TypedColumn(cells).other(name), cells)
        return (rehearse(source, report) if dry_run else write(conn, table, source, report)).rows


def rehearse(source: Source, report: Report) -> Loaded:
    """Read and check all that a load would send."""
    return Loaded(sum(1 for _ in encode(source, report)))


def _names(names: str | Sequence[str] | None) -> list[str] | None:
    return None if names is None else [names] if isinstance(names, str) else list(names)
