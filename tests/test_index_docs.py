"""The SQL in the README and the index's section of docs/sql.md runs, and gives the rows shown."""

import re

from harness.installation import PROJECT


def examples(text):
    return re.findall(r"```sql\n(.*?)```", text, re.S)


def run(db, scripts):
    db.execute("DROP EXTENSION graphhash; SET enable_seqscan = off")
    for script in scripts:
        cursor = db.execute(script)
        if shown := re.findall(r"^--([\d |]+)$", script, re.M):
            while cursor.nextset():
                pass
            assert cursor.fetchall() == [tuple(map(int, row.split("|"))) for row in shown]


def test_the_examples_give_the_rows_shown(db):
    page = (PROJECT / "docs/sql.md").read_text()
    run(db, [examples(page)[0], *examples(page.partition("## The `graphhash` index")[2])])


def test_the_example_in_the_readme_gives_the_rows_shown(db):
    [example] = examples((PROJECT / "README.md").read_text())
    run(db, [example])
