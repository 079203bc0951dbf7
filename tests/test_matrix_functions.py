"""Taking a nodematrix apart, stacking it, and comparing it."""

import numpy as np
import pytest
from queries import failure, scalar

from graphhash import load
from graphhash._matrix import from_text, to_text


def test_shape_and_rows(db):
    matrix = "'[[1,2],[3,4.5],[5,6]]'::nodematrix"
    rows = [(1, [1, 2]), (2, [3, 4.5]), (3, [5, 6])]
    assert db.execute(f"SELECT node_count({matrix}), node_dims({matrix})").fetchone() == (3, 2)
    assert db.execute(f"SELECT node, embedding FROM node_rows({matrix})").fetchall() == rows
    assert db.execute(f"SELECT (node_rows({matrix})).*").fetchall() == rows
    assert db.execute("SELECT * FROM node_rows(NULL)").fetchall() == []


def test_rows_that_spill_to_disk_stack_up_again(db):
    db.execute("SET work_mem = '64kB'")
    x = np.random.default_rng(1).normal(size=(3000, 7)).astype(np.float32)
    stack = "SELECT nodematrix_agg(embedding ORDER BY node DESC)::text FROM node_rows(%s)"
    np.testing.assert_array_equal(from_text(scalar(db, stack, to_text(x))), x[::-1])


def test_casts_to_array_and_jsonb_lose_no_digit(db):
    db.execute("SET extra_float_digits = -3")
    text = "[[1.0000001,-2,3e-20],[0.1,16777216,3.4028235e38]]"
    array = "'{{1.0000001,-2,3e-20},{0.1,16777216,3.4028235e38}}'::real[]"
    assert scalar(db, f"SELECT '{text}'::nodematrix::real[] = {array}")
    assert scalar(db, f"SELECT '{text}'::nodematrix::jsonb = '{text}'::jsonb")


def test_casts_apply_on_assignment_and_never_implicitly(db):
    db.execute("CREATE TABLE t (matrix nodematrix, list real[], json jsonb)")
    db.execute("INSERT INTO t VALUES (ARRAY[1.5, 2], '[[3]]'::nodematrix, '[[4]]'::nodematrix)")
    assert db.execute("TABLE t").fetchall() == [("[[1.5,2]]", [[3]], [[4]])]
    assert failure(db, "SELECT node_count(ARRAY[1])").sqlstate == "42883"
    assert scalar(db, "SELECT ARRAY[1] = ARRAY[1] AND ARRAY[1] <@ '{1,2}' AND '1' < '2'")
    assert scalar(db, "SELECT '(0,0)' <-> point(3, 4)") == 5


@pytest.mark.parametrize(
    "element", ["smallint", "integer", "bigint", "real", "float8", "numeric", None]
)
def test_the_aggregate_stacks_each_input_type_in_the_order_given(db, element):
    source = f"v::{element}[]" if element else "v::real[]::nodematrix"
    stack = f"SELECT nodematrix_agg({source} ORDER BY k)::text FROM"
    values = "(VALUES (2, '{{3,4},{5,6}}'), (1, '{1,2}')) AS t (k, v)"
    assert scalar(db, f"{stack} {values}") == "[[1,2],[3,4],[5,6]]"
    assert scalar(db, f"{stack} {values} WHERE k > 2") is None


def test_the_aggregate_works_in_groups_and_windows(db):
    series = "FROM generate_series(1, 4) AS i"
    groups = f"SELECT nodematrix_agg(ARRAY[i]) {series} GROUP BY i % 2 ORDER BY 1"
    assert db.execute(groups).fetchall() == [("[[1],[3]]",), ("[[2],[4]]",)]
    for frame, expected in [
        ("UNBOUNDED", ["[[1]]", "[[1],[2]]", "[[1],[2],[3]]", "[[1],[2],[3],[4]]"]),
        ("1", ["[[1]]", "[[1],[2]]", "[[2],[3]]", "[[3],[4]]"]),
    ]:
        window = f"SELECT nodematrix_agg(ARRAY[i]) OVER (ORDER BY i ROWS {frame} PRECEDING)"
        assert [row[0] for row in db.execute(f"{window} {series}")] == expected


def test_the_aggregate_names_the_row_of_the_stack_that_is_at_fault(db):
    for source, last, sqlstate, message in [
        ("real[]", None, "22004", "nodematrix_agg input for row 3 is NULL"),
        ("nodematrix", None, "22004", "nodematrix_agg input for row 3 is NULL"),
        ("real[]", "{1,2,3}", "22000", "nodematrix row 3 has 3 values, but row 1 has 2"),
        ("nodematrix", "[[1]]", "22000", "nodematrix row 3 has 1 value, but row 1 has 2"),
        ("real[]", "{1,NaN}", "22000", "nodematrix value at row 3, column 2 is NaN"),
    ]:
        values = f"(VALUES ('{{{{1,2}},{{3,4}}}}'::{source}), (%s)) AS t (v)"
        error = failure(db, f"SELECT nodematrix_agg(v) FROM {values}", last)
        assert (error.sqlstate, error.message_primary) == (sqlstate, message)


def test_the_aggregate_stops_at_the_size_limit(db):
    block = "array_fill(0::real, ARRAY[50, 10000])::nodematrix"
    stack = f"SELECT node_count(nodematrix_agg({block})) FROM generate_series(1, %s)"
    assert scalar(db, stack, 100) == 5000
    assert "more than 50000000 values" in failure(db, stack, 101).message_primary


def test_comparison_is_by_width_then_node_count_then_values(db):
    rng = np.random.default_rng(2)
    matrices = [rng.choice([-1.0, -0.0, 0.0, 1.0], rng.integers(1, 3, 2)) for _ in range(60)]
    keys = [(m.shape[1], m.shape[0], m.ravel().tolist()) for m in matrices]
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", matrices)

    tests = ", ".join(f"a.embedding {op} b.embedding" for op in ["<", "<=", "=", "<>", ">=", ">"])
    for i, j, *results in db.execute(f"SELECT a.id, b.id, {tests} FROM g AS a, g AS b"):
        a, b = keys[i], keys[j]
        assert results == [a < b, a <= b, a == b, a != b, a >= b, a > b]

    order = [row[0] for row in db.execute("SELECT id FROM g ORDER BY embedding, id")]
    assert order == sorted(range(60), key=keys.__getitem__)

    distinct = len({(width, nodes, tuple(values)) for width, nodes, values in keys})
    for disabled in ["enable_sort", "enable_hashagg"]:
        db.execute(f"RESET ALL; SET {disabled} = off")
        assert db.execute("SELECT DISTINCT embedding FROM g").rowcount == distinct


def test_the_hash_sees_every_value_and_agrees_with_its_seeded_form(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", [row.reshape(-1, 4) for row in np.eye(600)])
    assert scalar(db, "SELECT count(DISTINCT nodematrix_hash(embedding)) FROM g") == 600
    seeded = "nodematrix_hash_extended(embedding, {})::bit(32)"
    plain = "nodematrix_hash(embedding)::bit(32)"
    assert scalar(db, f"SELECT every({plain} = {seeded.format(0)}) FROM g")
    assert scalar(db, f"SELECT every({plain} <> {seeded.format(1)}) FROM g")


def test_an_exclusion_constraint_makes_large_matrices_unique(db):
    db.execute("CREATE TABLE g (embedding nodematrix, EXCLUDE USING hash (embedding WITH =))")
    x = np.random.default_rng(3).normal(size=(100, 64))
    x[-1, -1] = 0.0
    db.execute("INSERT INTO g VALUES (%s)", [to_text(x)])
    x[-1, -1] = -0.0
    assert failure(db, "INSERT INTO g VALUES (%s)", to_text(x)).sqlstate == "23P01"


def test_the_btree_and_hash_operator_classes_are_complete(db):
    valid = "SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'nodematrix_ops'"
    classes = "SELECT oid FROM pg_am WHERE amname IN ('btree', 'hash')"
    assert db.execute(f"{valid} AND opcmethod IN ({classes})").fetchall() == [(True,), (True,)]
