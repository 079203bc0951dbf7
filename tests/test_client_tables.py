"""What a load does to its table: other columns, upserts, indexes, and awkward databases."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from uuid import UUID

import numpy as np
import psycopg
import psycopg2
import pytest
from client import stored
from loading import CLEAN, A, B, X, csv, npz, parquet
from queries import scalar

import graphhash
from harness import wait_until

DAY = datetime.date(2024, 2, 1)
DESCRIBED = parquet(
    id=[7, 3],
    Split=["train", None],
    mw=[30.5, np.nan],
    day=[DAY, None],
    tags=[["a", 'b"'], []],
    price=[Decimal("1.10"), None],
    embedding=[A, B],
)


def test_kept_columns_make_a_new_table_with_their_types(load):
    assert load(*DESCRIBED, "--keep=*") == {7: A, 3: B}
    assert load.rows("id, split, mw, day, tags, price") == [
        (3, None, None, None, [], None),
        (7, "train", 30.5, DAY, ["a", 'b"'], Decimal("1.10")),
    ]


def test_kept_columns_take_the_types_of_an_existing_table(load):
    load.db.execute("""CREATE TABLE g (id int, embedding nodematrix(2), mw numeric(4, 2),
                                       tags text[] NOT NULL)""")
    assert "load it with --keep tags" in load(*DESCRIBED)
    assert "no column named day" in load(*DESCRIBED, "--keep", "tags", "day")
    assert load(*DESCRIBED, "--keep", "tags", "mw") == {7: A, 3: B}
    assert load.rows("id, mw, tags") == [(3, None, []), (7, Decimal("30.50"), ["a", 'b"'])]


def test_a_value_too_long_for_its_column_is_not_cut(load):
    load.db.execute("CREATE TABLE g (id int, embedding nodematrix, split varchar(3))")
    assert "row 1: graph 7: value too long" in load(*DESCRIBED, "--keep=split")


def test_text_becomes_a_number_only_if_that_loses_and_guesses_nothing(load):
    columns = {
        "count": ("12", "NA", "bigint"),
        "weight": ("1.5", "−2e3", "double precision"),
        "comma": ("0,5", "3", "double precision"),
        "active": ("TRUE", "false", "boolean"),
        "zip": ("007", "12", "text"),
        "thousand": ("1,234", "5", "text"),
        "barcode": ("1" * 20, "5", "text"),
        "day": ("01/02/2024", "", "text"),
    }
    first, second, types = zip(*columns.values(), strict=True)
    rows = [["id", "x", *columns], ["7", A, *first], ["3", B, *second]]
    assert load.run(*csv("\n".join("\t".join(map(str, row)) for row in rows)), "--keep=*") is None
    assert [load.types()[name] for name in columns] == list(types)
    assert load.rows("count, weight, comma, active") == [
        (12, 1.5, 0.5, True),
        (None, -2e3, 3, False),
    ]


@pytest.mark.parametrize(
    ("separator", "pka", "stock", "expected"),
    [
        (";", "4,76", "1.200", "1.200"),
        ("\t", "4,76", "1.200", "1.200"),
        (";", "4", "1.200", "1.200"),
        (";", "4.76", "1,200", "1,200"),
        (",", "4.76", "#DIV/0!", "#DIV/0!"),
        (";", "4,76", "1,200", 1.2),
        (";", "4.76", "1.200", 1.2),
        (",", "4", "1.200", 1.2),
    ],
)
def test_a_doubtful_number_stays_text_with_a_warning(load, capsys, separator, pka, stock, expected):
    rows = ["smiles", "pka", "stock"], ["CCO", pka, stock], ["CN", "1", "35"]
    assert load.run(*csv("\n".join(map(separator.join, rows)))) is None
    assert load.rows("id, stock")[0] == (0, expected)
    warning = f"'stock' is taken as text, as {stock!r}"
    assert (warning in capsys.readouterr().err) == isinstance(expected, str)


def test_a_column_beside_nodes_is_kept_if_it_has_one_value_for_a_graph(load):
    file = csv("graph,y,element,e0,e1\n7,1,C,1.5,-2\n7,1,N,3,4.25\n3,0,C,5,0.125\n")
    assert "line 3: graph 7: 'element' is 'N' after 'C'" in load(*file, "--keep", "y", "element")
    assert load(*file, "--keep=y") == {7: A, 3: B}
    assert load.rows("id, y") == [(3, 0), (7, 1)]


def test_arrays_and_lists_are_kept_too(load):
    load(*npz(x=X, ptr=[0, 2, 3], y=[[0.5], [2]]), "--keep=y")
    graphhash.load(load.db, "g", [A], keep={"y": np.float32([4])})
    assert load.rows("id, y") == [(0, 0.5), (1, 2), (2, 4)]
    with pytest.raises(ValueError, match="more graphs than values of y"):
        graphhash.load(load.db, "g", [A, B], keep={"y": [1]})


def test_any_name_is_safe_as_a_column(load):
    names = ['a"; DROP TABLE g; --', "100%s {x} $1", "xmin", "embedding"]
    graphhash.load(load.db, "g", [A], keep={name: [1] for name in names}, key="the key")
    expected = {
        "the key",
        "embedding",
        names[0].lower(),
        names[1],
        "source_xmin",
        "source_embedding",
    }
    assert load.types().keys() == expected


def test_upsert_replaces_what_it_brings_and_leaves_the_rest(load):
    load(*DESCRIBED, "--keep", "split", "mw")
    file = parquet(id=[7, 9], mw=[1.0, 2.0], x=[B, A])
    assert "give --mode upsert" in load(*file)
    assert load(*file, "--mode=upsert", "--keep=mw") == {7: B, 3: B, 9: A}
    assert load.rows("id, split, mw") == [(3, None, None), (7, "train", 1), (9, None, 2)]
    assert "an earlier record has the id 7" in load(*parquet(id=[7, 7], x=[A, B]), "--mode=upsert")
    assert "these graphs have none" in load(*npz(A, B), "--mode=upsert")


def test_update_fills_a_new_column_of_existing_rows(load):
    load.db.execute("CREATE TABLE g AS SELECT unnest('{3, 7, 9}'::int[]) AS cid, 'x' AS note")
    flags = "--mode=update", "--key=cid", "--into=layer2"
    assert 'graph 8: "g" has no row with its id' in load.run(*csv(CLEAN + "8,0,0"), *flags)
    assert "layer2" not in load.types()
    assert load.run(*csv(CLEAN), *flags) is None
    assert load.rows("cid, note, layer2::real[]") == [(3, "x", B), (7, "x", A), (9, "x", None)]


def test_the_index_is_built_once(load):
    for _ in range(2):
        load(*npz(A, B), "--index")
    indexes = "SELECT count(*) FROM pg_indexes WHERE tablename = 'g' AND indexdef ~ 'graphhash'"
    assert scalar(load.db, indexes) == 1


def test_a_table_of_vectors_serves_nsa(load):
    points = np.random.default_rng(0).normal(size=(20, 3))
    graphhash.load(load.db, "g", points, layout="vectors")
    graphhash.load(load.db, "g", points * 2, layout="vectors", mode="update", into="b", first_id=0)
    assert load.types() == {"id": "bigint", "embedding": "real[]", "b": "real[]"}
    assert scalar(load.db, "SELECT nsa_agg(embedding, b) FROM g") == pytest.approx(0, abs=1e-6)
    with pytest.raises(ValueError, match="graph 1 has width 1, but the first has width 2"):
        graphhash.load(load.db, "g", [[1, 2], [3]], layout="vectors")


def test_a_bad_node_skips_its_whole_graph(load, capsys):
    assert load(*csv(CLEAN.replace("4.25", "?")), "--skip-bad") == {3: B}
    output = capsys.readouterr()
    assert "Skipped:   line 3: graph 7: row 2, column 2 (e1) is '?'" in output.err
    assert output.out == "Loaded 1 graph into g. Skipped 1.\n"


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_need_not_be_utf8(server, db, encoding):
    db.execute(f"CREATE DATABASE legacy TEMPLATE template0 ENCODING {encoding} LOCALE 'C'")
    with server.connect("legacy", client_encoding=encoding) as conn:
        conn.execute("CREATE EXTENSION graphhash")
        graphhash.load(conn, "g", [A], ids=["café"])
        graphhash.load(conn, "g", [B], ids=["thé"], mode="upsert")
        graphhash.register(conn)
        assert conn.info.parameter_status("client_encoding") == encoding
        conn.execute("SET client_encoding = utf8")
        assert stored(conn) == {"café": A, "thé": B}
    server.drop_database("legacy")


@pytest.mark.parametrize("autocommit", [False, True])
def test_psycopg2_loads_both_types_all_or_none(db, autocommit):
    table, quoted = "100%s $1", '"100%s $1"'
    with closing(psycopg2.connect(db.info.dsn)) as conn:
        conn.autocommit = autocommit
        graphhash.load(conn, table, [A, None], keep={"note": ["it's", None]})
        graphhash.load(conn, table, [B], first_id=1, mode="upsert", index=True)
        with pytest.raises(psycopg2.errors.UniqueViolation):
            graphhash.load(conn, table, [A, A], ids=[5, 0])
        assert (
            graphhash.load(conn, "m", ["CO", "C1", "N"], ids=[b"\0", b"a", b"b"], skip_bad=True)
            == 2
        )
        db.execute("CREATE TABLE u (id uuid, embedding nodematrix)")
        graphhash.load(conn, "u", [B], ids=[UUID(int=7)])
        if not autocommit:
            conn.cursor().execute("SELECT 1")
            graphhash.load(conn, table, [A])
            conn.rollback()
    assert stored(db, quoted) == {0: A, 1: B}
    assert stored(db, "u") == {UUID(int=7): B}
    assert dict(db.execute("SELECT id, g @> 'O' FROM m")) == {b"\0": True, b"b": False}


def test_row_security_is_obeyed(db):
    with db.transaction(force_rollback=True):
        db.execute("""CREATE TABLE g (id bigint, embedding nodematrix(2)); CREATE ROLE tenant;
                      GRANT ALL ON g TO tenant; ALTER TABLE g ENABLE ROW LEVEL SECURITY;
                      CREATE POLICY small ON g USING (id < 2); SET ROLE tenant""")
        graphhash.load(db, "g", [A, B])
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            graphhash.load(db, "g", [A])
        assert stored(db) == {0: A, 1: B}


def test_two_loads_at_once_in_repeatable_read(server, db):
    graphhash.load(db, "g", [A])
    with server.connect(db.info.dbname) as other, ThreadPoolExecutor() as pool:
        other.execute("SET default_transaction_isolation = 'repeatable read'")
        with db.transaction():
            graphhash.load(db, "g", [A])
            second = pool.submit(graphhash.load, other, "g", [B])
            wait_until(lambda: scalar(db, "SELECT NOT bool_and(granted) FROM pg_locks"), "a wait")
        second.result()
        assert stored(db) == {0: A, 1: A, 2: B}
        with other.transaction():  # whose snapshot the load cannot renew
            other.execute("SELECT FROM g")
            graphhash.load(db, "g", [A])
            with pytest.raises(psycopg.errors.SerializationFailure):
                graphhash.load(other, "g", [B])
