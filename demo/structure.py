"""Containment, edit distance and duplicates: answers from the graphs themselves, with no model."""

from psycopg import sql

from demo import show
from demo.database import DRUGS, FRAGMENTS, atom_names
from harness import Connection
from harness.queries import SEQUENTIAL, require_index, settings, timed

CONTAINING = sql.SQL("SELECT id, smiles FROM molecules WHERE g @> %s ORDER BY id LIMIT 3")
COUNT = sql.SQL("SELECT count(*) FROM molecules WHERE g @> %s")
NEAREST = sql.SQL("""\
SELECT id, smiles, g <-> %s AS edits
FROM molecules ORDER BY edits LIMIT 3""")
PATH = sql.SQL("""\
SELECT operation, graph_nodes, query_nodes, old_label, new_label
FROM molecules, ged_path(g, %s) WHERE id = %s AND cost > 0""")
ADD = sql.SQL("INSERT INTO molecules (smiles, g) VALUES (%s, %s)")
DUPLICATES = sql.SQL("""\
SELECT array_agg(id ORDER BY id), array_agg(smiles ORDER BY id)
FROM molecules GROUP BY graph_fingerprint(g) HAVING count(*) > 1 ORDER BY 1""")

# The table's first two molecules in other spellings, and an isomer of the third.
ARRIVALS = [
    "BrC1=C(C)C=C(NC(=O)C2=C(C3CC3)N=CS2)N=C1",
    "C1=C(CN(C)C(=O)NC2=CC=NN2C(C)C)C=CC(Cl)=C1",
    "O=S(=O)(c1ccccc1)N(Cc1ccc(F)cc1)CC1CCCO1",
]


def first_answer(db: Connection) -> None:
    name, fragment = next(iter(FRAGMENTS.items()))
    show.line(show.filled(db, CONTAINING, [fragment]))
    show.table(["id", f"smiles, with a {name}"], db.execute(CONTAINING, [fragment]))


def containment(db: Connection) -> None:
    show.heading("Molecules that contain a fragment")
    show.say(
        """A labelgraph holds a molecule's atoms and bonds, and @> asks whether the fragment's are
        among them. The index gives the same answer as a test of every row."""
    )
    show.statement(db, COUNT, [next(iter(FRAGMENTS.values()))])
    rows = []
    for name, fragment in FRAGMENTS.items():
        [(count,)], indexed = timed(db, COUNT, [fragment])
        with settings(db, SEQUENTIAL):
            [(expected,)], scanned = timed(db, COUNT, [fragment])
        if count != expected:
            raise AssertionError(f"the index found {count} of {name}, but a scan found {expected}")
        rows.append((name, fragment, count, round(indexed * 1000), round(scanned * 1000)))
    show.table(["fragment", "smiles", "molecules", "index, ms", "scan, ms"], rows)


def neighbours(db: Connection) -> None:
    show.heading("The molecules fewest edits from a drug")
    show.say(
        """An edit inserts, deletes or relabels one atom or one bond. The distances are exact, and
        the index proves that no other molecule is nearer."""
    )
    for number, (name, drug) in enumerate(DRUGS.items()):
        require_index(db, NEAREST, [drug])  # a scan would solve every pair, some for minutes
        rows, seconds = timed(db, NEAREST, [drug])
        if number == 0:
            show.statement(db, NEAREST, [drug])
            show.statement(db, PATH, [drug, rows[0][0]])
            show.say(
                """Atoms are numbered as they come in the drug's SMILES, and keep their names when
                relabelled. A new atom has a prime."""
            )
        show.say(f"{name}, {drug}, in {seconds * 1000:.0f} ms")
        for molecule, smiles, distance in rows:
            show.block(f"{distance:g} edits to {smiles}, which is row {molecule}")
            for edit in edits(db, drug, molecule):
                show.line(f"    {edit}")


def edits(db: Connection, drug: str, molecule: int) -> list[str]:
    """In words, the edits that turn a drug into the molecule with this id."""
    old_atoms = atom_names(db, drug)
    new_atoms: dict[int, str] = {}
    words = []
    for operation, nodes, drug_nodes, old, new in db.execute(PATH, [drug, molecule]).fetchall():
        if operation == "insert node":  # which comes before its bonds
            new_atoms[nodes[0]] = f"{new}{len(new_atoms) + 1}'"
        ends = zip(nodes, drug_nodes, strict=True)
        atoms = [new_atoms[node] if was is None else old_atoms[was] for node, was in ends]
        verb, part = operation.split()
        before = (old or new).join(atoms)
        after = f" as {new if part == 'node' else new.join(atoms)}" if verb == "relabel" else ""
        words.append(f"{verb} {'atom' if part == 'node' else 'bond'} {before}{after}")
    return words


def duplicates(db: Connection) -> None:
    show.heading("Duplicates")
    show.say(
        """One molecule has many SMILES, but only one fingerprint. Here are three more rows: two
        that the table has under other spellings, and one that differs by the place of a
        fluorine."""
    )
    with db.transaction(force_rollback=True):
        db.cursor().executemany(ADD, [(smiles, smiles) for smiles in ARRIVALS])
        show.block("\n".join(ARRIVALS))
        show.statement(db, DUPLICATES, [])
        groups, seconds = timed(db, DUPLICATES)
    for ids, spellings in groups:
        show.block("\n".join(f"{n:>5}  {s}" for n, s in zip(ids, spellings, strict=True)))
    show.block(f"{seconds:.1f} s")
