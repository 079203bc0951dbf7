"""The published hash, `WITH (hash = 'fourier')`, in its learned and plain forms."""

import numpy as np
import pytest
from indexed import (
    check_index,
    create_table,
    index_info,
    last_scan,
    literal,
    random_graphs,
    random_query,
    sequentially,
    through_index,
)
from queries import failure, scalar

from bench import reference
from graphhash import load

WIDTH = 8
GRAPHS = [None, *random_graphs(1998, seed=1, width=WIDTH), None]
CREATE_INDEX = "CREATE INDEX g_index ON g USING graphhash (embedding)"
QUERIES = [random_query(seed, width=WIDTH) for seed in range(100, 120)]


@pytest.fixture(params=["learned", "plain"])
def form(request):
    return f", form = {request.param}"


def create_fourier(db, graphs=GRAPHS, options="", width=WIDTH):
    db.execute("DROP TABLE IF EXISTS g")
    create_table(db, graphs, width)
    db.execute(f"{CREATE_INDEX} WITH (hash = 'fourier' {options})")


def nearest(query, limit, where="true"):
    return f"SELECT id, embedding <-> {query} FROM g WHERE {where} ORDER BY 2 LIMIT {limit}"


def approximate(db, candidates, statement):
    db.execute(f"SET graphhash.candidates = {candidates}")
    found = through_index(db, statement)
    db.execute("RESET graphhash.candidates")
    return found


def answers(db, queries=QUERIES):
    """Ids that depend on the codes, since there are no more candidates than rows returned."""
    return [[id for id, _ in approximate(db, 1, nearest(query, 10))] for query in queries]


def audit(db, rows):
    assert check_index(db, width=WIDTH) == rows
    assert scalar(db, "SELECT graphhash_check('g_index')") == index_info(db)["entries"] == rows
    assert scalar(db, "SELECT reltuples FROM pg_class WHERE relname = 'g_index'") == rows


@pytest.mark.parametrize(
    "options",
    ["", ", insert_cost = 0", ", bits = 1", ", bits = 16, reach = 1e-30, bandwidth = 200"],
)
def test_by_default_the_answers_are_those_of_a_sequential_scan(db, form, options):
    create_fourier(db, options=form + options)
    assert index_info(db)["hash"] == "fourier"
    audit(db, len(GRAPHS))


def test_a_build_in_little_memory_gives_the_same_answers(db, form):
    create_fourier(db, random_graphs(10_000, seed=1, width=WIDTH), form)
    before = answers(db)
    db.execute("SET maintenance_work_mem = '1MB'; REINDEX INDEX g_index")
    assert answers(db) == before
    audit(db, 10_000)


@pytest.mark.parametrize("candidates", [1, 50])
def test_an_approximate_scan_gives_every_row_once_and_nulls_last(db, form, candidates):
    create_fourier(db, options=form)
    ball = f"embedding <@ graph_ball({QUERIES[1]}, 60)"
    for where in ["id % 97 = 0", ball, "true"]:
        statement = nearest(QUERIES[0], "ALL", where=where)
        found = approximate(db, candidates, statement)
        assert found
        assert sorted(found) == sorted(sequentially(db, statement))
    assert [distance for _, distance in found[-2:]] == [None, None]


def test_recall_rises_with_the_candidates_and_beats_chance(db, form):
    create_fourier(db, options=form)
    statements = [nearest(query, 10) for query in QUERIES]
    tenths = [sequentially(db, statement)[-1][1] for statement in statements]

    def recall(candidates):
        hits = []
        for statement, tenth in zip(statements, tenths, strict=True):
            hits += [gap <= tenth for _, gap in approximate(db, candidates, statement)]
            assert last_scan(db)["copies_read"] <= candidates + 10
        return np.mean(hits)

    few, more, every = recall(1), recall(200), recall(len(GRAPHS))
    assert few < more <= every == 1
    assert more > 3 * 210 / len(GRAPHS)


def test_learned_codes_find_the_graphs_that_contain_a_query_and_plain_ones_do_not(db):
    large = random_graphs(2000, seed=1, width=WIDTH, nodes=(8, 12))
    pieces = [graph[:4] for graph in random_graphs(20, seed=2, width=WIDTH, nodes=(8, 12))]
    tenths = [sorted(reference.edit_distance(g, piece, 0) for g in large)[9] for piece in pieces]

    def recall(options):
        create_fourier(db, large, options)
        hits = []
        for piece, tenth in zip(pieces, tenths, strict=True):
            statement = f"SELECT embedding @-> {literal(piece)} FROM g ORDER BY 1 LIMIT 10"
            hits += [gap <= tenth + 1e-4 for (gap,) in approximate(db, 200, statement)]
        return np.mean(hits)

    assert recall("") > 0.6
    assert recall(", form = plain, insert_cost = 0") < 0.4


@pytest.mark.parametrize(("insert_cost", "delete_cost"), [(1, 1), (0, 1), (3, 0.5)])
def test_learned_codes_are_ranked_by_the_querys_costs_summed_over_coordinates(
    db, insert_cost, delete_cost
):
    """Each coordinate has only four columns, so each gets a code whose mean is the column."""
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4, 5, WIDTH)).astype("f4")
    graphs = [columns[rng.integers(4, size=WIDTH), :, range(WIDTH)].T for _ in range(300)]
    create_fourier(db, graphs[:200])
    load(db, "g", graphs[200:], first_id=200)
    for query in rng.normal(size=(20, 3, WIDTH)).astype("f4"):
        excess = np.sort(np.pad(query, [(0, 2), (0, 0)]), axis=0) - np.sort(graphs, axis=1)
        costs = np.maximum(delete_cost * excess, -insert_cost * excess).sum((1, 2))
        priced = f"graph_query({literal(query)}, {insert_cost}, {delete_cost})"
        [(first, _)] = approximate(db, 1, nearest(priced, 1))
        assert costs[first] == pytest.approx(costs.min())


@pytest.mark.parametrize(("graphs", "is_plain"), [(0, True), (63, True), (64, False)])
def test_a_table_with_too_few_graphs_gets_the_plain_form_until_reindex(db, graphs, is_plain):
    def grown(options):
        create_fourier(db, GRAPHS[: 1 + graphs], options)
        load(db, "g", GRAPHS[1 + graphs :], first_id=1 + graphs)
        return answers(db)

    assert (grown(", form = plain") == grown("")) == is_plain
    db.execute("REINDEX INDEX g_index")
    rebuilt = answers(db)
    assert last_scan(db)["signatures_read"] == len(GRAPHS)
    create_fourier(db, options=", form = learned")
    assert answers(db) == rebuilt


@pytest.mark.parametrize("shape", [{"width": 1}, {"width": 301}, {"width": 3, "nodes": (50, 90)}])
def test_learned_codes_suit_any_width_and_size(db, shape):
    graphs = random_graphs(500, seed=1, **shape)
    create_fourier(db, graphs[:300], width=shape["width"])
    load(db, "g", graphs[300:], first_id=300)
    assert scalar(db, "SELECT graphhash_check('g_index')") == 500
    firsts = [approximate(db, 50, nearest(literal(graph), 1))[0] for graph in graphs[::25]]
    assert np.mean([distance == 0 for _, distance in firsts]) > 0.7


def test_one_large_graph_after_many_small_ones_does_not_swell_the_trees(db):
    small = random_graphs(3000, seed=1, width=128, nodes=(1, 1))
    create_fourier(db, [*small, np.ones((64, 128))], width=128)
    assert index_info(db)["centre_pages"] * 8192 < 2_500_000


def test_a_stored_graph_is_its_own_first_candidate_in_the_plain_form(db):
    large = random_graphs(5, seed=2, width=WIDTH, nodes=(100, 200))
    create_fourier(db, options=", form = plain")
    load(db, "g", large, first_id=len(GRAPHS))
    for graph in [*GRAPHS[1:20], *large]:
        [(_, distance)] = approximate(db, 1, nearest(literal(graph), 1))
        assert distance == 0


def test_the_default_reach_follows_the_scale_of_the_data(db, form):
    create_fourier(db, options=form)
    before = answers(db)
    create_fourier(db, [None if graph is None else 1024 * graph for graph in GRAPHS], form)
    scaled = [random_graphs(1, seed, width=WIDTH)[0] * 1024 for seed in range(100, 120)]
    assert answers(db, map(literal, scaled)) == before


@pytest.mark.parametrize("persistence", ["LOGGED", "UNLOGGED"])
@pytest.mark.parametrize("rows", [0, 100])
def test_an_index_grows_and_shrinks_again(db, persistence, rows):
    create_fourier(db, GRAPHS[:rows])
    db.execute(f"ALTER TABLE g SET {persistence}")
    assert len(approximate(db, 5, nearest(QUERIES[0], "ALL"))) == rows
    load(db, "g", GRAPHS[rows:], first_id=rows)
    db.execute("VACUUM g")
    audit(db, len(GRAPHS))
    grown = index_info(db)["buckets"]

    db.execute("DELETE FROM g WHERE id % 4 > 0")
    db.execute("VACUUM g")
    audit(db, len(GRAPHS) // 4)
    db.execute("DELETE FROM g")
    db.execute("VACUUM g")
    assert grown > index_info(db)["buckets"] == 1


@pytest.mark.parametrize(
    "option",
    ["seed = 1", "bits = 6", "reach = 5", "bandwidth = 10", "insert_cost = 0", "delete_cost = 3"],
)
def test_a_changed_option_takes_effect_at_reindex(db, form, option):
    create_fourier(db, options=form)
    before = answers(db)
    db.execute(f"ALTER INDEX g_index SET ({option})")
    assert answers(db) == before
    db.execute("REINDEX INDEX g_index")
    assert answers(db) != before


def test_a_changed_hash_takes_effect_at_reindex(db):
    create_fourier(db)
    db.execute("ALTER INDEX g_index RESET (hash)")
    load(db, "g", GRAPHS[:100], first_id=len(GRAPHS))
    assert index_info(db)["hash"] == "fourier"
    db.execute("REINDEX INDEX g_index")
    assert index_info(db)["hash"] == "sorted"
    audit(db, len(GRAPHS) + 100)


def test_options_are_checked(db):
    create_table(db, [], WIDTH)
    for options, complaint in [
        ("hash = 'fourier', bits = 0", "out of bounds"),
        ("hash = 'fourier', bits = 17", "out of bounds"),
        ("hash = 'fourier', seed = -1", "out of bounds"),
        ("hash = 'fourier', bandwidth = 0", "out of bounds"),
        ("hash = 'fourier', insert_cost = -1", "out of bounds"),
        ("hash = 'fourier', reach = 'NaN'", "invalid value"),
        ("hash = 'fourier', reach = 'Infinity'", "out of bounds"),
        ("hash = 'fourier', reach = 0", '"reach" must be greater than 0'),
        ("hash = 'fourier', insert_cost = 0, delete_cost = 0", "both"),
        ("hash = 'fourier', form = 'trained'", 'invalid value for enum option "form"'),
        ("form = 'learned'", "\"form\" applies only to hash = 'fourier'"),
        ("hash = 'sorted', bits = 10", "\"bits\" applies only to hash = 'fourier'"),
        ("insert_cost = 0", "\"insert_cost\" applies only to hash = 'fourier'"),
    ]:
        error = failure(db, f"{CREATE_INDEX} WITH ({options})")
        assert error.sqlstate == "22023"
        assert complaint in error.message_primary

    db.execute(f"{CREATE_INDEX} WITH (hash = 'fourier', seed = 3)")
    assert failure(db, "ALTER INDEX g_index SET (hash = 'sorted')").sqlstate == "22023"
