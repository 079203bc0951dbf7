"""A nodematrix on disk: TOAST, COPY, and dump and restore."""

import numpy as np
import pytest
from queries import buffers_read, failure, scalar, seconds_to_cancel
from wire import to_binary

from graphhash import load


def awkward_matrices():
    rng = np.random.default_rng(1)
    anything = rng.integers(0, 2**32, (300, 40), np.uint32).view(np.float32)
    limits = np.finfo(np.float32)
    edges = [-0.0, 0.0, limits.smallest_subnormal, limits.tiny, limits.max, limits.min, 0.1]
    return [np.where(np.isfinite(anything), anything, 1), [edges], [[1]], None]


def stored_bytes(db):
    return [row[0] for row in db.execute("SELECT nodematrix_send(embedding) FROM g ORDER BY id")]


@pytest.mark.parametrize("digits", [0, 3])
def test_dump_and_restore_keep_every_bit(db, restore, digits):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    matrices = awkward_matrices()
    load(db, "g", matrices)
    db.execute("""
        INSERT INTO g VALUES
            (10, ARRAY[1 / 3.0]), (11, ARRAY[pi()]), (12, ARRAY[2 ^ 62]::bigint[]),
            (13, '[[0.1]]'::jsonb), (14, (SELECT nodematrix_agg(ARRAY[-0.7::real])));
        CREATE TABLE saved AS
            SELECT graph_query(embedding, 0.5), graph_ball(embedding, 3) FROM g WHERE id = 1
    """)
    matrices += [[[1 / 3]], [[np.pi]], [[2**62]], [[0.1]], [[-0.7]]]
    with restore(f"--extra-float-digits={digits}") as copy:
        assert stored_bytes(copy) == [None if m is None else to_binary(m) for m in matrices]
        fields = "SELECT nodematrix_send((graph_query).query), (graph_ball).radius FROM saved"
        assert copy.execute(fields).fetchall() == [(to_binary(matrices[1]), 3)]


def test_binary_copy_keeps_every_bit(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", awkward_matrices())
    with db.cursor().copy("COPY g TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    db.execute("TRUNCATE g")
    with db.cursor().copy("COPY g FROM STDIN (FORMAT binary)") as copy:
        copy.write(data)
    assert stored_bytes(db) == [None if m is None else to_binary(m) for m in awkward_matrices()]


def test_the_extension_works_and_restores_from_a_schema_off_the_search_path(db, restore):
    db.execute("""
        DROP EXTENSION graphhash;
        CREATE SCHEMA ext;
        CREATE EXTENSION graphhash SCHEMA ext;
        SET search_path = '';
        CREATE TABLE public.g (
            embedding ext.nodematrix(2) CHECK (ext.node_count(embedding) < 5),
            size float8 GENERATED ALWAYS AS (embedding OPERATOR(ext.<->) '[[0,0]]') STORED
        );
        CREATE INDEX ON public.g (ext.graph_edit_distance(embedding, '[[1,1]]', delete_cost => 2));
        CREATE INDEX ON public.g ((embedding::jsonb))
            WHERE embedding OPERATOR(ext.<@) ext.graph_ball('[[1,1]]', 9);
        CREATE TRIGGER changed BEFORE UPDATE ON public.g FOR EACH ROW
            WHEN (OLD.embedding OPERATOR(ext.<>) NEW.embedding)
            EXECUTE FUNCTION suppress_redundant_updates_trigger();
        INSERT INTO public.g VALUES (ARRAY[[1, 2], [3, 4]]);
        CREATE MATERIALIZED VIEW public.report AS
            SELECT
                size,
                ext.node_dims(embedding),
                ext.coordinate_distances(embedding, '[[1,1]]'),
                embedding OPERATOR(ext.@->) '[[4,4]]' AS missing,
                embedding OPERATOR(ext.<->) ext.graph_query('[[1,1]]', 2) AS weighted,
                (SELECT sum(cost) FROM ext.graph_matching(embedding, '[[1,1]]')),
                (SELECT ext.nodematrix_agg(r.embedding) FROM ext.node_rows(g.embedding) AS r)
            FROM (SELECT DISTINCT * FROM public.g) AS g
    """)
    with restore() as copy:
        report = [(10, 2, [3, 5], 1, 16, 8, "[[1,2],[3,4]]")]
        assert copy.execute("TABLE report").fetchall() == report
        copy.execute("ALTER EXTENSION graphhash SET SCHEMA public")
        assert scalar(copy, "SELECT embedding <-> graph_query('[[1,2]]') FROM g") == 7


def test_the_shape_of_a_large_value_costs_one_toast_chunk(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", [np.ones((2000, 128))])
    assert buffers_read(db, "SELECT nodematrix_hash(embedding) FROM g") > 125
    for expression, expected in [
        ("node_count(embedding)", 2000),
        ("node_dims(embedding)", 128),
        ("embedding::nodematrix(128) IS NULL", False),
    ]:
        assert scalar(db, f"SELECT {expression} FROM g") == expected
        assert buffers_read(db, f"SELECT {expression} FROM g") < 6


def test_a_damaged_value_is_an_error(db):
    db.execute("CREATE CAST (bytea AS nodematrix) WITHOUT FUNCTION")

    def stored(version, nodes, values):
        header = np.array([(version, 0, 2, nodes)], "u1,u1,u2,u4")
        return header.tobytes() + np.array(values, np.float32).tobytes()

    read = "SELECT %s::bytea::nodematrix::text"
    assert scalar(db, read, stored(1, 1, [3, 4])) == "[[3,4]]"
    error = failure(db, read, stored(2, 1, [3, 4]))
    assert error.message_primary == "nodematrix has unknown storage format 2"
    for damaged in [b"", stored(1, 2, [3, 4]), stored(1, 0, []), stored(1, 1, [3, 4, 5])]:
        assert failure(db, read, damaged).sqlstate == "XX001"


@pytest.mark.parametrize(
    ("source", "slow"),
    [
        ("'[' || repeat(repeat('[1]', 10000), 5000) || ']'", "value::nodematrix"),
        (
            "(SELECT nodematrix_agg(block) FROM generate_series(1, 50), "
            "(SELECT array_fill(pi(), ARRAY[500000, 1])::nodematrix) AS t (block))",
            "(SELECT count(*) FROM node_rows(value))",
        ),
    ],
    ids=["parse", "node_rows"],
)
def test_long_loops_can_be_cancelled(db, source, slow):
    db.execute(f"CREATE UNLOGGED TABLE big AS SELECT {source} AS value")
    assert seconds_to_cancel(db, f"SELECT {slow} IS NULL FROM big") < 1
