"""Parquet and Feather files, and folders of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.arrow import ArrowFrame, Part
from graphhash._sources.numbers import is_bigint
from graphhash._sources.tables import read_frame


@contextmanager
def read(
    paths: list[Path], folder: Path | None, is_parquet: bool, report: Report
) -> Iterator[Source]:
    try:
        parts = [(_parquet if is_parquet else _feather)(path) for path in paths]
        if folder:
            names = [path.relative_to(folder) for path in paths]
            parts = [
                part._replace(name=str(name), keys=keys)
                for part, name, keys in zip(parts, names, _partition_keys(names), strict=True)
            ]
        with read_frame(ArrowFrame(parts), report) as source:
            yield source
    except pa.ArrowException as error:
        raise ValueError(error) from None


def _parquet(path: Path) -> Part:
    open = partial(ParquetFile, path, buffer_size=1 << 20, pre_buffer=False)

    def batches(names: list[str], rows: int) -> Iterator[Any]:
        with open() as file:
            # One row group at a time, since a reader keeps its buffers until it ends.
            for group in range(file.num_row_groups):
                yield from file.iter_batches(rows, [group], names, use_threads=False)

    with open() as file:
        return Part("", file.schema_arrow, file.metadata.num_rows, batches, {})


def _feather(path: Path) -> Part:
    def stored() -> Iterator[Any]:
        with pa.memory_map(str(path)) as file:
            is_file = file.read_at(6, 0) == b"ARROW1"  # or else a stream, as Hugging Face saves
            reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(file)
            yield from (
                map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
            )

    def batches(names: list[str], rows: int) -> Iterator[Any]:
        for batch in stored():
            chosen = batch.select(names)
            chosen.validate(full=True)  # Arrow trusts a file's offsets, and crashes on bad ones
            yield from (chosen.slice(start, rows) for start in range(0, len(batch), rows))

    schema = next((batch.schema for batch in stored()), pa.schema([]))
    return Part("", schema, sum(map(len, stored())), batches, {})


def _partition_keys(names: list[Path]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in names]
    for name, keys in zip(names, found, strict=True):
        for key, is_key, value in (folder.partition("=") for folder in name.parent.parts):
            if is_key:
                keys[unquote(key)] = unquote(value)
    for key in found[0]:
        are_integers = all(is_bigint(keys.get(key, "")) for keys in found)
        for keys in found:
            if are_integers:
                keys[key] = int(keys[key])
            elif keys.get(key) == "__HIVE_DEFAULT_PARTITION__":
                keys[key] = None
    return found
