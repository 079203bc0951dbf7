"""Small files for `graphhash load`, each as its name, its content and any flags."""

import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from client import stored
from commands import graphhash
from pyarrow.feather import write_feather
from queries import scalar

A, B = [[1.5, -2], [3, 4.25]], [[5, 0.125]]
X = np.array(A + B)
CLEAN = "graph,e0,e1\n7,1.5,-2\n7,3,4.25\n3,5,0.125\n"


class Command:
    """Runs `graphhash load` into the table g."""

    def __init__(self, db, folder):
        self.db, self.folder = db, folder

    def __call__(self, name, content, *options):
        """Gives the embeddings by their ids, or the error."""
        return self.run(name, content, *options) or stored(self.db)

    def run(self, name, content, *options):
        """Gives the error, if there is one. With no content, the file is there already."""
        path = self.folder / name if content is None else self.write(name, content)
        existed = scalar(self.db, "SELECT to_regclass('g')")
        if error := graphhash(self.db, "load", str(path), "--table=g", *options):
            assert scalar(self.db, "SELECT to_regclass('g')") == existed
        return error

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def rows(self, columns):
        return self.db.execute(f"SELECT {columns} FROM g ORDER BY 1", prepare=False).fetchall()

    def types(self):
        columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                     WHERE attrelid = 'g'::regclass AND attnum > 0"""
        return dict(self.db.execute(columns, prepare=False))


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def npz(*arrays, **named):
    return "g.npz", saved(np.savez_compressed, *arrays, **named)


def npy(array):
    return "g.npy", saved(np.save, array)


def parquet(metadata=None, **columns):
    pq.write_table(pa.table(columns, metadata=metadata), file := io.BytesIO(), row_group_size=2)
    return "g.parquet", file.getvalue()


def csv(text, *options):
    return "g.csv", text, *options


def range_index(name):
    """How pandas saves the index 7, 3."""
    index = {"kind": "range", "name": name, "start": 7, "stop": -1, "step": -4}
    return {"pandas": json.dumps({"index_columns": [index]})}


def feather(metadata=None, **columns):
    write_feather(pa.table(columns, metadata=metadata), file := io.BytesIO(), chunksize=2)
    return "g.feather", file.getvalue()


def gzipped(name, text):
    return f"{name}.gz", gzip.compress(text.encode())
