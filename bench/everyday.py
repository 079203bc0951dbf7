"""The neighbours of the plain top 10: other spellings, filters, partitions and wide matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from psycopg import sql

from bench import hard, report, tables, truth, workloads
from bench.rig import Rig, prewarm
from bench.tables import K, Table
from bench.timing import Client, run
from harness import Connection
from harness.progress import announce

ROUNDS = 5
QUERIES = 10
SPELLING_SHARE = 4  # rows in the corpus for each one that the spellings search
WIDE_SHARE = 20
WIDTHS = [256, 384, 768, 4096]
WIDEST_LAYER = 768
PARTITIONS = [50, 365]
SHARES = [0.5, 0.1, 0.01, 0.001, 0.0001]

TOP = "SELECT id, e <-> {q} AS d FROM {t} WHERE {where} ORDER BY d LIMIT 10"
WITHIN = "SELECT id, e <-> {q} AS d FROM {t} WHERE {where} ORDER BY d"
JOIN = """SELECT b.id, a.e <-> b.e AS d FROM {t} AS a JOIN {t} AS b ON {where}
          WHERE a.id < 3 ORDER BY d"""
BALL = "e <@ graph_ball({q}, {r})"
PLAIN = TOP.replace("{where}", "true")
# Each case's statement, and any other spelling of it that is known to be quick.
SPELLINGS = {
    "a radius with a limit": [TOP.replace("{where}", w) for w in ("e <-> {q} <= {r}", BALL)],
    "a radius": [WITHIN.replace("{where}", w) for w in ("e <-> {q} <= {r}", BALL)],
    "a join on a radius": [
        JOIN.replace("{where}", w) for w in ("a.e <-> b.e <= {r}", "b.e <@ graph_ball(a.e, {r})")
    ],
    "ties by id": [PLAIN.replace("BY d", "BY d, id"), PLAIN],
    "transport_distance": [PLAIN.replace("e <-> {q}", "transport_distance(e, {q})"), PLAIN],
    "the query from a subquery": [PLAIN.replace("{q}", "(SELECT {q})"), PLAIN],
    **{
        where: [TOP.replace("{where}", where)]
        for where in ("node_count(e) <= 15", "(meta->>'w')::int < 50", "id + 0 < 5", "atoms <= 18")
    },
}


def medians(clients: Mapping[str, Client], queries: Sequence[np.ndarray]) -> dict[str, float]:
    """For each client, the median over the queries of its least time. They take turns."""
    rounds = [[run(client, queries).seconds for client in clients.values()] for _ in range(ROUNDS)]
    return dict(zip(clients, np.median(np.min(rounds, axis=0), axis=1), strict=True))


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 1}f} ms"


def asking(db: Connection, statement: str, table: str, radius: float = 0) -> Client:
    text = sql.SQL(statement).format(q=sql.Placeholder("q"), t=sql.Identifier(table), r=radius)
    return lambda query: db.execute(text, {"q": query}, prepare=False).fetchall()


def run_spellings(rig: Rig) -> None:
    announce("Timing spellings")
    rows, count = rig.graphs // SPELLING_SHARE, min(QUERIES, rig.queries)
    workload = workloads.make("edit", rig.graphs, count, rig.query_seed)
    workload, lines = replace(workload, corpus=workload.corpus[:rows]), {}
    with rig.database() as db:
        workload.create_table(db, "source")
        for name in map(sql.Identifier, ("indexed", "bare")):
            create = """
                CREATE TABLE {0} AS SELECT id, embedding AS e, node_count(embedding) AS atoms,
                                           jsonb_build_object('w', id) AS meta FROM source;
                ALTER TABLE {0} ADD PRIMARY KEY (id); CREATE INDEX ON {0} (atoms)"""
            db.execute(sql.SQL(create).format(name))
        db.execute("CREATE INDEX ON indexed USING graphhash (e)")
        db.execute("VACUUM ANALYZE")
        nearest = run(asking(db, PLAIN, "indexed"), workload.queries).answers
        radius = float(np.median([answer[2][1] for answer in nearest]))
        for case, (statement, *others) in SPELLINGS.items():
            clients = {
                "as written": asking(db, statement, "indexed", radius),
                "with no index": asking(db, statement, "bare", radius),
            }
            for other in others:
                clients["best spelling"] = asking(db, other, "indexed", radius)
            for client in list(clients.values())[1:]:
                answers = (
                    run(c, workload.queries[:2]).answers for c in (clients["as written"], client)
                )
                truth.check_same(*answers)
            times = medians(clients, workload.queries[: 1 if "JOIN" in statement else count])
            ratio = times["as written"] / min(list(times.values())[1:])
            lines[case] = {n: milliseconds(t) for n, t in times.items()} | {
                "against the quicker": f"{ratio:.2f}×"
            }
    report.section(
        "Spellings",
        f"""Searches of {rows:,} graphs of `edit` as people write them, under the planner's own
        choice. Each is beside the same statement on a table with only btree indexes, and beside the
        spelling that suits the index best. The radius is the median third distance. The last four
        are filters on a top {K}, none of them on a filter column, and `atoms` has a btree. A time
        is the median over {count} queries of the best of {ROUNDS}, taken in turn.""",
    )
    report.rows(lines)


def run_filters(rig: Rig) -> None:
    columns = {}
    for name in rig.workloads:
        table = Table(name, workloads.make(name, rig.graphs, rig.queries, rig.query_seed))
        rows, queries = len(table.workload.corpus), table.workload.queries
        with rig.database() as db:
            table.load(db)
            create = "CREATE INDEX ON {} USING graphhash (embedding, id)"
            db.execute(sql.SQL(create).format(table.identifier))
            prewarm(db, name)
            announce(f"Timing filters ({name})")
            clients = {"no filter": tables.client(db, table.top())}
            for share in SHARES:
                kept = max(round(share * rows), 1)
                label, where = f"{100 * share:g}%", sql.SQL("id < {}").format(kept)
                clients[label] = tables.client(db, table.top(where=where))
                hidden = tables.client(db, table.top(where=sql.SQL("id + 0 < {}").format(kept)))
                truth.check_same(*(run(c, queries[:2]).answers for c in (clients[label], hidden)))
            times = medians(clients, queries)
        columns[name] = {
            label: f"{milliseconds(seconds)}, {seconds / times['no filter']:.2f}×"
            for label, seconds in times.items()
        }
    report.section(
        "Filter columns",
        f"""Top {K} of {rig.graphs:,} graphs, with a range on a filter column that keeps so much of
        the table, and its time over that with no filter. A time is the median over {rig.queries}
        queries of the best of {ROUNDS}, taken in turn.""",
    )
    report.table(columns)


def run_shapes(rig: Rig) -> None:
    count, rows = min(QUERIES, rig.queries), rig.graphs // WIDE_SHARE
    report.section(
        "Partitions and widths",
        f"""Top {K} of {rig.graphs:,} graphs of `edit` in hash partitions, and of {rows:,} molecules
        under three untrained layers of each width, or of {WIDEST_LAYER} and then a random
        projection. A time is the median over {count} queries of the best of {ROUNDS}, taken in
        turn, and a ratio is to the first in its table.""",
    )
    for measure in (partitioned, widened):
        with rig.database() as db:
            times = measure(rig, db, count)
        first = next(iter(times.values()))
        report.rows(
            {n: {"time": milliseconds(t), "ratio": f"{t / first:.1f}×"} for n, t in times.items()}
        )


def partitioned(rig: Rig, db: Connection, count: int) -> dict[str, float]:
    whole = Table("whole", workloads.make("edit", rig.graphs, count, rig.query_seed))
    whole.load(db)
    whole.build(db)
    clients = {"one table": tables.client(db, whole.top())}
    exact = run(clients["one table"], whole.workload.queries).answers
    for parts in PARTITIONS:
        table = replace(whole, name=f"in_{parts}")
        create = sql.SQL("CREATE TABLE {} (LIKE whole) PARTITION BY HASH (id)")
        db.execute(create.format(table.identifier))
        for part in range(parts):
            create = sql.SQL("""CREATE TABLE {} PARTITION OF {}
                                FOR VALUES WITH (MODULUS {}, REMAINDER {})""")
            name = sql.Identifier(f"{table.name}_{part}")
            db.execute(create.format(name, table.identifier, parts, part))
        db.execute(sql.SQL("INSERT INTO {0} TABLE whole; ANALYZE {0}").format(table.identifier))
        table.build(db)
        client = clients[f"{parts} partitions"] = tables.client(db, table.top())
        truth.check_same(exact, run(client, whole.workload.queries).answers)
    return medians(clients, whole.workload.queries)


def widened(rig: Rig, db: Connection, count: int) -> dict[str, float]:
    corpus = workloads.moses("train", rig.graphs // WIDE_SHARE, seed=0)
    asked = workloads.moses("test", count, rig.query_seed + 1)
    graphs = list(map(hard.molecule, asked + corpus))
    searches = {}
    for width in WIDTHS:
        matrices = hard.node_matrices(graphs, min(width, WIDEST_LAYER), layers=3)
        if width > WIDEST_LAYER:
            rng = np.random.default_rng(0)
            widen = rng.standard_normal((WIDEST_LAYER, width), "f4") / np.float32(WIDEST_LAYER**0.5)
            matrices = [matrix @ widen for matrix in matrices]
        table = Table(f"of_{width}", workloads.Workload("wide", matrices[count:], matrices[:count]))
        table.load(db)
        table.build(db)
        truth.check_rows(table.workload, table.search(db).answers)
        searches[f"width {width:,}"] = tables.client(db, table.top()), table.workload.queries

    def by_number(client: Client, queries: list[np.ndarray]) -> Client:
        return lambda number: client(queries[number])

    clients = {name: by_number(*search) for name, search in searches.items()}
    return medians(clients, [np.array(number) for number in range(count)])
