"""Molecules as SMILES, queries for them, and tables of either product's type."""

import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import LiteralString

from psycopg import sql

from bench import workloads
from bench.rig import Rig, prewarm
from harness import Connection
from harness.progress import announce
from harness.queries import timed

COMMON = """
    c1ccncc1 S(=O)(=O)N C(=O)N1CCOCC1 c1ccc2ncccc2c1 C(F)(F)F c1cscn1 C1CCNCC1 c1ccc2ccccc2c1
    NC(=O)N C#N c1nnco1 C1CC1 c1ccc2OCOc2c1 C(=O)OC c1cnn(C)c1 c1ccc2scnc2c1 O=C1CCCN1 C1CNCCN1
    Clc1ccccc1 c1ccoc1"""
RARE = 200


@dataclass(frozen=True)
class Product:
    type: LiteralString
    reader: LiteralString
    method: LiteralString
    same: LiteralString


OURS = Product("labelgraph", "graph_from_smiles", "graphhash", "~=")
# A literal of type mol is not sanitised, and so misses rows unless RDKit wrote it.
CARTRIDGE = Product("mol", "mol_from_smiles", "gist", "@=")


@dataclass(frozen=True)
class Loaded:
    copy_seconds: float
    build_seconds: float
    table_bytes: int
    index_bytes: int


def corpora(rig: Rig) -> dict[str, list[str]]:
    found = {"MOSES": workloads.moses("train", rig.graphs, seed=0)}
    if rig.zinc:
        found["ZINC"] = first_words(rig.zinc / "znp.50k.smi.gz")[: rig.graphs]
    return found


def rare_fragments(rig: Rig) -> list[str]:
    """RDKit's own queries, or else the shortest of many molecules that are not in the corpus."""
    if rig.zinc:
        queries = first_words(rig.zinc / "zinc.frags.500.q.smi")[:RARE]
        return [query.replace("\\\\", "\\") for query in queries]
    return sorted(workloads.moses("test", 100 * RARE, rig.query_seed + 1), key=len)[:RARE]


def first_words(path: Path) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.split()[0] for line in data.decode().splitlines()]


def load(db: Connection, product: Product, smiles: list[str]) -> Loaded:
    """Make the table `molecules`, with each molecule's position as its id."""
    announce(f"Loading {len(smiles):,} molecules as {product.type}")
    db.execute("DROP TABLE IF EXISTS molecules")
    db.execute(f"CREATE TABLE molecules (id bigint, g {product.type})")
    rows = "".join(f"{number}\t{text}\n" for number, text in enumerate(smiles))
    rows = rows.replace("\\", "\\\\")
    [(start,)] = db.execute("SELECT clock_timestamp()")
    with db.cursor().copy("COPY molecules FROM STDIN") as copy:
        copy.write(rows)
    [(copying,)] = db.execute("SELECT clock_timestamp() - %s", [start])
    building = timed(db, sql.SQL(f"CREATE INDEX ON molecules USING {product.method} (g)"))[1]
    db.execute("VACUUM ANALYZE molecules")
    prewarm(db, "molecules")
    [sizes] = db.execute("SELECT pg_table_size('molecules'), pg_indexes_size('molecules')")
    return Loaded(copying.total_seconds(), building, *sizes)
