"""The queries shown for other languages work with parameters of plain text."""

import re

import manual
import psycopg
import pytest


@pytest.mark.parametrize("language", ["js", "rust"])
def test_the_query_gives_the_rows_that_the_page_says(db, language):
    page = manual.page("docs/languages.md")
    db.execute(*manual.examples(page, "sql"))
    [query] = re.findall(r'"(SELECT[^"]*)"', *manual.examples(page, language))
    rows = psycopg.RawCursor(db).execute(query, ["CO", "[[5,5]]"])
    assert [id for id, _ in rows] == [2, 1]
