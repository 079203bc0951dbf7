"""Containment and exact matches among molecules, beside RDKit's cartridge."""

import re
from dataclasses import dataclass
from statistics import mean, median

from psycopg import sql

from bench import report, structures, workloads
from bench.peers import cartridge
from bench.rig import Rig
from bench.structures import CARTRIDGE, OURS, Product
from harness import Connection
from harness.progress import announce
from harness.queries import plan_nodes, settings, timed

ROUNDS = 3
# The cartridge is timed under each of these, and its best counts.
PLANS: list[dict[str, str]] = [
    {},
    {"enable_seqscan": "off", "enable_indexscan": "off"},
    {"enable_seqscan": "off", "enable_bitmapscan": "off"},
]
CHARGED_OR_ISOTOPE = re.compile(r"\[\d|[-+]\d*\]|\[H\]")


@dataclass(frozen=True)
class Counts:
    hits: list[int]
    seconds: list[float]


def statement(operator: str, product: Product, query: str, what: str = "count(*)") -> sql.Composed:
    parts = sql.SQL(what), sql.SQL(operator), sql.SQL(product.reader), sql.Literal(query)
    return sql.SQL("SELECT {} FROM molecules WHERE g {} {}({})").format(*parts)


def settle(ours: Connection, theirs: Connection, smiles: list[str], query: str) -> None:
    """The cartridge's COPY keeps a text's aromatic flags, so its own reader judges a dispute."""
    found, expected = (
        {row for (row,) in db.execute(statement("@>", product, query, "id"))}
        for db, product in ((ours, OURS), (theirs, CARTRIDGE))
    )
    for row in found ^ expected:
        judge = "SELECT mol_from_smiles(%s::text) @> mol_from_smiles(%s::text)"
        [(contains,)] = theirs.execute(judge, [smiles[row], query])
        if contains != (row in found):
            raise AssertionError(f"RDKit differs on whether {smiles[row]} contains {query}")


def count(db: Connection, statements: list[sql.Composed], plan: dict[str, str]) -> Counts:
    """Each query's least time in several rounds, with its parsing and planning."""
    with settings(db, plan | {"jit": "off"}):
        rounds = [[timed(db, each) for each in statements] for _ in range(ROUNDS)]
    seconds = [min(time for _, time in runs) for runs in zip(*rounds, strict=True)]
    return Counts([rows[0][0] for rows, _ in rounds[0]], seconds)


def race(
    ours: Connection, theirs: Connection, smiles: list[str], queries: list[str], exact: bool
) -> list[Counts]:
    def statements(product: Product) -> list[sql.Composed]:
        return [statement(product.same if exact else "@>", product, query) for query in queries]

    tried = [count(theirs, statements(CARTRIDGE), plan) for plan in PLANS]
    both = [count(ours, statements(OURS), {}), min(tried, key=lambda run: median(run.seconds))]
    for query, found, expected in zip(queries, both[0].hits, both[1].hits, strict=True):
        # Charges, hydrogens and stereo tell more molecules apart than a skeleton does.
        if exact or CHARGED_OR_ISOTOPE.search(query):
            if found < expected:
                raise AssertionError(f"{query} has {found} hits, but {expected} in the cartridge")
        elif found != expected:
            settle(ours, theirs, smiles, query)
    return both


def well_estimated(db: Connection, queries: list[str], hits: list[int]) -> int:
    """How many of the planner's row counts are within a factor of ten."""
    rows = sql.SQL("SELECT * FROM molecules WHERE g @> {}")
    estimates = [plan_nodes(db, rows.format(query))[0]["Plan Rows"] for query in queries]
    return sum(0.1 <= guess / max(n, 1) <= 10 for guess, n in zip(estimates, hits, strict=True))


def compare(ours: Connection, theirs: Connection, smiles: list[str], rare: list[str]) -> None:
    loads = [structures.load(ours, OURS, smiles), structures.load(theirs, CARTRIDGE, smiles)]
    announce("Searching")
    common = structures.COMMON.split()
    groups, fragments = (
        race(ours, theirs, smiles, queries, exact=False) for queries in (common, rare)
    )
    exact = race(ours, theirs, smiles, smiles[:: max(len(smiles) // 100, 1)], exact=True)
    figures = {
        "A common group, median": ([1000 * median(run.seconds) for run in groups], "ms"),
        "A rare fragment, median": ([1000 * median(run.seconds) for run in fragments], "ms"),
        "A rare fragment, mean": ([1000 * mean(run.seconds) for run in fragments], "ms"),
        "An exact match, median": ([1000 * median(run.seconds) for run in exact], "ms"),
        "COPY from SMILES": ([load.copy_seconds for load in loads], "s"),
        "CREATE INDEX": ([load.build_seconds for load in loads], "s"),
        "Table": ([load.table_bytes / 2**20 for load in loads], "MB"),
        "Index": ([load.index_bytes / 2**20 for load in loads], "MB"),
    }
    report.rows(
        {
            name: {"graphhash": f"{a:,.2f} {unit}", "cartridge": f"{b:,.2f} {unit}"}
            | {"ratio": f"{b / a:.1f}×"}
            for name, ((a, b), unit) in figures.items()
        }
    )
    good = well_estimated(ours, common + rare, groups[0].hits + fragments[0].hits)
    print(f"Row estimates within a factor of ten: {good} of {len(common + rare)}.\n")


def run(rig: Rig) -> None:
    rare = structures.rare_fragments(rig)
    with rig.database() as ours, cartridge.database(rig) as theirs:
        report.section(
            "Containment",
            f"""`SELECT count(*)` of the molecules that contain a query, beside
            {cartridge.version(theirs)}, under the best of its plans. A query's time is the least
            of {ROUNDS}, at the client. The counts are checked against the cartridge's.""",
        )
        for name, smiles in structures.corpora(rig).items():
            is_read = "SELECT s FROM unnest(%s::text[]) AS s WHERE graph_input_error(s) IS NULL"
            smiles = [text for (text,) in ours.execute(is_read, [smiles])]
            report.subsection(f"{name}, {len(smiles):,} molecules")
            compare(ours, theirs, smiles, rare)


def run_at_scale(rig: Rig) -> None:
    report.section("Containment at scale", "Rare fragments among more and more of MOSES.")
    statements = [statement("@>", OURS, query) for query in structures.rare_fragments(rig)]
    columns = {}
    with rig.database() as db:
        for size in (rig.graphs, rig.scale_graphs):
            load = structures.load(db, OURS, workloads.moses("train", size, seed=0))
            found = count(db, statements, {})
            columns[f"{size:,}"] = {
                "Median": f"{1000 * median(found.seconds):.2f} ms",
                "Mean": f"{1000 * mean(found.seconds):.2f} ms",
                "Mean hits": f"{mean(found.hits):.1f}",
                "CREATE INDEX": f"{load.build_seconds:.1f} s",
            }
    report.table(columns)
