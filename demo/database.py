"""The demo's tables: the same molecules under two models, and some things to search for."""

import lzma

from psycopg import sql

import graphhash
from bench import molecules
from harness import Connection
from harness.progress import announce, progress

DRUGS = {
    "sulfamethoxazole": "Cc1cc(NS(=O)(=O)c2ccc(N)cc2)no1",
    "diazepam": "CN1C(=O)CN=C(c2ccccc2)c2cc(Cl)ccc21",
    "linezolid": "CC(=O)NCC1CN(c2ccc(N3CCOCC3)c(F)c2)C(=O)O1",
}
FRAGMENTS = {
    "benzenesulfonamide": "NS(=O)(=O)c1ccccc1",
    "benzothiazole": "c1ccc2scnc2c1",
    "trifluoromethylbenzene": "FC(F)(F)c1ccccc1",
    "morpholine amide": "O=CN1CCOCC1",
}

GUIDE = """\
molecules_edit (id, smiles, embedding)       search it with <->, for one of the drugs
molecules_subgraph (id, smiles, embedding)   search it with @->, for one of the fragments
drugs, fragments (name, smiles, embedding)"""


def create(db: Connection) -> None:
    graphhash.register(db)
    smiles = lzma.decompress((molecules.DATA / "moses-50000.smi.xz").read_bytes()).decode().split()
    graphs = [molecules.parse(s) for s in progress(smiles, f"Reading {len(smiles):,} molecules")]
    for model in ("edit", "subgraph"):
        create_molecules(db, model, smiles, graphs)
    create_queries(db, "drugs", "edit", DRUGS)
    create_queries(db, "fragments", "subgraph", FRAGMENTS)
    db.execute("VACUUM ANALYZE")


def create_molecules(
    db: Connection, model: str, smiles: list[str], graphs: list[molecules.Graph]
) -> None:
    name = f"molecules_{model}"
    table = sql.Identifier(name)
    matrices = molecules.node_matrices(graphs, model)
    columns = sql.SQL("id bigint PRIMARY KEY, smiles text, embedding nodematrix(16)")
    db.execute(sql.SQL("CREATE TABLE {} ({})").format(table, columns))
    with db.cursor().copy(sql.SQL("COPY {} FROM STDIN (FORMAT binary)").format(table)) as copy:
        copy.set_types(["bigint", "text", "nodematrix"])
        for number, matrix in enumerate(progress(matrices, f"Loading {name}")):
            copy.write_row((number + 1, smiles[number], matrix))

    index = sql.SQL("CREATE INDEX ON {} USING graphhash (embedding)").format(table)
    announce(index.as_string())
    db.execute(index)


def create_queries(db: Connection, name: str, model: str, queries: dict[str, str]) -> None:
    table = sql.Identifier(name)
    matrices = molecules.node_matrices([molecules.parse(s) for s in queries.values()], model)
    columns = sql.SQL("name text PRIMARY KEY, smiles text, embedding nodematrix(16)")
    db.execute(sql.SQL("CREATE TABLE {} ({})").format(table, columns))
    db.cursor().executemany(
        sql.SQL("INSERT INTO {} VALUES (%s, %s, %s)").format(table),
        zip(queries.keys(), queries.values(), matrices, strict=True),
    )
