"""A random table `t` with its index, and a few rows like its own in `probes`."""

from filter_types import TYPES

from generated.families import LabelledGraphs, Matrices

PROBES = 4
PARTITIONS = {
    "HASH (id)": [f"FOR VALUES WITH (MODULUS 3, REMAINDER {n})" for n in range(3)],
    "HASH (c0)": [f"FOR VALUES WITH (MODULUS 2, REMAINDER {n})" for n in range(2)],
    "RANGE (id)": ["FOR VALUES FROM (0) TO (40)", "FOR VALUES FROM (40) TO (400)", "DEFAULT"],
}


class Table:
    def __init__(self, db, rng):
        self.db, self.rng = db, rng
        self.family = rng.choice([Matrices, LabelledGraphs])(rng)
        self.columns = {f"c{n}": rng.choice(list(TYPES)) for n in range(rng.randint(1, 4))}
        self.partitioning = rng.choice([None] * 5 + list(PARTITIONS))
        # What a query must say to use a partial index, or one on an expression.
        self.predicate = rng.choice(["true"] * 9 + ["t.id % 7 > 0"])
        self.graph = rng.choice(
            ["t.graph"] * 9 + [f"coalesce(t.graph, t.spare)::{self.family.type}"]
        )
        self.size = min(rng.choice([3, 60, 300, 300, 600, 600, 1200, 4000]), self.family.most_rows)
        self.graphs, self.next_id, self.definition = [], 0, []
        self._create()

    def some_graph(self):
        """Often one that is stored, so that there are ties and distances of 0."""
        if self.graphs and self.rng.random() < 0.25:
            return self.rng.choice(self.graphs)
        return self.family.graph()

    def some_value(self, kind):
        return self.rng.choice([*TYPES[kind][0], None])

    def insert(self, count, table="t"):
        with self.db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for id in range(self.next_id, self.next_id + count):
                self.graphs.append(graph := self.some_graph())
                pair = [None if self.rng.random() < 0.05 else graph for _ in range(2)]
                copy.write_row([id, *pair, *map(self.some_value, self.columns.values())])
        self.next_id += count

    def _create(self):
        rng, kind = self.rng, self.family.type
        filters = ", ".join(map(" ".join, self.columns.items()))
        columns = f"(id integer, graph {kind}, spare {kind}, {filters})"
        at_rest = "WITH (autovacuum_enabled = off)"
        self.db.execute("DROP TABLE IF EXISTS t, probes CASCADE")
        self._define(f"CREATE TABLE probes {columns} {at_rest}")
        self.insert(PROBES, "probes")
        self.next_id = 0
        parts = {f"t{n}": bounds for n, bounds in enumerate(PARTITIONS.get(self.partitioning, []))}
        layout = f"PARTITION BY {self.partitioning}" if parts else at_rest
        self._define(f"CREATE TABLE t {columns} {layout}")
        for name, bounds in parts.items():
            self._define(f"CREATE TABLE {name} PARTITION OF t {bounds} {at_rest}")
        self._define("CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM t WHERE id <> 1")

        built = rng.choice([0, self.size // 2, self.size, self.size])
        self.insert(built)
        for name in rng.choice([["t"]] * 4 + [list(parts)[1:] or ["t"]]):
            self._index(name)
        if rng.random() < 0.2:
            self._define(f"CREATE INDEX ON t ({rng.choice(['id', 'c0'])})")
        self.insert(self.size - built)
        if rng.random() < 0.7:
            self._define("ANALYZE t, probes")

    def _index(self, name):
        filters = [column for column in ["id", *self.columns] if self.rng.random() < 0.6]
        self.rng.shuffle(filters)
        keys = ", ".join([f"({self.graph})", *filters])
        rest = f"({keys}) {self.family.options()} WHERE {self.predicate}".replace("t.", "")
        self._define(f"CREATE INDEX ON {name} USING graphhash {rest}")

    def _define(self, statement):
        self.definition.append(statement)
        self.db.execute(statement)
