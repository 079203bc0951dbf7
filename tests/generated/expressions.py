"""The random parts of one query: values, distances and conditions."""

from filter_types import TYPES

# A column may be compared with a value of another type in its group.
COMPARABLE = [
    ["smallint", "integer", "bigint", "positive"],
    ["real", "float8"],
    ["date", "timestamp", "timestamptz"],
    ["text", "varchar", "char(3)"],
]


def literal(value, kind):
    return f"NULL::{kind}" if value is None else f"'{value}'::{kind}"


class Expressions:
    """While `is_joined`, they may take values from the row `q` of another table."""

    def __init__(self, table, is_prepared):
        self.table, self.family, self.rng = table, table.family, table.rng
        self.is_prepared, self.is_joined = is_prepared, False
        self.parameters = []

    def value(self, value, kind):
        if self.is_prepared and self.rng.random() < 0.7:
            self.parameters.append((literal(value, kind), kind))
            return f"${len(self.parameters)}"
        constant = literal(value, kind)
        return f"(SELECT {constant})" if self.rng.random() < 0.1 else constant

    def search(self):
        return Search(self)

    def filter(self):
        rng = self.rng
        if rng.random() < 0.15:
            return rng.choice([self._other_filter, self._range_of_ids])()
        name, kind = rng.choice(list(self.table.columns.items()))
        column, operator = f"t.{name}", rng.choice(["=", "=", "<", "<=", ">", ">=", "<>"])
        if rng.random() < 0.2:
            kind = rng.choice(next((group for group in COMPARABLE if kind in group), [kind]))

        def one():
            if self.is_joined and rng.random() < 0.4:
                return f"q.{name}"
            return self.value(None if rng.random() < 0.03 else rng.choice(TYPES[kind][0]), kind)

        def array():
            values = [self.table.some_value(kind) for _ in range(rng.choice([0, 1, 2, 3, 3, 5]))]
            items = ",".join("NULL" if value is None else f'"{value}"' for value in values)
            return f"{self.value(f'{{{items}}}', f'{kind}[]')}::{kind}[]"

        forms = [
            lambda: f"{column} {operator} {one()}",
            lambda: f"{one()} {operator} {column}",
            lambda: f"{column} BETWEEN SYMMETRIC {one()} AND {one()}",
            lambda: f"{column} >= {one()} AND {column} <= {one()}",
            lambda: f"{column} IN ({one()}, {one()}, {one()})",
            lambda: f"{column} = ANY ({array()})",
            lambda: f"{column} {operator} {rng.choice(['ANY', 'ANY', 'ALL'])} ({array()})",
            lambda: f"{column} IS {rng.choice(['', 'NOT '])}NULL",
        ]
        if kind == "boolean":
            forms += [lambda: column, lambda: f"NOT {column}", lambda: f"{column} IS TRUE"]
        return rng.choice(forms)()

    def _range_of_ids(self):
        low = self.rng.randint(0, self.table.next_id)
        return f"t.id BETWEEN {self.value(low, 'integer')} AND {low + self.rng.choice([3, 200])}"

    def _other_filter(self):
        graph = self.table.graph
        return self.rng.choice(
            [
                "t.id % 3 = 0",
                "t.id % 50 = 7",
                "t.id % 2 = 0 AND random() < 2",
                "EXISTS (SELECT FROM probes WHERE id = t.id % 9 OFFSET 0)",
                f"{graph} IS NOT NULL",
                f"{graph} IS NULL",
            ]
        )


class Search:
    """A query graph and costs. Each call spells them anew."""

    def __init__(self, parts):
        self.parts, self.table, self.family, self.rng = parts, parts.table, parts.family, parts.rng
        self._costs, self._graph = self.family.costs(), self.table.some_graph()
        self._prices = ", ".join(
            parts.value(cost, "float8") if self.rng.random() < 0.2 else str(cost)
            for cost in self._costs
        )
        given = None if self.rng.random() < 0.02 else self._graph
        self._query = "q.graph" if parts.is_joined else parts.value(given, self.family.name)

    def distance(self):
        graph, query, prices = self.table.graph, self._query, self._prices
        if self.rng.random() < 0.25:
            sides = (graph, query) if self.rng.random() < 0.8 else (query, graph)
            return self.family.function(*sides, prices)
        return f"({self.rng.choice(self.family.operators(graph, query, self._costs, prices))})"

    def condition(self):
        rng, graph, query = self.rng, self.table.graph, self._query
        if self.family.relations and rng.random() < 0.4:
            relation = rng.choice(self.family.relations)
            if rng.random() < 0.2:
                other = self.parts.value(self.table.some_graph(), self.family.name)
                return f"{graph} {relation} ANY (ARRAY[{query}, NULL, {other}])"
            return rng.choice([f"{graph} {relation} {query}", f"{query} {relation} {graph}"])
        if rng.random() < 0.5:
            return f"{graph} <@ {self.family.ball(query, self._radius(), self._prices)}"
        limit = "'NaN'" if rng.random() < 0.02 else self._radius()
        if rng.random() < 0.25:
            return f"{limit} {rng.choice(['>', '>=', '=', '<'])} {self.distance()}"
        return f"{self.distance()} {rng.choice(['<', '<', '<=', '<=', '=', '>'])} {limit}"

    def _radius(self):
        """Mostly the distance of a stored graph, which then lies on the very edge."""
        if self.rng.random() < 0.1:
            return self.parts.value(self.rng.choice([0, 0, -1, "Infinity", None]), "float8")
        some = self.rng.choices(self.table.graphs, k=self.rng.choice([1, 4, 12]))
        query, prices = literal(self._graph, self.family.name), ", ".join(map(str, self._costs))
        distance = self.family.function(f"graph::{self.family.name}", query, prices)
        least = f"SELECT min({distance}) FROM unnest(%s::text[]) AS graph"
        [(radius,)] = self.table.db.execute(least, [some])
        radius = self.parts.value(radius, "float8")
        is_varied = self.parts.is_joined and self.rng.random() < 0.3
        return f"({radius} * (q.id + 1) / 2)" if is_varied else radius
