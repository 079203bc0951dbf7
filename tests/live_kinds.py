"""The kinds of index that the live tests run on, each with its graphs and its searches.

The graphs are in the column `graph`. Those of one `era` are alike, and unlike those of another.
"""

import math
import random

import graphs
import indexed

from graphhash import load
from graphhash._matrix import to_text

ERAS = 5


class Matrices:
    def __init__(self, hash, width=64, nodes=(1, 6)):
        """At the usual width a bucket is a chain of 14 pages, and a directory page lists five."""
        self.name, self.shape = hash, {"width": width, "nodes": nodes}
        self.type, self.options = f"nodematrix({width})", f"WITH (hash = '{hash}')"

    def widened(self):
        """A kind like this one whose bucket takes long to split, if there is any."""
        return Matrices("sorted", 1024, (1, 1)) if self.name == "sorted" else None

    def graphs(self, count, seed, era=0):
        return indexed.random_graphs(count, seed, scale=1 + era, **self.shape)

    def literal(self, graph):
        return f"'{to_text(graph)}'::nodematrix"

    def insert(self, db, table, rows, first=0):
        load(db, table, rows, first_id=first)

    def distances(self, query):
        return indexed.distances_to(query, "graph")

    def conditions(self, query, radius):
        return [f"graph <@ graph_ball({query}, {radius})"]


class LabelledGraphs:
    name, type, options = "structure", "labelgraph", ""

    def widened(self):
        return self

    def graphs(self, count, seed, era=0):
        rng = random.Random(int(seed))
        labels = "abcdefghijklmnop"[2 * era :][:4]
        # The first may serve as a query, and the distance between two long graphs takes minutes.
        is_long = (n > 0 and rng.random() < 0.01 for n in range(count))
        return [self._long(rng) if long else self._tree(rng, labels) for long in is_long]

    def literal(self, graph):
        return f"'{graph}'::labelgraph"

    def insert(self, db, table, rows, first=0):
        with db.cursor().copy(f"COPY {table} (id, graph) FROM STDIN") as copy:
            for row in enumerate(rows, first):
                copy.write_row(row)

    def distances(self, query):
        return [f"graph <-> {query}", f"graph <-> ged_query({query}, 0, 2, 1.5)"]

    def conditions(self, query, radius):
        related = [f"graph {operator} {query}" for operator in ("@>", "<@", "~=")]
        return [f"graph <@ ged_ball({query}, {radius})", *related]

    def _tree(self, rng, labels):
        count = rng.randint(1, 5)
        edges = [(rng.randrange(node), node, rng.choice("xxy")) for node in range(1, count)]
        return graphs.graph(rng.choices(labels, k=count), edges)

    def _long(self, rng):
        """Its payload spans pages. Being directed, it is infinitely far from every tree."""
        return graphs.graph([rng.randbytes(125).hex() for _ in range(40)], directed=True)


KINDS = [Matrices("sorted"), Matrices("fourier"), LabelledGraphs()]


def share_of(total):
    """One kind's share of an option of the run."""
    return math.ceil(total / len(KINDS))
