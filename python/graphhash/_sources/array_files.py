"""Files of NumPy and PyTorch, which are never unpickled in a way that could run code."""

import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib import format as npy

from graphhash._extras import require
from graphhash._matrix import Array, as_array
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.arrays import read_arrays
from graphhash._sources.memory import read_object
from graphhash._sources.streams import open_zip


class StoredArray:
    """An array in a stream. Unlike a memory map, it also works inside a compressed archive."""

    def __init__(self, name: str, open: Callable[[], Any], size: int) -> None:
        self.name, self.open = name, open
        with open() as stream:
            try:
                old = npy.read_magic(stream) == (1, 0)
                header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                self.shape, self.by_column, self.dtype = header(stream)
                if min(self.shape, default=0) < 0:
                    raise ValueError
            # NumPy reads the header as Python, and lets some of the parser's errors through.
            except (ValueError, TypeError, SyntaxError, TokenError):
                raise ValueError(f"{name} is not in NumPy's format") from None
            self.start = stream.tell()
        self.row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.is_cut = self.start + math.prod(self.shape) * self.dtype.itemsize > size

    def __getitem__(self, rows: slice) -> Array:
        if self.dtype.hasobject:
            raise ValueError(
                f"{self.name} holds pickled objects, which are not safe to read;"
                " save graphs of unequal size with np.savez(file, *graphs), and ids as strings"
            )
        if not self.shape:
            raise ValueError(f"{self.name} is a single value")
        if self.is_cut:
            raise ValueError(f"{self.name} is cut short of its shape, {self.shape}")
        if rows == slice(None):
            with self.open() as stream:
                values = self._read(stream, 0, self.shape[0])
            return values.reshape(self.shape, order="F" if self.by_column else "C")
        if self.by_column:
            return self._whole[rows]
        start, end, _ = rows.indices(self.shape[0])
        return self._read(self._stream, start, end).reshape(end - start, *self.shape[1:])

    @cached_property
    def _whole(self) -> Array:
        return self[:]

    @cached_property
    def _stream(self) -> IO[bytes]:
        return self.open().__enter__()  # it is closed with the file

    def _read(self, stream: IO[bytes], start: int, end: int) -> Array:
        stream.seek(self.start + start * self.row_bytes)
        return np.frombuffer(stream.read((end - start) * self.row_bytes), self.dtype)


@contextmanager
def read_npy(path: Path, report: Report) -> Iterator[Source]:
    with path.open("rb") as stream:
        array = StoredArray("the file", lambda: nullcontext(stream), path.stat().st_size)
        report.options.allow("a file of one array", "layout")
        yield read_arrays({"": array}, report)


@contextmanager
def read_npz(path: Path, report: Report) -> Iterator[Source]:
    try:
        with open_zip(path) as archive:
            arrays = {}
            for member in archive.infolist():
                name = member.filename.removesuffix(".npy")
                open = partial(archive.open, member)
                arrays[name] = StoredArray(f"array {name}", open, member.file_size)
            yield read_arrays(arrays, report)
    except (BadZipFile, EOFError) as error:
        raise ValueError(f"the file is damaged, or not from np.savez: {error}") from None


class SafeTensor:
    def __init__(self, file: Any, name: str) -> None:
        self.file, self.name, self.part = file, name, file.get_slice(name)
        self.shape = tuple(self.part.get_shape())
        kinds = {"I": np.int64, "U": np.uint64, "O": np.bool_}
        code = self.part.get_dtype()
        self.dtype = np.dtype(kinds.get("O" if code == "BOOL" else code[0], np.float32))

    def __getitem__(self, rows: slice) -> Array:
        if rows == slice(None):
            return as_array(self.file.get_tensor(self.name))
        start, end, _ = rows.indices(self.shape[0])
        if start == end:
            return np.empty((0, *self.shape[1:]), self.dtype)
        return as_array(self.part[start:end])


@contextmanager
def read_safetensors(path: Path, report: Report) -> Iterator[Source]:
    safetensors = require("safetensors", "safetensors", "a .safetensors file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = list(file.keys())
            types = {file.get_slice(name).get_dtype() for name in names}
        if needs_torch := any(type.startswith(("BF", "F8")) for type in types):
            require("torch", "torch", "a tensor of bfloat16 or float8")
        with safetensors.safe_open(path, "pt" if needs_torch else "numpy") as file:
            yield read_arrays({name: SafeTensor(file, name) for name in sorted(names)}, report)
    except safetensors.SafetensorError as error:
        raise ValueError(f"the file is damaged, or not safetensors: {error}") from None


@contextmanager
def read_pt(path: Path, report: Report) -> Iterator[Source]:
    torch = require("torch", "torch", "a .pt file")
    if torch.__version__ < (2, 6):
        raise ImportError("a .pt file needs torch 2.6 or later, whose weights_only is safe")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ValueError(
            "the file holds more than tensors, lists and dicts, which is not safe to read;"
            " save a dict of tensors, such as batch.to_dict()"
        ) from None
    except (RuntimeError, KeyError, IndexError) as error:
        raise ValueError(f"the file is damaged, or not from torch.save: {error}") from None
    if not isinstance(saved, dict | list | tuple | torch.Tensor):
        raise ValueError(f"the file holds {type(saved).__name__}, and no tensors")
    with read_object({"": saved} if torch.is_tensor(saved) else saved, {}, report) as source:
        if isinstance(saved, list | tuple) and all(map(torch.is_tensor, saved)):
            report.chose("Embedding", "a tensor for each graph")
            report.chose_ids(None)
        yield source
