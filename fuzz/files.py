"""Any file is either read by the loader, or refused with an error that the command reports.

    python -m fuzz.files GROUP [FLAG... | INPUT...]

An input's first byte chooses the format, its second the options, and the rest is the file.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, get_args
from zipfile import ZipFile

import atheris

from fuzz import engine, samples

with atheris.instrument_imports(include=["graphhash"]):
    import graphhash._sources.arrow_files  # the loader would import it too late
    from graphhash._options import Layout

# One of these, with or without skip_bad.
OPTIONS: list[dict[str, Any]] = [
    {},
    {"keep": "*"},
    {"no_ids": True},
    {"id_column": "id"},
    {"id_column": "field1"},
    {"id_column": ""},
    {"columns": "e*"},
    {"columns": "x"},
    {"node_column": ""},
    {"smiles_column": "smiles"},
    {"node_label": "", "edge_label": ""},
    {"directed": True},
    {"encoding": "utf-16"},
    {"encoding": "cp1252"},
    {"by": "mask", "layout": "padding"},
    {"by": "num_nodes"},
    *({"layout": layout} for layout in get_args(Layout)),
]


def write(path: Path, contents: bytes) -> None:
    """An archive is made from its members, unless it is given whole."""
    if path.suffix not in samples.MEMBERS or contents.startswith(b"PK"):
        path.write_bytes(contents)
        return
    parts = zip(samples.MEMBERS[path.suffix], contents.split(samples.BETWEEN), strict=False)
    with ZipFile(path, "w") as archive:
        for name, part in parts:
            if part:
                archive.writestr(name, part)


def main(group: str, *flags: str) -> None:
    files = samples.GROUPS[group]()
    suffixes = sorted({suffix for suffix, _ in files})
    nowhere: Any = None  # a dry run needs no connection

    def target(data: bytes) -> None:
        if len(data) < 2:
            return
        options: dict[str, Any] = {"skip_bad": data[1] % 2 == 1}
        options |= OPTIONS[data[1] // 2 % len(OPTIONS)]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"file{suffixes[data[0] % len(suffixes)]}")
            write(path, data[2:])
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.suppress(ValueError, OSError),
            ):
                graphhash.load(nowhere, "unused", path, dry_run=True, **options)

    warnings.simplefilter("ignore")
    seeds = (bytes([suffixes.index(suffix), 0]) + contents for suffix, contents in files)
    engine.run(group, target, seeds, list(flags))


if __name__ == "__main__":
    main(*sys.argv[1:])
