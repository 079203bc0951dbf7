"""Search by true edit distance, beside AStar-BMao."""

import math
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

import psycopg
from psycopg import sql

from bench import report, structures, workloads
from bench.molecules import DATA
from bench.peers.astar import AStar
from bench.rig import Rig
from harness import Connection
from harness.progress import progress
from harness.queries import settings, timed

NEAREST = sql.SQL("SELECT id, g <-> %s::labelgraph FROM molecules ORDER BY 2 LIMIT 10")
WITHIN = sql.SQL("SELECT id FROM molecules WHERE g <@ ged_ball(%s, %s)")
RADIUS = 3
CANDIDATES = (10, 20, 50)
# For the corpora that the user gives: how many graphs are held out as queries, and their seconds.
HELD_OUT = 10
TIME_LIMIT = 3

Truth = dict[int, float]


def true_neighbours() -> dict[str, Truth]:
    lines = [line.split("\t") for line in (DATA / "ged-top10.tsv").read_text().splitlines()[1:]]
    pairs = {query: [pair.split("=") for pair in found.split()] for query, _, found in lines}
    return {query: {int(row): float(d) for row, d in found} for query, found in pairs.items()}


@contextmanager
def peer(rig: Rig, db: Connection) -> Iterator[AStar | None]:
    with tempfile.TemporaryDirectory() as folder:
        graphs = (text for (text,) in db.execute("SELECT g::text FROM molecules"))
        yield AStar(rig.astar, Path(folder), graphs) if rig.astar else None


def peer_seconds(db: Connection, astar: AStar, query: str, radius: float, limit: float) -> float:
    """Infinite past the limit. Its count of hits is checked against ours."""
    [(graph,)] = db.execute("SELECT %s::labelgraph::text", [query])
    if not (found := astar.search(graph, radius, limit)):
        return math.inf
    if (hits := db.execute(WITHIN, [query, radius]).rowcount) != found[0]:
        raise AssertionError(f"{query} has {hits} within {radius}, but {found[0]} by AStar-BMao")
    return found[1]


def search(
    db: Connection, statement: sql.SQL, parameters: Sequence[object], **options: object
) -> tuple[list[tuple[int, ...]], float]:
    """The rows and the lesser of two times, which is infinite past `statement_timeout`."""
    try:
        with settings(db, {name.replace("__", "."): str(v) for name, v in options.items()}):
            (rows, first), (_, second) = (timed(db, statement, parameters) for _ in range(2))
    except psycopg.errors.QueryCanceled:
        return [], math.inf
    return rows, min(first, second)


def line(ours: Sequence[float], theirs: Sequence[float]) -> dict[str, str]:
    def show(seconds: float) -> str:
        return f"{1000 * seconds:,.1f} ms" if seconds < math.inf else "past the limit"

    cells = {"median": show(median(ours)), "slowest": show(max(ours))}
    if theirs:
        ratios = [pick(theirs) / pick(ours) for pick in (median, max)]
        cells["AStar-BMao"] = f"{show(median(theirs))}, {show(max(theirs))}"
        cells["ratios"] = ", ".join(f"{r:.1f}×" if 0 < r < math.inf else "none" for r in ratios)
    return cells


def moses(rig: Rig, db: Connection) -> None:
    truths = true_neighbours()
    structures.load(db, structures.OURS, workloads.moses("train", 100_000, seed=0))
    passes, balls = [], []
    with peer(rig, db) as astar:
        for query, truth in progress(list(truths.items()) if astar else [], "AStar-BMao"):
            assert astar
            passes.append(peer_seconds(db, astar, query, max(truth.values()), 600))
            balls.append(peer_seconds(db, astar, query, RADIUS, 600))
    lines = {}
    for name, threads in (("Exact top 10", 0), ("The same, on one thread", 1)):
        runs = [search(db, NEAREST, [query], graphhash__threads=threads) for query in truths]
        for (query, truth), (rows, _) in zip(truths.items(), runs, strict=True):
            is_right = [distance for _, distance in rows] == sorted(truth.values())[:10]
            if not is_right or not set(rows) <= truth.items():
                raise AssertionError(f"{query} has the neighbours {rows}, and not {truth}")
        lines[name] = line([seconds for _, seconds in runs], passes)
    within = [search(db, WITHIN, [query, RADIUS])[1] for query in truths]
    lines[f"All within {RADIUS}"] = line(within, balls)
    for count in CANDIDATES:
        runs = [search(db, NEAREST, [query], graphhash__candidates=count) for query in truths]
        found = zip(truths.values(), runs, strict=True)
        recall = mean(len(set(rows) & truth.items()) / 10 for truth, (rows, _) in found)
        lines[f"{count} candidates, recall {recall:.3f}"] = line([s for _, s in runs], passes)
    report.subsection("MOSES, 100,000 molecules")
    report.rows(lines)


def own_corpus(rig: Rig, db: Connection, path: Path) -> None:
    graphs = path.read_text().splitlines()
    random.Random(rig.query_seed).shuffle(graphs)
    queries, limit = graphs[:HELD_OUT], {"statement_timeout": f"{TIME_LIMIT}s"}
    structures.load(db, structures.OURS, graphs[HELD_OUT:])
    exact = [search(db, NEAREST, [query], **limit) for query in queries]
    near = [search(db, NEAREST, [q], graphhash__candidates=20, **limit)[1] for q in queries]
    within = [search(db, WITHIN, [query, RADIUS], **limit)[1] for query in queries]
    ended = [(q, rows[-1][1], s) for q, (rows, s) in zip(queries, exact, strict=True) if rows]
    passes, balls = [], []
    with peer(rig, db) as astar:
        if astar:
            passes = [peer_seconds(db, astar, q, tenth, 2 * TIME_LIMIT) for q, tenth, _ in ended]
            balls = [peer_seconds(db, astar, query, RADIUS, 2 * TIME_LIMIT) for query in queries]
    lines = {f"All within {RADIUS}": line(within, balls)}
    lines["Exact top 10"] = line([seconds for _, seconds in exact], [])
    if ended:
        lines[f"The {len(ended)} that ended"] = line([seconds for *_, seconds in ended], passes)
    lines[f"20 candidates: {sum(s < math.inf for s in near)} ended"] = line(near, [])
    report.subsection(f"{path.stem}, {len(graphs) - HELD_OUT:,} graphs")
    report.rows(lines)
    print(f"Tenth distances found: {sorted(tenth for _, tenth, _ in ended)}.\n")


def run(rig: Rig) -> None:
    report.section(
        "Edit distance",
        f"""Searches at unit costs. AStar-BMao has no top 10, so it makes one pass at the tenth
        distance, and its loading is left out. Its two times and the ratios are of the medians and
        of the slowest. Of another corpus, {HELD_OUT} graphs are held out as queries. Each then has
        {TIME_LIMIT} s, or twice that for AStar-BMao with its loading.""",
    )
    with rig.database() as db:
        moses(rig, db)
        for path in rig.corpora:
            own_corpus(rig, db, path)
