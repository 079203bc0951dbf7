"""Measure graphhash on a private server, check its answers, and report in Markdown.

A wrong answer is an error. A missed target is only reported.
"""

import argparse
import sys

from bench import distance, report, search, workloads
from bench.rig import Rig
from harness import Installation

SUITES = {"distance": distance.run, "search": search.run}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    formatter = argparse.ArgumentDefaultsHelpFormatter
    cli = argparse.ArgumentParser("python -m bench", description=__doc__, formatter_class=formatter)
    add, names = cli.add_argument, workloads.NAMES
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES), help="what to measure")
    add("--workloads", nargs="+", choices=names, default=names, help="what to measure it on")
    add("--graphs", type=positive, default=100_000, help="size of each corpus")
    add("--queries", type=positive, default=50, help="queries for each workload")
    add("--query-seed", type=int, default=1, help="tune on 0, so that the others stay unseen")
    add("--shared-buffers", default="2GB", help="must hold a table and its index")
    return cli.parse_args()


def main() -> None:
    options = vars(parse_options())
    suites = options.pop("suites")
    with Installation() as installation:
        rig = Rig(installation, **options)
        with rig.database() as db:
            [(version,)] = db.execute("SHOW server_version")
        report.section(
            "Set-up",
            f"""{report.hardware()}.
            PostgreSQL {version}, with shared_buffers = {rig.shared_buffers} and
            everything in them; other settings are the defaults. Query seed {rig.query_seed}.""",
        )
        for suite in suites:
            SUITES[suite](rig)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
