"""Measure graphhash on a private server, check its answers, and report in Markdown.

A wrong answer is an error.
"""

import argparse
import sys
import time
from pathlib import Path

from bench import (
    builds,
    candidates,
    client,
    comparing,
    containment,
    disk,
    distance,
    edit_bounds,
    edits,
    embeddings,
    everyday,
    growth,
    loading,
    nsa,
    plans,
    report,
    scale,
    search,
    shards,
    upkeep,
    workloads,
)
from bench.peers import race
from bench.rig import MAX_WAL_SIZE, SHARED, Rig, server
from harness import Installation

SUITES = {
    "containment": containment.run,
    "containment-scale": containment.run_at_scale,
    "edits": edits.run,
    "edit-bounds": edit_bounds.run,
    "embeddings": embeddings.run,
    "distance": distance.run,
    "search": search.run,
    "candidates": candidates.run,
    "builds": builds.run,
    "disk": disk.run,
    "peers": race.run,
    "loading": loading.run,
    "client": client.run,
    "plans": plans.run,
    "spellings": everyday.run_spellings,
    "filters": everyday.run_filters,
    "shapes": everyday.run_shapes,
    "upkeep": upkeep.run,
    "scale": scale.run,
    "growth": growth.run,
    "shards": shards.run,
    "nsa": nsa.run,
    "comparing": comparing.run,
    "calibration": comparing.run_calibration,
}
NEED_PEERS = {"containment", "peers", "loading"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    formatter = argparse.ArgumentDefaultsHelpFormatter
    cli = argparse.ArgumentParser("python -m bench", description=__doc__, formatter_class=formatter)
    add, names = cli.add_argument, workloads.NAMES
    add("--suites", nargs="+", choices=SUITES, default=list(SUITES), help="what to measure")
    add("--no-peers", action="store_true", help="leave out the suites that need another product")
    add(
        "--workloads",
        nargs="+",
        choices=names + workloads.HARD,
        default=names,
        help="what to measure it on",
    )
    add("--graphs", type=positive, default=100_000, help="size of each corpus")
    add("--scale-graphs", type=positive, default=1_000_000, help="the same in the scale suite")
    add("--queries", type=positive, default=50, help="queries for each workload")
    add("--query-seed", type=int, default=1, help="tune on 0, so that the others stay unseen")
    add("--points", type=positive, default=20_000, help="size of NSA's clouds")
    add("--table-rows", type=positive, default=1_000_000, help="size of the estimate's tables")
    add("--shared-buffers", default="5GB", help="must hold the tables and their indexes")
    add("--zinc", type=Path, help="RDKit's folder Regress/Data, for its molecules and queries")
    add("--astar", type=Path, help="AStar-BMao's program, to time edit distance beside")
    add("--cora", type=Path, help="the folder that holds cora/raw, to compare its layers")
    add("--corpora", type=Path, nargs="+", default=[], help="more files of graphs, one a line")
    add("--plot", type=Path, default="build/recall.svg", help="where the peers suite draws")
    return cli.parse_args()


def main() -> None:
    options = vars(parse_options())
    left_out = NEED_PEERS if options.pop("no_peers") else set()
    suites = [suite for suite in options.pop("suites") if suite not in left_out]
    shared_buffers = options.pop("shared_buffers")
    with Installation() as installation, server(installation, shared_buffers) as cluster:
        rig = Rig(cluster, **options)
        rig.create_database(SHARED)
        with rig.connect() as db:
            [(version,)] = db.execute("SHOW server_version")
        report.section(
            "Set-up",
            f"""{report.hardware()}.
            PostgreSQL {version}, with shared_buffers = {shared_buffers} and everything in them,
            and max_wal_size = {MAX_WAL_SIZE}; other settings are the defaults. Query seed
            {rig.query_seed}. Two times with a slash are the median and the 95th percentile.""",
        )
        for suite in suites:
            start = time.monotonic()
            SUITES[suite](rig)
            print(f"The {suite} suite took {time.monotonic() - start:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
