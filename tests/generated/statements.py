"""Random queries and changes, each with the query that says what it may return.

A row's first column is its *group*, which a LATERAL subquery orders and limits by itself. The
reference gives every row that could be returned, ties included, with its rank in its group last.
"""

from dataclasses import dataclass, field

from generated.expressions import Expressions, literal
from generated.table import PROBES


@dataclass
class Statement:
    shape: str
    text: str
    reference: str
    # The part of each group that is wanted.
    window: slice = field(default_factory=lambda: slice(0, None))
    is_ordered: bool = False
    # Each has a constant and a type. None if it is not to be prepared.
    parameters: list | None = None


def random_query(table):
    shapes = [nearest] * 5 + [within] * 3 + [lateral] * 2 + [join] * 2 + [exists, summary]
    return _draft(table, table.rng.choice(shapes))


def random_change(table):
    return _draft(table, change)


def nearest(parts):
    search = parts.search()
    return _select("nearest", parts, search, _order(parts, search), is_bounded=False)


def within(parts):
    order = parts.rng.choice([[], [], [], ["t.id"], ["t.c0 DESC"]])
    return _select("within", parts, parts.search(), order, is_bounded=True)


def lateral(parts):
    parts.is_joined = True
    search = parts.search()
    inner = _select("lateral", parts, search, _order(parts, search), is_bounded=False)
    outer = f"SELECT q.id, near.* FROM {_probes(parts)}, LATERAL"
    inner.text, inner.reference = (f"{outer} ({s}) AS near" for s in (inner.text, inner.reference))
    return inner


def join(parts):
    parts.is_joined = True
    search = parts.search()
    how = parts.rng.choice(["", "", "LEFT", "RIGHT"])
    tables = f"{_probes(parts)} {how} JOIN {_source(parts)} ON {_where(parts, search, True)}"
    return _unordered("join", f"q.id, t.id, {search.distance()}", tables)


def exists(parts):
    parts.is_joined = True
    found = f"EXISTS (SELECT FROM {_source(parts)} WHERE {_where(parts, parts.search(), True)})"
    where = parts.rng.choice([found, f"NOT {found}", f"q.id = 0 OR {found}"])
    return _unordered("exists", "q.id", f"{_probes(parts)} WHERE {where}")


def summary(parts):
    search = parts.search()
    least = f"min({search.distance()})"
    shown = parts.rng.choice(["count(*)", least, least, f"count(*), sum(t.id), {least}"])
    where = _where(parts, search, is_bounded=shown != least)
    return _unordered("summary", f"0, {shown}", f"{_source(parts)} WHERE {where}")


def change(parts):
    table, rng = parts.table, parts.rng
    where = f"({_where(parts, parts.search(), True)}) AND t.id % 3 <> {rng.randrange(3)}"
    name, kind = rng.choice(list(table.columns.items()))
    command = rng.choice(
        [
            "DELETE FROM t",
            f"UPDATE t SET {name} = {literal(table.some_value(kind), kind)}",
            f"UPDATE t SET graph = {literal(table.some_graph(), table.family.name)}",
            "UPDATE t SET spare = graph",  # which may leave the index alone
        ]
    )
    text = f"{command} WHERE {where} RETURNING 0, t.id"
    return Statement("change", text, f"SELECT 0, t.id, 1 FROM t WHERE {where}")


def _draft(table, shape):
    parts = Expressions(table, is_prepared=table.rng.random() < 0.35)
    statement = shape(parts)
    statement.parameters = parts.parameters if parts.is_prepared else None
    return statement


def _select(shape, parts, search, order, is_bounded):
    rng = parts.rng
    # The scan may hand a distance to the select list, and must not hand it a different one.
    extra = rng.choice([[], order[:1], order[:1], [search.distance()], [parts.search().distance()]])
    extra = [key.removesuffix(" DESC").removesuffix(" NULLS FIRST") for key in extra]
    extra = [key for key in extra if key != "t.c0"]  # which may be NaN, and unequal to itself
    shown = ", ".join(["0", "t.id", *extra])
    source = f"{_source(parts)} WHERE {_where(parts, search, is_bounded or rng.random() < 0.25)}"
    order_by = f"ORDER BY {', '.join(order)}" if order else ""
    limit = rng.choice([None] * (12 if is_bounded else 1) + [1, 1, 3, 10, 10, 10, 50, 400])
    offset = rng.choice([0] * 8 + [1, 7, 100])
    window = f"LIMIT {parts.value(limit, 'bigint')}" if limit else ""
    window += f" OFFSET {offset}" if offset else ""
    end = offset + limit if limit else None

    ranked = f"SELECT {shown}, rank() OVER ({order_by}) AS place FROM {source}"
    reference = f"SELECT * FROM ({ranked}) AS ranked WHERE place <= {end or 'place'}"
    text = f"SELECT {shown} FROM {source} {order_by} {window}"
    return Statement(shape, text, reference, slice(offset, end), is_ordered=bool(order))


def _unordered(shape, shown, source):
    return Statement(shape, f"SELECT {shown} FROM {source}", f"SELECT {shown}, 1 FROM {source}")


def _order(parts, search):
    rng = parts.rng
    first = search.distance() + rng.choice([""] * 30 + [" DESC", " NULLS FIRST"])
    ties = rng.choice([[]] * 5 + [["t.id"], ["t.id DESC"], ["t.c0"], [parts.search().distance()]])
    return [first, *ties]


def _where(parts, search, is_bounded):
    rng = parts.rng
    conditions = [parts.filter() for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3]))]
    if len(conditions) > 1 and rng.random() < 0.2:
        conditions[:2] = [f"({conditions[0]} OR {conditions[1]})"]
    if is_bounded:
        bound = search.condition()
        if rng.random() < 0.25:
            other = parts.search().condition() if rng.random() < 0.8 else parts.filter()
            bound = f"({bound} {rng.choice(['AND', 'AND', 'OR', 'OR', 'AND NOT'])} ({other}))"
        conditions.append(bound)
    rng.shuffle(conditions)
    return " AND ".join([parts.table.predicate, *conditions])


def _source(parts):
    halves = "(SELECT * FROM t WHERE id % 2 = 0 UNION ALL SELECT * FROM t WHERE id % 2 = 1) AS t"
    return parts.rng.choice(["t"] * 25 + ["guarded AS t", halves])


def _probes(parts):
    own = f"(SELECT * FROM t WHERE id < {PROBES}) AS q"
    return parts.rng.choice(["probes AS q", "probes AS q", own])
