"""Searching the networks' embeddings, and a look at one match."""

from psycopg import sql
from psycopg.rows import TupleRow

from demo import show
from demo.database import DRUGS, FRAGMENTS, atom_names
from harness import Connection
from harness.queries import SEQUENTIAL, require_index, settings, timed

SIMILAR = sql.SQL("""\
SELECT id, smiles, embedding <-> (SELECT embedding FROM drugs WHERE name = %s) AS distance
FROM molecules_edit ORDER BY distance LIMIT 5""")

CONTAINING = sql.SQL("""\
SELECT id, smiles, embedding @-> (SELECT embedding FROM fragments WHERE name = %s) AS distance
FROM molecules_subgraph ORDER BY distance LIMIT 5""")

MATCHING = sql.SQL("""\
SELECT query_node, graph_node, cost
FROM molecules_edit m, drugs d, graph_matching(m.embedding, d.embedding)
WHERE m.id = %s AND d.name = %s ORDER BY query_node, graph_node""")


def similar_molecules(db: Connection) -> None:
    show.heading("Embeddings like a drug's: transport distance")
    show.say(
        """The distance is the cost of the best matching of one matrix's rows to another's. It
        estimates the edit distance, and works for graphs too large for the true one."""
    )
    explain(db, SIMILAR, next(iter(DRUGS)))
    for name, smiles in DRUGS.items():
        rows, times = search(db, SIMILAR, name)
        show.say(f"{name}, {smiles}")
        show.table(["id", "smiles", "distance"], rows)
        show.block(times)


def molecules_with_a_fragment(db: Connection) -> None:
    show.heading("Embeddings that contain a fragment's: subgraph distance")
    show.say(
        """Under the trained network, every molecule that contains a fragment is at distance 0, and
        so are a few that do not. The last column is the true answer, from @>."""
    )
    explain(db, CONTAINING, next(iter(FRAGMENTS)))
    for name, fragment in FRAGMENTS.items():
        rows, times = search(db, CONTAINING, name)
        checked = [(*row, "yes" if contains(db, row[1], fragment) else "no") for row in rows]
        show.say(f"{name}, {fragment}")
        show.table(["id", "smiles", "distance", "contains it"], checked)
        show.block(times)


def node_matching(db: Connection) -> None:
    name, drug = next(iter(DRUGS.items()))
    nearest = db.execute(SIMILAR, [name]).fetchall()
    molecule, smiles, distance = next(row for row in nearest if row[1] != drug)
    show.heading("Why two embeddings are near: the node matching")
    show.statement(db, MATCHING, [molecule, name])
    show.say(
        f"""Atoms are numbered as they come in the SMILES. A dash is an atom with no partner.
        The costs add up to the distance, {distance:.3f}."""
    )
    drug_atoms, atoms = atom_names(db, drug), atom_names(db, smiles)
    pairs = db.execute(MATCHING, [molecule, name])
    rows = [(drug_atoms.get(u, "-"), atoms.get(v, "-"), cost) for u, v, cost in pairs]
    show.table([drug, smiles, "cost"], rows)


def contains(db: Connection, smiles: str, fragment: str) -> bool:
    [(answer,)] = db.execute("SELECT %s::labelgraph @> %s::labelgraph", [smiles, fragment])
    return answer


def explain(db: Connection, query: sql.SQL, name: str) -> None:
    show.statement(db, query, [name])
    plan = db.execute(sql.SQL("EXPLAIN (ANALYZE, COSTS off, TIMING off) ") + query, [name])
    show.block("\n".join(line for (line,) in plan))


def search(db: Connection, query: sql.SQL, name: str) -> tuple[list[TupleRow], str]:
    """The rows that the index finds, and a line that sets its time beside a sequential scan's."""
    require_index(db, query, [name])
    rows, indexed = timed(db, query, [name])
    with settings(db, SEQUENTIAL):
        expected, scanned = timed(db, query, [name])
    if [distance for *_, distance in rows] != [distance for *_, distance in expected]:
        raise AssertionError(f"the index found {rows}, but a sequential scan found {expected}")
    times = f"index {indexed * 1000:.1f} ms, sequential scan {scanned * 1000:.0f} ms"
    return rows, f"{times}: the same distances, {scanned / indexed:.0f} times as fast"
