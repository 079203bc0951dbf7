"""Every way into a nodematrix, and what each refuses."""

import struct

import numpy as np
import psycopg
import pytest
from queries import failure, scalar
from wire import to_binary

ARRAY_TYPES = ["smallint[]", "integer[]", "bigint[]", "real[]", "float8[]", "numeric[]"]


@pytest.fixture(scope="module")
def db(server):
    """One database for the whole file, since no test here leaves a row behind."""
    with server.create_database("matrix_input") as connection:
        connection.execute("CREATE TABLE pairs (embedding nodematrix(2))")
        yield connection
    server.drop_database("matrix_input")


@pytest.mark.parametrize(
    "text",
    [
        "[[1,2],[3,4.5]]",
        "{{1,2},{3,4.5}}",
        "[[1. 2.]\n [3. 4.5]]",
        "[[ 1.000e+00  2.000e+00]\n [ 3.000e+00  4.500e+00]]",
        " \t[\r\n[ +1 ,\f2.0 ] ,\v[ 30E-1 , .45e1 ] ] \n",
    ],
)
def test_text_in_any_accepted_style_prints_in_one(db, text):
    assert scalar(db, "SELECT %s::nodematrix::text", text) == "[[1,2],[3,4.5]]"


def test_text_is_rounded_once_and_printed_in_the_fewest_digits(db):
    # Just above halfway from 1 to the next float32, but exactly halfway as a float64.
    text = "[[1.00000005960464477540,0.1,-0.0,1e-50,3.4028235e38,1e-45,16777217]]"
    printed = "[[1.0000001,0.1,-0,0,3.4028235e38,1e-45,16777216]]"
    assert scalar(db, "SELECT %s::nodematrix::text", text) == printed


@pytest.mark.parametrize(
    ("text", "place", "detail"),
    [
        ("", "row 1, column 1", 'Expected "[", but found the end of the input.'),
        ("[1,2]", "row 1, column 1", 'Expected "[", but found "1".'),
        ("[[[1]]]", "row 1, column 1", 'Expected a number, but found "[".'),
        ("[[1,2],[3,x]]", "row 2, column 2", 'Expected a number, but found "x".'),
        ("[[1,,2]]", "row 1, column 2", 'Expected a number, but found ",".'),
        ("[[1,2,]]", "row 1, column 3", 'Expected a number, but found "]".'),
        ("[[1,2],]", "row 2, column 1", 'Expected "[", but found "]".'),
        ("[[1,2}]", "row 1, column 3", 'Expected a comma or the end of the row, but found "}".'),
        ("[[1,5 2,5]]", "row 1, column 3", 'Expected a comma or the end of the row, but found "2"'),
        ("[[1 2,3]]", "row 1, column 3", 'Expected a number, but found ",".'),
        ("[[1,2]", "row 2, column 1", "Expected another row or the end of the matrix"),
        ("[[1]] x", "row 2, column 1", 'Expected nothing after the matrix, but found "x".'),
        ("[[0x10]]", "row 1, column 1", 'Expected a number, but found "0x10".'),
        ("[[−1]]", "row 1, column 1", r'Expected a number, but found "\xe2\x88\x921".'),
    ],
)
def test_malformed_text_is_refused_with_the_place(db, text, place, detail):
    error = failure(db, "SELECT %s::nodematrix", text)
    assert error.sqlstate == "22P02"
    assert error.message_primary == f"invalid input syntax for type nodematrix at {place}"
    assert error.message_detail.startswith(detail)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("[[1. 2. ... 9.]]", "truncated"),
        (str(np.ones((2000, 2))), "truncated"),
        ("tensor([[1., 2.]])", "wrapped in tensor("),
        (repr(np.ones((2, 2))), "or array("),
        ("[[np.float32(1.5)]]", "numpy scalars"),
        ("[1,2]", "one inner list for each node"),
    ],
)
def test_a_python_printout_gets_a_hint_about_its_own_fault(db, text, hint):
    assert hint in failure(db, "SELECT %s::nodematrix", text).message_hint


@pytest.mark.parametrize(
    ("source", "value", "sqlstate", "fault"),
    [
        *[
            (source, value, "22000", fault)
            for source in ["text", "real[]", "float8[]", "numeric[]"]
            for value, fault in [
                ("NaN", "is NaN"),
                ("Infinity", "is infinite"),
                ("-Infinity", "is infinite"),
            ]
        ],
        *[
            (source, value, "22003", "is out of range for type real")
            for source in ["text", "float8[]", "numeric[]", "jsonb"]
            for value in ["1e39", "-3.4028236e38"]
        ],
        *[(source, "null", "22004", "is NULL") for source in ["text", "jsonb", *ARRAY_TYPES]],
        *[("jsonb", value, "22000", "is not a number") for value in ['"6"', "true", "[6]", "{}"]],
    ],
)
def test_a_bad_value_is_refused_with_its_row_and_column(db, source, value, sqlstate, fault):
    text = f"[[1,2,3],[4,5,{value}]]"
    if source in ARRAY_TYPES:
        text = text.replace("[", "{").replace("]", "}")
    error = failure(db, f"SELECT %s::{source}::nodematrix", text)
    assert error.sqlstate == sqlstate
    assert error.message_primary == f"nodematrix value at row 2, column 3 {fault}"


@pytest.mark.parametrize("source", ["text", "jsonb"])
@pytest.mark.parametrize(
    ("row", "found"), [("[5]", "1 value"), ("[5,6,7]", "3 values"), ("[]", "0 values")]
)
def test_ragged_rows_are_refused(db, source, row, found):
    error = failure(db, f"SELECT %s::{source}::nodematrix", f"[[1,2],[3,4],{row}]")
    assert error.sqlstate == "22000"
    assert error.message_primary == f"nodematrix row 3 has {found}, but row 1 has 2"


@pytest.mark.parametrize(
    "value", ["'[]'", "'[[]]'", "'{}'::real[]", "'[]'::jsonb", "'[[]]'::jsonb"]
)
def test_an_empty_matrix_is_refused_in_favour_of_null(db, value):
    error = failure(db, f"SELECT {value}::nodematrix")
    assert (error.sqlstate, error.message_hint) == ("22000", "Use NULL for a graph with no nodes.")


@pytest.mark.parametrize("route", ["{}", "{}::text", "to_jsonb({})"])
def test_the_width_limit_is_16000(db, route):
    row = route.format("array_fill(1, ARRAY[1, %s])")
    assert scalar(db, f"SELECT node_dims({row}::nodematrix)", 16_000) == 16_000
    error = failure(db, f"SELECT {row}::nodematrix", 16_001)
    assert error.sqlstate == "54000"
    assert error.message_primary == "nodematrix cannot have more than 16000 columns"


def test_the_size_limit_is_50_million_values(db):
    error = failure(db, "SELECT array_fill(0::smallint, ARRAY[%s, 10000])::nodematrix", 5001)
    assert error.sqlstate == "54000"
    assert error.message_primary == "nodematrix cannot have more than 50000000 values"


def copy_in_binary(db, data):
    with db.cursor().copy("COPY pairs FROM STDIN (FORMAT binary)") as copy:
        copy.set_types(["bytea"])
        copy.write_row([data])


@pytest.mark.parametrize(
    ("data", "sqlstate", "message"),
    [
        (b"", "22P03", "has 0 bytes, but its header alone needs 8"),
        (bytes(7), "22P03", "has 7 bytes, but its header alone needs 8"),
        (struct.pack(">iif", 1, 2, 0), "22P03", "of 1 x 2 needs 16 bytes, but has 12"),
        (struct.pack(">iiffb", 1, 2, 0, 0, 0), "22P03", "of 1 x 2 needs 16 bytes, but has 17"),
        (struct.pack(">ii", 25_000_000, 2), "22P03", "needs 200000008 bytes, but has 8"),
        (struct.pack(">iiff", -1, -2, 0, 0), "22P03", "declares a negative size, -1 x -2"),
        (struct.pack(">ii", 0, 2), "22000", "must have at least one row and one column"),
        (struct.pack(">ii", 2**30, 4), "54000", "more than 50000000 values"),
        (struct.pack("<iiff", 1, 2, 0, 0), "54000", "more than 16000 columns"),
        (to_binary([[1, 2], [np.nan, 4]]), "22000", "at row 2, column 1 is NaN"),
        (to_binary([[1, -np.inf]]), "22000", "at row 1, column 2 is infinite"),
        (to_binary([[1, 2, 3]]), "22000", "has width 3, but width 2 is required"),
    ],
)
def test_bad_binary_input_is_refused(db, data, sqlstate, message):
    with pytest.raises(psycopg.Error, match=message) as raised:
        copy_in_binary(db, data)
    assert raised.value.sqlstate == sqlstate


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO pairs VALUES ('[[1,2,3]]')",
        "INSERT INTO pairs VALUES (ARRAY[1,2,3])",
        "INSERT INTO pairs VALUES ('[[1,2,3]]'::jsonb)",
        "INSERT INTO pairs SELECT nodematrix_agg(ARRAY[1,2,3])",
        "SELECT '[[1,2,3]]'::nodematrix(3)::nodematrix(2)",
        "SELECT nodematrix_in('[[1,2,3]]', 0, 2)",
    ],
)
def test_a_declared_width_is_enforced(db, statement):
    error = failure(db, statement)
    assert error.sqlstate == "22000"
    assert error.message_primary == "nodematrix has width 3, but width 2 is required"


def test_a_declared_width_is_shown_and_must_be_possible(db):
    shown = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
    assert scalar(db, f"{shown} WHERE attrelid = 'pairs'::regclass AND attnum = 1") == (
        "nodematrix(2)"
    )
    for modifier, message in [("0", "1 and 16000"), ("16001", "1 and 16000"), ("2,2", "one")]:
        error = failure(db, f"SELECT NULL::nodematrix({modifier})")
        assert error.sqlstate == "22023"
        assert message in error.message_primary


@pytest.mark.parametrize("source", ARRAY_TYPES)
def test_arrays_cast_by_rows_whatever_their_bounds(db, source):
    cast = f"SELECT %s::{source}::nodematrix::text"
    assert scalar(db, cast, "{{1,-2,3},{4,5,-32768}}") == "[[1,-2,3],[4,5,-32768]]"
    assert scalar(db, cast, "[5:6]={1,-2}") == "[[1,-2]]"
    error = failure(db, cast, "{{{1}}}")
    assert error.sqlstate == "2202E"
    assert error.message_primary == "array has 3 dimensions, but a nodematrix has at most 2"


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float64])
def test_a_python_list_is_rounded_as_numpy_rounds_it(db, dtype):
    rng = np.random.default_rng(1)
    scale = np.iinfo(dtype).max / 8 if np.issubdtype(dtype, np.integer) else 1
    x = (rng.normal(size=(9, 5)) * scale).astype(dtype)
    sent = scalar(db, "SELECT nodematrix_send(%s::nodematrix)", x.tolist())
    assert sent == to_binary(x)


def test_jsonb_casts_by_rows(db):
    cast = "SELECT %s::jsonb::nodematrix::text"
    assert scalar(db, cast, "[[1, 2e-3], [-3, 4.5]]") == "[[1,0.002],[-3,4.5]]"
    assert scalar(db, cast, "[1, 2]") == "[[1,2]]"
    for text, detail in [
        ("1", "The value is not an array."),
        ("null", "The value is not an array."),
        ('{"rows": [[1]]}', "The value is not an array."),
        ("[[1], 2]", "Row 2 is not an array."),
    ]:
        error = failure(db, cast, text)
        assert (error.sqlstate, error.message_detail) == ("22023", detail)
