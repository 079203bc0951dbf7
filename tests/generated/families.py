"""Random graphs of each type, and the ways to spell a search for them."""

import json

import graphs
import numpy as np


class Matrices:
    name = "nodematrix"
    relations = ()

    def __init__(self, rng):
        self.rng, self._numbers = rng, np.random.default_rng(rng.getrandbits(32))
        # On both sides of the widths at which signatures and covers change.
        self._width = rng.choice([1, 2, 3, 4, 4, 8, 16, 17, 33, 70, 340])
        self._nodes = rng.choice([1, 3, 3, 8, 14])
        self._centres = self._numbers.exponential(size=(8, self._nodes, self._width))
        self._style = rng.choice([self._tied, self._clustered, self._signed, self._of_any_size])
        self.type = f"nodematrix({self._width})"
        self.most_rows = 200_000 // (self._width * self._nodes)

    def options(self):
        hashes = ["'sorted'"] * 4 + ["'fourier'", "'fourier', form = 'plain', bits = 4"]
        return f"WITH (hash = {self.rng.choice(hashes)})"

    def graph(self):
        return json.dumps(self._style((self.rng.randint(1, self._nodes), self._width)).tolist())

    def costs(self):
        return self.rng.choice([(1, 1)] * 4 + [(0, 1)] * 2 + [(1, 0), (2, 2), (0.3, 7), (1e3, 1)])

    def function(self, graph, query, prices):
        return f"transport_distance({graph}, {query}, {prices})"

    def operators(self, graph, query, costs, prices):
        short = {
            (1, 1): [f"{graph} <-> {query}", f"{query} <-> {graph}"],
            (0, 1): [f"{graph} @-> {query}", f"{query} <-@ {graph}"],
        }
        return [*short.get(costs, []), f"{graph} <-> graph_query({query}, {prices})"]

    def ball(self, query, radius, prices):
        return f"graph_ball({query}, {radius}, {prices})"

    def _tied(self, shape):
        return self._numbers.integers(0, 3, shape)

    def _clustered(self, shape):
        centre = self._centres[self.rng.randrange(8), : shape[0]]
        return (centre * self._numbers.uniform(0.8, 1.2, shape)).round(3)

    def _signed(self, shape):
        return self._numbers.normal(size=shape).round(3)

    def _of_any_size(self, shape):
        return self._numbers.integers(-3, 9, shape) * 10.0 ** self.rng.choice([-42, -9, 0, 0, 30])


class LabelledGraphs:
    name = type = "labelgraph"
    most_rows = 1200
    relations = ("@>", "@>", "<@", "~=")

    def __init__(self, rng):
        self.rng = rng
        self._style = rng.choice([self._dense, self._tree, self._tree])
        self._nodes = rng.choice([3, 4, 6])
        self._directed = rng.choice([False, False, True, None])
        # More labels than the index counts apart.
        self._labels = rng.choice(["a", "aab", "CCCNOS", [f"é{n}" for n in range(40)]])

    def options(self):
        return ""

    def graph(self):
        return self._style()

    def costs(self):
        others = [(0, 1, 1), (1, 0, 1), (1, 1, 0), (2, 2, 5), (0.3, 2, 0.1), (1e3, 1, 1e-3)]
        return self.rng.choice([(1, 1, 1)] * 6 + others)

    def function(self, graph, query, prices):
        return f"ged({graph}, {query}, {prices})"

    def operators(self, graph, query, costs, prices):
        plain = [f"{graph} <-> {query}", f"{query} <-> {graph}"] * (costs == (1, 1, 1))
        return [*plain, f"{graph} <-> ged_query({query}, {prices})"]

    def ball(self, query, radius, prices):
        return f"ged_ball({query}, {radius}, {prices})"

    def _dense(self):
        return graphs.random_graph(self.rng, min(self._nodes, 5), self._directed)

    def _tree(self):
        rng, count = self.rng, self.rng.randint(1, self._nodes)
        edges = [(rng.randrange(node), node, rng.choice("--=")) for node in range(1, count)]
        return graphs.graph(rng.choices(self._labels, k=count), edges, bool(self._directed))
