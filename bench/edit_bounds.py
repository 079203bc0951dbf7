"""How near `ged_bounds` comes on large graphs."""

import json
import random
from statistics import mean

from psycopg import sql

from bench import report
from bench.rig import Rig
from harness.queries import timed

BOUNDS = sql.SQL("SELECT * FROM ged_bounds(%s, %s)")
PAIRS = 10


def pair(rng: random.Random, nodes: int, labels: int, edits: int) -> list[str]:
    """A tree with some short rings, and a renumbered copy with edges deleted and inserted."""
    names = [str(rng.randrange(labels)) for _ in range(nodes)]
    edges = {(rng.randrange(max(node - 6, 0), node), node) for node in range(1, nodes)}
    edges |= {(a, a + rng.randint(1, 4)) for a in rng.sample(range(nodes - 4), nodes // 5)}
    edited = set(rng.sample(sorted(edges), len(edges) - edits // 2))
    while len(edited ^ edges) < edits:
        a, b = sorted(rng.sample(range(nodes), 2))
        edited |= {(a, b)} - edges
    order = rng.sample(range(nodes), nodes)
    moved = [(order[a], order[b]) for a, b in sorted(edited)]
    renamed = [name for _, name in sorted(zip(order, names, strict=True))]
    return [
        json.dumps({"nodes": n, "edges": e}) for n, e in [(names, sorted(edges)), (renamed, moved)]
    ]


def run(rig: Rig) -> None:
    report.section(
        "Bounds on edit distance",
        f"""The mean bounds and time of `ged_bounds` at its default effort, for {PAIRS} pairs. One
        of a pair is a random tree with a ring for every five nodes. The other is a renumbered copy
        with so many random edits of edges, which the distance is at most.""",
    )
    rng, lines = random.Random(rig.query_seed), {}
    with rig.database() as db:
        for nodes in (50, 200, 1000):
            for edits in (4, nodes // 5):
                cells = {}
                for name, labels in (("five labels", 5), ("no labels", 1)):
                    runs = [
                        timed(db, BOUNDS, pair(rng, nodes, labels, edits)) for _ in range(PAIRS)
                    ]
                    lowers, uppers = zip(*(rows[0] for rows, _ in runs), strict=True)
                    if max(lowers) > edits:
                        raise AssertionError(f"a lower bound of {max(lowers)} for {edits} edits")
                    time = 1000 * mean(seconds for _, seconds in runs)
                    cells[name] = f"{mean(lowers):.1f} to {mean(uppers):.1f}, {time:.0f} ms"
                lines[f"{nodes:,} nodes, {edits} edits"] = cells
    report.rows(lines)
