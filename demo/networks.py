"""The same molecules as matrices, under the built-in network and a trained one."""

from pathlib import Path

from psycopg import sql

from demo import show
from demo.database import DRUGS, FRAGMENTS
from harness import Connection
from harness.queries import timed

# From `graphhash train --task subgraph`, on 100,000 molecules of MOSES.
MODEL = Path(__file__).with_name("subgraph.safetensors")

INSTALL = sql.SQL("""
    CREATE FUNCTION subgraph_model() RETURNS graphmodel IMMUTABLE PARALLEL SAFE
    RETURN {}::graphmodel""")
TABLES = """\
CREATE TABLE molecules_edit AS SELECT id, smiles, graph_embed(g) AS embedding FROM molecules
CREATE INDEX ON molecules_edit USING graphhash (embedding)
CREATE TABLE molecules_subgraph AS SELECT id, smiles, \
graph_embed(g, subgraph_model())::nodematrix(32) AS embedding FROM molecules
CREATE INDEX ON molecules_subgraph USING graphhash (embedding)"""
QUERIES = """
    CREATE TABLE drugs (name text PRIMARY KEY, smiles text, embedding nodematrix
        GENERATED ALWAYS AS (graph_embed(graph_from_smiles(smiles))) STORED);
    CREATE TABLE fragments (name text PRIMARY KEY, smiles text, embedding nodematrix
        GENERATED ALWAYS AS (graph_embed(graph_from_smiles(smiles), subgraph_model())) STORED)"""


def create(db: Connection) -> None:
    db.execute(INSTALL.format(MODEL.read_bytes()))
    show.heading("From graphs to embeddings")
    show.say(
        """graph_embed gives a molecule a matrix, with a row for each atom. Its built-in network
        needs no training, and subgraph_model() is one that `graphhash train` made."""
    )
    print()
    for statement in TABLES.splitlines():
        _, seconds = timed(db, sql.SQL(statement))
        show.line(f"{statement};  -- {seconds:.1f} s")
    db.execute(QUERIES)
    db.cursor().executemany("INSERT INTO drugs VALUES (%s, %s)", DRUGS.items())
    db.cursor().executemany("INSERT INTO fragments VALUES (%s, %s)", FRAGMENTS.items())
    db.execute("VACUUM ANALYZE")
