"""`graphhash evaluate`: how well a column of embeddings stands for a column of graphs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import psycopg
from psycopg import sql
from tqdm import tqdm

from graphhash._names import Connection

SHORTLIST = 10  # times k

QUERIES = """
    SELECT DISTINCT ON (hash) g::text, e::text FROM (
        SELECT labelgraph_hash_extended({g}, %(seed)s), {g}, {e} FROM {source}
        WHERE {g} IS NOT NULL AND {e} IS NOT NULL
    ) AS t (hash, g, e) ORDER BY hash LIMIT %(count)s"""
OTHERS = "FROM {table} WHERE {e} IS NOT NULL AND {g} <> %(g)s"
KTH = f"SELECT {{g}} <-> %(g)s::labelgraph {OTHERS} ORDER BY 1 LIMIT %(k)s"
# OFFSET keeps the planner from finding these through an index of the embeddings.
TRUE_ROWS = f"""
    SELECT e {{operator}} %(e)s FROM (SELECT {{e}} {OTHERS} AND {{g}} {{is_true}} OFFSET 0) AS t (e)
    ORDER BY 1"""
NEAREST = f"""
    SELECT g {{is_true}} FROM (
        SELECT {{g}}, {{e}} {{operator}} %(e)s {OTHERS} ORDER BY 2 LIMIT %(k)s * {SHORTLIST}
    ) AS t (g, distance) ORDER BY distance"""
WITHIN = f"SELECT count(*) {OTHERS} AND {{e}} <@ graph_ball(%(e)s, %(radius)s, %(insert_cost)s)"


class Answer(NamedTuple):
    query: dict[str, Any]
    distances: list[float]  # between the embeddings of the query and of its true answers, rising
    is_true: list[bool]  # of the rows whose embeddings are nearest
    wanted: int  # of those distances. The rest are of rows that tie for the last places


@dataclass(frozen=True)
class Trial:
    conn: Connection
    table: sql.Identifier
    graph: sql.Identifier
    embedding: sql.Identifier
    is_subgraph: bool
    k: int

    def rows(self, template: str, values: dict[str, Any], **names: sql.Composable) -> list[Any]:
        names |= {"table": self.table, "g": self.graph, "e": self.embedding}
        names["operator"] = sql.SQL("@->" if self.is_subgraph else "<->")
        names["is_true"] = sql.SQL(
            "@> %(g)s::labelgraph" if self.is_subgraph else "<@ ged_ball(%(g)s, %(edits)s)"
        )
        # To psycopg, a percent sign in a name would start a placeholder.
        for key, name in names.items():
            if isinstance(name, sql.Identifier):
                names[key] = sql.SQL(name.as_string(self.conn).replace("%", "%%"))
        return self.conn.execute(sql.SQL(template).format(**names), values).fetchall()

    def answer(self, graph: str, embedding: str) -> Answer:
        query: dict[str, Any] = {"g": graph, "e": embedding, "k": self.k}
        if not self.is_subgraph:
            nearest = [edits for (edits,) in self.rows(KTH, query)]
            query["edits"] = max(filter(math.isfinite, nearest), default=0)
        distances = [distance for (distance,) in self.rows(TRUE_ROWS, query)]
        is_true = [is_true for (is_true,) in self.rows(NEAREST, query)]
        wanted = len(distances) if self.is_subgraph else min(self.k, len(distances))
        return Answer(query, distances, is_true, wanted)

    def within(self, answer: Answer, radius: float) -> int:
        ball = {"radius": radius, "insert_cost": int(not self.is_subgraph)}
        [(count,)] = self.rows(WITHIN, answer.query | ball)
        return int(count)


def evaluate(
    trial: Trial, source: sql.Identifier, count: int, recall: float, seed: int, seconds: float
) -> list[str]:
    """The lines of the report."""
    queries = trial.rows(QUERIES, {"seed": seed, "count": count}, source=source)
    if not queries:
        raise ValueError(f"no row of {source.as_string()} has both a graph and an embedding")
    limit = f"{math.ceil(seconds * 1000)}ms"
    trial.conn.execute("SELECT set_config('statement_timeout', %s, false)", [limit])
    answers = []
    for graph, embedding in tqdm(queries, desc="Searching", disable=None):
        with suppress(psycopg.errors.QueryCanceled):
            answers.append(trial.answer(graph, embedding))
    trial.conn.execute("RESET statement_timeout")

    scored = [answer for answer in answers if answer.wanted]
    left_out = {
        f"took over {seconds:g} s": len(queries) - len(answers),
        "had no true answer": len(answers) - len(scored),
    }
    notes = "".join(f"; {n:,} more {why}" for why, n in left_out.items() if n)
    if not scored:
        raise ValueError(f"no query could be scored{notes.replace(' more', '')}")
    radius, k = radius_for(scored, recall), trial.k
    found = [trial.within(answer, radius) for answer in scored]
    true = [sum(distance <= radius for distance in answer.distances) for answer in scored]
    precision = fmean(hits / rows for hits, rows in zip(true, found, strict=True) if rows)
    figures = {
        "Queries": f"{len(scored):,}{notes}",
        f"Precision at {k}": f"{share_found(scored, k, k):.3f}",
        f"Found in the first {k * SHORTLIST}": f"{share_found(scored, k, k * SHORTLIST):.3f}",
        f"Radius for recall {recall:g}": repr(radius),
        "Rows in that radius": f"{fmean(found):,.1f} on average",
        "Precision in that radius": f"{precision:.3f}",
    }
    return [f"{name + ':':26}{value}" for name, value in figures.items()]


def share_found(answers: Sequence[Answer], k: int, first: int) -> float:
    """Of `k` true answers, or of all if there are fewer."""
    return fmean(min(sum(a.is_true[:first]) / min(k, a.wanted), 1) for a in answers)


def radius_for(answers: Sequence[Answer], recall: float) -> float:
    """The least at which the mean of the queries' recalls reaches `recall`."""
    reached = 0.0
    shares = [(distance, 1 / a.wanted) for a in answers for distance in a.distances[: a.wanted]]
    for distance, share in sorted(shares):
        if (reached := reached + share) >= recall * len(answers) * (1 - 1e-9):
            return distance
    return max(shares)[0]
