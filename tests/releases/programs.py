"""Running a release's programs, and comparing what they print with what they printed then."""

import math
import re
from itertools import zip_longest

import psycopg
from client import start_python
from queries import scalar

from bench.reference import TOLERANCE
from releases import RELEASED

NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")
# A number with this many decimals was rounded, and another CPU may round it otherwise.
ROUNDED = re.compile(r"\.\d{6}")


def statements(release):
    script = re.sub(r"(?m)^--.*\n", "", (RELEASED / release / "program.sql").read_text())
    return [statement.strip() for statement in script.split(";\n") if statement.strip()]


def answer(db, statement):
    """Lines with a statement's columns, their types and its rows, or else with its SQLSTATE."""
    try:
        cursor = db.execute(statement)
    except psycopg.Error as error:
        return [f"ERROR {error.sqlstate}"]
    if not cursor.description:
        return [cursor.statusmessage]
    header = [
        f"{column.name} {scalar(db, 'SELECT format_type(%s, NULL)', column.type_code)}"
        for column in cursor.description
    ]
    result = cursor.pgresult  # the server's own text, which psycopg has not converted
    values = [[result.get_value(r, c) for c in range(len(header))] for r in range(result.ntuples)]
    rows = [["NULL" if value is None else value.decode() for value in row] for row in values]
    return [" | ".join(line) for line in (header, *rows)]


def run_sql(db, release):
    return "\n".join(
        f"{statement};\n" + "".join(f"> {line}\n" for line in answer(db, statement))
        for statement in statements(release)
    )


def run_python(server, db, release, name):
    python = start_python(server, db, "-X", "utf8", RELEASED / release / f"{name}.py")
    printed, errors = python.communicate()
    assert python.returncode == 0, errors
    return printed


def agree(found, recorded):
    """Whether two lines are the same, but for the last digits of rounded numbers."""
    return all(
        now == then
        or (
            bool(ROUNDED.search(then) and NUMBER.fullmatch(now))
            and math.isclose(float(now), float(then), rel_tol=TOLERANCE, abs_tol=1e-7)
        )
        for now, then in zip_longest(NUMBER.split(found), NUMBER.split(recorded), fillvalue="")
    )


def check_answers(printed, release, name):
    recorded = (RELEASED / release / f"{name}.out").read_text("utf-8").splitlines()
    lines = zip_longest(printed.splitlines(), recorded, fillvalue="(the end)")
    for number, (now, then) in enumerate(lines, 1):
        assert agree(now, then), f"{release}/{name}.out, line {number}:\nwas {then}\nnow {now}"
