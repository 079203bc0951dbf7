"""`graphhash evaluate`, on embeddings whose figures can be worked out by hand."""

import pytest
from commands import graphhash
from graphs import path


@pytest.fixture
def evaluate(db, capsys):
    """The table has paths of 1 to 30 nodes, and the query has 10. A node more is two edits."""
    db.execute("""CREATE TABLE "t%s" (n int, "a graph" labelgraph, "e%" nodematrix(1));
                  CREATE TABLE q (LIKE "t%s")""")
    for n in range(1, 31):
        db.execute('INSERT INTO "t%%s" VALUES (%s, %s)', [n, path(n)])
    db.execute("""CREATE INDEX ON "t%s" USING graphhash ("a graph");
                  INSERT INTO "t%s" VALUES (40, NULL), (NULL, 'C')""")

    def evaluate(embedding, *flags):
        db.execute(f"""UPDATE "t%s" SET "e%" = ARRAY[[{embedding}]]::real[] WHERE n > 0;
                       TRUNCATE q; INSERT INTO q SELECT * FROM "t%s" WHERE n = 10""")
        names = "--table=t%s", "--column=a graph", "--embedding=e%", "--queries-from=q"
        if error := graphhash(db, "evaluate", *names, *flags):
            return error
        return [line.partition(":")[2].strip() for line in capsys.readouterr().out.splitlines()]

    return evaluate


def test_faithful_embeddings_are_perfect(evaluate):
    assert evaluate("n", "--k=4") == ["1", "1.000", "1.000", "2.0", "4.0 on average", "1.000"]


def test_a_misplaced_row_costs_precision_and_widens_the_radius(evaluate):
    moved = "CASE n WHEN 11 THEN 15.5 ELSE n END"
    assert evaluate(moved, "--k=4") == ["1", "0.750", "1.000", "5.5", "10.0 on average", "0.400"]
    assert evaluate(moved, "--k=4", "--recall=0.75")[3:] == ["2.0", "3.0 on average", "1.000"]


def test_any_row_that_ties_for_the_last_place_will_do(evaluate):
    moved = "CASE n WHEN 12 THEN 100 ELSE n END"
    assert evaluate(moved, "--k=3") == ["1", "1.000", "1.000", "2.0", "3.0 on average", "1.000"]


def test_for_subgraphs_every_row_that_contains_the_query_is_wanted(evaluate):
    # Of the 20 longer paths one is at 3, and the paths of 7 to 9 nodes are as near.
    moved = "CASE n WHEN 30 THEN 7 ELSE n END"
    found = evaluate(moved, "--task=subgraph", "--recall=1")
    assert found == ["1", "1.000", "1.000", "3.0", "23.0 on average", "0.870"]
    assert evaluate(moved, "--task=subgraph")[3:] == ["0.0", "19.0 on average", "1.000"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--embedding=n", 'the column "n" has the type integer, not nodematrix'),
        ("--column=e%", 'the column "e%" has the type nodematrix, not labelgraph'),
        ("--table=none", 'relation "none" does not exist'),
        ("--column=none", 'column "none" does not exist'),
    ],
)
def test_a_wrong_name_is_an_error_that_says_so(evaluate, flag, message):
    assert message in evaluate("n", flag)


def test_a_query_that_takes_too_long_is_left_out(db, evaluate):
    db.execute('CREATE VIEW slow AS SELECT t.* FROM "t%s" AS t, pg_sleep(5)')
    error = evaluate("n", "--table=slow", "--timeout=0.05")
    assert error == "graphhash: no query could be scored; 1 took over 0.05 s"


def test_copies_of_a_graph_are_one_query(db, evaluate):
    db.execute('INSERT INTO "t%s" SELECT t.* FROM "t%s" AS t, generate_series(1, 50)')
    assert evaluate("n", "--queries-from=t%s", "--k=1")[0] == "30"


def test_a_graph_at_no_finite_distance_is_no_true_answer(db, evaluate):
    directed = """'{"nodes": 10, "edges": [], "directed": true}'"""
    db.execute(f'UPDATE "t%s" SET "a graph" = {directed} WHERE n NOT IN (10, 20)')
    assert evaluate("n", "--k=4")[1:] == ["0.000", "1.000", "10.0", "19.0 on average", "0.053"]


def test_a_database_with_no_encoding(server):
    with server.connect("postgres") as admin:
        admin.execute("CREATE DATABASE raw ENCODING 'SQL_ASCII' TEMPLATE template0")
        with server.connect("raw") as db:
            db.execute("""CREATE EXTENSION graphhash; CREATE TABLE t AS SELECT g,
                graph_embed(g) AS embedding FROM unnest('{C,CC,CO}'::labelgraph[]) AS g""")
            assert graphhash(db, "evaluate", "--table=t") is None
    server.drop_database("raw")
