"""The SQL in the index's section of docs/sql.md runs, and gives the rows shown."""

import re

from harness.installation import PROJECT


def examples(text):
    return re.findall(r"```sql\n(.*?)```", text, re.S)


def test_the_examples_give_the_rows_shown(db):
    page = (PROJECT / "docs/sql.md").read_text()
    db.execute("DROP EXTENSION graphhash; SET enable_seqscan = off")
    for example in [examples(page)[0], *examples(page.partition("## The `graphhash` index")[2])]:
        cursor = db.execute(example)
        if shown := re.findall(r"^--([\d |]+)$", example, re.M):
            while cursor.nextset():
                pass
            assert cursor.fetchall() == [tuple(map(int, row.split("|"))) for row in shown]
