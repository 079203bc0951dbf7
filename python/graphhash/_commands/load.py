"""Load a file's graphs into a table, all or none."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

from graphhash._commands.common import connect
from graphhash._load import rehearse
from graphhash._options import Layout, Mode, Options
from graphhash._report import Report
from graphhash._sources import read
from graphhash._write import write

FILES = """.npz, .npy, .safetensors, .pt, CSV, Parquet, Feather, .smi, .sdf, .jsonl or .graphml,
or a folder of Parquet, Feather, GraphML or JSON files, or of a TUDataset"""
LAYOUTS = """how the rows divide into graphs: by where each starts (ptr), by node counts (sizes), by
each node's graph number (batch) or id (groups), at each change of that (runs), by marks on nodes
(mask) or on padding (padding); or every row is a node (stack), each array is a graph (arrays), all
are one graph (single), or each row is a plain vector, stored as real[] (vectors)"""


def add_flags(load: argparse.ArgumentParser) -> None:
    add = load.add_argument
    add("file", type=Path, metavar="FILE", help=FILES)
    add("--dry-run", action="store_true", help="say how the file would be read; connect to nothing")
    add("--skip-bad", action="store_true", help="report each bad record, and load the rest")

    add = load.add_argument_group("reading the file").add_argument
    add("--columns", nargs="+", metavar="NAME", help="the embedding's columns or array, as 'e*'")
    add("--id-column", metavar="NAME", help="the column or array that names the graphs")
    add("--no-ids", action="store_true", help="number the graphs, whatever the file calls them")
    add("--keep", nargs="+", metavar="NAME", help="other columns to load: '*' is all, '' none")
    add("--by", metavar="NAME", help="the array or column that divides or masks the nodes")
    add("--layout", choices=get_args(Layout), metavar="LAYOUT", help=LAYOUTS)
    add("--node-column", metavar="NAME", help="the column that orders the nodes; '' for none")
    add("--smiles-column", metavar="NAME", help="load the molecules in this column")
    add("--node-label", metavar="NAME", help="the attribute that labels nodes (default: label)")
    add("--edge-label", metavar="NAME", help="the attribute that labels edges (default: label)")
    add("--directed", action=argparse.BooleanOptionalAction, help="how to take a TUDataset's edges")
    add("--encoding", default="utf-8-sig", help="the text's encoding (default: UTF-8)")

    add = load.add_argument_group("writing the table").add_argument
    add("--table", metavar="NAME", help="table or schema.table; created if absent")
    add("--into", metavar="NAME", help="the table's column of graphs (default: embedding, or g)")
    add("--key", default="id", metavar="NAME", help="the table's column of ids (default: id)")
    add("--first-id", type=int, metavar="N", help="number the graphs from here")
    add(
        "--mode",
        choices=get_args(Mode),
        default="insert",
        help="upsert replaces rows with the same id; update fills columns of existing rows",
    )
    add("--index", action="store_true", help="build a graphhash index afterwards, if there is none")


def run(file: Path, table: str, dsn: str, **flags: Any) -> None:
    report = Report(options := Options(**flags, command=True))
    with ExitStack() as stack:
        if not options.dry_run:  # first, since reading a file may take long
            conn = stack.enter_context(connect(dsn))
        source = stack.enter_context(read(file, report))
        loaded = rehearse(source, report) if options.dry_run else write(conn, table, source, report)
    what = f"{loaded.rows:,} {'vector' if source.kind == 'vector' else 'graph'}"
    what += "s" * (loaded.rows != 1)
    ids = f", with ids {loaded.ids[0]} to {loaded.ids[-1]}" if loaded.ids else ""
    skipped = f" Skipped {report.skipped:,}." * bool(report.skipped)
    outcome = f"Would load {what}." if options.dry_run else f"Loaded {what} into {table}{ids}."
    print(outcome + skipped)
