"""All that release 0.2.0 adds in Python and as a command, but for pictures and PyTorch."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import asyncpg
import django
import networkx as nx
import numpy as np
import psycopg
import psycopg2
import sqlalchemy as sa
from django.conf import settings
from django.db import connection, models
from django.db.migrations.state import ProjectState

import graphhash
from graphhash.django import (
    EditDistance,
    GraphhashExtension,
    GraphhashIndex,
    LabelGraphField,
    NodeMatrixField,
    SubgraphDistance,
)
from graphhash.sqlalchemy import LabelGraph

X = np.array([[1, 2], [3, 4.5], [5, 6]])
ETHANOL = nx.path_graph(3)
nx.set_node_attributes(ETHANOL, dict(enumerate("CCO")), "atom")
nx.set_edge_attributes(ETHANOL, "-", "bond")
conn = psycopg.connect("", autocommit=True)


def show_table(table):
    columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                 WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    indexes = "SELECT count(*) FROM pg_indexes WHERE tablename = %s AND indexdef ~ 'graphhash'"
    print(table, conn.execute(columns, [table]).fetchall(), *conn.execute(indexes, [table]))
    for (row,) in conn.execute(f"SELECT t::text FROM {table} AS t ORDER BY t"):
        print(table, row)


def show(what, graph):
    print(what, type(graph).__name__, list(graph.nodes(data=True)), list(graph.edges(data=True)))


async def use_asyncpg():
    other = await asyncpg.connect()
    await graphhash.register_asyncpg(other, graphs="networkx")
    show("asyncpg", await other.fetchval("SELECT $1::labelgraph", nx.DiGraph([(0, 1)])))
    await other.close()


def use_drivers():
    text = graphhash.labelgraph(graph=ETHANOL, node_label="atom", edge_label="bond")
    graphhash.register(conn)
    for binary in (False, True):
        show("psycopg", conn.execute("SELECT %s::labelgraph", [text], binary=binary).fetchone()[0])
    graphhash.register(conn, graphs="text")
    print("text", conn.execute("SELECT %s", [nx.path_graph(2)]).fetchone())
    asyncio.run(use_asyncpg())
    older = psycopg2.connect("")
    graphhash.register(older)
    cursor = older.cursor()
    cursor.execute("SELECT %s, %s", [X, nx.path_graph(2)])
    matrix, graph = cursor.fetchone()
    show(f"psycopg2 {matrix.tolist()}", graph)
    older.close()


def write_files():
    Path("acids.csv").write_text("cid,structure,pKa\n7,CC(=O)O,4.76\n8,C1CC,0\n9,CO,15.5\n")
    Path("named.smi").write_text("CCO ethanol\nC#N cyanide\n")
    Path("atoms.csv").write_text("mol;rank;x;y;café\n7;1;3;4,5;a\n7;0;1;2;a\n9;0;5;6;b\n", "cp1252")
    Path("linked.jsonl").write_text(json.dumps(nx.node_link_data(ETHANOL, edges="edges")) + "\n")
    nx.write_graphml(ETHANOL, "drawn.graphml")
    np.savez("layers.npz", h1=X, h2=X * 2, counts=[2, 1], ids=[7, 9])
    Path("TU").mkdir()
    Path("TU/TU_A.txt").write_text("1, 2\n2, 1\n3, 4\n")
    Path("TU/TU_graph_indicator.txt").write_text("1\n1\n2\n2\n")


def use_load():
    graphhash.load(conn, "listed", ["CCO", None], index=True, progress=False)
    graphhash.load(conn, "listed", ["CN"], ids=[1], mode="upsert", progress=False)
    graphhash.load(conn, "linked", [ETHANOL], node_label="atom", edge_label="bond", progress=False)
    graphhash.load(conn, "sets", "TU", directed=True, no_ids=True, into="graph", key="number")
    graphhash.load(conn, "acids", "acids.csv", smiles_column="structure", skip_bad=True)
    graphhash.load(conn, "layers", "layers.npz", columns="h2", by="counts", layout="sizes")
    graphhash.load(
        conn,
        "atoms",
        "atoms.csv",
        id_column="mol",
        node_column="rank",
        columns=["x", "y"],
        keep="café",
        encoding="cp1252",
    )
    print("dry run", graphhash.load(conn, "never", "named.smi", dry_run=True, progress=False))
    for table in ("listed", "linked", "sets", "acids", "layers", "atoms"):
        show_table(table)


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "graphhash", *arguments], capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout


def use_the_load_command():
    sizes = ["--by", "counts", "--layout", "sizes"]
    nodes = ["--id-column", "mol", "--node-column", "rank", "--encoding", "cp1252"]
    loads = [
        ["acids.csv", "--smiles-column", "structure", "--id-column", "cid", "--skip-bad"],
        ["named.smi", "--index", "--first-id", "5", "--into", "graph", "--key", "number"],
        ["atoms.csv", *nodes, "--columns", "x", "y", "--keep", "*"],
        ["linked.jsonl", "--node-label", "atom", "--edge-label", ""],
        ["drawn.graphml", "--node-label", "atom", "--edge-label", "bond", "--no-ids"],
        ["TU", "--directed"],
        ["TU", "--no-directed", "--mode", "upsert"],
        ["layers.npz", *sizes, "--columns", "h1"],
        ["layers.npz", *sizes, "--columns", "h2", "--mode", "update", "--into", "second"],
    ]
    for file, *flags in loads:
        table = f"from_{Path(file).stem.lower()}"
        print(file, command("load", file, "--table", table, *flags))
        show_table(table)
    print("dry run", command("load", "named.smi", "--dry-run"))
    print("two readings", command("load", "layers.npz", "--table", "never"))


def use_the_evaluate_command():
    conn.execute("""
        CREATE TABLE chains AS SELECT graph, graph_embed(graph)::nodematrix AS rows FROM (
            SELECT graph_from_smiles(atom || repeat('C', n)) AS graph
            FROM unnest('{O,N,F}'::text[]) AS atom, generate_series(1, 4) AS n) AS made""")
    names = ["--table", "chains", "--column", "graph", "--embedding", "rows"]
    choices = ["--queries", "12", "--k", "2", "--recall", "0.9", "--seed", "1", "--timeout", "60"]
    print(*command("evaluate", *names, *choices), sep="\n")
    print(*command("evaluate", *names, "--task", "subgraph", "--queries-from", "chains"), sep="\n")


def use_sqlalchemy():
    engine = sa.create_engine("postgresql+psycopg://")
    g = sa.Column("g", LabelGraph(graphs="text"))
    table = sa.Table("alchemy", sa.MetaData(), sa.Column("id", sa.BigInteger), g)
    expressions = [
        g.contains(other="CO"),
        g.contained_by(other="CCCO"),
        g.isomorphic(other="OCC"),
        g.edit_distance("CN"),
        g.edit_distance(query="CN", insert_cost=2, delete_cost=3, relabel_cost=0.5),
        g.within("CN", 2),
        g.within(query="CN", radius=4.5, insert_cost=2, delete_cost=3, relabel_cost=0.5),
        g.fingerprint(),
    ]
    with engine.begin() as other:
        table.create(other)
        other.execute(table.insert(), [{"id": 1, "g": "CCO"}, {"id": 2, "g": nx.path_graph(2)}])
        for row in other.execute(sa.select(g, *expressions).order_by(table.c.id)):
            print("sqlalchemy", *row)
        reflected = sa.Table("alchemy", sa.MetaData(), autoload_with=other).c.g.type
        print("reflected", type(reflected).__name__)
    engine.dispose()


def use_django():
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": conn.info.dbname}
    settings.configure(DATABASES={"default": database})
    django.setup()

    class Molecule(models.Model):
        id = models.BigAutoField(primary_key=True)
        g = LabelGraphField(graphs="networkx")
        embedding = NodeMatrixField(width=2)

        class Meta:
            app_label = "lab"
            indexes = (
                GraphhashIndex(fields=["g"], name="by_graph"),
                GraphhashIndex(fields=["embedding"], name="by_rows", options={"hash": "sorted"}),
            )

    with connection.schema_editor() as editor:
        GraphhashExtension().database_forwards("lab", editor, ProjectState(), ProjectState())
        editor.create_model(Molecule)
    Molecule.objects.create(g="CCO", embedding=X)
    Molecule.objects.create(g="CN", embedding=X[:1])
    show_table("lab_molecule")
    rows = Molecule.objects.order_by("id")
    show(f"django {rows[0].embedding.tolist()}", rows[0].g)
    for lookup in [
        {"g__contains": "CO"},
        {"g__contained_by": "CCN"},
        {"g__isomorphic": "NC"},
        {"g__within": ("CO", 1)},
        {"embedding__within": ([[1, 2]], 9, 0.25)},
    ]:
        print("django", lookup, [row.id for row in rows.filter(**lookup)])
    distances = [
        EditDistance("g", "CO"),
        EditDistance(column="g", query="CO", insert_cost=2, delete_cost=3, relabel_cost=0.5),
        EditDistance("embedding", X[:2]),
        SubgraphDistance(column="embedding", query=X[:2]),
    ]
    print("django", list(rows.values_list(*distances)))
    connection.close()


use_drivers()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    write_files()
    use_load()
    use_the_load_command()
    use_the_evaluate_command()
    os.chdir("/")
use_sqlalchemy()
use_django()
conn.close()
