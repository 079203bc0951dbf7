"""The types that a filter column may have."""

ORDERED = ["<", "<=", "=", ">=", ">"]
FLOATS = ["-Infinity", "-1.5", "-0", "0", "1e-40", "0.1", "2", "Infinity", "NaN"]
TIMES = ["-infinity", "1999-12-31 23:59:59", "2000-01-01", "2026-01-01 00:00:00.000001", "infinity"]
WORDS = ["", "a", "a ", "A", "é", "long " * 1000]
# Each type's awkward values, and the comparisons that the index makes of it.
TYPES = {
    "smallint": ([-(2**15), -1, 0, 1, 2**15 - 1], ORDERED),
    "integer": ([-(2**31), -1, 0, 1, 2**31 - 1], ORDERED),
    "bigint": ([-(2**63), 1 - 2**63, 2 - 2**63, 0, 2**53, 2**53 + 1, 2**63 - 1], ORDERED),
    "real": (FLOATS, ORDERED),
    "float8": (FLOATS, ORDERED),
    "numeric": ([*FLOATS, "0.10", "0.1" + "0" * 30 + "1", "1e400", "-1e400", "1e-400"], ORDERED),
    "boolean": (["false", "true"], ["="]),
    "date": (TIMES, ORDERED),
    "time": (["00:00", "12:00:00.000001", "24:00"], ORDERED),
    "timestamp": (TIMES, ORDERED),
    "timestamptz": (TIMES, ORDERED),
    "uuid": ([f"{n:032x}" for n in (0, 1, 2**64, 2**65, 2**65 + 1, 2**128 - 1)], ORDERED),
    "text": (WORDS, ["="]),
    "varchar": (WORDS, ["="]),
    "char(3)": (WORDS[:-1], ["="]),
    "mood": (["sad", "calm", "glad"], ["="]),
    "positive": ([1, 2, 3], ORDERED),
}
OWN_TYPES = """CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
               CREATE DOMAIN positive AS integer CHECK (VALUE > 0)"""
