"""The `graphhash` command."""

import argparse
import sys
from typing import Any

import psycopg

from graphhash._commands import evaluate, load, train

COMMANDS = {"load": load, "train": train, "evaluate": evaluate}
DSN = "connection string or URL (default: PGHOST, PGDATABASE, ...)"


def parse_arguments() -> dict[str, Any]:
    cli = argparse.ArgumentParser("graphhash", description="Graph similarity search in PostgreSQL.")
    commands = cli.add_subparsers(dest="command_name", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.add_argument("--dsn", default="", help=DSN)
        module.add_flags(command)
    arguments = cli.parse_args()
    if arguments.table is None and not arguments.dry_run:
        commands.choices["load"].error("the following arguments are required: --table")
    return vars(arguments)


def explain(error: psycopg.Error) -> str:
    """The message without its context, which counts lines of a COPY and not of the file."""
    parts = error.diag.message_primary, error.diag.message_detail, error.diag.message_hint
    return "\n".join(filter(None, [*parts, *getattr(error, "__notes__", [])])) or str(error).strip()


def main() -> None:
    arguments = parse_arguments()
    try:
        COMMANDS[arguments.pop("command_name")].run(**arguments)
    except psycopg.Error as error:
        sys.exit(f"graphhash: {explain(error)}")
    except (ValueError, OSError, ImportError) as error:
        file = arguments.get("file") or getattr(error, "filename", None)
        place = f"{file}: " if file else ""
        sys.exit(f"graphhash: {place}{getattr(error, 'strerror', None) or error}")
    except KeyboardInterrupt:
        print("graphhash: interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
