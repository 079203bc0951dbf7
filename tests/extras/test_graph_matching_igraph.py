"""Containment, isomorphism and fingerprints of directed graphs too large for brute force."""

import random
from collections import defaultdict

import igraph
import pytest
from graphs import check_condition, create_indexed, graph, unpack


def random_digraph(rng):
    """Without loops, which igraph's VF2 refuses. Some have no labels, and so more symmetry."""
    count, degree = rng.randint(8, 24), rng.choice([1, 2, 3])
    node_labels, edge_labels = rng.choice([("a", "x"), ("aab", "x"), ("aab", "xxy")])
    pairs = [(a, b) for a in range(count) for b in range(count) if a != b]
    edges = [(*pair, rng.choice(edge_labels)) for pair in rng.sample(pairs, degree * count)]
    return graph(rng.choices(node_labels, k=count), edges, directed=True)


def regular_digraph(rng):
    """Two edges enter and leave each node, so that colour refinement tells no nodes apart."""
    steps = rng.sample(range(1, 12), 2)
    edges = [(node, (node + step) % 12, "x") for node in range(12) for step in steps]
    return graph(["a"] * 12, edges, directed=True)


def part(text, kept):
    """The subgraph on these nodes, in this order."""
    nodes, edges, _ = unpack(text)
    among = [(kept.index(a), kept.index(b), x) for (a, b), x in edges.items() if {a, b} <= {*kept}]
    return graph([nodes[node] for node in kept], among, directed=True)


def shuffled(rng, text):
    count = len(unpack(text)[0])
    return part(text, rng.sample(range(count), count))


def cut(rng, text):
    """A connected part of up to 7 nodes."""
    edges = unpack(text)[1]
    kept = list(rng.choice(list(edges)))
    for _ in range(rng.randint(1, 5)):
        beside = [b if a in kept else a for a, b in edges if (a in kept) != (b in kept)]
        kept += rng.sample(beside, min(len(beside), 1))
    return part(text, kept)


def to_igraph(text):
    nodes, edges, _ = unpack(text)
    result = igraph.Graph(len(nodes), list(edges), directed=True)
    result.vs["color"], result.es["color"] = list(map(ord, nodes)), list(map(ord, edges.values()))
    return result


def vf2(method, a, b):
    return method(a, b, a.vs["color"], b.vs["color"], a.es["color"], b.es["color"])


RNG = random.Random(0)
ORIGINALS = [make(RNG) for make in [random_digraph] * 150 + [regular_digraph] * 50]
GRAPHS = ORIGINALS + [shuffled(RNG, text) for text in ORIGINALS]
QUERIES = [cut(RNG, text) for text in ORIGINALS[::5]]
IGRAPHS = list(map(to_igraph, GRAPHS))


@pytest.fixture(autouse=True)
def table(db):
    create_indexed(db, GRAPHS)


def test_containment_and_its_matches_are_those_of_vf2(db):
    counts = "SELECT id, count(*) FROM t, subgraph_matches(g, %s, induced => %s) GROUP BY id"
    for text in QUERIES:
        query, every, induced = to_igraph(text), {}, {}
        for number, stored in enumerate(IGRAPHS):
            images = vf2(igraph.Graph.get_subisomorphisms_vf2, stored, query)
            sizes = [len(stored.es.select(_within=image)) for image in images]
            every[number], induced[number] = len(images), sizes.count(query.ecount())
        assert check_condition(db, "g @> %s", text) == [n for n in every if every[n]] != []
        for is_induced, expected in (False, every), (True, induced):
            found = dict(db.execute(counts, [text, is_induced]).fetchall())
            assert found == {number: count for number, count in expected.items() if count}


def test_isomorphism_and_fingerprints_give_the_classes_of_vf2(db):
    classes = defaultdict(list)
    for number, stored in enumerate(IGRAPHS):
        alike = (n for n in classes if vf2(igraph.Graph.isomorphic_vf2, IGRAPHS[n], stored))
        classes[next(alike, number)].append(number)
    assert 151 < len(classes) < 200  # some regular graphs are alike, and some are not

    groups = db.execute("SELECT array_agg(id ORDER BY id) FROM t GROUP BY graph_fingerprint(g)")
    assert sorted(ids for (ids,) in groups) == list(classes.values())
    for first, members in classes.items():
        assert check_condition(db, "g ~= %s", GRAPHS[first]) == members
