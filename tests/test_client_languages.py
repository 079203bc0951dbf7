"""The queries shown for other languages work with parameters of plain text."""

import re

import manual
import psycopg
import pytest

TABLE, *PROGRAMS = manual.blocks(manual.section("docs/python.md", "## Other languages"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.language)
def test_the_query_gives_the_rows_that_the_page_says(db, program):
    db.execute(TABLE.code)
    [query] = re.findall(r'"(SELECT[^"]*)"', program.code)
    rows = psycopg.RawCursor(db).execute(query, ["CO", "[[5,5]]"])
    assert [id for id, _ in rows] == [2, 1]
