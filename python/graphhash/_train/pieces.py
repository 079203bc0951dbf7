"""Random parts of graphs, and random edits of them."""

from random import Random

from graphhash._plain import Graph


def pieces(graph: Graph, size: int, count: int, rng: Random) -> list[Graph]:
    """Each is grown to `size` nodes from a random one, along edges while there are any."""
    around, found = graph.neighbours(), []
    for _ in range(count):
        kept: dict[int, None] = {}
        frontier: list[int] = []
        while len(kept) < min(size, len(around)):
            if not frontier:
                frontier.append(rng.randrange(len(around)))
            if (node := frontier.pop(rng.randrange(len(frontier)))) not in kept:
                kept[node] = None
                frontier += around[node]
        found.append(graph.induced(list(kept)))
    return found


def edited(graph: Graph, donor: Graph, changes: int, rng: Random) -> tuple[Graph, int]:
    """A changed copy with new labels from `donor`, and a cost that its distance is at most."""
    nodes, edges, cost = list(graph.nodes), {(a, b): label for a, b, label in graph.edges}, 0
    edge_labels = [label for *_, label in donor.edges] or [""]
    for _ in range(changes):
        kind, node = rng.randrange(4), rng.randrange(len(nodes))
        if kind == 0:
            nodes[node] = rng.choice(donor.nodes)
        elif kind == 1 and edges:
            del edges[rng.choice(list(edges))]
        elif kind == 2 and edges:
            edges[rng.choice(list(edges))] = rng.choice(edge_labels)
        else:
            edges[node, len(nodes)] = rng.choice(edge_labels)
            nodes.append(rng.choice(donor.nodes))
            cost += 1
        cost += 1
    return Graph(nodes, [(a, b, label) for (a, b), label in edges.items()], graph.directed), cost
