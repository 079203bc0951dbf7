"""The `graphhash` command."""

import argparse
import sys
from pathlib import Path

import psycopg

from graphhash._files import read
from graphhash._files.columns import Choice
from graphhash._load import copy_graphs


def parse_options() -> argparse.Namespace:
    cli = argparse.ArgumentParser("graphhash", description="Graph similarity search in PostgreSQL.")
    summary = "Load a file's graphs into a table, all or none."
    commands = cli.add_subparsers(required=True, metavar="COMMAND")
    add = commands.add_parser("load", help=summary, description=summary).add_argument
    add("file", type=Path, metavar="FILE", help=".npz, .npy, Parquet, or CSV with a row per node")
    add("--table", required=True, metavar="NAME", help="table or schema.table; created if absent")
    add("--dsn", default="", help="connection string or URL (default: PGHOST, PGDATABASE, ...)")
    add("--id-column", metavar="NAME", help="CSV, Parquet: the column that names each row's graph")
    add("--columns", nargs="+", metavar="NAME", help="CSV, Parquet: the value columns, as 'e*'")
    add("--encoding", default="utf-8-sig", help="CSV: the text's encoding (default: UTF-8)")
    return cli.parse_args()


def load(options: argparse.Namespace) -> None:
    choice = Choice(options.id_column, options.columns)
    with (
        psycopg.connect(
            options.dsn,
            autocommit=True,
            client_encoding="utf8",
            fallback_application_name="graphhash",
        ) as conn,
        read(options.file, choice, options.encoding) as graphs,
    ):
        rows, first_id = copy_graphs(conn, options.table, graphs)
    numbered = "" if first_id is None else f", with ids {first_id} to {first_id + rows - 1}"
    print(f"Loaded {rows:,} graph{'s' * (rows != 1)} into {options.table}{numbered}.")


def explain(error: psycopg.Error) -> str:
    """The message without its context, which counts lines of a COPY and not of the file."""
    parts = error.diag.message_primary, error.diag.message_detail, error.diag.message_hint
    return "\n".join(filter(None, [*parts, *getattr(error, "__notes__", [])])) or str(error).strip()


def main() -> None:
    options = parse_options()
    try:
        load(options)
    except psycopg.Error as error:
        sys.exit(f"graphhash: {explain(error)}")
    except (ValueError, OSError) as error:
        sys.exit(f"graphhash: {options.file}: {getattr(error, 'strerror', None) or error}")
    except KeyboardInterrupt:
        print("graphhash: interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
