"""How a model does on the graphs that were held out."""

from itertools import combinations
from random import Random
from statistics import fmean

from psycopg import sql

from graphhash._plain import Graph
from graphhash._train.teacher import Teacher

NEIGHBOURS = 20
AT_ZERO = """
    SELECT count(*), count(*) FILTER (WHERE g @> %(q)s) FROM pg_temp.graphhash_embedded
    WHERE e <@ graph_ball((SELECT graph_embed(%(q)s, model) FROM pg_temp.graphhash_model), 0, 0)"""


def report(teacher: Teacher, held_out: list[Graph], rng: Random) -> str:
    queries = [teacher.query(graph, rng) for graph in held_out]
    return (containment if teacher.is_subgraph else edits)(teacher, queries)


def edits(teacher: Teacher, queries: list[Graph]) -> str:
    errors, orders = list[float](), list[bool]()
    for query in queries:
        graphs, distances = zip(*teacher.nearest(query, NEIGHBOURS, sql.SQL("true")), strict=True)
        pairs = list(zip(distances, teacher.label(query, graphs), strict=True))
        errors += [abs(distance - label) for distance, label in pairs]
        orders += [(a - b) * (x - y) > 0 for (a, x), (b, y) in combinations(pairs, 2) if x != y]
    ordered = f", and {fmean(orders):.0%} of pairs of them are in order" if orders else ""
    return (
        f"For {len(queries):,} held-out graphs, the distances of the {NEIGHBOURS} nearest are"
        f" {fmean(errors):.2f} edits off on average{ordered}."
    )


def containment(teacher: Teacher, queries: list[Graph]) -> str:
    counts = [row for q in queries for row in teacher.conn.execute(AT_ZERO, {"q": q.text()})]
    shares = [hits / found for found, hits in counts if found]
    start = f"For fragments of {len(queries):,} held-out graphs,"
    if not shares:
        return f"{start} no graph is at distance 0, and none contains one."
    return f"{start} {fmean(shares):.1%} of the graphs at distance 0 contain them, on average."
