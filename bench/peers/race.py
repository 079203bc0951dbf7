"""graphhash beside the other ways to search, each at its best."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.testing import assert_array_less, assert_equal
from psycopg import sql

from bench import candidates, report, scipy_loop, sweep, tables, timing, truth
from bench.peers import compiled, pgvector, plot, votes
from bench.rig import Rig, prewarm
from bench.sweep import GOAL, Method, Point, Setting, Sweep
from bench.tables import K, Shared, Table
from harness import Connection
from harness.progress import announce

ROUNDS = 5
APPROXIMATE = "graphhash, approximate"
EXACT, SCAN, HNSW, FAISS = "graphhash, exact", "compiled scan", "pgvector HNSW", "FAISS votes"
FOURIER = "Fourier hash"


def run(rig: Rig) -> None:
    with (
        pgvector.server(rig) as cluster,
        cluster.connect() as peer,
        cluster.connect() as second_peer,
        rig.connect() as db,
        rig.connect() as second_db,
    ):
        introduce(rig, pgvector.version(peer))
        ratios, panels = {}, {}
        for name in rig.workloads:
            race = Race(tables.shared(rig, name))
            ratios[name] = race.run([db, second_db], [peer, second_peer])
            panels[name] = race.points
            report.subsection(name)
            report.rows(race.rows)
    report.subsection("Ratios")
    report.table(ratios)
    plot.draw(panels, rig.plot)
    print(f"![Recall against time]({rig.plot})\n", flush=True)


def introduce(rig: Rig, version: str) -> None:
    report.section(
        "Peers",
        f"""Top {K} of {rig.graphs:,} graphs, for {rig.queries} queries. Recall counts ties, and is
        against graphhash's exact answers, which the compiled scan confirmed. Each method is swept
        on these same queries, and shown at its quickest setting with recall {GOAL}, or else at its
        highest recall. A sweep ends once it is slower than the compiled scan. The machine's speed
        drifts, so all but the Fourier hash are then timed in turn at those settings, {ROUNDS} times
        over, and the middle round of each is shown.

        The peers rerank in the client, in C (`{" ".join(compiled.FLAGS)}`), from matrices that are
        already in its memory. The rerank has every core, and drops a pair once a lower bound rules
        it out. The compiled scan is that rerank of every graph. FAISS runs in the client too: an
        IVF index of all nodes under L2, whose neighbours vote for graphs. HNSW is {version}, on
        summed rows, with an iterative scan in a prepared statement. Its build has parallel workers
        and maintenance_work_mem = {pgvector.TUNING["maintenance_work_mem"]}. The SciPy loop is the
        time for one pair, times the number of graphs.""",
    )


class Race:
    """All methods on one workload."""

    def __init__(self, shared: Shared) -> None:
        self.shared, self.workload = shared, shared.table.workload
        self.points: dict[str, list[Point]] = {}
        self.best: dict[str, Point] = {}
        self.rows: dict[str, report.Column] = {}

    def run(self, ours: Sequence[Connection], theirs: Sequence[Connection]) -> report.Column:
        prewarm(ours[0], self.shared.table.name)
        graphhash = candidates.Graphhash(ours, self.shared.table)
        corpus = compiled.Corpus(self.workload)
        self.enter_exact(EXACT, graphhash, candidates.EXACT)
        self.enter_exact(SCAN, scan := compiled.Scan(corpus), {})
        self.enter(APPROXIMATE, graphhash)
        self.enter_fourier(ours)
        hnsw = pgvector.Pooled(theirs, corpus)
        self.enter(HNSW, hnsw)
        self.enter(FAISS, faiss := votes.Votes(corpus))
        self.final({EXACT: graphhash, SCAN: scan, APPROXIMATE: graphhash, HNSW: hnsw, FAISS: faiss})
        loop = f"{scipy_loop.estimate(self.workload) * 1000:,.0f} ms"
        self.rows["SciPy loop"] = {"recall": f"{1:.3f}", "one client": loop}
        return self.ratios(hnsw.build_seconds)

    def enter_exact(self, name: str, method: Method, setting: Setting) -> None:
        announce(f"Timing: {name} ({self.workload.name})")
        run = timing.run_warm(method.clients(setting, 1)[0], self.workload.queries)
        truth.check_rows(self.workload, run.answers)
        recall = truth.recall(run.answers, self.shared.exact)
        # Nothing may find a nearer row. The scan, in float32, can miss one that nearly ties.
        assert_equal(truth.recall(self.shared.exact, run.answers), 1)
        assert_array_less(1 - recall, 0.01 if name == SCAN else 1e-9)
        point = Point(setting, recall, run)
        self.record(name, method, [point], point)

    def enter(self, name: str, method: Method) -> None:
        announce(f"Sweeping: {name} ({self.workload.name})")
        patience = self.points[SCAN][0].seconds
        points = Sweep(self.workload, self.shared.exact, patience).points(method)
        self.record(name, method, points, sweep.best(points))

    def enter_fourier(self, connections: Sequence[Connection]) -> None:
        """On a copy of the table, where the planner has no other index to choose."""
        db, table = connections[0], Table("fourier", self.workload)
        table.load(db)
        table.build(db, sql.SQL("hash = 'fourier'"))
        prewarm(db, table.name)
        self.enter(FOURIER, candidates.Graphhash(connections, table))
        db.execute(sql.SQL("DROP TABLE {}").format(table.identifier))

    def final(self, methods: dict[str, Method]) -> None:
        announce(f"Timing all in turn ({self.workload.name})")
        runs: dict[str, list[timing.Run]] = {name: [] for name in methods}
        for _ in range(ROUNDS):
            for name, method in methods.items():
                [client] = method.clients(self.best[name].setting, 1)
                runs[name].append(timing.run(client, self.workload.queries))
        for name, method in methods.items():
            first = self.best[name]
            best = replace(first, run=sorted(runs[name], key=lambda run: run.median)[ROUNDS // 2])
            points = [best if point is first else point for point in self.points[name]]
            self.record(name, method, points, best)

    def record(self, name: str, method: Method, points: list[Point], best: Point) -> None:
        together = timing.run_together(method.clients(best.setting, 2), self.workload.queries)
        self.points[name], self.best[name] = points, best
        self.rows[name] = {
            "recall": f"{best.recall:.3f}",
            "one client": report.spread(best.run.seconds),
            "two clients": report.spread(together),
            "setting": best.label,
            "settings tried": len(points),
        }

    def ratios(self, hnsw_seconds: float) -> report.Column:
        best = self.best
        qualified = [name for name in (HNSW, FAISS, SCAN) if best[name].recall >= GOAL]
        fastest = min(qualified, key=lambda name: best[name].seconds)
        speedup, build = best[fastest].seconds / best[EXACT].seconds, self.shared.build_seconds
        return {
            f"fastest peer at recall {GOAL}": fastest,
            "exact search against it": report.ratio(speedup),
            "build, graphhash": f"{build:.1f} s",
            "build, HNSW": f"{hnsw_seconds:.1f} s",
            "build against HNSW's": report.ratio(hnsw_seconds / build),
        }
