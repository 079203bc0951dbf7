"""Comparing the two models' embeddings of the same molecules."""

from psycopg import sql

from demo import show
from demo.database import atom_names
from harness import Connection
from harness.queries import timed

ESTIMATE = sql.SQL("""\
SELECT * FROM nsa_tables_estimate('molecules_edit', 'molecules_subgraph', center => true)""")

VIEWS = sql.SQL("""\
CREATE TEMP VIEW a AS SELECT * FROM molecules_edit WHERE id <= 1000;
CREATE TEMP VIEW b AS SELECT * FROM molecules_subgraph WHERE id <= 1000""")

MOVED = sql.SQL("""\
SELECT id, smiles, avg(nsa) AS nsa, (array_agg(node ORDER BY nsa DESC))[1] AS node
FROM nsa_tables_pointwise('a', 'b', center => true) JOIN a ON id = (key->'id')::bigint
GROUP BY id, smiles ORDER BY nsa DESC LIMIT 5""")


def models(db: Connection) -> None:
    show.heading("How far two models differ: Normalized Space Alignment")
    show.say(
        """NSA is the mean change in the distance between two atoms from one model to the other,
        with each space scaled to a radius of 1. It is 0 for a rotated or rescaled copy. For a
        million atoms, a sample gives it with a standard error."""
    )
    show.statement(db, ESTIMATE, [])
    [(value, error)], seconds = timed(db, ESTIMATE)
    show.block(f"{value:.4f} ± {error:.4f}, in {seconds:.1f} s")

    show.say("Exactly, over all pairs of atoms in 1,000 molecules, these moved most:")
    show.statement(db, VIEWS, [])
    db.execute(VIEWS)
    show.statement(db, MOVED, [])
    rows, seconds = timed(db, MOVED)
    named = [(n, smiles, nsa, atom_names(db, smiles)[node]) for n, smiles, nsa, node in rows]
    show.table(["id", "smiles", "nsa", "atom that moved most"], named)
    show.block(f"{seconds:.1f} s")
