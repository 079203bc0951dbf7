"""graphhash.load: what reaches the table, and what is refused."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count, repeat
from uuid import UUID

import numpy as np
import psycopg
import pytest
from client import stored
from queries import scalar

from graphhash import load
from harness import wait_until

A, B = [[1, 2], [3, 4]], [[5, 6]]
X = np.array(A + B)


def test_every_layout_gives_the_same_rows(db):
    padded = np.array([A, [[np.nan] * 2] * 2, [*B, [np.nan] * 2]])
    mask = ~np.isnan(padded[..., 0])
    layouts = {
        "arrays": ([X[:2], X[:0], X[2:]], {}),
        "generator": (iter([A, None, B]), {}),
        "objects": (np.array([np.array(A), None, np.array(B)], object), {}),
        "ptr": (X, {"ptr": [0, 2, 2, 3]}),
        "batch": (X, {"batch": [0, 0, 2]}),
        "unsorted": (X[[0, 2, 1]], {"batch": [0, 2, 0], "layout": "batch"}),
        "padding": (padded, {"mask": ~mask, "layout": "padding"}),
        "dict": ({"z": X, "num_nodes": [2, 0, 1], "epoch": 9}, {}),
        "mask": (padded, {"mask": mask}),
        "ones": (padded, {"mask": mask.astype(int)}),
    }
    for table, (values, layout) in layouts.items():
        assert load(db, table, values, **layout) == 3
        assert stored(db, table) == {0: A, 1: None, 2: B}, table


def test_an_unsorted_batch_keeps_the_order_of_each_graphs_nodes(db):
    batch = np.random.default_rng(0).integers(3, size=500)
    load(db, "g", np.arange(500)[:, None], batch=batch)
    assert stored(db) == {id: np.argwhere(batch == id).tolist() for id in range(3)}


def test_graphs_of_any_size_and_width_may_share_one_buffer(db):
    rng = np.random.default_rng(0)
    shapes = [(rng.choice([0, 1, 5, 5000], p=[0.1, 0.4, 0.49, 0.01]), 4) for _ in range(1000)]
    graphs = [rng.integers(99, size=shape) for shape in [*shapes, (2, 3), (2, 5)]]
    buffer = np.empty(20_000)

    def refilled():
        for graph in graphs:
            buffer[: graph.size] = graph.ravel()
            yield buffer[: graph.size].reshape(graph.shape)

    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    load(db, "g", refilled())
    assert stored(db) == {id: graph.tolist() or None for id, graph in enumerate(graphs)}


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([A, [[1, 2], [np.nan, 4]]], {}, "graph 1: row 2, column 1 is NaN"),
        ([A, [[1, -np.inf]]], {"ids": [7, 9]}, "graph 9: row 1, column 2 is infinite"),
        ([A, [[1, 1e39]]], {}, r"graph 1: row 1, column 2 is 1e\+39, too large for float32"),
        ([A, [[1, 2, 3]]], {}, 'graph 1 has width 3, but "g" has width 2'),
        ([A, [[1, 2], [3]]], {}, "graph 1: .*inhomogeneous"),
        ([A, [["1", "2"]]], {}, "graph 1: expected real numbers"),
        ([A, np.ma.masked_equal(X, X[0, 0])], {}, "graph 1: .*masked values"),
        ([None], {}, 'the width of "g" is unknown'),
        (X, {}, "needs ptr or batch"),
        (X, {"ptr": [0, 2]}, "ptr must run from 0 to 3, the rows of x, but it runs from 0 to 2"),
        (X, {"ptr": np.uint8([0, 2, 1, 3])}, r"ptr\[2\] is 1 after 2"),
        (X, {"ptr": [0.0, 3.0]}, "ptr must be a vector of integers"),
        (X, {"batch": [0, 1]}, "batch has 2 entries, but x has 3 rows"),
        (X, {"batch": [0, -1, 0]}, "batch must number the graphs from 0"),
        (X, {"batch": [0, 0, 10**12]}, "batch must number the graphs from 0"),
        (X, {"ptr": [0, 3], "batch": [0, 0, 0]}, "not ptr and batch"),
        (X[None], {"mask": [[True, True]]}, r"mask must have shape \(1, 3\)"),
        (X[None], {"mask": [[0, 0, -np.inf]]}, "mask must be true or 1"),
        ([A, B], {"ids": [1]}, "more graphs than ids"),
        ([A, B], {"ids": count()}, "more ids than graphs"),
        ([A, B], {"ids": [1, 2.5]}, "id 2.5 does not fit"),
        ([A, B], {"ids": [1, 2**63]}, f"id {2**63} does not fit"),
        ([A, B], {"ids": ["a", None]}, "id None does not fit"),
    ],
)
def test_bad_input_is_explained_and_leaves_nothing(db, graphs, options, message):
    with pytest.raises(ValueError, match=message):
        load(db, "g", graphs, **options)
    assert scalar(db, "SELECT to_regclass('g')") is None


def test_numbering_goes_on_from_the_largest_id(db):
    load(db, "g", [A, B])
    load(db, "g", [A])
    load(db, "g", [B], first_id=10)
    load(db, "g", [A], ids=np.array([5]))
    load(db, "g", [A])
    assert load(db, "g", []) == 0
    assert stored(db) == {0: A, 1: B, 2: A, 5: A, 10: B, 11: A}


def test_two_loads_at_once_take_different_ids(server, db):
    load(db, "g", [A])
    with server.connect(db.info.dbname) as other, ThreadPoolExecutor() as pool:
        with db.transaction():
            load(db, "g", [A])
            second = pool.submit(load, other, "g", [B])
            wait_until(lambda: scalar(db, "SELECT NOT bool_and(granted) FROM pg_locks"), "a wait")
        second.result()
    assert stored(db) == {0: A, 1: A, 2: B}


def test_ids_suit_the_column(db):
    load(db, "g", [A, B], ids=np.array(["007", "café"]))
    assert stored(db) == {"007": A, "café": B}
    with pytest.raises(ValueError, match="is text, so graphs need ids"):
        load(db, "g", [A])
    for kind, id, kept in [("int", "7", 7), ("varchar(9)", 7, "7"), ("uuid", *[UUID(int=7)] * 2)]:
        db.execute(f"DROP TABLE g; CREATE TABLE g (id {kind}, embedding nodematrix)")
        load(db, "g", [A], ids=[id])
        assert stored(db) == {kept: A}
    db.execute("DROP TABLE g; CREATE TABLE g (id smallint, embedding nodematrix)")
    with pytest.raises(ValueError, match="id 32768 does not fit"):
        load(db, "g", [A, B], first_id=32767)


def test_other_columns_and_an_identity_take_their_defaults(db):
    db.execute("""CREATE DOMAIN pairs AS nodematrix(2);
        CREATE TABLE g (tag text DEFAULT 'new', embedding pairs,
                        id int GENERATED ALWAYS AS IDENTITY (START 100))""")
    load(db, "g", [A, B])
    assert db.execute("SELECT id, tag FROM g").fetchall() == [(100, "new"), (101, "new")]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("id bigint, embedding nodematrix(3)", 'graph 0 has width 2, but "g" has width 3'),
        ("id bigint, embedding bytea", "is bytea, not nodematrix"),
        ("key bigint, embedding nodematrix", "no column named id"),
        ("id float8, embedding nodematrix", "is float8, not an integer, text or uuid"),
    ],
)
def test_an_unsuitable_table_is_refused(db, columns, message):
    db.execute(f"CREATE TABLE g ({columns})")
    with pytest.raises(ValueError, match=message):
        load(db, "g", [A], ids=[0])


def test_names_are_taken_as_written_wherever_the_extension_is(db):
    db.execute('CREATE SCHEMA "My Lab"; ALTER EXTENSION graphhash SET SCHEMA "My Lab"')
    for name, quoted in [
        ("My Lab.Graphs", '"My Lab"."Graphs"'),
        ('"v1.2"', '"v1.2"'),
        ('100%s {x}"; --', '"100%s {x}""; --"'),
    ]:
        load(db, name, [A])
        load(db, name, [B])
        assert stored(db, quoted) == {0: A, 1: B}
    load(db, "graphs", [A])
    with pytest.raises(ValueError, match='no table "Graphs", but there is graphs'):
        load(db, "Graphs", [A])


def test_the_right_to_insert_is_enough(server, db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix(2))")
    with db.transaction(force_rollback=True):
        db.execute("CREATE ROLE loader; GRANT INSERT ON g TO loader; SET ROLE loader")
        load(db, "g", [A], ids=[3])
        db.execute("RESET ROLE")
        assert stored(db) == {3: A}


def test_a_load_is_part_of_the_callers_transaction(db):
    with db.transaction(force_rollback=True):
        load(db, "g", [A])
        with pytest.raises(psycopg.errors.UniqueViolation):
            load(db, "g", [B, B], ids=[1, 0])
        assert stored(db) == {0: A}
    assert scalar(db, "SELECT to_regclass('g')") is None


def test_the_servers_refusal_ends_even_an_endless_load_and_names_the_graph(db):
    db.execute("CREATE TABLE g (id bigint CHECK (id <> 100123), embedding nodematrix)")
    with pytest.raises(psycopg.errors.CheckViolation) as failure:
        load(db, "g", repeat(np.float32(B)))
    assert failure.value.__notes__ == ["The server had reached graph 100123."]
    assert stored(db) == {}


def test_the_client_does_not_run_ahead_of_a_stalled_server(server, db):
    db.execute("""CREATE TABLE g (id bigint, embedding nodematrix
                  CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL))""")
    db.execute("SELECT pg_advisory_lock(1)")
    taken = []

    def graphs():
        for number in range(40):
            taken.append(number)
            yield np.ones((512, 512), np.float32)

    with server.connect(db.info.dbname) as other, ThreadPoolExecutor() as pool:
        loading = pool.submit(load, other, "g", graphs())
        wait_until(lambda: scalar(db, "SELECT NOT bool_and(granted) FROM pg_locks"), "a wait")
        db.execute("SELECT pg_sleep(0.3)")
        ahead = len(taken)
        db.execute("SELECT pg_advisory_unlock(1)")
        assert loading.result() == 40
    assert ahead < 10


def test_the_progress_bar_shows_when_asked_for(db, capsys):
    load(db, "g", [A, B])
    assert capsys.readouterr().err == ""
    load(db, "g", X, ptr=[0, 2, 3], progress=True)
    assert "2/2" in capsys.readouterr().err
