"""How fast `graph_embed` is, and how well its distances follow the true ones."""

import subprocess
import sys
import time
from random import Random

import torch
from psycopg import sql

from bench import report, workloads
from bench.rig import Rig
from graphhash._plain import Graph
from graphhash._train.pieces import pieces
from graphhash.torch import GraphModel
from harness import Connection
from harness.queries import SEQUENTIAL, settings, timed

FRAGMENT_NODES = (8, 16)
MOST_PAIRS = 50_000  # which is the command's default
TORCH_BATCH = 256
AT_ZERO = """
    SELECT sum(found), sum(hits), sum((SELECT count(*) FROM embedded WHERE g @> q.g))
    FROM embedded_queries AS q, LATERAL (
        SELECT count(*) AS found, count(*) FILTER (WHERE g @> q.g) AS hits FROM embedded
        WHERE embedding <@ graph_ball(q.embedding, 0, insert_cost => 0)) AS ball"""


def command(db: Connection, *arguments: str) -> list[str]:
    line = [sys.executable, "-m", "graphhash", *arguments, f"--dsn={db.info.dsn}"]
    return subprocess.check_output(line, text=True).splitlines()


def store(db: Connection, table: str, graphs: list[str]) -> None:
    db.execute(f"DROP TABLE IF EXISTS {table}")
    db.execute(f"CREATE TABLE {table} AS SELECT unnest(%s::text[])::labelgraph AS g", [graphs])


def train(db: Connection, task: str, pairs: int) -> dict[str, str]:
    """Installs a model under the task's name."""
    start = time.monotonic()
    command(
        db, "train", "--table=graphs", f"--task={task}", f"--install={task}", f"--pairs={pairs}"
    )
    return {"Training": f"{time.monotonic() - start:.0f} s"}


def embed(db: Connection, call: str) -> None:
    for source, table in ("graphs", "embedded"), ("queries", "embedded_queries"):
        db.execute(f"""DROP TABLE IF EXISTS {table};
            CREATE TABLE {table} AS SELECT g, {call}::nodematrix(32) AS embedding FROM {source};
            CREATE INDEX ON {table} USING graphhash (g);
            CREATE INDEX ON {table} USING graphhash (embedding); ANALYZE {table}""")


def accuracy(db: Connection, call: str) -> dict[str, str]:
    embed(db, call)
    flags = "--table=embedded", "--queries-from=embedded_queries", "--queries=1000"
    lines = [line.partition(":") for line in command(db, "evaluate", *flags)]
    return {name: value.strip() for name, _, value in lines[:3]}


def nearest(db: Connection, name: str, graphs: list[str], queries: list[str], pairs: int) -> None:
    db.execute("DROP FUNCTION IF EXISTS edit")
    store(db, "graphs", graphs)
    store(db, "queries", queries)
    report.subsection(f"{name}, {len(graphs):,} graphs")
    built_in = {"Training": "none"} | accuracy(db, "graph_embed(g)")
    trained = train(db, "edit", pairs) | accuracy(db, "graph_embed(g, edit())")
    report.table({"built-in": built_in, "trained": trained})


def containment(db: Connection, pairs: int, rng: Random) -> None:
    graphs = [Graph.of(text) for (text,) in db.execute("SELECT g::text FROM queries")]
    fragments = [pieces(g, rng.randint(*FRAGMENT_NODES), 1, rng)[0].text() for g in graphs * 5]
    store(db, "queries", fragments)
    column = train(db, "subgraph", pairs)
    embed(db, "graph_embed(g, subgraph())")
    [(found, hits, true)] = db.execute(AT_ZERO)
    if hits != true:
        raise AssertionError(f"only {hits} of {true} true hits are at distance 0")
    column["Fragments"] = f"{len(fragments):,}"
    column["True hits, all at distance 0"] = f"{true:,}"
    column["Their share of the rows at 0"] = f"{hits / max(found, 1):.3f}"
    report.subsection("Containment in MOSES")
    report.table({"trained": column})


def speed(db: Connection) -> None:
    [(count, file)] = db.execute("SELECT count(*), edit()::bytea FROM graphs")
    rates = {}
    with settings(db, SEQUENTIAL | {"max_parallel_workers_per_gather": "0", "jit": "off"}):
        for name, call in ("built-in", "graph_embed(g)"), ("trained", "graph_embed(g, edit())"):
            statement = sql.SQL(f"SELECT count({call}) FROM graphs")
            rates[name] = count / min(timed(db, statement)[1] for _ in range(3))
    model, threads, times = GraphModel.from_bytes(file).train(), torch.get_num_threads(), []
    batch = model.prepare(
        g for (g,) in db.execute(f"SELECT g::text FROM graphs LIMIT {TORCH_BATCH}")
    )
    torch.set_num_threads(1)
    with torch.inference_mode():
        for _ in range(20):
            start = time.perf_counter()
            model.rows(batch)
            times.append(time.perf_counter() - start)
    torch.set_num_threads(threads)
    rates["trained, in PyTorch"] = peer = len(batch) / min(times)
    report.subsection("Speed on one core")
    report.table(
        {
            name: {"Molecules a second": f"{rate:,.0f}", "Against PyTorch": f"{rate / peer:.1f}×"}
            for name, rate in rates.items()
        }
    )


def run(rig: Rig) -> None:
    pairs = max(1000, min(rig.graphs // 2, MOST_PAIRS))
    report.section(
        "Embeddings",
        f"""Models are from `graphhash train` with {pairs:,} pairs, and accuracy is from `graphhash
        evaluate`, which counts ties. No query is among the graphs that were trained on: those of
        MOSES are from its test split, and those of another corpus are its last fifth. Fragments are
        connected, of {FRAGMENT_NODES[0]} to {FRAGMENT_NODES[1]} atoms. Speed is that of a scan of
        the table. PyTorch is given {TORCH_BATCH} graphs whose paths and cycles are already counted,
        and computes in float32.""",
    )
    with rig.database() as db:
        queries = workloads.moses("test", 4 * rig.queries, rig.query_seed + 1)
        nearest(db, "MOSES", workloads.moses("train", rig.graphs, seed=0), queries, pairs)
        speed(db)
        containment(db, pairs, Random(rig.query_seed))
        for path in rig.corpora:
            graphs = path.read_text().splitlines()
            cut = len(graphs) * 4 // 5
            nearest(db, path.stem, graphs[:cut], graphs[cut:], pairs)
