"""The demo's table of molecules, and some things to search for."""

import lzma
import time

from psycopg import sql

from demo import show
from harness import Connection
from harness.installation import PROJECT
from harness.queries import timed

SMILES = PROJECT / "bench/data/moses-50000.smi.xz"
DRUGS = {
    "sulfamethoxazole": "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1",
    "moclobemide": "O=C(NCCN1CCOCC1)c1ccc(Cl)cc1",
    "diazepam": "CN1C(=O)CN=C(c2ccccc2)c2cc(Cl)ccc21",
}
FRAGMENTS = {
    "morpholine amide": "O=CN1CCOCC1",
    "benzenesulfonamide": "NS(=O)(=O)c1ccccc1",
    "benzothiazole": "c1ccc2scnc2c1",
    "trifluoromethylbenzene": "FC(F)(F)c1ccccc1",
}

TABLE = sql.SQL("CREATE TABLE molecules (id serial PRIMARY KEY, smiles text, g labelgraph)")
COPY = sql.SQL("COPY molecules (smiles, g) FROM STDIN")
INDEX = sql.SQL("CREATE INDEX ON molecules USING graphhash (g)")


def read_smiles() -> list[str]:
    return lzma.decompress(SMILES.read_bytes()).decode().split()


def create(db: Connection, molecules: list[str]) -> None:
    """Load SMILES, with ids from 1, and show each statement."""
    db.execute(TABLE)
    show.line(f"{TABLE.as_string()};")
    start = time.perf_counter()
    with db.cursor().copy(COPY) as copy:
        for smiles in molecules:
            copy.write_row((smiles, smiles))
    seconds = time.perf_counter() - start
    show.line(f"{COPY.as_string()};  -- {len(molecules):,} SMILES, in {seconds:.1f} s")
    _, seconds = timed(db, INDEX)
    show.line(f"{INDEX.as_string()};  -- {seconds:.1f} s")
    db.execute("VACUUM ANALYZE molecules")


def atom_names(db: Connection, smiles: str) -> dict[int, str]:
    """Names such as S7 by node number: the element, and its place in the SMILES."""
    return dict(db.execute("SELECT node, label || node FROM graph_nodes(%s)", [smiles]).fetchall())
