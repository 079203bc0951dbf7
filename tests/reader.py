"""A reader of the manual, who types its examples and checks what they give."""

import io
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import manual
import pytest
from commands import graphhash


@pytest.fixture
def reader(server, db, tmp_path, monkeypatch):
    for name, value in (server.environment() | {"PGDATABASE": db.info.dbname}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    reader = Reader(db)
    yield reader
    if "conn" in reader.variables:
        reader.variables["conn"].close()
    if "engine" in reader.variables:
        reader.variables["engine"].dispose()


def as_shown(value, cell):
    """A value as psql prints it, but a number with only as many decimals as the manual has."""
    text = "" if value is None else value.decode()
    decimals = re.fullmatch(r"-?\d+\.(\d+)", cell)
    return f"{float(text):.{len(decimals[1])}f}" if decimals and text else text


class Reader:
    def __init__(self, db):
        self.db = db
        self.variables = {}
        # The examples' tables are so small that the planner would never use their indexes.
        db.execute("SET enable_seqscan = off; SET jit = off")

    def follow(self, examples):
        """Gives the variables that their Python has set."""
        if any(example.code.startswith("CREATE EXTENSION") for example in examples):
            self.db.execute("DROP EXTENSION graphhash")
        runners = {"sql": self.sql, "python": self.python, "sh": self.shell}
        for language, code, output in examples:
            assert language in runners, f"nothing runs an example in {language}"
            with redirect_stdout(io.StringIO()) as printed:
                runners[language](code)
            # What the command prints is long, so a page may leave it out.
            if output or language != "sh":
                assert printed.getvalue() == output, f"this prints something else:\n{code}"
        return self.variables

    def sql(self, script):
        for statement, shown in manual.statements(script):
            cursor = self.db.execute(statement)
            result, names = cursor.pgresult, [column.name for column in cursor.description or []]
            shown = shown[1:] if shown[:1] == [names] else shown
            assert result.ntuples or not names, f"this gives no rows:\n{statement}"
            if shown:
                size = [len(names)] * result.ntuples
                assert [len(row) for row in shown] == size, f"this gives other rows:\n{statement}"
                rows = [
                    [as_shown(result.get_value(i, j), cell) for j, cell in enumerate(row)]
                    for i, row in enumerate(shown)
                ]
                assert rows == shown, f"this gives other rows, {rows}:\n{statement}"

    def python(self, code):
        exec(code, self.variables)

    def shell(self, script):
        for line in script.splitlines():
            program, *words = shlex.split(line)
            if program == "graphhash":
                briefly = ["--pairs=1000"] if words[0] == "train" else []
                with redirect_stderr(sys.stdout):
                    error = graphhash(self.db, *words, *briefly)
                assert error is None, error
            else:
                sys.stdout.write(subprocess.check_output(line, shell=True, text=True))
