"""Train a model for graph_embed on a table's graphs. It needs no labels."""

import argparse
from pathlib import Path
from typing import Literal

from psycopg import sql

from graphhash import _names
from graphhash._commands.common import add_graph_flags, between, connect
from graphhash._extras import require

INSTALL = sql.SQL("""
    CREATE FUNCTION {name}() RETURNS graphmodel LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN {model}::graphmodel""")


def add_flags(train: argparse.ArgumentParser) -> None:
    add_graph_flags(train)
    add = train.add_argument
    add("--out", type=Path, metavar="FILE", help="write the model to this file")
    add("--install", metavar="NAME", help="create a function of this name that returns the model")
    add(
        "--pairs",
        type=between(int, 1000),
        default=50_000,
        metavar="N",
        help="how many pairs of graphs to learn from; time grows with it (default: 50000)",
    )


def run(
    dsn: str,
    table: str,
    column: str,
    task: Literal["edit", "subgraph"],
    seed: int,
    out: Path | None,
    install: str | None,
    pairs: int,
) -> None:
    if out is None and install is None:
        raise ValueError("give --out FILE or --install NAME, or the model would be lost")
    if out is not None and (out.is_dir() or not out.parent.is_dir()):
        raise ValueError(f"--out must be a file in a folder that exists, not {out}")
    for package in ("torch", "scipy", "safetensors"):
        require(package, "torch", "training")
    from graphhash._train import train

    source, graphs = sql.Identifier(*_names.parts(table)), sql.Identifier(column)
    function = None if install is None else sql.Identifier(*_names.parts(install, "function"))
    with connect(dsn) as conn:
        _names.see_extension(conn)
        _names.require_type(conn, source, graphs, "labelgraph")
        if function:  # so that a name that is taken, or a missing privilege, costs no training
            with conn.transaction(force_rollback=True):
                conn.execute(INSTALL.format(name=function, model=None))
        model, report = train(conn, source, graphs, task, pairs, seed)
        print(report)
        if out:
            out.write_bytes(model.to_bytes())
            print(f"Wrote {out}.")
        if function:
            conn.execute(INSTALL.format(name=function, model=f"\\x{model.to_bytes().hex()}"))
            call = f"graph_embed({graphs.as_string()}, {function.as_string()}())"
            print(f"{call} now gives a nodematrix({model.width}).")
