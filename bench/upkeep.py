"""An index that nobody looks after: grown from empty, and put through deletes and reloads."""

import time
from dataclasses import replace

import numpy as np
from numpy.testing import assert_equal
from psycopg import sql

import graphhash
from bench import report, tables, truth
from bench.rig import Rig
from bench.tables import K, Table
from harness import Connection
from harness.progress import announce, progress

ROUNDS = 10
CHURN_SHARE = 5  # rows in the corpus for each one in the table that is churned


def run(rig: Rig) -> None:
    columns, rows = {}, max(rig.graphs // CHURN_SHARE, 2)
    for name in rig.workloads:
        built = tables.shared(rig, name).table
        small = replace(built.workload, corpus=built.workload.corpus[:rows])
        with rig.database() as db:
            columns[name] = {**grow(rig, db, built), **churn(db, Table("churned", small))}
    report.section(
        "Upkeep",
        f"""An index created on an empty table and filled by COPY with {rig.graphs:,} graphs, beside
        one built afterwards: top {K} for {rig.queries} queries, with the same distances. Then
        {ROUNDS} rounds on a table of {rows:,} graphs, each of which deletes a random half of the
        rows, vacuums, and loads them again. `graphhash_check` passed on both indexes.""",
    )
    report.table(columns)


def grow(rig: Rig, db: Connection, built: Table) -> report.Column:
    table = Table("grown", built.workload)
    table.workload.create_empty_table(db, table.name)
    table.build(db)
    announce(f"Growing ({built.name})")
    start = time.perf_counter()
    graphhash.load(db, table.name, table.workload.corpus)
    seconds = time.perf_counter() - start
    db.execute(sql.SQL("VACUUM ANALYZE {}").format(table.identifier))
    check(db, table)

    grown = table.search(db)
    with rig.connect() as shared:
        baseline, (_, built_size) = built.search(shared), built.sizes(shared)
    truth.check_same(baseline.answers, grown.answers)
    return {
        "search, built afterwards": report.spread(baseline.seconds),
        "search, grown from empty": report.spread(grown.seconds),
        "grown against built": report.ratio(grown.median / baseline.median),
        "size, built afterwards": report.megabytes(built_size),
        "size, grown from empty": report.megabytes(table.sizes(db)[1]),
        "time of the COPY": f"{seconds:.1f} s",
    }


def churn(db: Connection, table: Table) -> report.Column:
    table.load(db)
    table.build(db)
    corpus, rng = table.workload.corpus, np.random.default_rng(0)
    live = dict(enumerate(corpus))
    sizes = [table.sizes(db)[1]]
    for _ in progress(range(ROUNDS), f"Deleting and reloading ({table.workload.name})"):
        first_id, ids = max(live) + 1, rng.choice(list(live), len(live) // 2, False).tolist()
        db.execute(sql.SQL("DELETE FROM {} WHERE id = ANY (%s)").format(table.identifier), [ids])
        db.execute(sql.SQL("VACUUM {}").format(table.identifier))
        deleted = [live.pop(number) for number in ids]
        graphhash.load(db, table.name, deleted, first_id=first_id)
        live.update(enumerate(deleted, first_id))
        sizes.append(table.sizes(db)[1])
    check(db, table)
    shown = [0, 1, ROUNDS // 2, ROUNDS]
    return {
        f"size after rounds {', '.join(map(str, shown))}": (
            ", ".join(f"{sizes[i] / 2**20:.1f}" for i in shown) + " MB"
        ),
        "last round against the first": report.ratio(sizes[-1] / sizes[1]),
    }


def check(db: Connection, table: Table) -> None:
    [(entries,)] = db.execute("SELECT graphhash_check(%s)", [table.index.as_string()])
    assert_equal(entries, len(table.workload.corpus))
