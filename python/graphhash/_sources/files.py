"""Choosing the reader of a file or folder, by its name."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from graphhash._extras import require
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources import array_files, delimited, graphml, nodelink, sdf, smi, tudataset
from graphhash._sources.streams import COMPRESSIONS, format_of

PARQUET = (".parquet", ".pq")
FEATHER = (".feather", ".arrow", ".ipc")
GRAPHML = (".graphml",)
JSON = (".jsonl", ".ndjson", ".json")
RELEASED = (".npz", ".npy", ".csv", ".tsv", ".txt", *PARQUET)  # the formats of 0.1.0
BINARY = {
    ".npz": array_files.read_npz,
    ".npy": array_files.read_npy,
    ".safetensors": array_files.read_safetensors,
    ".pt": array_files.read_pt,
    ".pth": array_files.read_pt,
    ".zip": tudataset.read_zip,
}
TEXT = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".emb", ".emd"), delimited.read),
    **dict.fromkeys((".smi", ".smiles", ".ism"), smi.read),
    **dict.fromkeys((".sdf", ".sd", ".mol"), sdf.read),
}


@contextmanager
def read_path(path: Path, report: Report) -> Iterator[Source]:
    path.stat()  # to say that it is missing, before anything about its name
    report.promised = path.is_file() and path.suffix.lower() in RELEASED
    try:
        with _folder(path, report) if path.is_dir() else _file(path, report) as source:
            yield source
    except UnicodeDecodeError:
        raise report.refusal(
            f"the text is not {report.options.encoding.removesuffix('-sig')}",
            {"encoding": "NAME"},
            hint="Excel's Unicode Text is utf-16, and its CSV often cp1252",
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"the file is damaged or cut short: {error}") from None


def _file(path: Path, report: Report) -> AbstractContextManager[Source]:
    if reader := BINARY.get(path.suffix.lower()) or TEXT.get(format_of(path)):
        return reader(path, report)
    if format_of(path) in (*PARQUET, *FEATHER, *GRAPHML, *JSON):
        return _several([path], None, report)
    raise ValueError(
        f"expected a name that ends in {', '.join([*BINARY, *PARQUET, *FEATHER])}, or else, with"
        f" or without {' or '.join(COMPRESSIONS)}, in {', '.join([*TEXT, *JSON, *GRAPHML])}"
    )


def _folder(folder: Path, report: Report) -> AbstractContextManager[Source]:
    files = sorted(
        (
            path
            for path in folder.rglob("*")
            if path.is_file()
            and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
        ),
        key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)),
    )
    if any(map(tudataset.is_indicator, files)):
        return tudataset.read(files, report)
    kinds = [[p for p in files if format_of(p) in kind] for kind in (PARQUET, FEATHER, GRAPHML)]
    # Tools put JSON notes beside their data.
    found = [*filter(None, kinds)] or [[path for path in files if format_of(path) in JSON]]
    if len(found) > 1:
        raise ValueError(f"the folder has both {found[0][0].name} and {found[1][0].name}")
    if not found[0]:
        raise ValueError("the folder has no Parquet, Feather, GraphML or JSON, and no TUDataset")
    report.chose("Files", f"{len(found[0]):,}, from {found[0][0].name} on")
    report.left_out(sorted(str(path.relative_to(folder)) for path in {*files} - {*found[0]}))
    return _several(found[0], folder, report)


def _several(
    paths: list[Path], folder: Path | None, report: Report
) -> AbstractContextManager[Source]:
    if (format := format_of(paths[0])) in GRAPHML + JSON:
        return (graphml.read if format in GRAPHML else nodelink.read)(paths, folder, report)
    require("pyarrow", "parquet", "Parquet" if format in PARQUET else "Feather")
    from graphhash._sources import arrow_files

    return arrow_files.read(paths, folder, format in PARQUET, report)
