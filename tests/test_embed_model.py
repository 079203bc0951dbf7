"""The graphmodel type: what it takes, gives back and refuses."""

import struct

import models
import numpy as np
import psycopg
import pytest
from models import container, model_file, random_tensors, vocabulary
from queries import failure, scalar

FILE = models.random_model(1, nodes=["", "C", "é"], edges="-=")
VAST = {"dtype": "U8", "shape": [2**60], "data_offsets": [0, 2**60]}


def changed(task="edit", **tensors):
    tensors = random_tensors(1, task) | tensors
    return model_file({name: t for name, t in tensors.items() if t is not None}, f"1 {task}")


def negative(name):
    weights = random_tensors(1, "subgraph")[name]
    weights.flat[-1] = -1
    return changed("subgraph", **{name: weights})


FAULTS = {
    "empty": (b"", "22P03", "header"),
    "pickle": (b"\x80\x04\x95\x05\0\0\0\0\0\0\0\x8c\x01a\x94.", "22P03", "header"),
    "cut short": (FILE[:-1], "22P03", "not a whole safetensors file"),
    "too long": (FILE + b"\0", "22P03", "not a whole safetensors file"),
    "not JSON": (struct.pack("<Q", 2) + b"{\xff", "22P03", "not a whole safetensors file"),
    "vast tensor": (container({"nodes": VAST}), "22P03", "not a whole safetensors file"),
    "huge": (bytes(2**24 + 1), "54000", "16777216 bytes"),
    "foreign": (model_file(random_tensors(1), None), "22000", "metadata"),
    "later format": (model_file(random_tensors(1), "2 edit"), "0A000", '"2 edit"'),
    "odd kind": (model_file(random_tensors(1), "\0é"), "0A000", '"??"'),
    "missing": (changed(biases=None), "22000", 'no tensor "biases"'),
    "extra": (changed(gate=np.zeros(1, "i2")), "22000", 'unknown tensor "gate"'),
    "floats": (changed(biases=np.zeros((3, 16), "f4")), "22000", "I16 [3, 16], not F32"),
    "shape": (changed(nodes=np.zeros((3, 16), "i2")), "22000", "I16 [2, 16], not I16 [3, 16]"),
    "scalar": (changed(updates=np.zeros((), "i2")), "54000", "1 to 8 layers, not 0"),
    "deep": (models.random_model(1, layers=9), "54000", "1 to 8 layers, not 9"),
    "wide": (models.random_model(1, width=257), "54000", "1 to 256 outputs, not 257"),
    "ragged": (models.random_model(1, hidden=24), "22000", "multiple of 16"),
    "unsorted": (models.random_model(1, nodes="ba"), "22000", '"node_labels"'),
    "repeated": (models.random_model(1, edges="xx"), "22000", '"edge_labels"'),
    "unended": (changed(node_labels=vocabulary("ab")[:-1]), "22000", '"node_labels"'),
    "not UTF-8": (changed(node_labels=vocabulary("é")[1:]), "22000", '"node_labels"'),
    "many labels": (changed(node_labels=np.zeros(65_536, "u1")), "54000", "65535 node_labels"),
    "overflow": (changed(updates=np.full((3, 16, 32), -8065, "i2")), "22000", "overflow"),
} | {
    f"negative {name}": (negative(name), "22000", f'"{name}" has a negative weight')
    for name in ("structure", "relays", "updates", "readout")
}


def test_each_fault_is_an_error_that_names_it(db):
    for name, (file, state, words) in FAULTS.items():
        error = failure(db, "SELECT %b::graphmodel", file)
        assert (error.sqlstate, words in error.message_primary) == (state, True), name


def test_text_must_be_hexadecimal(db):
    for text in "", "model.safetensors", "\\x0", "\\xzz", "\\x+1", FILE.hex():
        assert failure(db, "SELECT %s::text::graphmodel", text).sqlstate == "22P02"
    if db.info.server_version >= 160000:
        assert not scalar(db, "SELECT pg_input_is_valid('\\x00', 'graphmodel')")


def test_every_form_keeps_the_file(db):
    db.execute("CREATE TABLE models (model graphmodel)")
    db.execute("INSERT INTO models VALUES (%b), (%s)", [FILE, f"\\x{FILE.hex().upper()}"])
    with db.cursor().copy("COPY models FROM STDIN (FORMAT binary)") as copy:
        copy.write_row([FILE])
    rows = db.execute("SELECT model, model::bytea, model::text FROM models", binary=True)
    assert rows.fetchall() == [(FILE, FILE, f"\\x{FILE.hex()}")] * 3


def test_a_binary_copy_is_checked(db):
    db.execute("CREATE TABLE models (model graphmodel)")
    with (
        pytest.raises(psycopg.DataError, match="negative weight"),
        db.cursor().copy("COPY models FROM STDIN (FORMAT binary)") as copy,
    ):
        copy.write_row([negative("readout")])


def test_a_model_describes_itself(db):
    info = db.execute("SELECT * FROM graphmodel_info(%b::graphmodel)", [FILE]).fetchall()
    assert info == [("edit", 5, 16, 3)]
    labels = db.execute("SELECT * FROM graphmodel_labels(%b::graphmodel)", [FILE]).fetchall()
    assert labels == [("node", ""), ("node", "C"), ("node", "é"), ("edge", "-"), ("edge", "=")]
