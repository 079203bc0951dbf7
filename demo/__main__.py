"""Load the demo's molecules into a throwaway server, then give a tour of them or a psql prompt."""

import argparse
import signal
import subprocess
import sys

from demo import compare, database, search, show
from harness import Cluster, Connection, Installation

TOUR = [
    search.similar_molecules,
    search.molecules_with_a_fragment,
    search.node_matching,
    compare.models,
]


def prompt(cluster: Cluster, db: Connection) -> None:
    show.say("These tables last until you leave psql:")
    show.block(database.GUIDE)
    show.say("For example:")
    show.statement(db, search.SIMILAR, [next(iter(database.DRUGS))])
    print(flush=True)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is now psql's, and cancels a query
    psql = cluster.installation.program("psql")
    subprocess.run([psql, cluster.conninfo(db.info.dbname)], check=False)


def main() -> None:
    cli = argparse.ArgumentParser("python -m demo", description=__doc__)
    cli.add_argument("--psql", action="store_true", help="open a prompt instead of the tour")
    options = cli.parse_args()
    with (
        Installation() as installation,
        Cluster(installation, {"shared_buffers": "512MB"}) as cluster,
        cluster.create_database("demo") as db,
    ):
        database.create(db)
        if options.psql:
            prompt(cluster, db)
        else:
            for section in TOUR:
                section(db)
            show.say("`make psql` opens a prompt on the same tables.")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
