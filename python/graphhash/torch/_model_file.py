"""A model as a safetensors file."""

import json
from typing import Any, NamedTuple

import numpy as np

from graphhash._extras import require

FORMAT = "1"
VOCABULARIES = ("node_labels", "edge_labels")


class Contents(NamedTuple):
    task: Any
    node_labels: list[str]
    edge_labels: list[str]
    arrays: dict[str, np.ndarray]


def write(contents: Contents) -> bytes:
    vocabularies = {
        name: np.frombuffer("".join(f"{label}\0" for label in labels).encode(), np.uint8)
        for name, labels in zip(VOCABULARIES, contents[1:3], strict=True)
    }
    # One entry, since the library writes several in an order that varies.
    metadata = {"graphmodel": f"{FORMAT} {contents.task}"}
    return _library("safetensors.numpy").save(contents.arrays | vocabularies, metadata)


def read(data: bytes) -> Contents:
    try:
        arrays = _library("safetensors.numpy").load(data := bytes(data))
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        kind = header["__metadata__"]["graphmodel"]
        nodes, edges = (arrays.pop(name).tobytes().decode().split("\0") for name in VOCABULARIES)
    except (_library("safetensors").SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the bytes are not a graphmodel: {error!r}") from None
    format, _, task = kind.partition(" ")
    if format != FORMAT:
        raise ValueError(f"the model is of the kind {kind!r:.40}, which this release cannot read")
    return Contents(task, nodes[:-1], edges[:-1], arrays)


def _library(module: str) -> Any:
    return require(module, "safetensors", "a model's file")
