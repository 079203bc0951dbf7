"""A reader of the manual, who types its examples and checks what they give."""

import io
import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest import mock

import manual
from commands import graphhash


def follow(examples, db, folder):
    """Runs the examples in turn, and gives the variables that their Python has set."""
    if any(example.code.startswith("CREATE EXTENSION") for example in examples):
        db.execute("DROP EXTENSION graphhash")
    # The examples' tables are so small that the planner would seldom use their indexes.
    db.execute("SET enable_seqscan = off; SET jit = off")
    variables = {}
    runners = {
        "sql": lambda code: run_sql(db, code),
        "python": lambda code: exec(code, variables),
        "sh": lambda code: run_commands(db, code),
    }
    info = db.info
    where = {"PGHOST": info.host, "PGPORT": str(info.port), "PGUSER": info.user}
    with chdir(folder), mock.patch.dict(os.environ, where, PGDATABASE=info.dbname):
        for language, code, output in examples:
            assert language in runners, f"nothing runs an example in {language}"
            with redirect_stdout(io.StringIO()) as printed:
                runners[language](code)
            # What a command prints is long, so a page may leave it out.
            if output or language != "sh":
                given = printed.getvalue()
                assert given == output, f"{code}prints something else:\n{given}"
    if "conn" in variables:
        variables["conn"].close()
    return variables


def run_sql(db, script):
    for statement, shown in manual.statements(script):
        cursor = db.execute(statement)
        result, names = cursor.pgresult, [column.name for column in cursor.description or []]
        assert result.ntuples or not names, f"{statement}\ngives no rows"
        if shown := shown[1:] if shown[:1] == [names] else shown:
            shape = [len(names)] * result.ntuples
            assert [len(row) for row in shown] == shape, f"{statement}\ngives other rows"
            given = [
                [as_shown(result.get_value(i, j), cell) for j, cell in enumerate(row)]
                for i, row in enumerate(shown)
            ]
            assert given == shown, f"{statement}\ngives other rows: {given}"


def as_shown(value, cell):
    """A value as psql prints it, but a number with only as many decimals as the manual has."""
    text = "" if value is None else value.decode()
    decimals = re.fullmatch(r"-?\d+\.(\d+)", cell)
    return f"{float(text):.{len(decimals[1])}f}" if decimals and text else text


def run_commands(db, script):
    for line in script.splitlines():
        program, *words = shlex.split(line)
        if program == "graphhash":
            briefly = ["--pairs=1000"] if words[0] == "train" else []
            with redirect_stderr(sys.stdout):
                error = graphhash(db, *words, *briefly)
            assert error is None, error
        else:
            sys.stdout.write(subprocess.check_output(line, shell=True, text=True))
