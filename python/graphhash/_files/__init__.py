"""The files that `graphhash load` reads. A fault in one is a ValueError."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path

from graphhash._batches import Graphs
from graphhash._files.arrays import read_npy, read_npz
from graphhash._files.columns import Choice
from graphhash._files.text import read_csv


@contextmanager
def read(path: Path, choice: Choice, encoding: str) -> Iterator[Graphs]:
    with _reader(path, choice, encoding) as graphs:
        if graphs.total == 0:
            raise ValueError("the file holds no graphs")
        yield graphs


def _reader(path: Path, choice: Choice, encoding: str) -> AbstractContextManager[Graphs]:
    match path.suffix.lower():
        case ".npy" | ".npz" if choice != Choice():
            raise ValueError("--id-column and --columns are for CSV and Parquet")
        case ".npy":
            return read_npy(path)
        case ".npz":
            return read_npz(path)
        case ".csv" | ".tsv" | ".txt":
            return read_csv(path, choice, encoding)
        case ".parquet" | ".pq":
            if not find_spec("pyarrow"):
                raise ValueError("Parquet needs pyarrow: pip install 'graphhash[parquet]'")
            from graphhash._files.parquet import read_parquet

            return read_parquet(path, choice)
    raise ValueError("expected a name that ends in .npz, .npy, .parquet, .pq, .csv, .tsv or .txt")
