"""What every example has: its arguments, a database, and somewhere to put its results."""

import argparse
import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psycopg
import torch
from matplotlib.figure import Figure
from tabulate import tabulate

import graphhash
from harness import Cluster, Connection, Installation


def parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that all examples take. Each adds its own."""
    cli = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    cli.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    cli.add_argument("--out", type=Path, default="build/examples", help="the folder for results")
    cli.add_argument("--seed", type=int, default=0, help="the seed of all that is random")
    cli.add_argument("--dsn", help="a database with the extension, in place of a throwaway server")
    return cli


@contextmanager
def session(options: argparse.Namespace) -> Iterator[Connection]:
    """Seed Python and PyTorch, and connect in autocommit, with tensors sent as nodematrix.

    Whatever the example creates is temporary, so even a killed run leaves nothing in the database.
    Create a table before loading it: it then hides any of the same name that the user has.
    """
    random.seed(options.seed)
    torch.manual_seed(options.seed)
    options.out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if options.dsn is None:
            cluster = stack.enter_context(Cluster(stack.enter_context(Installation())))
            db = stack.enter_context(cluster.create_database("example"))
        else:
            db = stack.enter_context(psycopg.connect(options.dsn, autocommit=True))
        graphhash.register(db)
        db.execute("SET temp_buffers = '1GB'")
        db.execute("""
            SELECT set_config('search_path', 'pg_temp, ' || extnamespace::regnamespace, false)
            FROM pg_extension WHERE extname = 'graphhash'""")
        yield db


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give PyTorch a seed for a while, and then put its random state back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def data_file(options: argparse.Namespace, name: str) -> Path:
    """The file or folder of that name in the data folder. Without it, the example ends."""
    path = options.data.expanduser() / name
    if not path.exists():
        raise SystemExit(f"There is no {path}. docs/papers.md says where to get the data.")
    return path


def scalar(db: Connection, query: str, *parameters: object) -> Any:
    """The one value that a query returns."""
    [(value,)] = db.execute(query, parameters).fetchall()
    return value


def write_table(
    options: argparse.Namespace,
    name: str,
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    floatfmt: str | Sequence[str] = ".3f",
) -> None:
    """Print a table, and save it as NAME.md."""
    text = tabulate(rows, headers, tablefmt="github", floatfmt=floatfmt)
    path = options.out / f"{name}.md"
    path.write_text(text + "\n", encoding="utf-8")
    print(f"\n{path}\n\n{text}", flush=True)


def panels(rows: int, columns: int, width: float = 3.2, height: float = 2.8) -> tuple[Figure, Any]:
    """A figure and its rows × columns array of axes, each of that size in inches."""
    figure = Figure((columns * width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def write_plot(options: argparse.Namespace, name: str, figure: Figure) -> None:
    """Save a figure as NAME.png."""
    path = options.out / f"{name}.png"
    figure.savefig(path, dpi=80)
    print(f"\n{path}", flush=True)
