"""Labelled graphs as JSON, tables of them, and brute force to compare with."""

import json
import lzma
import random
from itertools import permutations

from indexed import SEQUENTIAL, uses_index

from bench.molecules import DATA
from harness.queries import settings

SCANS = {
    "plain": {"enable_seqscan": "off", "enable_bitmapscan": "off", "jit": "off"},
    "bitmap": {"enable_seqscan": "off", "enable_indexscan": "off", "jit": "off"},
}


def molecules(count):
    with lzma.open(DATA / "moses-50000.smi.xz", "rt") as file:
        return file.read().split()[:count]


def graph(nodes, edges=(), directed=False):
    return json.dumps({"nodes": nodes, "edges": list(edges), "directed": directed})


def path(count):
    return graph(count, zip(range(count), range(1, count), strict=False))


def cycle(count):
    return graph(count, [(n, (n + 1) % count) for n in range(count)])


def clique(count):
    return graph(count, [(a, b) for a in range(count) for b in range(a)])


def random_graph(rng, most_nodes=6, directed=None):
    """With loops, and of any density."""
    count, density = rng.randint(0, most_nodes), rng.choice([0.1, 0.3, 0.6])
    directed = rng.random() < 0.3 if directed is None else directed
    pairs = [(a, b) for a in range(count) for b in range(0 if directed else a, count)]
    edges = [(*pair, rng.choice("xxy")) for pair in pairs if rng.random() < density]
    return graph(rng.choices("aab", k=count), edges, directed)


def random_graphs(count, seed, **shape):
    rng = random.Random(seed)
    return [random_graph(rng, **shape) for _ in range(count)]


def unpack(text):
    """The labels of the nodes, those of the edges by their ends, and the direction."""
    value = json.loads(text)
    edges = {(a, b): label for a, b, label in value["edges"]}
    directed = value.get("directed", False)
    both_ways = edges | {(b, a): label for (a, b), label in edges.items()}
    return value["nodes"], edges if directed else both_ways, directed


def all_matches(text, query, induced=False):
    """By trying every map. Nodes count from 1."""
    (nodes, edges, directed), (wanted, wanted_edges, query_directed) = unpack(text), unpack(query)
    every_pair = [(a, b) for a in range(len(wanted)) for b in range(len(wanted))]
    pairs = every_pair if induced else wanted_edges
    return [
        [node + 1 for node in image]
        for image in permutations(range(len(nodes)), len(wanted))
        if directed == query_directed
        and [nodes[node] for node in image] == wanted
        and all(edges.get((image[a], image[b])) == wanted_edges.get((a, b)) for a, b in pairs)
    ]


def edit_distance(text, query, insert=1, delete=1, relabel=1):
    """By trying every map."""
    (nodes, edges, directed), (old_nodes, old_edges, was_directed) = unpack(text), unpack(query)

    def cost(images):
        kept = [(old, nodes[n]) for old, n in zip(old_nodes, images, strict=True) if n is not None]
        total = sum(relabel * (old != new) - insert - delete for old, new in kept)
        for (a, b), old in old_edges.items():
            new = edges.get((images[a], images[b]))
            if new is not None and (directed or a <= b):
                total += min(relabel * (old != new) - insert - delete, 0)
        return total

    def size(nodes, edges):
        return len(nodes) + sum(directed or a <= b for a, b in edges)

    if directed != was_directed:
        return float("inf")
    maps = set(permutations([*range(len(nodes)), *[None] * len(old_nodes)], len(old_nodes)))
    return insert * size(nodes, edges) + delete * size(old_nodes, old_edges) + min(map(cost, maps))


def create_table(db, graphs, table="t"):
    columns = "id bigint PRIMARY KEY, g labelgraph"
    db.execute(f"CREATE TABLE {table} ({columns}) WITH (autovacuum_enabled = off)")
    insert(db, graphs, table=table)


def insert(db, graphs, first=0, table="t"):
    with db.cursor().copy(f"COPY {table} (id, g) FROM STDIN") as copy:
        for row in enumerate(graphs, first):
            copy.write_row(row)


def create_indexed(db, graphs, table="t"):
    create_table(db, graphs, table)
    db.execute(f"CREATE INDEX {table}_index ON {table} USING graphhash (g)")
    db.execute(f"ANALYZE {table}")


def check_condition(db, condition, *parameters, table="t"):
    """Fail unless both kinds of index scan answer as a sequential scan does. Returns the ids."""
    statement = f"SELECT id FROM {table} WHERE {condition}"
    with settings(db, SEQUENTIAL):
        assert not uses_index(db, statement, parameters)
        expected = sorted(db.execute(statement, parameters, prepare=False))
    for scan in SCANS.values():
        with settings(db, scan):
            assert uses_index(db, statement, parameters)
            assert sorted(db.execute(statement, parameters, prepare=False)) == expected
    return [number for (number,) in expected]


def sparse(rng, count, directed):
    ends = {tuple(rng.choices(range(count), k=2)) for _ in range(count * 5 // 4)}
    edges = [(a, b, "xy"[(a + b) % 2]) for a, b in sorted(ends)]
    return graph(rng.choices("ab", k=count), edges, directed)


def assorted():
    """Of every density, and on both sides of the sizes at which the counting changes."""
    rng = random.Random(1)
    small = [g for g in random_graphs(40, 1, most_nodes=9) if unpack(g)[0]]
    large = [sparse(rng, n, directed) for n in (64, 65, 90) for directed in (False, True)]
    stars = [graph(["a"] * n, [(0, v, "x") for v in range(1, n)]) for n in (64, 65, 66)]
    both_ways = [(a, b, "x") for a in range(4) for b in range(4)]
    rings = [graph([""] * n, [(v, (v + 1) % n, "") for v in range(n)]) for n in (3, 8, 9, 10)]
    return [*small, *large, *stars, *rings, graph(["b"] * 70, both_ways, directed=True)]
