"""NumPy's .npy and .npz files, read a graph at a time and never unpickled."""

import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from graphhash._batches import Graphs, split
from graphhash._matrix import Array
from graphhash._table import is_bigint

LAYOUTS = ("ptr", "batch", "mask")


class StoredArray:
    """An array in a stream. Unlike a memory map, it also works inside a compressed archive."""

    def __init__(self, name: str, stream: IO[bytes], size: int) -> None:
        try:
            old = npy.read_magic(stream) == (1, 0)
            header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            self.shape, by_column, self.dtype = header(stream)
        except ValueError:
            raise ValueError(f"{name} is not in NumPy's format") from None
        if self.dtype.hasobject:
            raise ValueError(
                f"{name} holds pickled objects, which are not safe to read;"
                " save graphs of unequal size with np.savez(file, *graphs), and ids as strings"
            )
        if not self.shape:
            raise ValueError(f"{name} is a single value")
        self.stream, self.start = stream, stream.tell()
        self.row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        if self.start + self.shape[0] * self.row_bytes > size:
            raise ValueError(f"{name} is cut short of its shape, {self.shape}")
        self.whole = self._read(0, self.shape[0]).reshape(self.shape[::-1]).T if by_column else None

    def __getitem__(self, rows: slice) -> Array:
        if self.whole is not None:
            return self.whole[rows]
        start, end, _ = rows.indices(self.shape[0])
        return self._read(start, end).reshape(end - start, *self.shape[1:])

    def _read(self, start: int, end: int) -> Array:
        self.stream.seek(self.start + start * self.row_bytes)
        return np.frombuffer(self.stream.read((end - start) * self.row_bytes), self.dtype)


@contextmanager
def read_npy(path: Path) -> Iterator[Graphs]:
    with path.open("rb") as stream:
        x = StoredArray("the file", stream, path.stat().st_size)
        yield Graphs([x[:]], 1) if len(x.shape) == 2 else split(x, {})


@contextmanager
def read_npz(path: Path) -> Iterator[Graphs]:
    try:
        with ZipFile(path) as archive:
            yield _from_archive(archive)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise ValueError(f"the file is damaged, or not from np.savez: {error}") from None


def _from_archive(archive: ZipFile) -> Graphs:
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}

    def array(name: str) -> StoredArray:
        return StoredArray(f"array {name}", archive.open(members[name]), members[name].file_size)

    names = [name for name in members if name not in ("id", "ids")]
    layout = next((name for name in LAYOUTS if name in names), None)
    if "x" in names:
        graphs = split(array("x"), {layout: array(layout)[:]} if layout else {})
    elif layout:
        raise ValueError(f"there is an array {layout}, but no x for it to divide")
    elif len(names) == 1 and len(array(names[0]).shape) == 3:
        graphs = split(array(names[0]), {})
    else:
        graphs = Graphs((array(name)[:] for name in names), len(names), _ids_from_names(names))
    for name in ("ids", "id"):
        if name in members:
            ids = array(name)[:]
            return graphs._replace(ids=(ids.astype(str) if ids.dtype.kind == "S" else ids).tolist())
    return graphs


def _ids_from_names(names: list[str]) -> list[Any] | None:
    if all(re.fullmatch(r"arr_\d+", name) for name in names):  # np.savez made them up
        return None
    return list(map(int, names)) if all(map(is_bigint, names)) else names
