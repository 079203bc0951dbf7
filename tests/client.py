"""What the tests of the Python client share."""

import os
import subprocess
import sys

import asyncpg
import sqlalchemy as sa

from harness.installation import PROJECT


def stored(db, table="g"):
    """Each id's matrix as nested lists, by way of the server's cast and not the client's codec."""
    return dict(db.execute(f"SELECT id, embedding::real[] FROM {table}", prepare=False))


def connect_asyncpg(db):
    return asyncpg.connect(host=db.info.host, user=db.info.user, database=db.info.dbname)


def url(db, driver):
    where = {"host": db.info.host}
    return sa.URL.create(f"postgresql+{driver}", db.info.user, database=db.info.dbname, query=where)


def start_python(server, db, *arguments):
    """Another Python, which finds the package and, by libpq's variables, the database."""
    path = os.pathsep.join(filter(None, [str(PROJECT / "python"), os.getenv("PYTHONPATH")]))
    environment = server.environment() | {"PGDATABASE": db.info.dbname, "PYTHONPATH": path}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Tests that a shell runs in the background would pass on its deafness to Ctrl-C.
    command = ["env", "--default-signal=INT", sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **pipes)
