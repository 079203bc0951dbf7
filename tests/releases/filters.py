"""The filter columns in the database that a release leaves behind: one of each type."""

import random

from releases.history import live_through

FLOATS = ["-Infinity", "-1.5", "-0", "0", "1e-30", "2.5", "Infinity", "NaN"]
STAMPS = ["-infinity", "1999-12-31 23:59:59.999999+00", "2000-01-01 00:00+00", "infinity"]
VALUES = {
    "int2": ["-32768", "-1", "0", "32767"],
    "int4": ["-2147483648", "-1", "0", "2147483647"],
    "int8": ["-9223372036854775808", "-9223372036854775807", "0", "9223372036854775807"],
    "float4": FLOATS,
    "float8": FLOATS,
    "numeric": [*FLOATS, "2.50000000000000000001", "1e400"],
    "bool": ["false", "true"],
    "date": ["-infinity", "1999-12-31", "2000-01-01", "infinity"],
    "time": ["00:00", "12:30:00.000001", "24:00"],
    "timestamp": STAMPS,
    "timestamptz": STAMPS,
    "uuid": ["0" * 32, "0" * 31 + "1", "01" + "0" * 30, "f" * 32],
    "text": ["", "a", "a ", "café", "long" * 40],
    "bpchar": ["", "a", "a ", "café"],
    "phase": ["solid", "liquid", "gas"],
}
COLUMNS = {f"a_{kind}": kind for kind in VALUES}
ROWS = 600
SCHEMA = [
    "CREATE TYPE phase AS ENUM ('solid', 'liquid', 'gas')",
    # Rows and ranks hold a label's OID, which pg_upgrade keeps, as this does.
    """UPDATE pg_enum SET oid = 4000000000 + 2 * enumsortorder::bigint
       WHERE enumtypid = 'phase'::regtype""",
    f"""CREATE TABLE filtered (
            id bigint, embedding nodematrix(2), g labelgraph,
            {", ".join(f"{column} {kind}" for column, kind in COLUMNS.items())}
        ) WITH (autovacuum_enabled = off)""",
    f"CREATE INDEX filtered_index ON filtered USING graphhash (embedding, {', '.join(COLUMNS)})",
    f"CREATE INDEX filtered_graphs ON filtered USING graphhash (g, {', '.join(COLUMNS)})",
]


def insert(db, first, stop):
    with db.cursor().copy("COPY filtered FROM STDIN") as copy:
        for id in range(first, stop):
            rng = random.Random(id)
            values = [rng.choice([*values, None]) for values in VALUES.values()]
            copy.write_row([id, f"[[{id % 7},{id % 11}]]", "C" * (1 + id % 5) + "O", *values])


def fill(db):
    live_through(db, "filtered", ROWS, lambda first, stop: insert(db, first, stop))
