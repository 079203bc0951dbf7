"""What the subcommands share."""

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

import psycopg

from graphhash._names import Connection

Number = TypeVar("Number", int, float)


def connect(dsn: str) -> Connection:
    return psycopg.connect(dsn, autocommit=True, fallback_application_name="graphhash")


def add_graph_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--table", required=True, metavar="NAME", help="table or schema.table")
    add("--column", default="g", metavar="NAME", help="its labelgraph column (default: g)")
    add(
        "--task",
        choices=("edit", "subgraph"),
        default="edit",
        help="search by <-> for the fewest edits, or by @-> for containment (default: edit)",
    )
    add("--seed", type=between(int, 0, 2**31 - 1), default=0, metavar="N", help="(default: 0)")


def between(kind: type[Number], least: float, most: float = math.inf) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not least <= (value := kind(text)) <= most:
            limits = f"from {least:,} to {most:,}" if most < math.inf else f"at least {least:,}"
            raise argparse.ArgumentTypeError(f"must be {limits}, not {text}")
        return value

    return number
