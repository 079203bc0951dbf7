"""All that release 0.1.0 offers in Python and as a command, but for pictures and PyTorch."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import asyncpg
import numpy as np
import psycopg
import pyarrow
import pyarrow.parquet
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import create_async_engine

import graphhash
from graphhash.sqlalchemy import NodeMatrix, register_engine

X = np.array([[1, 2], [3, 4.5], [5, 6]])
conn = psycopg.connect("", autocommit=True)


def show(what, array):
    print(what, array.dtype, array.tolist())


def show_table(table):
    columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                 WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
    print(table, conn.execute(columns, [table]).fetchall())
    print(table, conn.execute(f"SELECT id, embedding::text FROM {table} ORDER BY id").fetchall())


async def use_async_drivers():
    async with await psycopg.AsyncConnection.connect("") as other:
        await graphhash.register(other)
        show("async psycopg", (await (await other.execute("SELECT %s", [X])).fetchone())[0])
    other = await asyncpg.connect()
    await graphhash.register_asyncpg(conn=other)
    show("asyncpg", await other.fetchval("SELECT $1::nodematrix", X))
    await other.close()
    engine = create_async_engine("postgresql+asyncpg://")
    register_engine(engine)
    async with engine.connect() as other:
        show("async engine", await other.scalar(sa.select(sa.literal(X, NodeMatrix()))))
    await engine.dispose()


def use_drivers():
    print("register", graphhash.register(conn=conn))
    for binary in (False, True):
        show("psycopg", conn.execute("SELECT %s", [X], binary=binary).fetchone()[0])
    print("no nodes", conn.execute("SELECT %s IS NULL", [X[:0]]).fetchone())
    asyncio.run(use_async_drivers())


def use_load():
    print(
        "load",
        graphhash.load(conn, "graphs", [X[:2], None, X[2:]]),
        graphhash.load(conn=conn, table="public.graphs", graphs=X, ptr=[0, 1, 3], progress=False),
        graphhash.load(conn, "graphs", X + 1, batch=[0, 1, 0], first_id=10),
        graphhash.load(conn, "graphs", X[None] * 2, mask=[[True, False, True]], ids=[100]),
        graphhash.load(conn, "named", [X], ids=["benzene"]),
    )
    show_table("graphs")
    show_table("named")
    try:
        graphhash.load(conn, "graphs", [[[1, np.nan]]])
    except ValueError:
        print("NaN is a ValueError")


def use_sqlalchemy():
    engine = sa.create_engine("postgresql+psycopg://")
    register_engine(engine=engine)
    column = sa.Column("embedding", NodeMatrix(width=2))
    graphs = sa.Table("graphs", sa.MetaData(), sa.Column("id", sa.BigInteger), column)
    expressions = [
        column.edit_distance(X[:2]),
        column.edit_distance(X[:2], 2, 3),
        column.edit_distance(query=X[:2], insert_cost=0.5, delete_cost=2),
        column.subgraph_distance(query=X[:2]),
        column.within(X[:2], 9),
        column.within(query=X[:2], radius=9, insert_cost=0.5, delete_cost=2),
    ]
    with engine.begin() as connection:
        sa.Index("graphs_index", column, postgresql_using="graphhash").create(connection)
        connection.execute(graphs.insert().values(id=200, embedding=X))
        for row in connection.execute(sa.select(graphs.c.id, *expressions).order_by(graphs.c.id)):
            print("sqlalchemy", *row)
        show("column", connection.scalar(sa.select(column).where(graphs.c.id == 200)))
        reflected = sa.Table("graphs", sa.MetaData(), autoload_with=connection).c.embedding.type
        print("reflected", type(reflected).__name__, reflected.width)
    engine.dispose()


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "graphhash", *arguments], capture_output=True, text=True, check=False
    )
    return done.returncode, done.stdout


def use_the_command():
    np.savez("ptr.npz", x=X, ptr=[0, 2, 3], ids=[7, 9])
    np.savez("batch.npz", x=X, batch=[0, 1, 0])
    np.savez("mask.npz", x=X[None], mask=[[True, False, True]])
    np.savez("names.npz", benzene=X[:2], water=X[2:])
    np.save("stack.npy", X[:, None])
    lists = pyarrow.table({"graph": [7, 9], "embedding": [X[:2].tolist(), X[2:].tolist()]})
    pyarrow.parquet.write_table(lists, "lists.parquet")
    Path("nodes.csv").write_text("graph,node,e0,e1\n7,1,3,4.5\n9,0,5,6\n7,0,1,2\n")
    Path("bare.tsv").write_text("7\t1\t2\n7\t3\t4.5\n9\t5\t6\n")
    Path("excel.txt").write_text("name;x;y;weight\ncafé;1;2,5;80\nthé;5;6;90\n", "utf-16")
    choices = ["--id-column", "name", "--columns", "x", "y", "--encoding", "utf-16"]
    for file in sorted(Path().iterdir()):
        options = [*choices, "--dsn", conn.info.dsn] if file.stem == "excel" else []
        print(file, command("load", file, "--table", f"from_{file.stem}", *options))
        show_table(f"from_{file.stem}")
    print("a second load", command("load", "ptr.npz", "--table", "from_ptr"))
    print("no table", command("load", "ptr.npz"))
    print("help", command("--help")[0], command("load", "-h")[0])


use_drivers()
use_load()
use_sqlalchemy()
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    use_the_command()
conn.close()
