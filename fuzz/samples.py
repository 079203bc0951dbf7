"""Good files of each format that the loader reads, for a fuzzer to begin with."""

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import feather, parquet

# Parts an archive's members, so that a change to one is not lost to the archive's checksum.
BETWEEN = b"<|>"
MEMBERS = {
    ".npz": ["x.npy", "ptr.npy", "ids.npy", "batch.npy", "mask.npy", "graph_id.npy"],
    ".zip": [
        f"D/D_{part}.txt"
        for part in ("A", "graph_indicator", "node_labels", "edge_labels", "graph_labels")
    ],
}

GRAPHML = b"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="a" for="node" attr.name="label"><default>C</default></key>
<key id="b" for="graph" attr.name="id"/>
<graph id="one" edgedefault="directed"><data key="b">7</data>
<node id="0"><data key="a">N</data></node><node id="1"/><edge source="0" target="1"/></graph>
</graphml>"""
NODE_LINK = {
    "directed": False,
    "multigraph": True,
    "graph": {"id": 1, "weight": 1.5, "tags": ["a"], "ok": True},
    "nodes": [{"id": "a", "label": "C"}, {"id": [1, 2], "label": 7}],
    "links": [{"source": "a", "target": [1, 2], "label": None, "key": 0}],
}
OWN_FORM = {"id": "b", "nodes": ["C", "O"], "edges": [[0, 1, "="]], "weight": None}


def tables() -> list[tuple[str, bytes]]:
    return [
        (".csv", b"graph,node,e0,e1,mask,split\n1,0,0.5,1e3,1,a\n1,1,-2,3,0,a\n2,0,4,5,1,b\n"),
        (".csv", b'Title\n\nmol_id;x;y\n;nm;nm\nA;1,5;2\nA;1.200;"3"\nB;NA;4\n'),
        (".csv", b',id,embedding,num_nodes\n0,a,"[[1, 2], [3, 4]]",2\n1,b,"[[1. 2.]]",1\n'),
        (".csv", b'graph_id,x\n1,"[1,2]"\n1,"tensor([3., 4.])"\n2,"{5,6}"\n'),
        (".csv", b"\xef\xbb\xbfchembl_id,smiles,pKa,ok\r\nC1,CCO,4.7,true\r\nC2,,007,False\r\n"),
        (".txt", b"# graph e0 e1\n0 1.0 2.0\n0 3.0 4.0\n"),
        (".tsv", b"1\t2.5\t3\n1\t4\t5\n"),
        (".emb", b"2 2\n7 0.1 0.2\n9 0.3 0.4\n"),
        (".smi", b"# remark\nCCO ethanol\nc1ccccc1 |c:0| benzene ring\n"),
        (".smi", b"smiles\tid\tmw\nCCO\t1\t46.07\nCC 2\n"),
        (".smi", b"CCO,a;b\nCC,c\n"),
    ]


def graph_files() -> list[tuple[str, bytes]]:
    dataset = [b"1, 2\n2, 1\n", b"1\n1\n2\n", b"0\n1\n0\n", b"5\n5\n", b"1\n-1\n"]
    return [
        (".graphml", GRAPHML),
        (".json", json.dumps([NODE_LINK, OWN_FORM]).encode()),
        (".jsonl", f"{json.dumps(NODE_LINK)}\n{json.dumps(OWN_FORM)}\n".encode()),
        (".zip", BETWEEN.join(dataset)),
    ]


def arrays() -> list[tuple[str, bytes]]:
    nodes, stack = np.ones((3, 2), np.float32), np.ones((2, 2, 2), np.float16)

    def archive(*members: Any) -> tuple[str, bytes]:
        return ".npz", BETWEEN.join(b"" if m is None else _saved(np.save, m) for m in members)

    return [
        (".npy", _saved(np.save, stack)),
        (".npy", _saved(np.save, np.asfortranarray(nodes))),
        (".npz", _saved(np.savez_compressed, stack)),
        archive(nodes, [0, 1, 3], ["a", "b"]),
        archive(nodes, None, [7, 9], [1, 0, 1]),
        archive(stack, None, None, None, [[True, False], [True, True]]),
        archive(nodes, None, None, None, None, [b"a", b"a", b"b"]),
    ]


def arrow() -> list[tuple[str, bytes]]:
    def as_parquet(file: Any, table: Any) -> None:
        parquet.write_table(table, file, compression="none", store_schema=False)

    def as_feather(file: Any, table: Any) -> None:
        feather.write_feather(table, file, compression="uncompressed")

    contents = [
        {"id": ["a", "b"], "embedding": [[[1.0, 2.0]], [[3.0, 4.0], [5.0, 6.0]]]},
        {"graph": [1, 1, 2], "x": [[0.5], [1.5], [2.5]]},
        {"smiles": ["CCO", None], "mw": [46.07, None]},
    ]
    index = {"kind": "range", "name": "n", "start": 0, "stop": 2, "step": 1}
    notes = {"pandas": json.dumps({"index_columns": [index]})}
    frames = [*map(pa.table, contents), pa.table(contents[2], metadata=notes)]
    writers = {".parquet": as_parquet, ".feather": as_feather}
    return [(end, _saved(write, frame)) for end, write in writers.items() for frame in frames]


def _saved(write: Callable[[Any, Any], object], value: Any) -> bytes:
    write(file := io.BytesIO(), value)
    return file.getvalue()


GROUPS = {"tables": tables, "graph-files": graph_files, "arrays": arrays, "arrow": arrow}
