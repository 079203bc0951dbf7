"""Load the demo's molecules into a throwaway server, then give a tour of them or a psql prompt."""

import argparse
import signal
import subprocess
import sys

from demo import compare, database, embeddings, networks, show, structure
from harness import Cluster, Connection, Installation

GUIDE = """\
molecules (id, smiles, g)                    search it with @>, ~= and <->, for any SMILES
molecules_edit (id, smiles, embedding)       search it with <->, for one of the drugs
molecules_subgraph (id, smiles, embedding)   search it with @->, for one of the fragments
drugs, fragments (name, smiles, embedding)"""


def tour(db: Connection) -> None:
    structure.first_answer(db)
    structure.containment(db)
    structure.neighbours(db)
    structure.duplicates(db)
    networks.create(db)
    embeddings.similar_molecules(db)
    embeddings.molecules_with_a_fragment(db)
    embeddings.node_matching(db)
    compare.models(db)
    show.say("`make psql` opens a prompt on the same tables.")


def prompt(cluster: Cluster, db: Connection) -> None:
    show.say("These tables last until you leave psql:")
    show.block(GUIDE)
    show.say("For example:")
    show.statement(db, structure.NEAREST, [next(iter(database.DRUGS.values()))])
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
        database.create(db, database.read_smiles())
        if options.psql:
            networks.create(db)
            prompt(cluster, db)
        else:
            tour(db)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
