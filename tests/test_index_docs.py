"""The SQL in the README and the index's section of docs/sql.md runs, and gives the rows shown."""

from manual import examples, page, rows_shown


def run(db, scripts):
    """Returns how many of the scripts show rows."""
    db.execute("DROP EXTENSION graphhash; SET enable_seqscan = off")
    checked = 0
    for script in scripts:
        cursor = db.execute(script)
        if shown := rows_shown(script):
            while cursor.nextset():
                pass
            assert cursor.fetchall() == shown
            checked += 1
    return checked


def test_the_examples_give_the_rows_shown(db):
    first, *_ = examples(page("docs/sql.md"), "sql")
    section = examples(page("docs/sql.md", "## The `graphhash` index"), "sql")
    assert run(db, [first, *section]) >= 5


def test_the_example_in_the_readme_gives_the_rows_shown(db):
    assert run(db, examples(page("README.md"), "sql")) >= 1


def test_the_examples_of_graphs_give_the_rows_shown(db):
    assert run(db, examples(page("docs/graphs.md"), "sql")) >= 7
