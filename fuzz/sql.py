"""Whatever a client sends, a server answers or gives an error that is not an internal one.

    python -m fuzz.sql [FLAG... | INPUT...]

This reaches the readers that need PostgreSQL: casts, binary input, composite values and options.
The server is not instrumented, so each kind of error that it gives stands in for coverage. An
input's first byte chooses the statement, and the rest is its parameter.
"""

import re
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable

from psycopg import pq

from harness import Cluster, Installation

SCHEMA = """
CREATE TABLE t (id integer, name text, embedding nodematrix(2), g labelgraph);
INSERT INTO t VALUES (1, 'a', '[[1,2]]', 'CC'), (2, 'b', '[[3,4],[5,6]]', 'c1ccccc1');
CREATE INDEX ON t USING graphhash (embedding, id);
CREATE INDEX ON t USING graphhash (g, name);
CREATE TABLE empty (embedding nodematrix(2));
CREATE FUNCTION with_option(name text, value text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('CREATE INDEX i ON empty USING graphhash (embedding)
                    WITH (hash = fourier, %I = %L)', name, value);
    INSERT INTO empty VALUES ('[[1,2],[-3,4]]');
    PERFORM FROM empty ORDER BY embedding <-> '[[1,1]]';
    TRUNCATE empty;
    DROP INDEX i;
END $$;
SET enable_seqscan = off; SET jit = off; SET statement_timeout = '1s'"""

POINTS = "'[[1,2],[3,5],[0,7],[4,4],[9,1]]'::nodematrix"
GRAPH = b'{"nodes": ["a", "b"], "edges": [[0, 1, "x"]], "directed": true}'
NODE_LINK = (
    b'{"nodes": [{"id": 1, "k": 2.5}, {"id": "b"}], "links": [{"source": 1, "target": "b"}]}'
)
MATRIX = struct.pack(">ii2f", 1, 2, 1.5, -2)

# Each statement with a good parameter. The first are sent as text, and the others as binary.
TEXT = [
    ("SELECT $1::jsonb::nodematrix::jsonb", b"[[1, 2.5e-3], [-3, 1e38]]"),
    ("SELECT $1::numeric[]::nodematrix::real[]", b"[0:1][1:2]={{1,2.5},{-3,1e38}}"),
    ("SELECT $1::float8[]::nodematrix(2)", b"{{1,2.5},{-0,1e-50}}"),
    ("SELECT nodematrix_agg($1::bigint[]) FROM t", b"{1,-9223372036854775808}"),
    ("SELECT nodematrix_typmod_in($1)", b"{16}"),
    ("SELECT id FROM t ORDER BY embedding <-> $1::graph_query", b'("[[1,2]]",0.5,1e300)'),
    ("SELECT id FROM t WHERE embedding <@ $1::graph_ball", b'("[[1,2]]",5,0,1e-300)'),
    ("SELECT id FROM t ORDER BY g <-> $1::ged_query", b"(CCO,0.5,1e99,2)"),
    ("SELECT id FROM t WHERE g <@ $1::ged_ball", b"(CCO,3,0,1e-99,2)"),
    ("SELECT $1::jsonb::labelgraph::jsonb", GRAPH),
    ("SELECT graph_from_json($1, 'k', 'k')", NODE_LINK),
    ("SELECT graph_input_error($1)", b"C1=CC=CC=C1[N+](=O)[O-]"),
    ("SELECT graph_from_edges('{1,2}', $1, NULL, '{a,b,c}')", b"{2,3}"),
    ("SELECT graph_from_edges('{1}', '{2}', NULL, $1)", b'{a,"b c"}'),
    ("SELECT graphhash_nearest(NULL::t, '[[1,1]]', filter => $1)", b'{"id": {">": 1, "<>": [3]}}'),
    ("SELECT ged_nearest(NULL::t, 'C', graph_column => $1)", b'"g"'),
    (f"SELECT compare_report({POINTS}, {POINTS}, options => $1)", b'{"neighbors": 2, "seed": 1}'),
    ("SELECT compare_agg($1::real[], ARRAY[id::real], 'cka') FROM t", b"{1,2}"),
    ("SELECT with_option('reach', $1)", b"2.5e10"),
    ("SELECT with_option('bandwidth', $1)", b"0.1"),
    ("SELECT with_option('insert_cost', $1)", b"1e-30"),
    ("SELECT with_option('bits', $1)", b"16"),
]
BINARY = [
    ("SELECT $1::nodematrix(2)", MATRIX),
    ("SELECT $1::labelgraph", b"\x01" + GRAPH),
    ("SELECT $1::graphmodel", struct.pack("<Q", 2) + b"{}"),
]
STATEMENTS = [(*pair, pq.Format.TEXT) for pair in TEXT]
STATEMENTS += [(*pair, pq.Format.BINARY) for pair in BINARY]
OUTCOMES = 1024


def send(connection: pq.abc.PGconn, data: bytes) -> bytes:
    """Returns the error's message, if there is one."""
    statement, _, format = STATEMENTS[data[0] % len(STATEMENTS)]
    result = connection.exec_params(statement.encode(), [data[1:]], param_formats=[format])
    state = result.error_field(pq.DiagnosticField.SQLSTATE) or b""
    if connection.status != pq.ConnStatus.OK or state.startswith(b"XX"):
        raise AssertionError(f"{statement} with {data[1:]!r}: {connection.get_error_message()}")
    return result.error_field(pq.DiagnosticField.MESSAGE_PRIMARY) or b""


def fuzz(conninfo: str, flags: list[str]) -> None:
    import atheris

    from fuzz import engine

    connection = pq.PGconn.connect(conninfo.encode())
    if connection.exec_(SCHEMA.encode()).status != pq.ExecStatus.COMMAND_OK:
        raise RuntimeError(connection.get_error_message())
    seeds = [bytes([number]) + good for number, (_, good, _) in enumerate(STATEMENTS)]
    markers: list[Callable[[], None]] = [
        atheris.instrument_func(lambda: None) for _ in range(OUTCOMES)
    ]

    def target(data: bytes) -> None:
        if data:
            kind = re.sub(rb'".*|[^a-z]', b"", send(connection, data), flags=re.S)[:30]
            markers[zlib.crc32(kind, data[0] % len(STATEMENTS)) % OUTCOMES]()

    engine.run("sql", target, seeds, ["-max_len=200", *flags])


def main(*arguments: str) -> None:
    """libFuzzer ends its process without unwinding, so the server belongs to another."""
    if arguments[:1] == ("--server",):
        fuzz(arguments[1], list(arguments[2:]))
    with Installation() as installation, Cluster(installation, {"log_min_messages": "log"}) as db:
        db.create_database("fuzz").close()
        command = [sys.executable, "-m", "fuzz.sql", "--server", db.conninfo("fuzz"), *arguments]
        sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(*sys.argv[1:])
